"""Rebuilds SFace from operators that ONNX Runtime runs quickly.

As published it spends most of its time in PRelu, which has no vectorised kernel and forces a change
of memory layout on both sides.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper

from whosin_server.common.arrays import Floats
from whosin_server.models import graphs
from whosin_server.recognition.sface_layers import PIXEL_MEAN, PIXEL_SCALE, Layers, read_layers

_ONE, _ZERO, _TOP = np.array(1, np.float32), np.array(128, np.uint8), 127


class _Builder:
    """Appends nodes to a model. Operands are arrays, or the names of earlier results."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = model

    def __call__(self, operator: str, *operands: str | NDArray[Any], **attributes: Any) -> str:
        name = f"{operator}_{len(self._model.graph.node)}"
        inputs = []
        for place, operand in enumerate(operands):
            inputs.append(operand if isinstance(operand, str) else f"{name}_{place}")
            if not isinstance(operand, str):
                graphs.add_weights(self._model, {inputs[-1]: operand})
        self._model.graph.node.append(helper.make_node(operator, inputs, [name], **attributes))
        return name


def tune(model: onnx.ModelProto, peaks: list[list[float]] | None = None) -> None:
    """Give the model two outputs: the embedding, and the last feature map's mean.

    Without `peaks` the graph is exact. Given the largest magnitude that each channel of each
    convolution reaches, it computes in 8-bit integers.
    """
    layers = read_layers(model)
    graph = model.graph
    del graph.node[:], graph.initializer[:]
    add, pixels = _Builder(model), graph.input[0].name
    outputs = _in_integers(add, pixels, layers, peaks) if peaks else _in_floats(add, pixels, layers)
    graphs.replace(
        graph.output, (helper.make_tensor_value_info(it, TensorProto.FLOAT, None) for it in outputs)
    )


def _in_floats(add: _Builder, pixels: str, layers: Layers) -> list[str]:
    """prelu(x, a) = (1 - a) * (relu(x) + x * a / (1 - a)); the next layer takes the factor."""
    x = add("Sub", pixels, np.array(PIXEL_MEAN, np.float32))
    units: Floats = np.full(3, PIXEL_SCALE, np.float32)
    for layer in layers.convolutions:
        x = add("Conv", x, layer.fed(units).kernel, layer.bias, **layer.attributes)
        units = 1 - layer.slopes
        leak = add("Conv", x, (layer.slopes / units).reshape(-1, 1, 1, 1), group=len(units))
        x = add("Add", leak, add("Relu", x))
    dense = (layers.dense * units[:, None]).reshape(len(layers.dense), -1)
    return [
        add("Gemm", add("Flatten", x), dense, layers.dense_bias, transB=1),
        add("Mul", add("Flatten", add("GlobalAveragePool", x)), units),
    ]


def _in_integers(add: _Builder, pixels: str, layers: Layers, peaks: list[list[float]]) -> list[str]:
    """Count each channel in steps of its own, which the next layer's weights take up."""

    def convolve(x: str, kernel: Floats, bias: Floats, **attributes: Any) -> str:
        levels, steps = _quantised(kernel)
        zeros, offsets = np.zeros(len(steps), np.int8), np.round(bias / steps).astype(np.int32)
        operands = x, _ONE, _ZERO, levels, steps, zeros, _ONE, _ZERO, offsets
        return add("QLinearConv", *operands, **attributes)

    # The quick kernels take channels in fours, so the picture gets a fourth that nothing weighs.
    x = add("Cast", add("Pad", pixels, np.array([0, 0, 0, 0, 0, 1, 0, 0])), to=TensorProto.UINT8)
    units: Floats = np.full(3, PIXEL_SCALE, np.float32)
    for layer, peak in zip(layers.convolutions, peaks, strict=True):
        kernel = layer.fed(units).kernel
        if layer is layers.convolutions[0]:
            kernel = np.pad(kernel, [(0, 0), (0, 1), (0, 0), (0, 0)])
        units = np.divide(peak, _TOP).astype(np.float32)
        x = convolve(x, kernel / units.reshape(-1, 1, 1, 1), layer.bias / units, **layer.attributes)
        slopes = layer.slopes.reshape(-1, 1, 1, 1)
        x = add("Max", x, convolve(x, slopes, np.zeros_like(units), group=len(units)))

    # ONNX Runtime keeps integer maps with channels last, so this transposition cancels its own.
    x = add("Transpose", x, perm=[0, 2, 3, 1])
    dense = (layers.dense * units[:, None]).transpose(0, 2, 1).reshape(len(layers.dense), -1)
    levels, steps = _quantised(dense)
    sums = add(
        "Cast", add("MatMulInteger", add("Flatten", x), levels.T, _ZERO), to=TensorProto.FLOAT
    )
    places = layers.dense.shape[2]
    rows = add("Reshape", add("DequantizeLinear", x, _ONE, _ZERO), np.array([places, -1]))
    mean = add("MatMul", np.full((1, places), 1 / places, np.float32), rows)
    return [add("Add", add("Mul", sums, steps), layers.dense_bias), add("Mul", mean, units)]


def _quantised(weights: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Return 8-bit weights, and the size of a step in each row.

    Without VNNI, x86 adds the products of neighbouring input channels in 16 bits, which saturate
    unless the two weights together stay within 128. Keeping to that gives one result everywhere.
    """
    inputs = weights.shape[1]
    if inputs % 2 == 0:
        pairs = weights.reshape(len(weights), inputs // 2, -1, weights[0, 0].size)
        reach = np.maximum(abs(pairs), abs(pairs.sum(axis=2, keepdims=True)))
    else:
        reach = abs(weights) * (1 if inputs == 1 else 2)
    steps = reach.reshape(len(weights), -1).max(axis=1) / _TOP
    levels = np.round(weights.T / steps).T
    return levels.astype(np.int8), steps
