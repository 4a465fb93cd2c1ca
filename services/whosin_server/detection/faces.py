"""Faces as geometry: where they are, how they lie, and which of them are the same.

A point is the complex number x + iy, in pixels from the top left corner, so that turning and
scaling it is one multiplication.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from whosin_server.arrays import Bools, Doubles, Indices

Points = NDArray[np.complex128]

_SAME_FACE = 0.3
"""Boxes with a greater intersection over union show one face."""


@dataclass(frozen=True)
class Faces:
    """Several faces, a row for each."""

    scores: Doubles
    centres: Points
    sizes: Doubles
    """Each face's own width and height, however it lies."""
    turns: Points
    """Of length 1: the face's own rightward direction in the view that found it."""
    landmarks: Points

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Bools | Indices | slice) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    @property
    def heights(self) -> Doubles:
        return self.sizes[:, 1]

    @property
    def boxes(self) -> Doubles:
        """Left, top, right and bottom, along the picture's axes."""
        sideways = np.abs(self.turns.imag) > np.abs(self.turns.real)
        halves = np.where(sideways[:, None], self.sizes[:, ::-1], self.sizes) / 2
        centres = to_xy(self.centres)
        return np.hstack([centres - halves, centres + halves])

    def moved(self, origin: complex | Points, step: complex | Points) -> Self:
        """Carry the faces out of a view whose point p shows the point `origin + step * p`."""
        origins, steps = np.asarray(origin), np.asarray(step)
        return type(self)(
            self.scores,
            origins + steps * self.centres,
            np.abs(steps)[..., None] * self.sizes,
            steps / np.abs(steps) * self.turns,
            origins[..., None] + steps[..., None] * self.landmarks,
        )

    def distinct(self) -> Self:
        """Keep the best of each cluster of boxes, best first."""
        ranked = self[np.argsort(-self.scores, kind="stable")]
        boxes, free = ranked.boxes, np.ones(len(self), bool)
        for row in range(len(self)):
            if free[row]:
                free[row + 1 :] &= overlaps(boxes[row : row + 1], boxes[row + 1 :])[0] < _SAME_FACE
        return ranked[free]


def to_xy(points: Points) -> Doubles:
    return np.stack([points.real, points.imag], axis=-1)


def overlaps(first: Doubles, second: Doubles) -> Doubles:
    """Return the intersection over union of each of the first boxes with each of the second."""
    one, other = first[:, None], second[None]
    sides = np.minimum(one[..., 2:], other[..., 2:]) - np.maximum(one[..., :2], other[..., :2])
    shared = sides.clip(0).prod(axis=-1)
    areas = [(boxes[..., 2:] - boxes[..., :2]).prod(axis=-1) for boxes in (one, other)]
    return np.asarray(shared / (areas[0] + areas[1] - shared))
