"""Measures the range of each of SFace's channels, so that it can run in 8-bit integers."""

from collections.abc import Sequence

import numpy as np
import onnx

from whosin_server.models import SFACE, ModelStore, Tuning, graphs
from whosin_server.recognition import sface_graph, sface_layers
from whosin_server.recognition.aligner import Aligner
from whosin_server.recognition.fitting.augmentation import degrade
from whosin_server.recognition.fitting.samples import LabelledFace

_FACES = 200
_QUANTILE = 0.99
"""A channel may clip on the rest of the faces, which buys finer steps for all."""


def measure_ranges(models: ModelStore, faces: Sequence[LabelledFace]) -> list[list[float]]:
    tuning = Tuning(__name__, helpers=(sface_graph.__name__, sface_layers.__name__))
    session, aligner = models.session(SFACE, tuning), Aligner(models)
    random = np.random.default_rng(0)
    seen = []
    for row in random.permutation(len(faces))[:_FACES]:
        for crop in (faces[row].crop, degrade(faces[row].crop, random)):
            [face] = aligner.align([crop]).views.faces_in([crop])
            maps = session.run(None, {"data": face.transpose(2, 0, 1)[None].astype(np.float32)})
            seen.append([abs(values).max(axis=(0, 2, 3)) for values in maps])
    layers = (np.array(layer, np.float64) for layer in zip(*seen, strict=True))
    return [np.quantile(layer, _QUANTILE, axis=0).round(1).tolist() for layer in layers]


def tune(model: onnx.ModelProto) -> None:
    """Make the exact graph give what each convolution computes."""
    sface_graph.tune(model)
    names = [node.input[0] for node in model.graph.node if node.op_type == "Relu"]
    graphs.replace(model.graph.output, map(onnx.helper.make_empty_tensor_value_info, names))
