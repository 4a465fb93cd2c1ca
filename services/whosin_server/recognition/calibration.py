"""From the cosine of two embeddings to a likelihood ratio.

A cosine scatters normally around one of a few evenly spaced levels, from 0 up to what the two
faces' qualities allow. Most pairs of one person are on the top level and most pairs of strangers on
the bottom one, but each kind spills towards the other: a person may look unlike themselves, and
relatives look alike. That keeps both tails honest, and the ratio rising with the cosine.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from whosin_server.common.arrays import Floats

_Positive = Annotated[float, Meta(gt=0)]
_Ratio = Annotated[float, Meta(gt=0, lt=1)]

_STEPS = 4
_LOOKALIKE_STEPS = 2
_MAX_EXPONENT = 18.0
"""For one step: it keeps the top level's density within 32-bit floats."""


@dataclass(frozen=True)
class Calibration:
    top: _Positive
    """The top level, for two faces of quality 1."""
    scatter: _Positive
    """The standard deviation of a cosine around its level."""
    murk: float
    """What two faces of quality 0 have in common, whoever they are."""
    unlikeness: _Ratio
    """For one person: how common each level is, relative to the one above it."""
    likeness: _Ratio
    """For two people: how common each level is, relative to the one below it."""

    def log_ratios(self, cosines: Floats, first: Floats, second: Floats) -> Floats:
        """Return ln P(cosine | one person) / P(cosine | two), given both faces' qualities."""
        score = (cosines - self.murk * (1 - first) * (1 - second)) / self.scatter
        step = first * (self.top / self.scatter / _STEPS) * second
        rises = [
            np.exp(np.minimum(step * (score - (level + 0.5) * step), _MAX_EXPONENT))
            for level in range(_STEPS)
        ]
        one = _mixture(rises, 1 / self.unlikeness)
        two = _mixture(rises[:_LOOKALIKE_STEPS], self.likeness)
        return np.asarray(np.log(one / two))


def _mixture(rises: list[Floats], ratio: float) -> Floats:
    """Average the levels' densities, each given relative to the one below, by Horner's rule."""
    weights = [ratio**level for level in range(len(rises) + 1)]
    *lower, total = (np.array(weight / sum(weights), np.float32) for weight in weights)
    for rise, weight in zip(reversed(rises), reversed(lower), strict=True):
        total = total * rise + weight
    return np.asarray(total)
