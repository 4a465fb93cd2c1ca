"""Where in its crop each face is seen from, and small moves of those views."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from whosin_server.common.arrays import Bytes, Doubles
from whosin_server.models.alignment import ALIGNED_SIDE, MARGIN, MIDDLE, Points, warp

_ALIGNED_MIDDLE = MIDDLE - MARGIN * (1 + 1j)
_RADIUS = 40
"""A zoom or a turn is counted in the pixels by which it moves a point this far from the middle."""


class Views(NamedTuple):
    """A view puts `middle` amid the template's landmarks, and its pixels lie `step` apart."""

    middles: Points
    steps: Points

    def moved(self, moves: Doubles) -> "Views":
        """Each row of `moves` says how far to go right, down, out and round, in pixels."""
        shifts, zooms = np.ascontiguousarray(moves, np.float64).view(np.complex128).T
        return Views(self.middles + self.steps * shifts, self.steps * np.exp(zooms / _RADIUS))

    def faces_in(self, crops: Sequence[Bytes]) -> list[Bytes]:
        origins = self.middles - self.steps * _ALIGNED_MIDDLE
        return [
            warp(crop, origin, step, ALIGNED_SIDE, cv2.INTER_CUBIC)
            for crop, origin, step in zip(crops, origins.tolist(), self.steps.tolist(), strict=True)
        ]
