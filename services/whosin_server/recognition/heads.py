"""The fitted linear maps from a network's readings to a face's descriptor.

They multiply row by row: a product of matrices would round by the size of the batch.
"""

from dataclasses import dataclass, replace

import numpy as np

from whosin_server.common.arrays import Floats
from whosin_server.recognition import age
from whosin_server.recognition.faces import Faces, unit
from whosin_server.recognition.network import Readings

MAX_QUALITY = 0.92
_LEAST_AGE_SLOPE, _OLDEST = 0.2, 100.0
_COHORT_AGES = np.array([2, 6, 13], np.float32)
_GENDER_SHOWS_AT = 15.0
"""In years. The gender head has seen only adults, and takes most younger boys for girls."""
_MAX_THING_LOG_RATIO = 12.0


@dataclass(frozen=True, eq=False)
class Linear:
    weights: Floats
    bias: float

    def __call__(self, inputs: Floats) -> Floats:
        return np.asarray(np.vecmat(inputs, self.weights[:, None])[:, 0] + self.bias)


@dataclass(frozen=True, eq=False)
class Projection:
    """Shrinks the directions in which age, pose, blur and cover move an embedding."""

    centre: Floats
    matrix: Floats

    def __call__(self, embeddings: Floats) -> Floats:
        return np.asarray(np.vecmat(embeddings - self.centre, self.matrix))


@dataclass(frozen=True, eq=False)
class AgeHead:
    """A regression on the logarithm of age, corrected for its pull towards a middling age.

    Its output is `slope * (truth - pivot)` plus noise. The slope falls with the length of the
    network's embedding, which is short for a poor picture but, unlike quality, not for a baby.
    """

    regression: Linear
    pivot: float
    slope: Linear
    noise: float

    def __call__(self, readings: Readings) -> tuple[Floats, Floats]:
        """Return ages in years, and their spreads."""
        slopes: Floats = np.maximum(self.slope(readings.cues[:, :1]), _LEAST_AGE_SLOPE)
        log_ages = np.asarray(self.pivot + self.regression(age_inputs(readings)) / slopes)
        return age.from_log(log_ages).clip(0, _OLDEST), np.asarray(self.noise / slopes)


@dataclass(frozen=True, eq=False)
class Heads:
    projection: Projection
    quality: Linear
    gender: Linear | None = None
    age: AgeHead | None = None
    cohorts: Floats | None = None
    """What all babies, all small children and all older ones share, a row each. Needs `age`."""
    thing: Linear | None = None

    def describe(self, readings: Readings) -> Faces:
        embeddings = self.projection(readings.embeddings)
        qualities = self.quality(quality_inputs(readings, embeddings)).clip(0, MAX_QUALITY)
        zeros, unknown = np.zeros_like(qualities), np.full_like(qualities, np.nan)
        genders = self.gender(readings.features) if self.gender else zeros
        things = self.thing(readings.features) if self.thing else zeros
        things = things.clip(-_MAX_THING_LOG_RATIO, _MAX_THING_LOG_RATIO)
        ages, spreads = self.age(readings) if self.age else (unknown, zeros)
        faces = Faces(unit(embeddings), qualities, genders, ages, spreads, things, unknown)
        if self.age:
            grown = age.share_above(_GENDER_SHOWS_AT, ages, spreads)
            faces = replace(faces, female_log_ratios=_discounted(genders, grown))
        if self.age and self.cohorts is not None:
            shared = np.vecmat(cohort_inputs(faces), self.cohorts)
            faces = replace(faces, embeddings=unit(faces.embeddings - shared))
        return faces


def _discounted(log_ratios: Floats, reliabilities: Floats) -> Floats:
    leanings = np.tanh(log_ratios / 2) * np.minimum(reliabilities, 0.999)
    return np.asarray(2 * np.arctanh(leanings))


def cohort_inputs(faces: Faces) -> Floats:
    """Return faces by cohorts: the chance of being in each, times how clearly it would show."""
    above = age.share_above(_COHORT_AGES, faces.ages[:, None], faces.age_spreads[:, None])
    return np.asarray(-np.diff(above, prepend=np.float32(1)) * faces.qualities[:, None])


def age_inputs(readings: Readings) -> Floats:
    return np.hstack([readings.embeddings, readings.features])


def quality_inputs(readings: Readings, projected: Floats) -> Floats:
    log_lengths = np.log(np.linalg.norm(projected, axis=1))
    return np.column_stack([log_lengths, readings.cues, readings.features])
