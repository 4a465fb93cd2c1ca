"""Fit the clothing network on the `fit` split's outfits, in about three minutes of one core."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from training.clothing.network import Views, calibrate, train
from training.clothing.outfits import SHOTS_PER_OUTFIT, Outfit, read_outfits, synthesise_outfit
from training.clothing.rendering import Renderer
from whosin_server.clothing.cells import CELLS, FEATURES, describe_cells
from whosin_server.clothing.network import WEIGHTS_FILE

TRAINING_OUTFITS, CALIBRATION_OUTFITS = 16_000, 500
STEPS = 6000
HOLD_OUT_EVERY = 6


def fit(shared: Path, work: Path, models: Path) -> None:
    rng = np.random.default_rng(0)
    real = read_outfits(shared, "fit")
    held_out = real[::HOLD_OUT_EVERY]
    seen = [outfit for index, outfit in enumerate(real) if index % HOLD_OUT_EVERY]
    renderer = Renderer.load(shared, "fit", seen, rng)
    weights = train(_render(renderer, seen, TRAINING_OUTFITS), STEPS, rng)
    weights["calibration"] = calibrate(weights, _render(renderer, held_out, CALIBRATION_OUTFITS))
    np.savez(WEIGHTS_FILE, allow_pickle=False, **weights)


def _render(renderer: Renderer, real: Sequence[Outfit], count: int) -> Views:
    shape = (count, SHOTS_PER_OUTFIT, CELLS)
    views = Views(np.empty((*shape, FEATURES), np.float16), np.empty(shape, np.float16))
    for outfit in range(count):
        for view, torso in enumerate(renderer.render(synthesise_outfit(real, renderer.rng))):
            views.cells[outfit, view], views.visible[outfit, view] = describe_cells(torso)
    return views
