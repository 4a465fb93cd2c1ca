"""A picture at successive halvings, from which views of any scale are cut without aliasing."""

import math
from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np

from whosin_server.common.arrays import Bools, Bytes, Doubles
from whosin_server.detection.restoration import Restoration
from whosin_server.models.alignment import to_matrix

_BILINEAR_LIMIT = 1.4
"""Bilinear sampling skips detail, and so aliases, with more source pixels to a view's pixel."""
_SHARP_FACE = 48
"""From this height in pixels, more detail does not make a face any easier to recognise."""
_THUMBNAIL_PIXELS = 50_000
_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


class Pyramid:
    """Points are in the pixels of the whole picture, even while only its halving is at hand."""

    def __init__(self, picture: Bytes, read_whole: Callable[[], Bytes] | None = None) -> None:
        """With `read_whole`, `picture` is a halving, which serves all views until `sharpen`."""
        self._read_whole = read_whole
        self.finest = 2 if read_whole else 1
        """The least reduction that is at hand."""
        self.height: int = picture.shape[0] * self.finest
        self.width: int = picture.shape[1] * self.finest
        self._levels = {self.finest: picture}

    @cached_property
    def restoration(self) -> Restoration:
        return Restoration.of(self.level(self.reduction_to(_THUMBNAIL_PIXELS)))

    def reduction_to(self, pixels: int) -> int:
        """Return the least reduction that leaves no more than this many pixels."""
        return 1 << max(math.ceil(math.log(self.width * self.height / pixels, 4)), 0)

    def blurs(self, face_heights: Doubles) -> Bools:
        """Return which faces would gain from `sharpen`."""
        return (face_heights < _SHARP_FACE * self.finest) & (self.finest > 1)

    def sharpen(self) -> None:
        if self._read_whole and self.finest > 1:
            self._levels[1], self.finest = self._read_whole(), 1

    def level(self, reduction: int) -> Bytes:
        """Return the picture with `reduction`, a power of two, photo pixels to each pixel."""
        if reduction < self.finest:
            self.sharpen()
        if reduction not in self._levels:
            self._levels[reduction] = _halve(self.level(reduction // 2))
        return self._levels[reduction]

    def level_for(self, step: float) -> int:
        """Return the coarsest reduction that has all the detail at hand, for a view's step."""
        return 1 << math.floor(math.log2(max(step, self.finest)))

    def set_upright(self, quarters: int) -> "tuple[Pyramid, complex]":
        """Undo clockwise quarter turns, and say where the new top left corner was."""
        picture, corner = set_upright(self.level(self.finest), quarters)
        read_whole = (lambda: set_upright(self.level(1), quarters)[0]) if self.finest > 1 else None
        return Pyramid(picture, read_whole), corner * self.finest

    def within(self, side: int) -> Bytes:
        """Return the whole picture, shrunk if need be so that neither side is longer."""
        step = max(self.width / side, self.height / side, 1)
        size = max(round(self.width / step), 1), max(round(self.height / step), 1)
        if step < self.finest:
            self.sharpen()
        picture = cv2.resize(self.level(self.level_for(step)), size, interpolation=cv2.INTER_AREA)
        return np.asarray(picture, np.uint8)

    def view(self, origin: complex, step: complex, width: int, height: int) -> Bytes:
        """Return the picture whose point p shows the photo's point `origin + step * p`."""
        if abs(step) > _BILINEAR_LIMIT * self.level_for(abs(step)):
            return _halve(self.quick_view(origin, step / 2, 2 * width, 2 * height))
        return self.quick_view(origin, step, width, height)

    def quick_view(
        self, origin: complex, step: complex, width: int, height: int, *, mirrored: bool = False
    ) -> Bytes:
        """Return a view that may alias slightly, or else its mirror image."""
        reduction = self.level_for(abs(step))
        # OpenCV counts from the centre of the first pixel.
        step /= reduction
        origin = origin / reduction + (step - 1) * (0.5 + 0.5j)
        matrix = to_matrix(origin + mirrored * (width - 1) * step, step)
        if mirrored:
            matrix[:, 0] *= -1
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        view = cv2.warpAffine(self.level(reduction), matrix, (width, height), flags=flags)
        return np.asarray(view, np.uint8)


def set_upright(picture: Bytes, quarters: int) -> tuple[Bytes, complex]:
    """Undo clockwise quarter turns, and say where the new top left corner was."""
    if not quarters:
        return picture, 0
    height, width = picture.shape[:2]
    corner = (0, width, complex(width, height), complex(0, height))[quarters]
    return np.asarray(cv2.rotate(picture, _ROTATIONS[quarters]), np.uint8), corner


def _halve(picture: Bytes) -> Bytes:
    height, width = (max(side // 2, 1) for side in picture.shape[:2])
    even = picture[: 2 * height, : 2 * width]
    return np.asarray(cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA), np.uint8)
