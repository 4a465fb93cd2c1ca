"""The position in which ArcFace-style recognisers expect a face. Points are complex: x + iy."""

import cv2
import numpy as np
from numpy.typing import NDArray

from whosin_server.common.arrays import Bytes

Points = NDArray[np.complex128]

CROP_SIDE = 160
"""A crop is the aligned face with a margin all round."""
ALIGNED_SIDE = 112
MARGIN = (CROP_SIDE - ALIGNED_SIDE) // 2

TEMPLATE: Points = MARGIN * (1 + 1j) + np.array(
    [
        38.2946 + 51.6963j,
        73.5318 + 51.5014j,
        56.0252 + 71.7366j,
        41.5493 + 92.3655j,
        70.7299 + 92.2041j,
    ]
)
"""Where the eyes, the nose and the corners of the mouth lie in a crop."""
MIDDLE = TEMPLATE.mean()
_SIDES_SWAPPED = [1, 0, 2, 4, 3]


def align(landmarks: Points) -> tuple[Points, Points]:
    """Return the origins and steps of the views that best put the landmarks on the template."""
    middles = landmarks.mean(axis=1)
    spread = landmarks - middles[:, None]
    steps = (np.abs(spread) ** 2).sum(axis=1) / (spread.conj() * (TEMPLATE - MIDDLE)).sum(axis=1)
    return middles - steps * MIDDLE, steps


def mirror(landmarks: Points, width: float) -> Points:
    """Carry rows of landmarks out of the mirror image of a picture of this width."""
    return width - landmarks[:, _SIDES_SWAPPED].conj()


def to_matrix(origin: complex, step: complex) -> NDArray[np.float64]:
    """Return the affine matrix that takes a point p to `origin + step * p`."""
    return np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]])


def warp(picture: Bytes, origin: complex, step: complex, side: int, interpolation: int) -> Bytes:
    """Return the square whose pixel p shows `origin + step * p`, repeating the picture's edges."""
    matrix, flags = to_matrix(origin, step), interpolation | cv2.WARP_INVERSE_MAP
    square = cv2.warpAffine(picture, matrix, (side, side), None, flags, cv2.BORDER_REPLICATE)
    return np.asarray(square, np.uint8)
