"""Undoes what can be undone of motion blur and underexposure, before the network sees a face.

Blur is taken to be a straight streak. Its length and direction are those that best explain the
face's power spectrum, and it is undone by regularised least squares on the face's pixels alone:
the background need not have moved with it.
"""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from whosin_server.common.arrays import Bools, Bytes, Floats
from whosin_server.models.alignment import CROP_SIDE

_Complex = NDArray[np.complexfloating[Any, Any]]

# Blur leaves no fine detail, so it is handled at half size. Lengths are in those pixels.
_HALF = CROP_SIDE // 2
_PADDING = 8
_FACE_CENTRE = 40, 42
_FACE_RADII, _WINDOW_RADII = (25, 33), (36, 38)
_STREAKS = range(3, 19)
_ANGLES_PER_PIXEL = 2
_BAND = 0.04, 0.32
"""The frequencies that are examined, in cycles a pixel."""
_FALLOFF = 3.3
"""A sharp face's power falls as this power of frequency."""
_CONDITIONS = ((0.3, 0.01), (0.6, 0.003), (1.0, 0.001), (1.6, 0.001))
"""Pairs of a softness, in pixels, and a noise level under which each streak is tried."""
_LEAKAGE = 0.004
"""The power that the window spreads into the frequencies that a streak removes."""
_MIN_STREAK_EVIDENCE = 0.2
"""In nats for each frequency, against the best explanation without a streak."""

_SMOOTHNESS, _ITERATIONS = 0.1, 8

_HIGHLIGHT_QUANTILE = 0.98
_DIM, _LIT = 90, 200
"""A face whose highlights are below the first level has them raised to the second."""
_MAX_GAIN, _BLUR_PER_GAIN, _CHROMA_BLUR = 6.0, 0.22, 4


def brighten(crop: Bytes) -> Bytes:
    """Amplify a dim face, and smooth away the noise that this brings up, most of all in colour."""
    levels = np.sort(_luma(crop)[_ellipse(_HALF, _FACE_RADII) < 1])
    highlights = levels[int(_HIGHLIGHT_QUANTILE * len(levels))]
    if highlights >= _DIM:
        return crop
    gain = _LIT / max(float(highlights), _LIT / _MAX_GAIN)
    blur = _BLUR_PER_GAIN * gain
    planes = cv2.cvtColor(cv2.convertScaleAbs(crop, alpha=gain), cv2.COLOR_RGB2YCrCb)
    smooth = cv2.GaussianBlur(planes, (0, 0), _CHROMA_BLUR * blur)
    smooth[..., 0] = cv2.GaussianBlur(planes[..., 0], (0, 0), blur)
    return np.asarray(cv2.cvtColor(smooth, cv2.COLOR_YCrCb2RGB), np.uint8)


def deblur(crop: Bytes) -> Bytes | None:
    """Return the crop with its streak undone, or None if it shows none."""
    luma = _luma(crop)
    streak, evidence = _find_streak(luma)
    if evidence < _MIN_STREAK_EVIDENCE:
        return None
    change = _deconvolve(luma, streak) - luma
    detail = cv2.resize(change, (CROP_SIDE, CROP_SIDE), interpolation=cv2.INTER_CUBIC)
    return np.asarray(np.clip(crop + detail[..., None], 0, 255).round(), np.uint8)


def _luma(crop: Bytes) -> Floats:
    grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return np.asarray(cv2.resize(grey, (_HALF, _HALF), interpolation=cv2.INTER_AREA))


def _find_streak(luma: Floats) -> tuple[complex, float]:
    """Return the likeliest streak as x + iy, and the evidence for it (Whittle's likelihood)."""
    window, band, streaks, inverse_spectra = _streak_bank()
    power = abs(np.fft.rfft2((luma - (luma * window).sum() / window.sum()) * window)[band]) ** 2
    costs = np.log(inverse_spectra @ (power + 1)).min(axis=0)
    return complex(streaks[costs.argmin()]), float(costs[0] - costs.min())


