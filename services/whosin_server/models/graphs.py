"""Edits to ONNX graphs that every model needs. Imported only while a graph is being prepared."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import numpy_helper

from whosin.errors import FailedPreconditionError

Weights = dict[str, NDArray[Any]]


def load(path: Path) -> onnx.ModelProto:
    """Read a model as a plain float graph: weights are constants, and only pictures are inputs."""
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except DecodeError as error:
        raise FailedPreconditionError(f"{path} is not an ONNX model: {error}") from error
    graph = model.graph
    weights = weights_of(model)

    folded: Weights = {}
    kept = []
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and attributes_of(node).get("block_size"):
            folded[node.output[0]] = _dequantise(node, weights)
        elif node.op_type == "Reshape" and node.input[0] in folded:
            folded[node.output[0]] = folded[node.input[0]].reshape(weights[node.input[1]])
        else:
            kept.append(node)
    replace(graph.node, kept)
    add_weights(model, folded)
    replace(graph.input, [value for value in graph.input if value.name not in weights])
    del graph.value_info[:]
    model.ir_version = max(model.ir_version, onnx.IR_VERSION_2019_1_22)
    prune(model)
    return model


def free_dimensions(values: Iterable[onnx.ValueInfoProto], *axes: int) -> None:
    """Let the given axes of a graph's inputs or outputs take any size."""
    for value in values:
        for axis in axes:
            value.type.tensor_type.shape.dim[axis].dim_param = f"{value.name}_{axis}"


def prune(model: onnx.ModelProto) -> None:
    """Drop the nodes, weights and inputs that no output depends on."""
    graph = model.graph
    needed = {value.name for value in graph.output}
    kept = []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(node)
    replace(graph.node, kept[::-1])
    replace(graph.initializer, [tensor for tensor in graph.initializer if tensor.name in needed])
    replace(graph.input, [value for value in graph.input if value.name in needed])


def weights_of(model: onnx.ModelProto) -> Weights:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}


def add_weights(model: onnx.ModelProto, weights: Weights) -> None:
    model.graph.initializer.extend(
        numpy_helper.from_array(array, name) for name, array in weights.items()
    )


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}


def replace(repeated: Any, items: Iterable[Any]) -> None:
    """Assign to a repeated protobuf field."""
    items = list(items)
    del repeated[:]
    repeated.extend(items)


def _dequantise(node: onnx.NodeProto, weights: Weights) -> NDArray[np.float32]:
    attributes = attributes_of(node)
    axis = attributes["axis"]
    levels, scales, zeros = (weights[name].astype(np.float32) for name in node.input)
    block_of = np.arange(levels.shape[axis]) // attributes["block_size"]
    return np.asarray((levels - zeros.take(block_of, axis)) * scales.take(block_of, axis))
