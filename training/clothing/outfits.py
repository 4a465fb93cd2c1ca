"""Many outfits from a few dozen real ones, by dyeing, printing and layering them.

The ranges and chances are judgement. Only held-out outfits say whether they serve.
"""

import colorsys
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from training.splits import SPLITS
from whosin_server.common.arrays import Floats

MIN_SHOTS = 4
SHOTS_PER_OUTFIT = 4

_CHANCE_OF = {
    "dye": 0.8,
    "new hue": 0.4,
    "any colour": 0.35,
    "pattern": 0.2,
    "print": 0.15,
    "jacket": 0.1,
    "plain": 0.15,
    "grain": 0.25,
}
_BLACK = 8.0
_T = TypeVar("_T")

Outfit = list[Floats]
"""Several RGB shots of one chest, from 0 to 255."""


def read_outfits(shared: Path, split: str) -> list[Outfit]:
    folders = sorted((shared / "data" / "outfits").iterdir())
    shots = [sorted(folder.glob("*.jpg")) for folder in folders]
    usable = [files for files in shots if len(files) >= MIN_SHOTS]
    return [[read_picture(file) for file in files] for files in usable[SPLITS[split]]]


def read_picture(file: Path) -> Floats:
    return np.asarray(cv2.imread(str(file), cv2.IMREAD_COLOR_RGB), np.float32)


def pick(items: Sequence[_T], rng: np.random.Generator) -> _T:
    return items[int(rng.integers(len(items)))]


def synthesise_outfit(real: Sequence[Outfit], rng: np.random.Generator) -> Outfit:
    shots = _synthesise_garment(real, rng)
    height, width, _ = shots[0].shape
    y, x = np.mgrid[0 : 1 : height * 1j, -1 : 1 : width * 1j].astype(np.float32)
    layers = []
    if rng.random() < _CHANCE_OF["pattern"]:
        layers.append((_weave(x, y, rng), _dye(shots, real, rng)))
    if rng.random() < _CHANCE_OF["print"]:
        across, down, size = rng.normal(0, 0.3), rng.uniform(0.35, 0.8), rng.uniform(0.1, 0.4)
        inside = (np.abs(x - across) < size) & (np.abs(y - down) < size * rng.uniform(0.2, 0.7))
        layers.append((inside * _weave(x, y, rng), _synthesise_garment(real, rng)))
    if rng.random() < _CHANCE_OF["jacket"]:
        opening = rng.uniform(0.2, 0.55) - rng.uniform(-0.1, 0.6) * y
        layers.append((np.abs(x) > opening, _synthesise_garment(real, rng)))
    for cover, others in layers:
        alpha = cover.astype(np.float32)
        shots = [
            np.asarray(cv2.blendLinear(over, under, alpha, 1 - alpha), np.float32)
            for over, under in zip(others, shots, strict=True)
        ]
    return shots


def _synthesise_garment(real: Sequence[Outfit], rng: np.random.Generator) -> Outfit:
    outfit = pick(real, rng)
    shots = [outfit[index] for index in rng.permutation(len(outfit))[:SHOTS_PER_OUTFIT]]
    if rng.integers(2):
        shots = [np.ascontiguousarray(shot[:, ::-1]) for shot in shots]
    if rng.random() < _CHANCE_OF["plain"]:
        # Plain tops are common, and only colour tells them apart.
        colour, fading = np.exp(_main_colour(shots[0])) - _BLACK, rng.uniform(0.7, 1)
        shots = [shot + fading * (colour - shot) for shot in shots]
    if rng.random() < _CHANCE_OF["grain"]:
        grain = _knit(shots[0].shape[:2], rng)
        shots = [np.minimum(shot * grain, 255) for shot in shots]
    return _dye(shots, real, rng) if rng.random() < _CHANCE_OF["dye"] else shots


def _knit(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Return the light and shade of a fine cloth: flecks, ribs or pinstripes."""
    width, height = np.exp(rng.uniform(-1, 0.5) + rng.permutation([0, rng.choice((0, 3))]))
    noise = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), width, sigmaY=height)
    light = np.exp(noise * (rng.uniform(0.02, 0.2) / noise.std()))
    return np.asarray(light[..., None], np.float32)


def _dye(shots: Outfit, real: Sequence[Outfit], rng: np.random.Generator) -> Outfit:
    """Mostly give the shots another real outfit's colour, so that common colours stay so."""
    target = _main_colour(pick(real, rng)[0]) + rng.normal(0, 0.15)
    if rng.random() < _CHANCE_OF["new hue"]:
        chroma = rng.permutation(target - target.mean()) * rng.uniform(-1.5, 1.5)
        target = target.mean() + chroma
    if rng.random() < _CHANCE_OF["any colour"]:
        # The real outfits are drab, and vividness alone must not come to mean backdrop.
        rgb = colorsys.hsv_to_rgb(rng.random(), rng.random() ** 0.5, rng.uniform(0.15, 1))
        target = np.log(255 * np.array(rgb) + _BLACK)
    target = np.minimum(target + rng.normal(0, 0.03, 3), np.log(255))
    own, contrast = _main_colour(shots[0]), rng.uniform(0.6, 1.2)
    levels = np.exp((np.log(np.arange(256) + _BLACK)[:, None] - own) * contrast + target) - _BLACK
    table = levels.clip(0, 255).astype(np.float32)[:, None]
    return [np.asarray(cv2.LUT(shot.astype(np.uint8), table), np.float32) for shot in shots]


def _main_colour(shot: Floats) -> Floats:
    below_neck = shot[len(shot) // 3 :: 8, ::8]
    return np.asarray(np.log(np.median(below_neck, axis=(0, 1)) + _BLACK), np.float32)


def _weave(x: Floats, y: Floats, rng: np.random.Generator) -> Floats:
    """Return the cover of a second colour in stripes, checks or blots."""
    period, duty = np.exp(rng.uniform(np.log(0.05), np.log(0.5))), rng.uniform(0.15, 0.5)
    rows, columns = ((axis / period % 1 < duty).astype(np.float32) for axis in (y * 1.5, x))
    grain = rng.random((int(1.5 / period) + 2, int(2 / period) + 2), np.float32)
    blots = cv2.resize(grain, x.shape[::-1], interpolation=cv2.INTER_CUBIC) < duty
    covers = rows, columns, (rows + columns) / 2, blots.astype(np.float32)
    return pick(covers, rng)
