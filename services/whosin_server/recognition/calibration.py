"""From the cosine of two embeddings to a likelihood ratio.

Cosines are taken to scatter normally: around 0 for strangers, and around a level that grows with
both faces' quality for one person. Two minorities keep the tails honest. Some pairs of one person
reach only part of that level, or none of it, and some pairs of two people, relatives above all,
reach part of it too.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from whosin_server.arrays import Floats

Positive = Annotated[float, Meta(gt=0)]
Share = Annotated[float, Meta(gt=0, lt=1)]

_MAX_EXPONENT = 40


@dataclass(frozen=True)
class Calibration:
    level: Positive
    """The usual cosine between two perfect pictures of one person."""
    scatter: Positive
    """The standard deviation of a cosine."""
    murk: float
    """What two pictures of no quality have in common, whoever they show."""
    weak_share: Share
    weak_level: Share
    unrecognisable_share: Share
    lookalike_share: Share
    lookalike_level: Share

    def log_ratios(self, cosines: Floats, first: Floats, second: Floats) -> Floats:
        """Return ln P(cosine | one person) / P(cosine | two), given both faces' qualities."""
        score = (cosines - self.murk * (1 - first) * (1 - second)) / self.scatter
        usual = first * (self.level / self.scatter) * second

        def against_strangers(level: float) -> Floats:
            mean = level * usual
            return np.asarray(mean * (score - mean / 2))

        lookalike = against_strangers(self.lookalike_level)
        scale = np.maximum(lookalike, 0)

        def scaled(log_density: Floats) -> Floats:
            return np.asarray(np.exp(np.clip(log_density - scale, -_MAX_EXPONENT, _MAX_EXPONENT)))

        stranger = scaled(np.zeros((), scale.dtype))
        recognisable = _mix(
            scaled(against_strangers(1)),
            scaled(against_strangers(self.weak_level)),
            self.weak_share,
        )
        one = _mix(recognisable, stranger, self.unrecognisable_share)
        two = _mix(stranger, scaled(lookalike), self.lookalike_share)
        return np.asarray(np.log(one / two))


def _mix(usual: Floats, rare: Floats, share: float) -> Floats:
    return np.asarray((1 - share) * usual + share * rare)
