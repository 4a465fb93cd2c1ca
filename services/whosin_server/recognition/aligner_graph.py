"""Sizes YuNet's graph for a batch of crops, and keeps only the outputs named."""

import onnx

from whosin_server.models.graphs import free_dimensions, replace


def tune(model: onnx.ModelProto, outputs: list[str]) -> None:
    replace(model.graph.output, [value for value in model.graph.output if value.name in outputs])
    free_dimensions(model.graph.input, 0, 2, 3)
    free_dimensions(model.graph.output, 0, 1)
