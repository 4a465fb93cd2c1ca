"""SFace's published graph, read as a plain list of layers with equal output."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import onnx

from whosin_server.common.arrays import Floats
from whosin_server.models.graphs import Weights, attributes_of, weights_of

PIXEL_MEAN, PIXEL_SCALE = 127.5, 1 / 128


@dataclass(frozen=True, eq=False)
class Layer:
    """A convolution, then `max(x, slope * x)` with a slope below 1 for each channel."""

    kernel: Floats
    bias: Floats
    slopes: Floats
    attributes: dict[str, Any]

    @property
    def is_depthwise(self) -> bool:
        return bool(self.attributes["group"] > 1)

    def fed(self, units: Floats) -> Self:
        """Return the same layer, for input whose channels are counted in these units."""
        shape = (-1, 1, 1, 1) if self.is_depthwise else (1, -1, 1, 1)
        return replace(self, kernel=self.kernel * units.reshape(shape))


@dataclass(frozen=True, eq=False)
class Layers:
    convolutions: list[Layer]
    dense: Floats
    """Embedding by channels by positions."""
    dense_bias: Floats


def read_layers(model: onnx.ModelProto) -> Layers:
    """Fold every batch normalisation into its neighbour."""
    weights = weights_of(model)

    def nodes(kind: str) -> list[onnx.NodeProto]:
        return [node for node in model.graph.node if node.op_type == kind]

    *norms, before, after = (_as_affine(node, weights) for node in nodes("BatchNormalization"))
    layers, units = [], np.ones(3, np.float32)
    for conv, (scale, shift), prelu in zip(nodes("Conv"), norms, nodes("PRelu"), strict=True):
        # prelu(x, a) = -a * prelu(-x, 1 / a) brings the few slopes above 1 below it.
        slopes = weights[prelu.input[1]].ravel()
        steep = slopes > 1
        signs = np.where(steep, -1, 1).astype(np.float32)
        kernel = weights[conv.input[1]] * (signs * scale)[:, None, None, None]
        gentle = np.where(steep, 1 / slopes, slopes)
        layers.append(Layer(kernel, signs * shift, gentle, attributes_of(conv)).fed(units))
        units = np.where(steep, -slopes, 1)

    matrix, bias = (weights[name] for name in nodes("Gemm")[0].input[1:])
    matrix = matrix.reshape(len(bias), len(units), -1)
    bias = (bias + matrix.sum(axis=2) @ before[1]) * after[0] + after[1]
    return Layers(layers, matrix * np.outer(after[0], before[0] * units)[:, :, None], bias)


def _as_affine(node: onnx.NodeProto, weights: Weights) -> tuple[Floats, Floats]:
    gain, offset, mean, variance = (weights[name] for name in node.input[1:])
    scale = gain / np.sqrt(variance + attributes_of(node)["epsilon"])
    return scale, offset - mean * scale
