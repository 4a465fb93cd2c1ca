"""Fits the calibration, on people whom the heads that describe them have not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.optimize import minimize

from whosin_server.common.arrays import Bools, Doubles, Floats, Indices
from whosin_server.recognition.calibration import Calibration
from whosin_server.recognition.faces import Faces
from whosin_server.recognition.fitting.samples import Samples, balanced
from whosin_server.recognition.heads import Heads

_FOLDS = 2
_DRAWS = 20_000
_PRIOR = 0.05
"""About the share of the comparisons in an album that are of one person."""
_RELATIVES_SHARE = 0.05
"""The share of the rest that is taken to be of close relatives."""

# In order, each parameter's start, least and greatest value. Labelled faces seldom hold relatives
# and childhoods, so the last two may not fall as far as they would suggest.
_SEARCH = {
    "top": (1.2, 0.3, 3.0),
    "scatter": (0.1, 0.02, 0.5),
    "murk": (0.1, 0.0, 1.0),
    "unlikeness": (0.3, 0.25, 0.9),
    "likeness": (0.05, 0.03, 0.1),
}


@dataclass(frozen=True, eq=False)
class Pairs:
    cosines: Floats
    first_qualities: Floats
    second_qualities: Floats
    same: Bools

    @classmethod
    def of(cls, faces: Faces, first: Indices, second: Indices, same: Bools) -> Self:
        qualities = faces.qualities
        return cls(faces.cosines(first, second), qualities[first], qualities[second], same)

    def log_ratios(self, calibration: Calibration) -> Floats:
        return calibration.log_ratios(self.cosines, self.first_qualities, self.second_qualities)


def fit_calibration(
    samples: Samples, fit: Callable[[Samples, Bools], Heads], relatives: Sequence[Pairs] = ()
) -> tuple[Calibration, float]:
    """Return the calibration, and its Cllr on the samples."""
    recurring = np.unique(samples.people[samples.is_recurring])
    drawn, sizes = [], []
    for fold in range(_FOLDS):
        held_out = np.isin(samples.people, recurring[fold::_FOLDS])
        faces = fit(samples, ~held_out).describe(samples.readings)
        for collection in np.unique(samples.collections[held_out]):
            rows = np.flatnonzero(held_out & (samples.collections == collection))
            drawn.append(_draw_pairs(samples, faces, rows))
            sizes.append(np.sqrt(len(np.unique(samples.people[rows]))))
    starts, lows, highs = np.array(list(_SEARCH.values())).T

    def loss(point: Doubles, prior: float, relatives: Sequence[Pairs]) -> float:
        calibration = Calibration(*(point * starts).tolist())
        related = [each.log_ratios(calibration) for each in relatives]
        costs = [cost(each.log_ratios(calibration), each.same, prior, related) for each in drawn]
        return float(np.average(costs, weights=sizes))

    bounds = np.column_stack([lows, highs]) / starts[:, None]
    search = partial(minimize, loss, bounds=bounds, options={"eps": 1e-3, "ftol": 1e-6})
    best = search(np.ones(len(starts)), (_PRIOR, ())).x
    if relatives:
        # Only `likeness` may answer for relatives, or the levels would bend to suit them.
        bounds[:-1] = best[:-1, None]
        best = search(best, (_PRIOR, relatives)).x
    return Calibration(*(best * starts).round(3).tolist()), loss(best, 0.5, ())


def _draw_pairs(samples: Samples, faces: Faces, rows: Indices) -> Pairs:
    """Pair some of the rows at random. Half of the faces drawn are originals, as in an album."""
    first = np.random.default_rng(0).choice(rows, _DRAWS, p=balanced(samples.is_original[rows]))
    # Neighbours are mostly of two people in the shuffled list, and of one in the sorted list.
    by_person = first[np.argsort(samples.people[first], kind="stable")]
    first, second = np.r_[first[1:], by_person[1::2]], np.r_[first[:-1], by_person[:-1:2]]
    distinct = samples.originals[first] != samples.originals[second]
    first, second = first[distinct], second[distinct]
    return Pairs.of(faces, first, second, samples.people[first] == samples.people[second])


def cost(
    log_ratios: Floats, same: Bools, prior: float = 0.5, relatives: Sequence[Floats] = ()
) -> float:
    """Return the log loss as a share of that of saying nothing. At even odds this is Cllr."""

    def loss(ratios: Floats, sign: int) -> float:
        log_odds = ratios.astype(np.float64) + np.log(prior / (1 - prior))
        return float(np.logaddexp(0, sign * log_odds).mean())

    different = loss(log_ratios[~same], 1)
    if relatives:
        different += _RELATIVES_SHARE * (loss(np.concatenate(relatives), 1) - different)
    priors = np.array([prior, 1 - prior])
    return float(priors @ (loss(log_ratios[same], -1), different) / -(priors @ np.log(priors)))
