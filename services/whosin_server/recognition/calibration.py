"""From the cosine of two embeddings to a likelihood ratio."""

from dataclasses import dataclass

import numpy as np

from whosin_server.arrays import Floats


@dataclass(frozen=True)
class Calibration:
    slope: float
    midpoint: float

    def log_ratios(self, cosines: Floats, first: Floats, second: Floats) -> Floats:
        """Return ln P(cosine | one person) / P(cosine | two), given both faces' qualities."""
        expected = first * second
        plain = self.slope * expected * (cosines - self.midpoint * expected)
        return np.asarray(np.clip(np.minimum(plain, 3 + plain / 2), -6, None), np.float32)
