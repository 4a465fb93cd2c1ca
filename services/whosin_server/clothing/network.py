"""A small learned descriptor of clothes, which also knows how sure it is.

Each cell of the torso is embedded alone, and the cells are pooled by attention that learned to
discount hands, backdrop and obstacles. The result is a Gaussian likelihood of the outfit in a space
where outfits at large are standard normal, so the log ratio of a pair has a closed form: rare
outfits match more strongly, and small, blurred or hidden ones say less.

The arithmetic takes its NumPy as `xp`, so that fitting can differentiate this very code.
"""

from collections.abc import Mapping
from pathlib import Path
from types import ModuleType

import numpy as np

from whosin_server.common.arrays import Floats, Indices

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
DIMENSIONS = 24
SIZE = 2 * DIMENSIONS
"""A descriptor holds each dimension's position, then its log precision."""
MAX_LOG_PRECISION = 5.0
# Keeps a pool defined when its attention finds nothing.
_EMPTY_CELLS = 0.5

Weights = Mapping[str, Floats]


class Outfits:
    """Descriptors, one a row, made ready for comparing in pairs."""

    def __init__(self, weights: Weights, descriptors: Floats) -> None:
        self._calibration = weights["calibration"]
        self._pulls, self._precisions = to_likelihoods(descriptors)
        self._alone = log_evidence(self._pulls, self._precisions)

    def compare(self, first: Indices, second: Indices) -> Floats:
        """Return the log of how much likelier each pair is if it shows one outfit."""
        together = log_evidence(
            self._pulls[first] + self._pulls[second],
            self._precisions[first] + self._precisions[second],
        )
        return temper(self._calibration, together - (self._alone[first] + self._alone[second]))


def load_weights() -> Weights:
    with np.load(WEIGHTS_FILE) as arrays:
        return dict(arrays)


def describe(weights: Weights, cells: Floats, visible: Floats) -> Floats:
    return read_pools(weights, pool_cells(weights, cells[None], visible[None])).ravel()


def pool_cells(weights: Weights, cells: Floats, visible: Floats, xp: ModuleType = np) -> Floats:
    """From torsos x cells x features, return each torso's pools and their log sizes."""
    torsos, count, features = cells.shape
    hidden = _rectify(_apply(weights, "cell", cells.reshape(-1, features), xp))
    hidden = _rectify(_apply(weights, "pattern", hidden, xp))
    attention = (1 + xp.tanh(_apply(weights, "attention", hidden, xp))) / 2
    # One pool always takes the chest, so that a garment the colour of skin is still seen.
    attention = xp.concatenate([attention.reshape(torsos, count, -1), cells[..., -1:]], axis=2)
    attention = attention * visible[..., None]
    sizes = attention.sum(axis=1) + _EMPTY_CELLS
    pools = xp.matmul(xp.swapaxes(attention, 1, 2), hidden.reshape(torsos, count, -1))
    means = (pools / sizes[..., None]).reshape(torsos, -1)
    pooled: Floats = xp.concatenate([means, xp.log(sizes)], axis=1)
    return pooled


def read_pools(weights: Weights, pools: Floats, xp: ModuleType = np) -> Floats:
    return _apply(weights, "outfit", _rectify(_apply(weights, "garment", pools, xp)), xp)


def to_likelihoods(descriptors: Floats, xp: ModuleType = np) -> tuple[Floats, Floats]:
    """Return each Gaussian's natural parameters: mean times precision, and precision."""
    precisions = xp.exp(xp.minimum(descriptors[..., DIMENSIONS:], MAX_LOG_PRECISION))
    return descriptors[..., :DIMENSIONS] * xp.sqrt(precisions * (1 + precisions)), precisions


def log_evidence(pulls: Floats, precisions: Floats, xp: ModuleType = np) -> Floats:
    """Integrate a likelihood over all outfits. Two views of one outfit add their parameters."""
    spread = 1 + precisions
    evidence: Floats = xp.sum(pulls * pulls / spread - xp.log(spread), axis=-1) / 2
    return evidence


def temper(calibration: Floats, log_ratios: Floats, xp: ModuleType = np) -> Floats:
    """Flatten both tails, since odd views and look-alikes are commoner than Gaussians allow."""
    log_slope, offset, log_knee_for, log_knee_against = (calibration[i] for i in range(4))
    scaled = xp.exp(log_slope) * log_ratios + offset
    knee = xp.exp(log_knee_for * (scaled > 0) + log_knee_against * (scaled <= 0))
    tempered: Floats = knee * xp.arcsinh(scaled / knee)
    return tempered


def _apply(weights: Weights, layer: str, inputs: Floats, xp: ModuleType) -> Floats:
    outputs: Floats = xp.dot(inputs, weights[layer]) + weights[f"{layer}_bias"]
    return outputs


def _rectify(values: Floats) -> Floats:
    return values * (values > 0)
