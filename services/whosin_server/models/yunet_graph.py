"""Rewrites YuNet's graph for pictures of any size, in batches, and for speed."""

import numpy as np
import onnx
from onnx import TensorProto, helper

from whosin_server.models.graphs import add_weights, replace, weights_of

_STRIDES = (8, 16, 32)
_HEADS = ("cls", "obj", "bbox", "kps")
_SPLIT = (2, 14)
"""The channels that are logits, and the rest."""
_CHANNELS = sum(_SPLIT)


def tune(model: onnx.ModelProto) -> None:
    """Take `pictures`, bytes as (picture, RGB, row, column); give `scores` and `shapes`.

    Scores are by (picture, cell), and shapes by (picture, channel, cell): four channels for the box
    and ten for the landmarks. The cells of stride 8 come first, row by row, then 16 and 32.
    """
    graph = model.graph
    _take_rgb_bytes(model)
    levels = [_merge_heads(model, stride) for stride in _STRIDES]
    add_weights(model, {"split": np.array(_SPLIT, np.int64)})
    graph.node.extend(
        [
            helper.make_node("Concat", levels, ["cells"], axis=2),
            helper.make_node("Split", ["cells", "split"], ["logits", "shapes"], axis=1),
            helper.make_node("Sigmoid", ["logits"], ["chances"]),
            helper.make_node("Split", ["chances"], ["is_face", "is_object"], axis=1, num_outputs=2),
            helper.make_node("Mul", ["is_face", "is_object"], ["is_both"]),
            helper.make_node("Sqrt", ["is_both"], ["means"]),
            helper.make_node("Flatten", ["means"], ["scores"]),
        ]
    )
    outputs = ("scores", "shapes")
    replace(
        graph.output, (helper.make_tensor_value_info(o, TensorProto.FLOAT, None) for o in outputs)
    )


def _take_rgb_bytes(model: onnx.ModelProto) -> None:
    graph = model.graph
    first = graph.node[0]
    add_weights(model, {"rgb_kernel": weights_of(model)[first.input[1]][:, ::-1]})
    first.input[1] = "rgb_kernel"
    cast = helper.make_node("Cast", ["pictures"], [first.input[0]], to=TensorProto.FLOAT)
    graph.node.insert(0, cast)
    pictures = helper.make_tensor_value_info("pictures", TensorProto.UINT8, ["n", 3, "h", "w"])
    replace(graph.input, [pictures])


def _merge_heads(model: onnx.ModelProto, stride: int) -> str:
    """Stack one level's four narrow heads, which together fill a vector register exactly."""
    graph, weights = model.graph, weights_of(model)
    maker = {node.output[0]: node for node in graph.node}

    def last_convolution(value: str) -> onnx.NodeProto:
        node = maker[value]
        return node if node.op_type == "Conv" else last_convolution(node.input[0])

    depthwise = [last_convolution(f"{head}_{stride}") for head in _HEADS]
    pointwise = [last_convolution(node.input[0]) for node in depthwise]

    def stacked(nodes: list[onnx.NodeProto], name: str) -> list[str]:
        parts = {
            f"{name}_{part}": np.concatenate([weights[node.input[part]] for node in nodes])
            for part in (1, 2)
        }
        add_weights(model, parts)
        return list(parts)

    mixed, smoothed, shape, flat = (f"head_{stride}_{step}" for step in range(4))
    add_weights(model, {shape: np.array([0, _CHANNELS, -1], np.int64)})
    features = pointwise[0].input[0]
    graph.node.extend(
        [
            helper.make_node("Conv", [features, *stacked(pointwise, mixed)], [mixed]),
            helper.make_node(
                "Conv",
                [mixed, *stacked(depthwise, smoothed)],
                [smoothed],
                group=_CHANNELS,
                pads=[1, 1, 1, 1],
            ),
            helper.make_node("Reshape", [smoothed, shape], [flat]),
        ]
    )
    return flat
