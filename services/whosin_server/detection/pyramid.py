"""A picture at successive halvings, from which views of any scale are cut without aliasing."""

import math

import cv2
import numpy as np

from whosin_server.arrays import Bytes

_BILINEAR_LIMIT = 1.4
"""Bilinear sampling skips detail, and so aliases, with more source pixels to a view's pixel."""


class Pyramid:
    def __init__(self, picture: Bytes) -> None:
        self.height, self.width = picture.shape[:2]
        self._levels = {1: picture}

    def level(self, reduction: int) -> Bytes:
        """Return the picture with `reduction`, a power of two, photo pixels to each pixel."""
        if reduction not in self._levels:
            self._levels[reduction] = _halve(self.level(reduction // 2))
        return self._levels[reduction]

    def reduction_for(self, step: float) -> int:
        """Return the coarsest level that has all the detail of a view with this step."""
        return 1 << math.floor(math.log2(max(step, 1)))

    def view(self, origin: complex, step: complex, width: int, height: int) -> Bytes:
        """Return the picture whose point p shows the photo's point `origin + step * p`."""
        reduction = self.reduction_for(abs(step))
        if abs(step) > _BILINEAR_LIMIT * reduction:
            return _halve(self._sample(reduction, origin, step / 2, 2 * width, 2 * height))
        return self._sample(reduction, origin, step, width, height)

    def _sample(
        self, reduction: int, origin: complex, step: complex, width: int, height: int
    ) -> Bytes:
        # OpenCV counts from the centre of the first pixel.
        step /= reduction
        origin = origin / reduction + (step - 1) * (0.5 + 0.5j)
        matrix = np.array(
            [[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        view = cv2.warpAffine(self.level(reduction), matrix, (width, height), flags=flags)
        return np.asarray(view, np.uint8)


def _halve(picture: Bytes) -> Bytes:
    height, width = (max(side // 2, 1) for side in picture.shape[:2])
    even = picture[: 2 * height, : 2 * width]
    return np.asarray(cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA), np.uint8)
