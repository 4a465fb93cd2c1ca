"""Makes up for what a monochrome or faded picture has lost: contrast, and freedom from grain."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from whosin_server.common.arrays import Bytes, Doubles, Floats

_LUMA = np.tile([0.3, 0.59, 0.11], (3, 1))
_OFF_TONE = 10
"""No colour of a monochrome picture lies further than this from the line of its tones."""
_NEUTRAL = 0.95
"""The least cosine between that line and the greys."""
_FOG = 40
"""In a faded picture, nothing is darker than this in any channel."""
_MOST_GAIN = 3
_BRIGHTEST = 235
_SKIN = np.array([[1.2], [0.92], [0.78]])

# In sides of a square view.
_AROUND_FACE, _AROUND_CHEEKS = 1 / 4, 3 / 8
_MOST_SMOOTHING = 1 / 64

_WELL_LIT, _MOST_LIGHT = 110, 6
_FLAT, _CONTRAST, _MID_GREY = 35, 45, 125
"""The standard deviation of a face's tones when faded and when sound, and their mean."""
_BLUR_FOR_GRAIN = 3
"""In pixels of a crop, where its grain is as strong as its contrast."""
_MEDIAN_LAPLACIAN = 3.0
"""Of the absolute Laplacian of white noise, in its standard deviations."""


@dataclass(frozen=True)
class Restoration:
    levels: Doubles | None = None
    """An affine map of colours, unless the picture needs none."""
    is_monochrome: bool = False

    @classmethod
    def of(cls, thumbnail: Bytes) -> Self:
        pixels = thumbnail.reshape(-1, 3).T.astype(np.float32, order="C")
        if _is_monochrome(pixels):
            return cls(_stretch(_LUMA, pixels), is_monochrome=True)
        return cls(_stretch(np.eye(3), pixels) if pixels.min() > _FOG else None)

    def for_scan(self, picture: Bytes) -> Bytes:
        """The detector leans on the colour of skin, so a monochrome picture is given it.

        A close-up is not, or clutter would pass for a face there too.
        """
        if self.levels is None:
            return picture
        return _mapped(picture, self.levels * _SKIN if self.is_monochrome else self.levels)

    def for_closeup(self, view: Bytes, grain: float) -> Bytes:
        """Light a square view for the face in its middle, and smooth grain of a size in pixels."""
        if self.levels is not None:
            view = _mapped(view, self.levels)
        if self.is_monochrome and grain:
            view = _blurred(view, min(grain, _MOST_SMOOTHING * len(view)))
        brightness = sum(cv2.mean(_inside(view, _AROUND_CHEEKS))) / 3
        gain = _WELL_LIT / max(brightness, _WELL_LIT / _MOST_LIGHT)
        return np.asarray(cv2.convertScaleAbs(view, alpha=gain), np.uint8) if gain > 1 else view


def unfaded(crop: Bytes, grain: float) -> Bytes:
    """Return a monochrome face as it is, or if it is flat, smoothed and in clear greys.

    `grain` is the picture's noise, times the side of one of its pixels in the crop.
    """
    grey = _mapped(crop, _LUMA)
    mean, contrast = (each[0, 0] for each in cv2.meanStdDev(_inside(grey, _AROUND_FACE)))
    if not 0 < contrast < _FLAT:
        return crop
    smooth = _blurred(grey, _BLUR_FOR_GRAIN * np.clip(grain / contrast, 0.1, 1))
    gain = min(_CONTRAST / contrast, _MOST_GAIN)
    return np.asarray(cv2.addWeighted(smooth, gain, smooth, 0, _MID_GREY - gain * mean), np.uint8)


def noise_of(patch: Bytes) -> float:
    """Estimate the standard deviation of the noise in each pixel."""
    return float(np.median(np.abs(cv2.Laplacian(patch[..., 1], cv2.CV_32F)))) / _MEDIAN_LAPLACIAN


def _is_monochrome(pixels: Floats) -> bool:
    centred = pixels - pixels.mean(axis=1, keepdims=True)
    _, axes = np.linalg.eigh(centred @ centred.T)
    is_neutral = abs(axes[:, -1].sum()) > _NEUTRAL * np.sqrt(3)
    return bool(is_neutral and np.abs(axes[:, :-1].T @ centred).max() < _OFF_TONE)


def _stretch(mixing: Doubles, pixels: Floats) -> Doubles:
    """Return the map that mixes the channels, and spreads each mix from black to nearly white."""
    mixed = mixing @ pixels
    darkest, lightest = mixed.min(axis=1), mixed.max(axis=1)
    gains = _BRIGHTEST / np.maximum(lightest - darkest, _BRIGHTEST / _MOST_GAIN)
    shifts = _BRIGHTEST / 2 - gains * (darkest + lightest) / 2
    return np.column_stack([gains[:, None] * mixing, shifts])


def _mapped(picture: Bytes, matrix: Doubles) -> Bytes:
    return np.asarray(cv2.transform(picture, matrix), np.uint8)


def _blurred(picture: Bytes, sigma: float) -> Bytes:
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), sigma), np.uint8)


def _inside(view: Bytes, margin: float) -> Bytes:
    border = int(margin * len(view))
    return view[border:-border, border:-border]
