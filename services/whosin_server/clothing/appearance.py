"""A soft histogram of log-chromaticity and brightness, and the log ratio that it gives."""

import numpy as np

from whosin_server.arrays import Bytes, Floats

_CHROMA = np.linspace(-0.9, 0.9, 7, dtype=np.float32)
_BRIGHTNESS = np.linspace(3, 5.5, 5, dtype=np.float32)
SIZE = len(_CHROMA) ** 2 * len(_BRIGHTNESS)
_SLOPE, _EVEN_SIMILARITY, _LIMIT = 12.0, 0.75, 3.0


def _soft_bins(values: Floats, centres: Floats) -> Floats:
    clipped = values.clip(centres[0], centres[-1])[:, None]
    return np.maximum(0, 1 - np.abs(clipped - centres) / (centres[1] - centres[0]))


def describe(picture: Bytes, weights: Floats) -> Floats:
    red, green, blue = np.log(picture[::2, ::2].reshape(-1, 3).T + np.float32(12))
    chroma = (
        _soft_bins(red - green, _CHROMA)[:, :, None] * _soft_bins(blue - green, _CHROMA)[:, None]
    )
    light = _soft_bins((red + green + blue) / 3, _BRIGHTNESS) * weights[::2, ::2].reshape(-1, 1)
    counts = (chroma.reshape(len(light), -1).T @ light).ravel()
    return np.sqrt(counts / (counts.sum() or 1))


def log_ratios(first: Floats, second: Floats) -> Floats:
    similarity = np.einsum("ij,ij->i", first, second)
    return (_SLOPE * (similarity - _EVEN_SIMILARITY)).clip(-_LIMIT, _LIMIT)
