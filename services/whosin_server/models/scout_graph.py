"""Adds the scout's head to YuNet's graph."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

from whosin_server.common.arrays import Floats
from whosin_server.models import yunet_graph
from whosin_server.models.graphs import add_weights
from whosin_server.models.scout import WEIGHTS_FILE

FEATURES = {8: ("206", "214", "256"), 16: ("215", "223", "246")}
"""For each stride, the maps that enter and leave its stage of the backbone, and the neck's."""
LAYERS = "w1", "b1", "w2", "b2"
"""The weights and biases of the hidden layer, and of the last."""


def tune(model: onnx.ModelProto, checksum: str) -> None:
    """Add an output for each stride: chances by (picture, kind, row, column), 0 but at their peaks.

    The weights' `checksum` only keeps apart the cached graphs.
    """
    yunet_graph.tune(model)
    with np.load(WEIGHTS_FILE) as weights:
        for stride, features in FEATURES.items():
            _add_head(model, features, [weights[f"{name}_{stride}"] for name in LAYERS])


def _add_head(model: onnx.ModelProto, features: Sequence[str], layers: list[Floats]) -> None:
    def add(operation: str, *inputs: str, **attributes: Any) -> str:
        output = f"scout_{len(model.graph.node)}"
        model.graph.node.append(helper.make_node(operation, inputs, [output], **attributes))
        return output

    def constant(array: Floats) -> str:
        add_weights(model, {(name := f"scout_weights_{len(model.graph.initializer)}"): array})
        return name

    w1, b1, w2, b2 = layers
    first, *others = map(constant, np.split(w1.T[..., None, None], len(features), axis=1))
    hidden = add("Conv", features[0], first, constant(b1))
    for feature, kernel in zip(features[1:], others, strict=True):
        hidden = add("Add", add("Conv", feature, kernel), hidden)
    logits = add("Conv", add("Relu", hidden), constant(w2.T[..., None, None]), constant(b2))
    chances = add("Sigmoid", logits)
    highest = add("MaxPool", chances, kernel_shape=[3, 3], pads=[1, 1, 1, 1])
    is_peak = add("Cast", add("Equal", chances, highest), to=TensorProto.FLOAT)
    peaks = add("Mul", chances, is_peak)  # Where has no vectorised kernel
    model.graph.output.append(helper.make_tensor_value_info(peaks, TensorProto.FLOAT, None))