@cache
def _streak_bank() -> tuple[Floats, Bools, _Complex, Floats]:
    """Return the window, the band, the streaks, and 1 over each one's spectrum by condition."""
    window = np.cos(np.minimum(_ellipse(_HALF, _WINDOW_RADII), 1) * np.pi / 2) ** 2
    frequencies = _frequencies(_HALF)
    band = (abs(frequencies) > _BAND[0]) & (abs(frequencies) < _BAND[1])
    # The window blends neighbouring frequencies, so every other one says nearly as much.
    band &= np.indices(band.shape).sum(axis=0) % 2 == 0
    counts = _ANGLES_PER_PIXEL * np.array(_STREAKS)
    turns = (np.exp(1j * np.pi * np.arange(count) / count) for count in counts)
    streaks = np.concatenate([[0], *map(np.multiply, _STREAKS, turns)]).astype(np.complex64)
    radii = abs(frequencies[band])
    passed = _response(streaks[:, None], frequencies[band]) ** 2 + _LEAKAGE
    sharp = (radii / radii.mean()) ** -_FALLOFF
    spectra = np.stack(
        [
            passed * (sharp * np.exp(-((2 * np.pi * softness * radii) ** 2))) + noise
            for softness, noise in _CONDITIONS
        ]
    )
    # With a geometric mean of 1, the likelihood needs no other term.
    return window, band, streaks, np.exp(np.log(spectra).mean(axis=2, keepdims=True)) / spectra


def _deconvolve(luma: Floats, streak: complex) -> Floats:
    """Minimise weighted error plus roughness, by preconditioned conjugate gradients."""
    side = _HALF + 2 * _PADDING
    frequencies = _frequencies(side)
    weights = np.clip(5 * (1 - _ellipse(side, _FACE_RADII)), 0, 1) ** 2
    streaking = _response(np.array(streak, np.complex64), frequencies)
    roughness = _SMOOTHNESS * abs(frequencies) ** 2 + 1e-5
    preconditioner = 1 / (weights.mean() * streaking**2 * 2 + roughness)
    # The real transform holds every column but the first and the last for two.
    multiplicity = np.r_[1, np.full(side // 2 - 1, 2), 1].astype(np.float32)

    def back_projected(picture: NDArray[np.floating[Any]]) -> _Complex:
        return streaking * np.fft.rfft2(weights * picture)

    def normal(spectrum: _Complex) -> _Complex:
        return back_projected(np.fft.irfft2(streaking * spectrum)) + roughness * spectrum

    def dot(first: _Complex, second: _Complex) -> float:
        return float(np.vdot(first, second * multiplicity).real)

    observed = np.pad(luma, _PADDING, mode="edge")
    level = np.average(observed, weights=weights)
    estimate: _Complex = np.fft.rfft2(observed - level)
    residual = back_projected(observed - level) - normal(estimate)
    direction = preconditioner * residual
    energy = dot(residual, direction)
    for _ in range(_ITERATIONS):
        response = normal(direction)
        step = energy / dot(direction, response)
        estimate, residual = estimate + step * direction, residual - step * response
        previous, energy = energy, dot(residual, preconditioner * residual)
        direction = preconditioner * residual + energy / previous * direction
    return np.asarray(np.fft.irfft2(estimate)[_PADDING:-_PADDING, _PADDING:-_PADDING] + level)


def _response(streaks: _Complex, frequencies: _Complex) -> Floats:
    """Return how much of each frequency a streak lets through."""
    return np.asarray(np.sinc((streaks.conjugate() * frequencies).real))


@cache
def _frequencies(side: int) -> _Complex:
    return np.asarray(np.fft.rfftfreq(side) + 1j * np.fft.fftfreq(side)[:, None], np.complex64)


@cache
def _ellipse(side: int, radii: tuple[int, int]) -> Floats:
    """Return each pixel's distance from the face's centre, in radii."""
    axis = np.arange(side, dtype=np.float32) - (side - _HALF) // 2
    return np.hypot(
        (axis - _FACE_CENTRE[0]) / radii[0], (axis[:, None] - _FACE_CENTRE[1]) / radii[1]
    )
