"""One library as it stands at one moment, in memory: all that ranking may look at.

Everything here is immutable. A change makes a new `Album` that shares the half it left alone, so
whatever was derived from `photos` outlives a new label.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime

from whosin.v1.clothing_pb2 import ClothesDescriptor
from whosin.v1.evidence_pb2 import Gender, MassFunction
from whosin.v1.photo_pb2 import Box
from whosin.v1.recognition_pb2 import FaceDescriptor
from whosin_server.common.clocks import wall_seconds


@dataclass(frozen=True, slots=True)
class Face:
    id: str
    box: Box
    detection: MassFunction
    look: FaceDescriptor
    clothes: ClothesDescriptor | None


@dataclass(frozen=True, slots=True)
class Photo:
    id: str
    faces: tuple[Face, ...]
    taken_at: datetime | None = None
    """Naive if only the wall clock is known."""
    position: tuple[float, float] | None = None
    """Latitude and longitude."""
    is_reference: bool = False
    """Given to show what someone looks like, so it says nothing of how often they are seen."""
    caption: str = ""
    comments: tuple[str, ...] = ()
    seconds: float = field(init=False)
    """Since 1970 by the wall clock; infinite if unknown."""
    offset: float | None = field(init=False)
    """How many seconds that clock was ahead of UTC."""

    def __post_init__(self) -> None:
        time = self.taken_at
        offset = time.utcoffset() if time else None
        object.__setattr__(self, "seconds", wall_seconds(time) if time else math.inf)
        object.__setattr__(self, "offset", None if offset is None else offset.total_seconds())


@dataclass(frozen=True, eq=False)
class Photos:
    """What was observed. Hashed by identity, to serve as the key of derived indexes."""

    by_id: Mapping[str, Photo] = field(default_factory=dict)
    """In no particular order: results must not depend on it."""


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    gender: Gender.ValueType = Gender.GENDER_UNSPECIFIED
    born: date | None = None
    names: tuple[str, ...] = ()
    """Their name, and then their nicknames."""


@dataclass(frozen=True, eq=False)
class Statements:
    """What people said. No automatic step changes it. All mappings are in no particular order."""

    people: Mapping[str, Person] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    """Face id to person id."""
    rejections: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Face id to the people that it is not."""
    strangers: frozenset[str] = frozenset()
    """Faces to ignore: nobody in the address book."""
    non_faces: frozenset[str] = frozenset()
    mentions: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Photo id to the people said to be in it, with no box."""
    pins: Mapping[str, str] = field(default_factory=dict)
    """Face id to the group that a person put it in."""
    cannot_link: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Face id to the sides that it was put on, when a person told two sets of faces apart."""
    machine_tags: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """Face id, or photo id where there is no box, to the people whom another program guessed, each
    with the probability that it gave, or 0 if it gave none."""
    pictures: Mapping[str, str] = field(default_factory=dict)
    """Face id to the person of whom it is a picture, such as a poster. It is in `labels` too."""
    confirmed: frozenset[str] = frozenset()
    """Faces whose label was given again when it was questioned."""
    use_gender: bool = True


@dataclass(frozen=True, eq=False)
class Album:
    photos: Photos = field(default_factory=Photos)
    statements: Statements = field(default_factory=Statements)
