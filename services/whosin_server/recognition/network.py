"""Takes a face crop through alignment and a recogniser's network."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from whosin.errors import FailedPreconditionError
from whosin_server.common.arrays import Bools, Bytes, Floats
from whosin_server.models import SFACE, ModelFile, ModelStore, Tuning
from whosin_server.models.alignment import ALIGNED_SIDE
from whosin_server.recognition.aligner import Aligner
from whosin_server.recognition.correction import Correction

PIPELINE = 6
"""Raise this when a change to the code, or a new correction, changes descriptors."""

_INPUT_SHAPE = 1, 3, ALIGNED_SIDE, ALIGNED_SIDE
_BATCH = 8
_CLEAR_FACE = 0.8
"""The least score of the aligner."""
_PROFILE = 9
"""The least offset of the nose, in pixels."""
_CHILDHOOD = 13
"""In years."""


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
    """What a network makes of some crops, a row each."""

    embeddings: Floats
    """As the network gives them, of any length."""
    cues: Floats
    """The logarithm of that length, and the aligner's signs of quality."""
    features: Floats
    """The last feature map, averaged over space. Empty unless the network is SFace."""


AgeReader = Callable[[Readings], tuple[Floats, Floats]]
"""Returns ages in years, and their spreads."""


def sface_tuning(peaks: list[list[float]] | None = None) -> Tuning:
    """Rebuild SFace's graph: exactly, or given each channel's range, in integers."""
    return Tuning(f"{__package__}.sface_graph", {"peaks": peaks}, (f"{__package__}.sface_layers",))


class Network:
    def __init__(self, models: ModelStore, spec: NetworkSpec, own: ModelStore) -> None:
        """The aligner comes from `models`, as does SFace; any other recogniser from `own`."""
        self._spec = spec
        self._aligner = Aligner(models)
        self._is_sface = spec.sha256 == SFACE.sha256
        if self._is_sface:
            # The integer graph is tuned for CPUs; a GPU has no kernels for it.
            peaks = spec.peaks if models.runs_on_cpu else None
            self._session = models.session(SFACE, sface_tuning(peaks))
            self._correct = Correction.shipped()
        else:
            self._session = own.session(ModelFile(spec.file, spec.sha256))
        picture = self._session.get_inputs()[0]
        self._input, shape = picture.name, picture.shape
        if len(shape) != len(_INPUT_SHAPE) or any(
            isinstance(size, int) and size != wanted
            for size, wanted in zip(shape, _INPUT_SHAPE, strict=True)
        ):
            raise FailedPreconditionError(
                f"{spec.file} takes input of shape {shape}, not {list(_INPUT_SHAPE)}"
            )

    def read(self, crops: Iterable[Bytes], age: AgeReader | None = None) -> Readings:
        """Read at least one crop. Its reading does not depend on the others.

        A face and its mirror image share the identity and only part of the noise, so the two are
        averaged. A corrected view gains as much at half the cost, so then only profiles get both,
        and those whom `age` takes for children.
        """
        remaining, read = iter(crops), partial(self._read, age=age)
        batches = iter(lambda: list(islice(remaining, _BATCH)), [])
        return Readings(*map(np.concatenate, zip(*map(read, batches), strict=True)))

    def embed(self, faces: Iterable[Bytes]) -> tuple[Floats, Floats]:
        """Return the embeddings and the features of aligned faces."""
        embeddings, features = zip(*map(self._run, faces), strict=True)
        return np.array(embeddings), np.array(features)

    def _read(self, crops: list[Bytes], age: AgeReader | None) -> Readings:
        """Take all crops through each step in turn, since a network empties the caches."""
        views, landmarks, signs = self._aligner.align(crops)
        if self._is_sface:  # the only network that a correction is fitted for
            views = self._correct(crops, views, landmarks)
        faces = views.faces_in(crops)
        embeddings, features = self.embed(faces)

        def readings() -> Readings:
            cues = np.column_stack([np.log(np.linalg.norm(embeddings, axis=1)), signs])
            return Readings(embeddings, cues.astype(np.float32), features)

        rows = np.arange(len(faces))
        for row in rows[_needs_mirror(readings(), age)] if self._is_sface else rows:
            mirrored = self._run(faces[row][:, ::-1])
            for outputs, output in zip((embeddings, features), mirrored, strict=True):
                outputs[row] = (outputs[row] + output) / 2
        return readings()

    def _run(self, face: Bytes) -> tuple[Floats, Floats]:
        planes = face.transpose(2, 0, 1)[None, :: 1 if self._spec.channels == Channels.RGB else -1]
        scaled = (planes.astype(np.float32, order="C") - self._spec.mean) / self._spec.deviation
        outputs = self._session.run(None, {self._input: scaled})
        return outputs[0].ravel(), outputs[1].ravel() if self._is_sface else np.empty(0, np.float32)


def _needs_mirror(readings: Readings, age: AgeReader | None) -> Bools:
    _, scores, turns, _ = readings.cues.T
    is_child = age(readings)[0] < _CHILDHOOD if age else False
    return np.asarray(((turns > _PROFILE) | is_child) & (scores > _CLEAR_FACE))
