"""Faces as geometry: where they are, how they lie, and which of them are the same.

A point is the complex number x + iy, in pixels from the top left corner, so that turning and
scaling it is one multiplication.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from whosin_server.common.arrays import Bools, Doubles, Indices
from whosin_server.common.boxes import areas, overlaps
from whosin_server.models.alignment import Points, mirror
from whosin_server.models.yunet import Cells

_EYES_TO_MOUTH = np.array([-1, -1, 0, 1, 1])
_USUAL_LANDMARKS = np.array([-0.18 - 0.13j, 0.18 - 0.13j, 0.07j, -0.15 + 0.23j, 0.15 + 0.23j])
"""From the centre of an upright face's box, in heights of that box."""

_SAME_FACE = 0.3
"""Boxes with a greater intersection over union show one face."""
_NESTED = 0.8


@dataclass(frozen=True)
class Faces:
    """Several faces, a row for each."""

    scores: Doubles
    """From the latest look, 0 to 1."""
    hints: Doubles
    """The score in the scan that first showed the face, among its surroundings."""
    centres: Points
    sizes: Doubles
    """Each face's own width and height, however it lies."""
    landmarks: Points
    """The person's right eye, left eye, nose tip, right and left mouth corner."""

    @classmethod
    def in_cells(cls, cells: Cells) -> Self:
        return cls(cells.scores, cells.scores, cells.centres, cells.sizes, cells.landmarks)

    @classmethod
    def upright(cls, scores: Doubles, centres: Points, sizes: Doubles) -> Self:
        """Make faces whose landmarks are in the usual places."""
        landmarks = centres[:, None] + sizes[:, 1:] * _USUAL_LANDMARKS
        return cls(scores, scores, centres, sizes, landmarks)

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
    def turns(self) -> Points:
        """Of length 1: what an upright face would be multiplied by, to lie as this one does."""
        downwards = self.landmarks @ _EYES_TO_MOUTH
        return np.asarray(np.exp(1j * np.angle(downwards / 1j)))

    @property
    def quarter_turns(self) -> Indices:
        """From 0, for upright, to 3, clockwise."""
        return np.rint(np.angle(self.turns) / (np.pi / 2)).astype(np.intp) % 4

    @property
    def boxes(self) -> Doubles:
        """Left, top, right and bottom, along the picture's axes."""
        sideways = self.quarter_turns % 2 == 1
        halves = np.where(sideways[:, None], self.sizes[:, ::-1], self.sizes) / 2
        centres = to_xy(self.centres)
        return np.hstack([centres - halves, centres + halves])

    def moved(self, origin: complex | Points, step: complex | Points) -> Self:
        """Carry the faces out of a view whose point p shows the point `origin + step * p`."""
        origins, steps = np.asarray(origin), np.asarray(step)
        return type(self)(
            self.scores,
            self.hints,
            origins + steps * self.centres,
            np.abs(steps)[..., None] * self.sizes,
            origins[..., None] + steps[..., None] * self.landmarks,
        )

    def mirrored(self, width: float) -> Self:
        """Carry the faces out of the mirror image of a picture of this width."""
        landmarks = mirror(self.landmarks, width)
        return replace(self, centres=width - self.centres.conj(), landmarks=landmarks)

    def turned(self, turns: complex | Points) -> Self:
        """Turn each face about its own centre."""
        return self.moved(self.centres * (1 - turns), turns)

    def levelled(self) -> Self:
        return self.turned(self.turns.conj())

    def improved(self, rows: Indices, others: Self) -> Self:
        """Replace the faces in these rows with those of the others that score higher."""
        better = others.scores > self.scores[rows]
        columns = [column.copy() for column in vars(self).values()]
        for column, values in zip(columns, vars(others).values(), strict=True):
            column[rows[better]] = values[better]
        return type(self)(*columns)

    def same_as(self, others: Self) -> Bools:
        """Return, for each of these faces and each of the others, whether they are one."""
        return overlaps(self.boxes, others.boxes) > _SAME_FACE

    def among(self, others: Self) -> Bools:
        return np.asarray(self.same_as(others).any(axis=1))

    def nested_with(self, others: Self) -> Bools:
        """Return which faces' boxes lie inside one of the others', or around it."""
        shared, one, other = areas(self.boxes, others.boxes)
        return np.asarray((shared > _NESTED * np.minimum(one, other)).any(axis=1))

    def merged(self) -> Self:
        """Keep the best look at each face, with the best hint that led to it."""
        if len(self) < 2:
            return self
        kept = self.distinct()
        return replace(kept, hints=(kept.same_as(self) * self.hints).max(axis=1, initial=0))

    def distinct(self, most: int | None = None) -> Self:
        """Keep the best of each cluster of boxes, best first."""
        if len(self) < 2:
            return self
        boxes = to_extents(self.boxes)
        rows = cv2.dnn.NMSBoxes(boxes.tolist(), self.scores.tolist(), 0, _SAME_FACE)
        return self[np.asarray(rows, np.intp)[:most]]


def to_xy(points: Points) -> Doubles:
    return np.stack([points.real, points.imag], axis=-1)


def to_extents(boxes: Doubles) -> Doubles:
    """Return each box as left, top, width and height."""
    return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
