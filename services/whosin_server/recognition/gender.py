"""Evidence from the gender that a face appears to have."""

import numpy as np

from whosin_server.common.arrays import Bools, Doubles, Floats

DISCOUNT = 0.15
"""The share of faces taken to say nothing of gender."""


def log_ratios(female_log_ratios: Floats, women: Bools, men: Bools) -> Doubles:
    """Return faces by hypotheses: ln P(look | hypothesis) / P(look | either gender)."""
    leaning = (1 - DISCOUNT) * np.tanh(female_log_ratios.astype(np.float64) / 2)
    return np.log1p(leaning[:, None] * (women.astype(np.float64) - men))
