"""Degrades face crops in the ways that real photos are degraded, each to a random degree."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from whosin_server.common.arrays import Bytes
from whosin_server.models.alignment import CROP_SIDE, TEMPLATE

Random = np.random.Generator
_Reals = NDArray[Any]

_SIZE = CROP_SIDE, CROP_SIDE
_GAMMA = 2.2


def degrade(crop: Bytes, random: Random) -> Bytes:
    """Hide part of an aligned crop or degrade all of it, or both; then photograph it anew."""
    picture = crop.astype(np.float32)
    hidden = random.random() < 0.4
    if hidden:
        picture = _OCCLUSIONS[random.integers(len(_OCCLUSIONS))](picture, random)
    if not hidden or random.random() < 0.25:
        picture = _DEGRADATIONS[random.integers(len(_DEGRADATIONS))](picture, random)
    if random.random() < 0.15:
        picture = fade(picture, random)
    return _recapture(picture, random)


def _shake(picture: _Reals, random: Random) -> _Reals:
    """Blur along a path that bends and changes speed."""
    moments = np.linspace(-0.5, 0.5, 64)
    bend = complex(*random.normal(0, 0.25, 2))
    path = (moments + bend * moments**2) * random.uniform(6, 32) * np.exp(1j * random.uniform(0, 7))
    path -= path.mean()
    kernel = np.histogram2d(path.imag, path.real, 45, [[-22.5, 22.5]] * 2)[0]
    gamma = random.uniform(1, _GAMMA)
    light = cv2.filter2D(picture**gamma, -1, kernel / kernel.sum())
    return np.asarray(light.clip(0) ** (1 / gamma))


def misplace(crop: Bytes, random: Random) -> Bytes:
    """Show something that is no face, as a detector sometimes does."""
    corner = random.choice([20, CROP_SIDE - 20], 2)
    view = cv2.getRotationMatrix2D(corner.tolist(), random.uniform(0, 360), random.uniform(1.5, 4))
    view[:, 2] += CROP_SIDE / 2 - corner
    return _recapture(cv2.warpAffine(crop, view, _SIZE, borderMode=cv2.BORDER_REFLECT), random)


def fade(picture: _Reals, random: Random) -> _Reals:
    """Lose colour and contrast, as an old print does."""
    grey = picture.mean(axis=2, keepdims=True)
    pale = grey + (picture - grey) * max(random.uniform(-0.6, 0.6), 0)
    sepia = 1 + random.uniform(0, 1) * np.array([0.1, 0, -0.2])
    return np.asarray((pale * random.uniform(0.45, 1) + random.uniform(0, 50)) * sepia, np.float32)


def _shrink(picture: _Reals, random: Random) -> _Reals:
    side = round(np.exp(random.uniform(np.log(14), np.log(48))))
    small = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(small, _SIZE, interpolation=int(random.integers(1, 3))))


def _defocus(picture: _Reals, random: Random) -> _Reals:
    disc = cv2.circle(np.zeros((25, 25)), (12, 12), int(random.integers(3, 12)), (1,), cv2.FILLED)
    return np.asarray(cv2.filter2D(picture, -1, disc / disc.sum()))


def _underexpose(picture: _Reals, random: Random) -> _Reals:
    noise = random.normal(0, random.uniform(1, 10), picture.shape)
    return np.asarray(picture * random.uniform(0.1, 0.5) + noise, np.float32)


def _veil(picture: _Reals, random: Random) -> _Reals:
    """Wash out, as a visor, a window or backlight does."""
    return _paint(picture, np.full(_SIZE, random.uniform(0.4, 0.85)), _fabric(random))


def _glasses(picture: _Reals, random: Random) -> _Reals:
    radii = random.uniform((13, 8), (24, 18))
    shift, squareness = complex(*random.normal(0, 2, 2)), random.uniform(2, 5)
    lenses = np.maximum(*(_blob(eye + shift, radii, squareness) for eye in TEMPLATE[:2]))
    tint = _fabric(random) * random.uniform(0, 0.6) ** 2
    return _paint(picture, lenses * min(random.uniform(0.75, 1.2), 1), tint)


def _mask(picture: _Reals, random: Random) -> _Reals:
    centre = complex(random.normal(80, 5), random.uniform(115, 135))
    shape = _blob(centre, random.uniform((30, 20), (55, 36)), random.uniform(1.5, 4))
    return _paint(picture, shape, _fabric(random))


def _obstacle(picture: _Reals, random: Random) -> _Reals:
    """Cover one side, as a hat, a hand or a neighbour does."""
    centre = complex(80, 90) + 60 * np.exp(1j * random.uniform(0, 7))
    shape = _blob(centre, random.uniform(30, 65, 2), random.uniform(1.5, 4))
    return _paint(picture, shape, _fabric(random))


def _blob(centre: complex, radii: _Reals, squareness: float) -> _Reals:
    axis = np.arange(CROP_SIDE)
    across, down = abs(axis - centre.real) / radii[0], abs(axis[:, None] - centre.imag) / radii[1]
    return np.asarray(np.clip(8 * (1 - across**squareness - down**squareness), 0, 1))


def _fabric(random: Random) -> _Reals:
    grain = random.integers(2, 16)
    patches = random.uniform(20, 235, 3) + random.normal(
        0, random.uniform(0, 30), (grain, grain, 1)
    )
    return np.asarray(cv2.resize(patches.clip(0, 255), _SIZE), np.float32)


def _paint(picture: _Reals, opacity: _Reals, paint: _Reals) -> _Reals:
    return np.asarray(picture + opacity[..., None] * (paint - picture), np.float32)


def _recapture(picture: _Reals, random: Random) -> Bytes:
    """Misalign a little, tint, resample and compress."""
    side = int(random.integers(56, CROP_SIDE))
    view: _Reals = cv2.getRotationMatrix2D((80, 80), random.normal(0, 4), random.normal(1, 0.04))
    view[:, 2] += random.normal(0, 2, 2)
    picture = cv2.warpAffine(picture, view, _SIZE, borderMode=cv2.BORDER_REPLICATE)
    picture = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
    lit = (picture * random.uniform(0.7, 1.2) * random.normal(1, 0.06, 3)).clip(0, 255)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(70, 96))]
    saved = cv2.imdecode(cv2.imencode(".jpg", lit.astype(np.uint8), quality)[1], cv2.IMREAD_COLOR)
    return np.asarray(cv2.resize(np.asarray(saved), _SIZE, interpolation=cv2.INTER_CUBIC), np.uint8)


_Damage = Callable[[_Reals, Random], _Reals]
_OCCLUSIONS: tuple[_Damage, ...] = _glasses, _glasses, _mask, _obstacle
_DEGRADATIONS: tuple[_Damage, ...] = _shake, _shake, _shrink, _shrink, _defocus, _underexpose, _veil
