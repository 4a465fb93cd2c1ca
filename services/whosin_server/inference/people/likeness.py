"""How much likelier two appearances are if they are one person's: by embedding, and by age."""

import numpy as np
from scipy.special import expit

from whosin.v1.recognition_pb2 import Calibration
from whosin_server.common.arrays import Doubles, Floats
from whosin_server.inference.people.constants import Constants
from whosin_server.inference.people.summaries import Appearance

WRONG_DATE = 0.02
"""The share of dates, or of apparent ages, that are far out."""

_RELATIVES = (0.33, 0.12)
"""The mean and spread of the cosine of a parent and child, as shares of one person's (KinFaceW)."""
_HIGHEST_COSINE = 0.92
_LEAST_NOISE = 0.2
_MOST_TIGHTNESS = 1.25
_BURST_COSINE = 0.85
"""Faces that are this near to their own mean are shots of one moment."""
_CHILD, _ADULT = 2.3, 3.4
"""Log ages: where childhood ends, and what is assumed if the recogniser cannot tell."""
_AGE_SPREAD = 1.2
"""In log age, between any two people."""
_BIRTH_SPREAD = 15.0
"""In years, between two people who look about as old."""

_Values = Doubles | Floats | float


def by_embedding(
    one: Appearance, other: Appearance, c: Constants, calibration: Calibration
) -> Doubles:
    """Return each row's log ratio of one person against two.

    The cosine is normal around 0 for strangers, and around a higher level for relatives. For one
    person it is higher again, less so as their ages part, unless one of the looks is unusual.
    """
    scatter, gain = c.scatter * calibration.scatter, c.top * calibration.top
    shared = c.base * one.exposure * other.exposure
    shared += c.murk * calibration.murk * one.murk * other.murk
    cosines = one.cosines(other) - shared
    top = np.minimum(gain * one.qualities * other.qualities, _HIGHEST_COSINE)
    mean = np.minimum(top * _tightness(one, other, gain, c), _HIGHEST_COSINE)
    mean *= np.exp(-c.ageing * _age_gaps(one, other, c))
    cosines = cosines.clip(-scatter, top + 2 * scatter)

    # What varies from photo to photo averages out, and many faces leave few looks unseen.
    fewness = np.add(*(it.sizes.clip(min=1) ** -c.averaging for it in (one, other))) / 2
    noise = scatter**2 * np.maximum(1 - c.sharpness * mean**2, _LEAST_NOISE)
    below = np.sqrt(noise + top**2 * (c.variation**2 * fewness + c.drift**2))
    above, unusual = _spread(scatter, c.variation * top), c.unusual * fewness
    spread = np.where(cosines < mean, below, above)
    same = (1 - unusual) * _normal(cosines, mean, spread) * 2 * spread / (below + above)
    same += unusual * _normal(cosines, mean / 2, _spread(scatter, mean / 3))

    # Small children are more often as alike as relatives.
    older = _or(np.maximum(one.log_ages, other.log_ages), _ADULT)
    related = c.relatives + c.children * expit(3 * (_CHILD - older))
    two = (1 - related) * _normal(cosines, 0.0, scatter)
    two += related * _normal(cosines, _RELATIVES[0] * top, _spread(scatter, _RELATIVES[1] * top))
    return np.asarray(np.log(same / two))


def by_age(one: Appearance, other: Appearance, c: Constants) -> Doubles:
    """With dates, two looks of one person agree on a year of birth. Without, the more faces there
    are of one age, the less likely is a face of quite another."""
    gaps = one.births - other.births
    unseen = c.other_ages / (c.other_ages + np.maximum(one.sizes, other.sizes))
    variances = one.age_variances + other.age_variances
    undated = _agreement(one.log_ages - other.log_ages, variances, _AGE_SPREAD, unseen)
    return np.where(
        np.isnan(gaps), undated, by_birth(gaps, one.birth_variances + other.birth_variances)
    )


def by_birth(gaps: Doubles, variances: Doubles) -> Doubles:
    """Return the log ratio that two estimates of a year of birth, `gaps` apart, are of one."""
    return _agreement(gaps, variances, _BIRTH_SPREAD, WRONG_DATE)


def _tightness(one: Appearance, other: Appearance, gain: float, c: Constants) -> Doubles:
    """Return how much nearer than usual the larger look's faces keep to it, as a further one then
    will. Many faces show that, unless they are one burst."""
    is_larger = one.sizes > other.sizes
    sizes, exposure, affinities, qualities = (
        np.where(is_larger, getattr(one, name), getattr(other, name))
        for name in ("sizes", "exposure", "affinities", "qualities")
    )
    known = (sizes - 1).clip(min=0) / (sizes + c.familiarity)
    known *= expit(50 * (_BURST_COSINE - 1 / exposure.clip(min=1)))
    found = _or(affinities / (gain * qualities), 1)
    return np.asarray(1 + known * (found.clip(1, _MOST_TIGHTNESS) - 1))


def _age_gaps(one: Appearance, other: Appearance, c: Constants) -> Doubles:
    """Return how far apart in log age two looks would be, if they were one person's.

    Dates tell that better than faces do, but a scan is dated by the scanner.
    """
    errors = one.age_errors + other.age_errors
    apparent = np.abs(one.log_ages - other.log_ages) / (1 + c.age_noise * errors)
    younger = np.exp(_or(np.minimum(one.log_ages, other.log_ages), _ADULT))
    by_dates = np.log1p(np.abs(one.years - other.years) / younger)
    apparent = np.where(np.isnan(apparent), by_dates, apparent)
    return _or(apparent + c.dates * _or(by_dates - apparent, 0), 0)


def _agreement(gaps: _Values, variances: Doubles, spread: float, outliers: _Values) -> Doubles:
    """Return the log ratio that two estimates are of one value, not of two that lie `spread` apart.
    It is 0 where either is unknown."""
    apart = variances + spread**2
    ratios = np.sqrt(apart / variances) * np.exp(np.square(gaps) / 2 * (1 / apart - 1 / variances))
    return _or(np.log(outliers + (1 - outliers) * ratios), 0)


def _or(values: Doubles | Floats, if_unknown: float) -> Doubles:
    return np.asarray(np.where(np.isnan(values), if_unknown, values))


def _spread(one: float, other: Doubles | Floats) -> Doubles:
    return np.asarray(np.sqrt(one**2 + other**2))


def _normal(values: _Values, means: _Values, spreads: _Values) -> Doubles:
    """Return densities, up to a constant."""
    return np.asarray(
        np.exp(-np.square((values - means) / spreads) / 2, dtype=np.float64) / spreads
    )
