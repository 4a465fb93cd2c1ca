"""Rebuilds SFace from operators that ONNX Runtime runs quickly.

As published it spends most of its time in PRelu, which has no vectorised kernel and forces a change
of memory layout on both sides.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper

from whosin_server.models import graphs
from whosin_server.recognition.sface_layers import PIXEL_MEAN, PIXEL_SCALE, Layers, read_layers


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


def tune(model: onnx.ModelProto) -> None:
    """Give the model two outputs: the embedding, and the last feature map's mean."""
    layers = read_layers(model)
    graph = model.graph
    del graph.node[:], graph.initializer[:]
    outputs = _in_floats(_Builder(model), graph.input[0].name, layers)
    graphs.replace(
        graph.output, (helper.make_tensor_value_info(it, TensorProto.FLOAT, None) for it in outputs)
    )


def _in_floats(add: _Builder, pixels: str, layers: Layers) -> list[str]:
    """prelu(x, a) = (1 - a) * (relu(x) + x * a / (1 - a)); the next layer takes the factor."""
    x = add("Sub", pixels, np.array(PIXEL_MEAN, np.float32))
    units = np.full(3, PIXEL_SCALE, np.float32)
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
