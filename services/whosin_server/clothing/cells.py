"""What the network sees of a torso: colour, texture and position, for each cell of a grid.

Colours are logarithms, so that a change of light shifts them and leaves contrasts as they were.
"""

import math

import cv2
import numpy as np

from whosin_server.clothing.torso import SIDE, Torso
from whosin_server.common.arrays import Floats

GRID = 16
CELLS = GRID**2
FEATURES = 23

# Added before the logarithm, which would otherwise blow up the noise in black cloth.
_BLACK = 16
_LOG_LEVELS = np.log((np.arange(256, dtype=np.float32) + _BLACK) / 128)
_TO_OPPONENTS = np.array([[0.5, 0.5, 0.5], [3, -3, 0], [-1.5, -1.5, 3]], np.float32)
"""Brightness, red against green, and blue against yellow, each spread about alike."""
_FAINT_CONTRAST = 0.02
_SKIN_TOLERANCES = np.array([0.6, 0.35, 0.35], np.float32)
_DETAIL_RANGE = (16, 2 * SIDE)

_Y, _X = (np.indices((GRID, GRID), np.float32).reshape(2, -1) + 0.5) * 2 / GRID - 1
_CHEST = np.exp(-((_X / 0.5) ** 2) - ((_Y - 0.2) / 0.8) ** 2)
_POSITION = np.stack([_X, 2 * np.abs(_X) - 1, _Y])


def describe_cells(torso: Torso) -> tuple[Floats, Floats]:
    """Return the cells' features, one cell a row, and how much of each cell is visible.

    The first three features are the colour, and the last is nearness to the middle of the chest.
    """
    opponents = cv2.transform(cv2.LUT(torso.pixels, _LOG_LEVELS), _TO_OPPONENTS)
    visible = _pool(torso.mask)[0]
    colour = _pool(opponents)
    chest = _CHEST * visible
    main_colour = colour @ chest / max(chest.sum(), 1e-6)
    detail = math.log2(np.clip(torso.source_height, *_DETAIL_RANGE) / SIDE)
    features = np.concatenate(
        [
            colour,
            _compress((colour - main_colour[:, None]) / 5),
            _measure_texture(opponents),
            _POSITION,
            [_liken_to_skin(colour, torso), np.full(CELLS, detail, np.float32), _CHEST],
        ]
    )
    return features.T, visible


def relight(cells: Floats, log_gains: Floats) -> Floats:
    """Return about the features that the cells would have with red, green and blue so scaled."""
    relit = cells.copy()
    relit[..., :3] += log_gains @ _TO_OPPONENTS.T
    return relit


def _measure_texture(opponents: cv2.typing.MatLike) -> Floats:
    """Edges by direction and scale, specks of light and dark, and changes of hue."""
    fine = cv2.extractChannel(opponents, 0)
    middle = cv2.resize(opponents, (SIDE // 2,) * 2, interpolation=cv2.INTER_AREA)
    coarse = cv2.extractChannel(middle, 0)
    bends = [
        cv2.Sobel(plane, -1, across, down, ksize=1, scale=0.5)
        for plane in (fine, coarse)
        for across, down in ((2, 0), (0, 2))
    ]
    twist = cv2.Sobel(coarse, -1, 1, 1, scale=0.5)
    specks = middle - cv2.blur(middle, (5, 5))
    strengths = [_pool(np.abs(response)) for response in (*bends, twist, specks)]
    slopes = [_pool(cv2.Sobel(coarse, -1, *axis, scale=0.125)) for axis in ((1, 0), (0, 1))]
    signed = np.concatenate([*slopes, _pool(specks)[:1]])
    return np.concatenate([_compress(np.concatenate(strengths)) - 1, _compress(signed)])


def _liken_to_skin(colour: Floats, torso: Torso) -> Floats:
    if torso.skin is None:
        return np.zeros(CELLS, np.float32)
    gaps = (colour.T - _TO_OPPONENTS @ _LOG_LEVELS[torso.skin]) / _SKIN_TOLERANCES
    return np.asarray(np.exp(-0.5 * np.einsum("ij,ij->i", gaps, gaps)), np.float32)


def _compress(contrasts: Floats) -> Floats:
    return np.asarray(np.arcsinh(contrasts / _FAINT_CONTRAST), np.float32)


def _pool(planes: cv2.typing.MatLike) -> Floats:
    """Return each cell's mean, one channel a row."""
    means = cv2.resize(planes, (GRID, GRID), interpolation=cv2.INTER_AREA)
    return np.asarray(means, np.float32).reshape(CELLS, -1).T
