"""Rectangles as metadata gives them, in stored pixels, and as Whosin does, upright."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from whosin import Box, Face

SIDEWAYS = (5, 6, 7, 8)
"""The EXIF orientations that swap width and height."""
_FLIPS_X, _FLIPS_Y = (2, 3, 6, 7), (3, 4, 7, 8)
_INVERSES = {6: 8, 8: 6}


class Rectangle(NamedTuple):
    """A rectangle by its centre, in fractions of the photo."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def from_corner(cls, left: float, top: float, width: float, height: float) -> Self:
        return cls(left + width / 2, top + height / 2, width, height)

    @classmethod
    def of(cls, box: Box) -> Self:
        return cls.from_corner(box.x, box.y, box.width, box.height)

    @property
    def box(self) -> Box:
        x, y, width, height = self
        return Box(x=x - width / 2, y=y - height / 2, width=width, height=height)

    def upright(self, orientation: int) -> "Rectangle":
        x, y, width, height = self
        if orientation in SIDEWAYS:
            x, y, width, height = y, x, height, width
        return Rectangle(
            1 - x if orientation in _FLIPS_X else x,
            1 - y if orientation in _FLIPS_Y else y,
            width,
            height,
        )

    def stored(self, orientation: int) -> "Rectangle":
        return self.upright(_INVERSES.get(orientation, orientation))

    def is_same_face(self, other: "Rectangle") -> bool:
        """Programs draw tighter or looser boxes, but each holds the other's centre."""
        return (
            abs(self.x - other.x) < min(self.width, other.width) / 2
            and abs(self.y - other.y) < min(self.height, other.height) / 2
        )


def face_at(rectangle: Rectangle, faces: Iterable[Face]) -> Face | None:
    present = (face for face in faces if not face.missing)
    return next((f for f in present if rectangle.is_same_face(Rectangle.of(f.box))), None)
