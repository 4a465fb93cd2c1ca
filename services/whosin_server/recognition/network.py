"""Runs a recogniser's network on face crops."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from whosin_server.arrays import Floats
from whosin_server.models import SFACE, ModelFile, ModelStore, Tuning
from whosin_server.recognition.crops import Crop

_SFACE_GRAPH = "whosin_server.recognition.sface_graph"


@dataclass(frozen=True)
class NetworkSpec:
    """An ONNX file that takes `(pixel - mean) / deviation`, as 1 x 3 x 112 x 112 floats."""

    file: str
    sha256: str
    channels: Literal["rgb", "bgr"]
    mean: float
    deviation: float


@dataclass(frozen=True, eq=False)
class Readings:
    """What a network makes of crops, a row each."""

    embeddings: Floats
    """As the network gives them, of any length."""
    cues: Floats
    """The logarithm of that length, and the crop's own cues."""
    features: Floats
    """The last feature map, averaged over space. No columns, unless the network is SFace."""


class Network:
    def __init__(self, models: ModelStore, spec: NetworkSpec) -> None:
        self._spec = spec
        self._is_sface = spec.sha256 == SFACE.sha256
        if self._is_sface:
            self._session = models.session(SFACE, Tuning(_SFACE_GRAPH))
        else:
            self._session = models.session(ModelFile(spec.file, spec.sha256))
        self._input = self._session.get_inputs()[0].name

    def read(self, crops: Sequence[Crop]) -> Readings:
        return Readings(*map(np.stack, zip(*map(self._read, crops), strict=True)))

    def _read(self, crop: Crop) -> tuple[Floats, Floats, Floats]:
        face = crop.face()[..., :: 1 if self._spec.channels == "rgb" else -1]
        planes = np.ascontiguousarray(face.transpose(2, 0, 1)[None], np.float32)
        planes -= self._spec.mean
        planes /= self._spec.deviation
        outputs = self._session.run(None, {self._input: planes})
        embedding = outputs[0].ravel()
        cues = np.array([np.log(np.linalg.norm(embedding)), *crop.cues()], np.float32)
        return embedding, cues, outputs[1].ravel() if self._is_sface else np.empty(0, np.float32)
