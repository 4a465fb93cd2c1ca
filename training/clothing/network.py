"""Train the clothing network to tell one outfit's views from other outfits'."""

import math
from dataclasses import dataclass

import autograd
import autograd.numpy as anp
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from whosin_server.clothing import network
from whosin_server.clothing.cells import CELLS, FEATURES, relight
from whosin_server.common.arrays import Floats

WIDTH, LEARNED_POOLS, GARMENT_WIDTH = 64, 3, 128
OUTFITS_PER_STEP = 48
CELLS_PER_STEP = 96
LEARNING_RATE, WEIGHT_DECAY, WARM_UP_SHARE = 4e-3, 0.02, 0.1
CAST_SPREAD = 0.03
SAME_OUTFIT_PRIOR = 0.1
"""About the share of an event's pairs that show one outfit."""

_MOMENTUM, _SCALE_MOMENTUM = 0.9, 0.99
_VARIANCE_FLOOR = 1e-5
_OUTFITS_TO_STANDARDISE = 500


@dataclass(frozen=True)
class Views:
    cells: NDArray[np.float16]
    """Outfits x views x cells x features."""
    visible: NDArray[np.float16]


def train(views: Views, steps: int, rng: np.random.Generator) -> dict[str, Floats]:
    """Run AdamW with a warm-up and a cosine decay."""
    weights = _initialise(rng)
    momenta = {name: np.zeros_like(values) for name, values in weights.items()}
    scales = {name: np.zeros_like(values) for name, values in weights.items()}
    for step in range(1, steps + 1):
        progress = step / steps
        rate = LEARNING_RATE * min(progress / WARM_UP_SHARE, math.cos(progress * math.pi / 2) ** 2)
        for name, slope in autograd.grad(_batch_loss)(weights, *_draw_batch(views, rng)).items():
            momenta[name] += (1 - _MOMENTUM) * (slope - momenta[name])
            scales[name] += (1 - _SCALE_MOMENTUM) * (slope**2 - scales[name])
            size = np.sqrt(scales[name] / (1 - _SCALE_MOMENTUM**step)) + 1e-8
            weights[name] -= rate * (momenta[name] / size + WEIGHT_DECAY * weights[name])

    # Training standardised the pools batch by batch; the next layer now takes that over.
    pools = _pool_all(weights, views, _OUTFITS_TO_STANDARDISE)
    weights["garment"] /= np.sqrt(pools.var(axis=0) + _VARIANCE_FLOOR)[:, None]
    weights["garment_bias"] -= pools.mean(axis=0) @ weights["garment"]
    return weights


def calibrate(weights: network.Weights, unseen: Views) -> Floats:
    """Fit the tempering again, on outfits that training never saw."""
    outfits = len(unseen.cells)
    descriptors = network.read_pools(weights, _pool_all(weights, unseen, outfits))
    log_ratios = _compare_halves(descriptors)
    loss = autograd.value_and_grad(lambda c: _loss(network.temper(c, log_ratios, anp), outfits))
    return np.asarray(minimize(loss, weights["calibration"], jac=True).x, np.float32)


def _initialise(rng: np.random.Generator) -> dict[str, Floats]:
    shapes = {
        "cell": (FEATURES, WIDTH),
        "pattern": (WIDTH, WIDTH),
        "attention": (WIDTH, LEARNED_POOLS),
        "garment": ((LEARNED_POOLS + 1) * (WIDTH + 1), GARMENT_WIDTH),
        "outfit": (GARMENT_WIDTH, network.SIZE),
    }
    weights = {"calibration": np.array([0, 0, 1.5, 1], np.float32)}
    for layer, (inputs, outputs) in shapes.items():
        drawn = rng.uniform(-1, 1, (inputs + 1, outputs)).astype(np.float32) / math.sqrt(inputs)
        weights[layer], weights[f"{layer}_bias"] = drawn[1:], drawn[0]
    return weights


def _draw_batch(views: Views, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Draw some cells of some outfits, each view under one more cast of light."""
    outfits = rng.choice(len(views.cells), OUTFITS_PER_STEP, replace=False)
    kept = rng.choice(CELLS, CELLS_PER_STEP, replace=False)
    cells = views.cells[outfits].take(kept, axis=2).reshape(-1, CELLS_PER_STEP, FEATURES)
    visible = views.visible[outfits].take(kept, axis=2).reshape(-1, CELLS_PER_STEP)
    casts = rng.standard_normal((len(cells), 1, 3), np.float32) * CAST_SPREAD
    scale = CELLS / CELLS_PER_STEP
    return relight(cells.astype(np.float32), casts), visible.astype(np.float32) * scale


def _batch_loss(weights: network.Weights, cells: Floats, visible: Floats) -> float:
    pools = network.pool_cells(weights, cells, visible, anp)
    centred = pools - anp.sum(pools, axis=0) / len(cells)
    variance = anp.sum(centred * centred, axis=0) / len(cells)
    descriptors = network.read_pools(weights, centred / anp.sqrt(variance + _VARIANCE_FLOOR), anp)
    log_ratios = _compare_halves(descriptors)
    return _loss(network.temper(weights["calibration"], log_ratios, anp), OUTFITS_PER_STEP)


def _compare_halves(descriptors: Floats) -> Floats:
    """Return the log ratios of the even views against the odd ones."""
    pulls, precisions = network.to_likelihoods(descriptors, anp)
    alone = network.log_evidence(pulls, precisions, anp)
    joint = pulls[::2, None] + pulls[1::2], precisions[::2, None] + precisions[1::2]
    return network.log_evidence(*joint, anp) - alone[::2, None] - alone[1::2]


def _loss(log_ratios: Floats, outfits: int) -> float:
    """Cross-entropy, which only true likelihood ratios minimise."""
    owner = np.arange(outfits).repeat(len(log_ratios) // outfits)
    same = owner[:, None] == owner
    shares = np.where(same, SAME_OUTFIT_PRIOR / same.sum(), (1 - SAME_OUTFIT_PRIOR) / (~same).sum())
    log_odds = log_ratios + math.log(SAME_OUTFIT_PRIOR / (1 - SAME_OUTFIT_PRIOR))
    surprises = anp.log1p(anp.exp(log_odds)) - log_odds * same
    loss: float = anp.sum(surprises * shares.astype(np.float32))
    return loss


def _pool_all(weights: network.Weights, views: Views, outfits: int) -> Floats:
    pools = [
        network.pool_cells(weights, cells.astype(np.float32), visible.astype(np.float32))
        for cells, visible in zip(views.cells[:outfits], views.visible[:outfits], strict=True)
    ]
    return np.concatenate(pools)
