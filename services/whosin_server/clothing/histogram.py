"""Kharbouche and Plu's clothing descriptor: an HSV histogram, compared by intersection."""

import cv2
import numpy as np

from whosin_server.common.arrays import Bytes, Floats

HUES, SATURATIONS, VALUES, GREYS = 18, 3, 3, 4
BINS = HUES * SATURATIONS * VALUES + GREYS
# Below a fifth of either saturation or value, hue is mostly noise.
_COLOUR_FLOOR = 51
_HUE_RANGE = 180


def _bins_by_saturation_and_value() -> tuple[Bytes, Bytes]:
    """Return each pair's bin at hue 0, and how far the bin moves for each step of hue."""
    saturation, value = np.indices((256, 256))
    is_colour = (saturation >= _COLOUR_FLOOR) & (value >= _COLOUR_FLOOR)
    span = 256 - _COLOUR_FLOOR
    colour = (saturation - _COLOUR_FLOOR) * SATURATIONS // span * VALUES
    colour += (value - _COLOUR_FLOOR) * VALUES // span
    first = np.where(is_colour, GREYS + colour, value * GREYS // 256)
    return first.astype(np.uint8), (is_colour * SATURATIONS * VALUES).astype(np.uint8)


_FIRST_BIN, _HUE_STRIDE = _bins_by_saturation_and_value()


def hsv_histogram(picture: Bytes, weights: Floats) -> Floats:
    """Return each bin's share of the pixels, which count by their weights."""
    hsv = np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2HSV), np.uint8)
    hue, saturation, value = hsv.reshape(-1, 3).T
    shade = saturation.astype(np.intp) * 256 + value
    bins = _FIRST_BIN.take(shade) + _HUE_STRIDE.take(shade) * (hue // (_HUE_RANGE // HUES))
    counts = np.bincount(bins, weights.ravel(), BINS)
    return (counts / (counts.sum() or 1)).astype(np.float32)


def intersect(first: Floats, second: Floats) -> Floats:
    """Equation 34, row by row; 0 where either histogram is empty."""
    smaller = np.minimum(first.sum(axis=1), second.sum(axis=1))
    common = np.minimum(first, second).sum(axis=1)
    shares: Floats = np.divide(common, smaller, out=np.zeros_like(common), where=smaller > 0)
    return shares
