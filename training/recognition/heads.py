"""Fits the projection, the quality head and the gender head."""

from collections.abc import Mapping

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from training.recognition.portraits import Samples
from whosin_server.common.arrays import Bools, Floats
from whosin_server.recognition.faces import unit
from whosin_server.recognition.heads import Heads, Linear, Projection, quality_inputs

# The nuisance is blended with this much that has no direction, and with more if samples are few.
_SHRINKAGE, _SAMPLES_PER_DIMENSION = 0.3, 4
_QUALITY_PENALTY, _CUE_EMPHASIS = 0.5, 10
_GENDER_PENALTY = 0.02


def fit_heads(samples: Samples, rows: Bools) -> Heads:
    """Fit the projection and the quality head on some of the people."""
    informative = rows & (samples.recurring | ~samples.whole)
    projection = _fit_projection(samples, informative)
    projected = projection(samples.readings.embeddings)

    # Each face's own share of its agreement with its person's other faces.
    agreement = (unit(projected) * unit(_ideals(samples, projected))).sum(axis=1)
    clear = rows & samples.recurring & samples.whole
    lone_portrait = np.median(agreement[clear])
    targets = np.where(samples.recurring, agreement, agreement * lone_portrait)

    inputs = quality_inputs(samples.readings, projected)[informative]
    scales = inputs.std(axis=0) + 1e-3
    scales[: inputs.shape[1] - samples.readings.features.shape[1]] /= _CUE_EMPHASIS
    ridge = Ridge(_QUALITY_PENALTY * len(inputs)).fit(inputs / scales, targets[informative])
    return Heads(projection, Linear(ridge.coef_ / scales, float(ridge.intercept_)))


def fit_gender(samples: Samples, is_female: Mapping[str, bool]) -> Linear:
    """Weigh both genders and all people equally, so that the output is a log likelihood ratio."""
    rows = np.isin(samples.people, list(is_female))
    people, features = samples.people[rows], samples.readings.features[rows]
    labels = np.array([is_female[person] for person in people])
    _, whose, counts = np.unique(people, return_inverse=True, return_counts=True)
    weights = 1 / counts[whose]
    weights /= np.bincount(labels, weights)[labels.astype(np.intp)] * 2
    centre, scales = features.mean(axis=0), features.std(axis=0)
    model = LogisticRegression(C=1 / _GENDER_PENALTY, max_iter=500)
    model.fit((features - centre) / scales, labels, weights)
    slopes = (model.coef_[0] / scales).astype(np.float32)
    return Linear(slopes, float(model.intercept_[0] - centre @ slopes))


def _fit_projection(samples: Samples, rows: Bools) -> Projection:
    """Whiten the variation within a person."""
    embeddings = samples.readings.embeddings
    centre = np.mean(
        [embeddings[samples.people == who].mean(axis=0) for who in np.unique(samples.people[rows])],
        axis=0,
    )
    centred = embeddings - centre
    nuisance = (centred - _ideals(samples, centred))[rows].astype(np.float64)
    variances, directions = np.linalg.eigh(nuisance.T @ nuisance)
    shrinkage = _SHRINKAGE + _SAMPLES_PER_DIMENSION * len(centre) / len(nuisance)
    gains = (variances / variances.mean() + shrinkage) ** -0.5
    return Projection(centre, ((directions * gains) @ directions.T).astype(np.float32))


def _ideals(samples: Samples, embeddings: Floats) -> Floats:
    """Return, for each sample, the mean of its person's other portraits, or else its own portrait.

    Longer embeddings are of clearer faces, and count for more.
    """
    _, whose = np.unique(samples.people, return_inverse=True)
    weights = (embeddings**2).sum(axis=1, keepdims=True) * samples.whole[:, None]
    weighted = np.hstack([weights * embeddings, weights]).astype(np.float64)
    totals = np.zeros((whose.max() + 1, weighted.shape[1]))
    np.add.at(totals, whose, weighted)
    others = totals[whose] - weighted[samples.sources] * samples.recurring[:, None]
    return np.asarray(others[:, :-1] / others[:, -1:], np.float32)
