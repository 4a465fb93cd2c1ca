"""A picture at successive halvings, from which views of any scale are cut without aliasing."""

import math

import cv2
import numpy as np

from whosin_server.arrays import Bytes
from whosin_server.models.alignment import to_matrix

_BILINEAR_LIMIT = 1.4
"""Bilinear sampling skips detail, and so aliases, with more source pixels to a view's pixel."""


class Pyramid:
    def __init__(self, picture: Bytes) -> None:
        self.height: int = picture.shape[0]
        self.width: int = picture.shape[1]
        self._levels = {1: picture}

    def level(self, reduction: int) -> Bytes:
        """Return the picture with `reduction`, a power of two, photo pixels to each pixel."""
        if reduction not in self._levels:
            self._levels[reduction] = _halve(self.level(reduction // 2))
        return self._levels[reduction]

    def within(self, side: int) -> Bytes:
        """Return the whole picture, shrunk if need be so that neither side is longer."""
        step = max(self.width / side, self.height / side, 1)
        size = max(round(self.width / step), 1), max(round(self.height / step), 1)
        picture = cv2.resize(self.level(_reduction_for(step)), size, interpolation=cv2.INTER_AREA)
        return np.asarray(picture, np.uint8)

    def view(self, origin: complex, step: complex, width: int, height: int) -> Bytes:
        """Return the picture whose point p shows the photo's point `origin + step * p`."""
        if abs(step) > _BILINEAR_LIMIT * _reduction_for(abs(step)):
            return _halve(self.quick_view(origin, step / 2, 2 * width, 2 * height))
        return self.quick_view(origin, step, width, height)

    def quick_view(
        self, origin: complex, step: complex, width: int, height: int, *, mirrored: bool = False
    ) -> Bytes:
        """Return a view that may alias slightly, or else its mirror image."""
        reduction = _reduction_for(abs(step))
        # OpenCV counts from the centre of the first pixel.
        step /= reduction
        origin = origin / reduction + (step - 1) * (0.5 + 0.5j)
        matrix = to_matrix(origin + mirrored * (width - 1) * step, step)
        if mirrored:
            matrix[:, 0] *= -1
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        view = cv2.warpAffine(self.level(reduction), matrix, (width, height), flags=flags)
        return np.asarray(view, np.uint8)


def _reduction_for(step: float) -> int:
    """Return the coarsest level that has all the detail of a view with this step."""
    return 1 << math.floor(math.log2(max(step, 1)))


def _halve(picture: Bytes) -> Bytes:
    height, width = (max(side // 2, 1) for side in picture.shape[:2])
    even = picture[: 2 * height, : 2 * width]
    return np.asarray(cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA), np.uint8)
