"""Fits the projection and the quality head."""

import numpy as np

from whosin_server.common.arrays import Bools, Doubles, Floats
from whosin_server.recognition.faces import unit
from whosin_server.recognition.fitting.samples import Samples, balanced
from whosin_server.recognition.heads import Heads, Linear, Projection, quality_inputs

# The nuisance is blended with this much that has no direction, and with more if samples are few.
_SHRINKAGE, _SAMPLES_PER_DIMENSION = 0.3, 4
_QUALITY_PENALTY, _CUE_EMPHASIS = 0.5, 10


def fit_heads(samples: Samples, rows: Bools, spans_years: Bools | bool = False) -> Heads:
    """Fit on some of the people. Every collection counts alike, whatever its size.

    Quality is that of a picture, so it is not fitted on people whose photos span years.
    """
    informative = rows & (samples.is_recurring | ~samples.is_original)
    projection = _fit_projection(samples, informative)
    projected = projection(samples.readings.embeddings)

    # Each face's own share of its agreement with its person's other faces.
    agreement = (unit(projected) * unit(_ideals(samples, projected))).sum(axis=1)
    informative &= ~np.asarray(spans_years)
    typical = np.median(agreement[informative & samples.is_recurring & samples.is_original])
    targets = np.where(samples.is_recurring, agreement, agreement * typical)[informative]

    inputs = quality_inputs(samples.readings, projected)[informative]
    penalties = np.full(inputs.shape[1], _QUALITY_PENALTY)
    penalties[: inputs.shape[1] - samples.readings.features.shape[1]] /= _CUE_EMPHASIS**2
    weights = balanced(samples.collections[informative])
    return Heads(projection, fit_ridge(inputs, targets, weights, penalties))


def fit_ridge(
    inputs: Floats, targets: Floats, weights: Doubles, penalties: Doubles | float
) -> Linear:
    """Weighted least squares, with penalties on the slopes of the standardised inputs."""
    shares = (weights / weights.sum()).astype(np.float32)
    centre, level = shares @ inputs, shares @ targets
    centred = inputs - centre
    covariance = (centred.T * shares) @ centred
    ridge = np.diag(penalties * (np.sqrt(covariance.diagonal(), dtype=np.float64) + 1e-3) ** 2)
    slopes = np.linalg.solve(covariance + ridge, (shares * (targets - level)) @ centred)
    return Linear(slopes.astype(np.float32), float(level - centre @ slopes))


def _fit_projection(samples: Samples, rows: Bools) -> Projection:
    """Whiten the variation within a person."""
    embeddings, weights = samples.readings.embeddings, balanced(samples.collections[rows])
    centre = (weights @ embeddings[rows]).astype(np.float32)
    centred = embeddings - centre
    nuisance = (centred - _ideals(samples, centred))[rows]
    variances, directions = np.linalg.eigh((nuisance.T * weights) @ nuisance)
    shrinkage = _SHRINKAGE + _SAMPLES_PER_DIMENSION * len(centre) / len(nuisance)
    gains = (variances / variances.mean() + shrinkage) ** -0.5
    return Projection(centre, ((directions * gains) @ directions.T).astype(np.float32))


def _ideals(samples: Samples, embeddings: Floats) -> Floats:
    """Return, for each sample, the mean of its person's other originals, or else its own original.

    Longer embeddings are of clearer faces, and count for more.
    """
    _, whose = np.unique(samples.people, return_inverse=True)
    weights = (embeddings**2).sum(axis=1, keepdims=True) * samples.is_original[:, None]
    weighted = np.hstack([weights * embeddings, weights]).astype(np.float64)
    totals = np.zeros((whose.max() + 1, weighted.shape[1]))
    np.add.at(totals, whose, weighted)
    others = totals[whose] - weighted[samples.originals] * samples.is_recurring[:, None]
    return np.asarray(others[:, :-1] / others[:, -1:], np.float32)
