"""Scans of a whole picture, which say where to look more closely."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from whosin_server.detection.faces import Faces
from whosin_server.detection.pyramid import Pyramid
from whosin_server.models.scout import ANGLES, SMALL, Scout

_HINT = 0.1
_SMALL_HINT = 0.15
"""At the smallest sizes, every rock and leaf gives a trace."""
_LEAST_CHANCE = 0.05
_TILE, _TILE_OVERLAP = 704, 48
"""A larger picture overflows the processor's cache, and takes twice as long for each pixel."""


class Scan(NamedTuple):
    hints: Faces
    """What the detector itself sees, at a threshold so low that hardly a level face escapes."""
    angled: Faces
    """Where the scout expects a face, at its angle. The scores are chances."""
    small: Faces
    """Where it expects one that is too small for the detector."""


@dataclass(frozen=True)
class Scanner:
    scout: Scout
    pyramid: Pyramid

    def whole(self, reduction: int) -> Scan:
        return self._scan(reduction, _HINT, 0, 0, None)

    def tiles(self, reduction: int) -> Scan:
        """Scan for the faces that a coarser level may have missed."""
        sides = self.pyramid.level(reduction).shape[:2]
        starts = (range(0, max(side - _TILE_OVERLAP, 1), _TILE - _TILE_OVERLAP) for side in sides)
        scans = (self._scan(reduction, _SMALL_HINT, y, x, _TILE) for y, x in product(*starts))
        joined = map(Faces.join, zip(*scans, strict=True))
        return Scan(*(faces[faces.heights < _TILE_OVERLAP * reduction] for faces in joined))

    def _scan(self, reduction: int, least: float, top: int, left: int, side: int | None) -> Scan:
        part = self.pyramid.level(reduction)[top:, left:][:side, :side]
        cells, prospects = self.scout.scan(
            self.pyramid.restoration.for_scan(part), least, _LEAST_CHANCE
        )
        chances, kinds, centres, heights = prospects
        expected = Faces.upright(chances, centres, np.column_stack([heights, heights]))
        small = kinds == SMALL
        angled = expected[~small].turned(np.exp(2j * np.pi * kinds[~small] / ANGLES))
        found = Faces.in_cells(cells), angled, expected[small]
        return Scan(*(faces.moved(complex(left, top) * reduction, reduction) for faces in found))
