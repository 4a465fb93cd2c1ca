"""Fits the calibration, on people whom the heads that describe them have not seen."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from training.recognition.heads import fit_heads
from training.recognition.portraits import Samples
from whosin_server.common.arrays import Bools, Doubles, Floats, Indices
from whosin_server.recognition.calibration import Calibration
from whosin_server.recognition.faces import Faces

_FOLDS = 2
_DRAWS = 20_000
_PRIOR = 0.05
"""About the share of the comparisons in an album that are of one person."""

# In order, each parameter's start, least and greatest value. Collections of portraits hold no
# relatives and no childhoods, so the last two may not fall as far as they would suggest.
_SEARCH = {
    "top": (1.2, 0.3, 3.0),
    "scatter": (0.1, 0.02, 0.5),
    "murk": (0.1, 0.0, 1.0),
    "unlikeness": (0.3, 0.25, 0.9),
    "likeness": (0.05, 0.03, 0.3),
}


@dataclass(frozen=True, eq=False)
class Trials:
    """Pairs of faces from different portraits."""

    cosines: Floats
    first_qualities: Floats
    second_qualities: Floats
    same: Bools

    def log_ratios(self, calibration: Calibration) -> Floats:
        return calibration.log_ratios(self.cosines, self.first_qualities, self.second_qualities)


def fit_calibration(samples: Samples) -> tuple[Calibration, float]:
    """Return the calibration and its Cllr."""
    recurring = np.unique(samples.people[samples.recurring])
    trials, sizes = [], []
    for fold in range(_FOLDS):
        held_out = np.isin(samples.people, recurring[fold::_FOLDS])
        faces = fit_heads(samples, ~held_out).describe(samples.readings)
        for collection in np.unique(samples.collections[held_out]):
            rows = np.flatnonzero(held_out & (samples.collections == collection))
            trials.append(draw_trials(samples, faces, rows))
            sizes.append(np.sqrt(len(np.unique(samples.people[rows]))))
    starts, lows, highs = np.array(list(_SEARCH.values())).T

    def loss(point: Doubles, prior: float = _PRIOR) -> float:
        calibration = Calibration(*(point * starts).tolist())
        costs = [cost(each.log_ratios(calibration), each.same, prior) for each in trials]
        return float(np.average(costs, weights=sizes))

    bounds = np.column_stack([lows, highs]) / starts[:, None]
    best = minimize(loss, np.ones(len(starts)), bounds=bounds, options={"eps": 1e-3, "ftol": 1e-6})
    return Calibration(*(best.x * starts).round(3).tolist()), loss(best.x, prior=0.5)


def draw_trials(samples: Samples, faces: Faces, rows: Indices) -> Trials:
    """Pair some of the rows at random. Half of the faces drawn are whole, as in an album."""
    random = np.random.default_rng(0)
    whole = samples.whole[rows]
    chances = 1 / np.bincount(whole)[whole.astype(np.intp)]
    first = random.choice(rows, _DRAWS, p=chances / chances.sum())
    # Neighbours are mostly of two people in the shuffled list, and of one in the sorted list.
    by_person = first[np.argsort(samples.people[first], kind="stable")]
    first, second = np.r_[first[1:], by_person[1::2]], np.r_[first[:-1], by_person[:-1:2]]
    distinct = samples.sources[first] != samples.sources[second]
    first, second = first[distinct], second[distinct]
    same = samples.people[first] == samples.people[second]
    return Trials(
        faces.cosines(first, second), faces.qualities[first], faces.qualities[second], same
    )


def cost(log_ratios: Floats, same: Bools, prior: float = 0.5) -> float:
    """Return the log loss as a share of that of saying nothing. At even odds this is Cllr."""
    log_odds = log_ratios.astype(np.float64) + np.log(prior / (1 - prior))
    losses = np.logaddexp(0, -log_odds[same]).mean(), np.logaddexp(0, log_odds[~same]).mean()
    priors = np.array([prior, 1 - prior])
    return float(priors @ losses / -(priors @ np.log(priors)))
