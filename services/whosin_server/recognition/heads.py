"""The fitted linear maps from a network's readings to a face's descriptor.

They multiply row by row: a product of matrices would round by the size of the batch.
"""

from dataclasses import dataclass

import numpy as np

from whosin_server.common.arrays import Floats
from whosin_server.recognition.faces import Faces, unit
from whosin_server.recognition.network import Readings

MAX_QUALITY = 0.92


@dataclass(frozen=True, eq=False)
class Linear:
    weights: Floats
    bias: float

    def __call__(self, inputs: Floats) -> Floats:
        return np.asarray(np.vecmat(inputs, self.weights[:, None])[:, 0] + self.bias)


@dataclass(frozen=True, eq=False)
class Projection:
    """Shrinks the directions in which blur, cover and pose move an embedding."""

    centre: Floats
    matrix: Floats

    def __call__(self, embeddings: Floats) -> Floats:
        return np.asarray(np.vecmat(embeddings - self.centre, self.matrix))


@dataclass(frozen=True, eq=False)
class Heads:
    projection: Projection
    quality: Linear
    gender: Linear | None = None

    def describe(self, readings: Readings) -> Faces:
        embeddings = self.projection(readings.embeddings)
        qualities = self.quality(quality_inputs(readings, embeddings)).clip(0, MAX_QUALITY)
        genders = self.gender(readings.features) if self.gender else np.zeros_like(qualities)
        return Faces(unit(embeddings), qualities, genders, np.full_like(qualities, np.nan))


def quality_inputs(readings: Readings, projected: Floats) -> Floats:
    log_lengths = np.log(np.linalg.norm(projected, axis=1))
    return np.column_stack([log_lengths, readings.cues, readings.features])
