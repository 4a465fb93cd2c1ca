"""Takes a face crop through restoration, alignment and a recogniser's network."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from whosin.errors import FailedPreconditionError
from whosin_server.arrays import Bytes, Floats
from whosin_server.models import SFACE, ModelFile, ModelStore, Tuning
from whosin_server.models.alignment import ALIGNED_SIDE
from whosin_server.recognition.aligner import Aligner
from whosin_server.recognition.restoration import brighten, deblur

PIPELINE = 1
"""Raise this when a change to restoration or alignment changes descriptors."""

SFACE_GRAPH = "whosin_server.recognition.sface_graph"
_INPUT_SHAPE = 1, 3, ALIGNED_SIDE, ALIGNED_SIDE


class Channels(StrEnum):
    RGB = "rgb"
    BGR = "bgr"


@dataclass(frozen=True)
class NetworkSpec:
    """An ONNX file that takes `(pixel - mean) / deviation`, as 1 x 3 x 112 x 112 floats."""

    file: str
    sha256: str
    channels: Channels
    mean: float
    deviation: float
    peaks: list[list[float]] | None = None
    """For SFace alone: each channel's range, which lets it run in 8-bit integers."""


class Readings(NamedTuple):
    """What a network makes of one crop, or of several, a row each."""

    embeddings: Floats
    """As the network gives them, of any length."""
    cues: Floats
    """The logarithm of that length, the aligner's measurements, and whether it was deblurred."""
    features: Floats
    """The last feature map, averaged over space. Empty unless the network is SFace."""


class Network:
    def __init__(self, models: ModelStore, spec: NetworkSpec, own: ModelStore) -> None:
        """The aligner comes from `models`, as does SFace; any other recogniser from `own`."""
        self._spec = spec
        self._aligner = Aligner(models)
        self._is_sface = spec.sha256 == SFACE.sha256
        if self._is_sface:
            self._session = models.session(SFACE, Tuning(SFACE_GRAPH, {"peaks": spec.peaks}))
        else:
            self._session = own.session(ModelFile(spec.file, spec.sha256))
        self._input, shape = self._session.get_inputs()[0].name, self._session.get_inputs()[0].shape
        if len(shape) != len(_INPUT_SHAPE) or any(
            isinstance(size, int) and size != wanted
            for size, wanted in zip(shape, _INPUT_SHAPE, strict=True)
        ):
            raise FailedPreconditionError(
                f"{spec.file} takes input of shape {shape}, not {list(_INPUT_SHAPE)}"
            )

    def read(self, crops: Iterable[Bytes]) -> Readings:
        return Readings(*map(np.stack, zip(*map(self._read_restored, crops), strict=True)))

    def _read_restored(self, crop: Bytes) -> Readings:
        """Keep a deblurred face only if the network responds to it more strongly."""
        lit = brighten(crop)
        readings = [self._read(lit, deblurred=False)]
        if (sharp := deblur(lit)) is not None:
            readings.append(self._read(sharp, deblurred=True))
        return max(readings, key=lambda reading: reading.cues[0])

    def _read(self, crop: Bytes, *, deblurred: bool) -> Readings:
        face, measurements = self._aligner.face_in(crop)
        planes = face.transpose(2, 0, 1)[None, :: 1 if self._spec.channels == Channels.RGB else -1]
        planes = (planes.astype(np.float32, order="C") - self._spec.mean) / self._spec.deviation
        outputs = self._session.run(None, {self._input: planes})
        embedding = outputs[0].ravel()
        cues = np.array([np.log(np.linalg.norm(embedding)), *measurements, deblurred], np.float32)
        features = outputs[1].ravel() if self._is_sface else np.empty(0, np.float32)
        return Readings(embedding, cues, features)
