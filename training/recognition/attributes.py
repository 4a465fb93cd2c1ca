"""Fits the heads that only SFace has: gender, age, cohorts, and whether a face is a thing's."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import least_squares
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from whosin_server.common.arrays import Bools, Doubles, Floats, Indices
from whosin_server.recognition import age
from whosin_server.recognition.faces import Faces
from whosin_server.recognition.fitting.heads import fit_ridge
from whosin_server.recognition.fitting.samples import Samples, balanced
from whosin_server.recognition.heads import AgeHead, Linear, age_inputs, cohort_inputs

_FOLDS = GroupKFold(5)
_GENDER_PENALTY, _AGE_PENALTY, _COHORT_PENALTY, _THING_PENALTY = 0.02, 1.0, 1.0, 0.1
_GROWN_UP = 25
_ORIGINAL_WEIGHT = 4
"""Against a degraded copy, in telling things from people: most real faces are clear."""
_ADULT_AGE, _ADULT_WEIGHT = 38, 0.15
"""Faces of unknown age are of adults. They keep sharp, modern photos from seeming young or old."""


def fit_gender(samples: Samples, is_female: Mapping[str, bool]) -> Linear:
    rows = np.isin(samples.people, list(is_female)) & ~samples.is_misplaced
    labels = np.array([is_female[person] for person in samples.people[rows]])
    weights = balanced(samples.people[rows])
    return _fit_log_ratio(samples.readings.features[rows], labels, weights, _GENDER_PENALTY)


def fit_age(samples: Samples, rows: Bools, years: Floats) -> AgeHead:
    """`years` has each sample's age in whole years, or NaN for an adult of unknown age."""
    inputs, is_adult = age_inputs(samples.readings), np.isnan(years)
    targets = age.to_log(np.where(is_adult, _ADULT_AGE, years + 0.5))
    weights = balanced(is_adult) * np.where(is_adult, _ADULT_WEIGHT, 1)
    usable = rows & ~samples.is_misplaced
    dated, adults = np.flatnonzero(usable & ~is_adult), np.flatnonzero(usable & is_adult)

    def fit(some_dated: Indices) -> Linear:
        both = np.r_[some_dated, adults]
        return fit_ridge(inputs[both], targets[both], weights[both], _AGE_PENALTY)

    outputs = np.empty(len(dated))
    for seen, unseen in _FOLDS.split(dated, groups=samples.people[dated]):
        outputs[unseen] = fit(dated[seen])(inputs[dated[unseen]])

    def errors(point: Doubles) -> Doubles:
        level, pivot, gain, offset = point
        slopes = gain * samples.readings.cues[dated, 0] + offset
        return np.asarray(outputs - level - slopes * (targets[dated] - pivot))

    # The output levels off among adults, which must not bend the correction for children.
    young = years[dated] < _GROWN_UP
    best = least_squares(lambda point: errors(point)[young], [3.0, 3.0, 1.0, -1.0]).x
    level, pivot, gain, offset, noise = np.round([*best, errors(best).std()], 3).tolist()
    regression, slope = fit(dated), Linear(np.array([gain], np.float32), offset)
    return AgeHead(Linear(regression.weights, regression.bias - level), pivot, slope, noise)


def fit_cohorts(faces: Faces) -> Floats:
    """Return the part of an embedding that its apparent age explains: a mean over many people."""
    inputs = cohort_inputs(faces)
    ridge = _COHORT_PENALTY * np.eye(inputs.shape[1], dtype=np.float32)
    return np.asarray(np.linalg.solve(inputs.T @ inputs + ridge, inputs.T @ faces.embeddings))


def fit_thing(things: Samples, people: Sequence[Samples]) -> Linear:
    """Calibrate on kinds of thing, and on people, that the regression has not seen."""
    parts = [things, *people]
    usable = ~np.concatenate([it.is_misplaced for it in parts])
    features = np.concatenate([it.readings.features for it in parts])[usable]
    groups = np.concatenate([it.people for it in parts])[usable]
    collections = np.concatenate([it.collections for it in parts])[usable]
    is_original = np.concatenate([it.is_original for it in parts])[usable]
    labels = collections == things.collections[0]
    weights = balanced(collections) * np.where(is_original, _ORIGINAL_WEIGHT, 1)

    scores = np.empty((len(labels), 1), np.float32)
    folds = np.unique(groups, return_inverse=True)[1] % 3
    for unseen in (folds == fold for fold in range(3)):
        head = _fit_log_ratio(features[~unseen], labels[~unseen], weights[~unseen], _THING_PENALTY)
        scores[unseen, 0] = head(features[unseen])
    head = _fit_log_ratio(features, labels, weights, _THING_PENALTY)
    scale = _fit_log_ratio(scores, labels, weights, 1e-6)
    return Linear(head.weights * scale.weights[0], head.bias * float(scale.weights[0]) + scale.bias)


def _fit_log_ratio(inputs: Floats, labels: Bools, weights: Doubles, penalty: float) -> Linear:
    """Weigh both classes equally, so that the output is a log likelihood ratio."""
    weights = weights / (2 * np.bincount(labels, weights)[labels.astype(np.intp)])
    centre, scales = inputs.mean(axis=0), inputs.std(axis=0)
    model = LogisticRegression(C=1 / penalty, max_iter=500)
    model.fit((inputs - centre) / scales, labels, weights)
    slopes = (model.coef_[0] / scales).astype(np.float32)
    return Linear(slopes, float(model.intercept_[0] - centre @ slopes))
