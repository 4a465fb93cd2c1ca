"""Evidence from the age that a face appears to have.

Das and Loui (2003) tell babies from adults. Here there are four bands, and since a year means more
in a baby than in an adult, errors are measured on a logarithmic scale.
"""

import numpy as np

from whosin_server.common.arrays import Doubles, Floats, Indices

BANDS = ("baby", "child", "youth", "adult")
DISCOUNT = 0.1
"""The share of faces whose age says nothing, for a wrong date or a misleading look."""

_EDGES = np.array([0, 3, 13, 20, 90], np.float32)
_BAND_SHARES = np.array([0.1, 0.2, 0.1, 0.6])
"""Roughly, among the faces of a family's album."""
_OFFSET = 2
_LOGISTIC_SCALE = 0.85
"""Makes the logistic distribution about as wide as the standard normal one."""


def to_log(years: Floats) -> Floats:
    return np.asarray(np.log(years + _OFFSET))


def from_log(log_ages: Floats) -> Floats:
    return np.asarray(np.exp(log_ages) - _OFFSET)


def band_of(years: Floats) -> Indices:
    return np.digitize(years, _EDGES[1:-1])


def share_above(years: Floats | float, ages: Floats, spreads: Floats) -> Floats:
    """Return how likely faces that look `ages` old are to be older than `years`."""
    margins = (to_log(ages) - to_log(np.asarray(years, np.float32))) / spreads
    return np.asarray((1 + np.tanh(_LOGISTIC_SCALE * margins)) / 2)


def band_ratios(ages: Floats, spreads: Floats) -> Doubles:
    """Return faces by bands: P(look | band) / P(look), discounted. It is 1 for an unknown age."""
    above = share_above(_EDGES, ages[:, None].astype(np.float64), spreads[:, None])
    likelihoods = -np.diff(above) / np.diff(to_log(_EDGES)) + np.finfo(np.float32).tiny
    ratios = likelihoods / (likelihoods @ _BAND_SHARES)[:, None]
    return np.asarray(np.nan_to_num(DISCOUNT + (1 - DISCOUNT) * ratios, nan=1.0))


def log_ratios(ages: Floats, spreads: Floats, true_ages: Floats) -> Doubles:
    """Weigh each face against each hypothesis's true age, which is NaN or negative if unknown."""
    ratios = np.take_along_axis(band_ratios(ages, spreads), band_of(true_ages), axis=1)
    return np.where(true_ages >= 0, np.log(ratios), 0.0)
