"""What one source says of a photo. The reader of each format gives this record."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from whosin_server.folders.rectangles import Rectangle


class Name(NamedTuple):
    text: str
    """As the file has it: it may be a placeholder, or not valid."""
    rectangle: Rectangle | None = None
    """Upright."""
    may_be_stale: bool = False
    """The photo may have been cropped or turned since, or the writer applied the orientation."""
    is_broken: bool = False
    """It has a rectangle, but not one that can be read."""
    is_guess: bool = False
    """Whosin exported it, and nobody has confirmed it."""


@dataclass(frozen=True)
class Annotations:
    names: Sequence[Name] = ()
    overruled: Sequence[str] = ()
    """The names that it says are wrong in the less trusted sources."""
    keywords: Sequence[tuple[str, ...]] = ()
    """Each with its parents before it."""
    dates: Sequence[str] = ()
    """ISO 8601, perhaps partial, that a user may have set. The most trusted comes first."""
    fallback_date: str = ""
    """Counts only for a photo that has no other."""
    position: tuple[float, float] | None = None
    fallback_position: tuple[float, float] | None = None
    caption: str = ""
    comments: Sequence[str] = ()
    faults: Sequence[tuple[str, str]] = ()
    """The parts that are there but cannot be used, each as (what, why)."""
