"""What one segment tells the others: its part of each look, and who it takes that look to be."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from whosin_server.common.arrays import Indices
from whosin_server.common.evidence import FIRST_PERSON
from whosin_server.inference.face_index import FaceIndex
from whosin_server.inference.frame import UNKNOWN, Frame
from whosin_server.inference.people.clusters import Clusters
from whosin_server.inference.people.looks import NO_LOOK, SettledState
from whosin_server.inference.people.model import Model
from whosin_server.inference.people.summaries import Summaries
from whosin_server.inference.people.things import not_a_face_log_odds

Records = NDArray[np.void]

PART = np.dtype(
    [
        ("look", "<i8"),  # an id that is the same in every segment
        ("owner", "<i8"),  # a person's key, UNKNOWN or NOT_A_FACE
        ("sureness", "<f8"),
        ("rests_on_labels", "?"),
        ("thing_log_odds", "<f4"),
        # The person whom it most resembled when it was settled, how much, and the next best.
        ("nearest", "<i8"),
        ("resemblance", "<f4"),
        ("rivalry", "<f4"),
    ]
)
PRESENCE = np.dtype([("part", "<i4"), ("photo", "<i8"), ("weight", "<f4")])


class Said(msgspec.Struct, omit_defaults=True):
    """What was said of some faces, in a form that adds up."""

    labels: dict[str, float] = {}
    pins: dict[str, float] = {}
    sides: dict[str, float] = {}
    claims: dict[str, float] = {}
    objections: dict[str, float] = {}
    """By person, or under "" to anyone."""
    vouchers: int = 0
    """Portraits and confirmed labels."""
    non_faces: int = 0

    def add(self, other: "Said") -> None:
        for key, value in other.labels.items():
            self.labels[key] = self.labels.get(key, 0.0) + value
        if other.pins or other.sides or other.claims or other.objections:
            for name in ("pins", "sides", "claims", "objections"):
                for key, value in getattr(other, name).items():
                    _count(getattr(self, name), key, value)
        self.vouchers += other.vouchers
        self.non_faces += other.non_faces


class _Packed(msgspec.Struct, array_like=True):
    rows: bytes
    group_ids: list[str]
    people: dict[str, tuple[str, int]]
    recogniser: str
    said: dict[int, Said]
    presence: bytes
    vectors: bytes
    totals: bytes


@dataclass(frozen=True, eq=False)
class Parts:
    """A row for each look of a segment's `SettledState`. The last four fields are its sums."""

    rows: Records = field(default_factory=lambda: np.zeros(0, PART))
    group_ids: Sequence[str] = ()
    people: Mapping[str, tuple[str, int]] = field(default_factory=dict)
    """Each person who is listed in the segment, with their group's id and their number of faces."""
    recogniser: str = ""
    said: Mapping[int, Said] = field(default_factory=dict)
    presence: Records = field(default_factory=lambda: np.zeros(0, PRESENCE))
    summaries: Summaries | None = None

    def to_bytes(self) -> bytes:
        sums = self.summaries
        packed = _Packed(
            self.rows.tobytes(),
            list(self.group_ids),
            dict(self.people),
            self.recogniser,
            dict(self.said),
            self.presence.tobytes(),
            sums.vectors.astype("<f4").tobytes() if sums else b"",
            sums.totals.astype("<f8").tobytes() if sums else b"",
        )
        return msgspec.msgpack.encode(packed)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        it = msgspec.msgpack.decode(data, type=_Packed)
        rows, summaries = np.frombuffer(it.rows, PART), None
        if it.totals:
            vectors, totals = np.frombuffer(it.vectors, "<f4"), np.frombuffer(it.totals, "<f8")
            summaries = Summaries(vectors.reshape(len(rows), -1), totals.reshape(len(rows), -1))
        presence = np.frombuffer(it.presence, PRESENCE)
        return cls(rows, it.group_ids, it.people, it.recogniser, it.said, presence, summaries)

    def without_sums(self) -> Self:
        return type(self)(self.rows, self.group_ids, self.people)

    def concerns(self, person_ids: Iterable[str]) -> bool:
        wanted = set(person_ids)
        keys = [key_of(person) for person in wanted]
        is_theirs = np.isin(self.rows["owner"], keys) | np.isin(self.rows["nearest"], keys)
        return bool(is_theirs.any()) or not wanted.isdisjoint(self.people)


@lru_cache(maxsize=2**15)
def key_of(text: str) -> int:
    """Return a number that stands for an id in arrays, and is no hypothesis below FIRST_PERSON."""
    digest = hashlib.blake2s(text.encode(), digest_size=7).digest()
    return FIRST_PERSON + int.from_bytes(digest)


def keys_of(people: Iterable[str]) -> Indices:
    """Return the key of each hypothesis of a frame."""
    return np.array([*range(FIRST_PERSON), *map(key_of, people)], np.intp)


def restricted(state: SettledState, index: FaceIndex) -> tuple[SettledState, Indices]:
    """Keep only what is about the faces of an index. Return too which looks those are in."""
    faces = index.row_of.keys()
    look_of = {face: look for face, look in state.look_of.items() if face in faces}
    kept = sorted(set(look_of.values()))
    number_of = {look: number for number, look in enumerate(kept)}
    narrowed = replace(
        state,
        look_of={face: number_of[look] for face, look in look_of.items()},
        owners=[state.owners[look] for look in kept],
        sureness=[state.sureness[look] for look in kept],
        groups=[state.groups[look] for look in kept],
        labels={face: state.labels[face] for face in state.labels.keys() & faces},
        doubted={face: state.doubted[face] for face in state.doubted.keys() & faces},
        copies={face: state.copies[face] for face in state.copies.keys() & faces},
    )
    return narrowed, np.array(kept, np.intp)


def with_sums(
    parts: Parts, state: SettledState, index: FaceIndex, frame: Frame, model: Model
) -> Parts:
    """Add up the faces of each look of a state that is `restricted` to the index."""
    if not len(parts.rows):
        return parts.without_sums()
    looks = np.array([state.look_of.get(face.id, NO_LOOK) for face in index.faces], np.intp)
    faces = Summaries.of(index, np.arange(len(index)))
    clusters = Clusters.of(index, faces, frame, model).merged(looks)
    rows = parts.rows.copy()
    _, things = not_a_face_log_odds(index, model, is_alone=False)
    rows["thing_log_odds"] = np.bincount(looks + 1, things)[1:]

    given, said = frame.said, defaultdict[int, Said](Said)
    for face, look in state.look_of.items():
        if person := state.labels.get(face):
            _count(said[look].labels, person)
            is_portrait = not faces.sightings[index.row_of[face]]
            said[look].vouchers += is_portrait or face in given.confirmed
        elif face in given.non_faces:
            said[look].non_faces += 1
        if pin := given.pins.get(face):
            _count(said[look].pins, pin)
        for side in given.cannot_link.get(face, ()):
            _count(said[look].sides, side)
    for name in ("claims", "objections"):
        cells = getattr(clusters, name).tocoo()
        for look, who, value in zip(cells.row, cells.col, cells.data, strict=True):
            person = "" if who == UNKNOWN else frame.people[who - FIRST_PERSON]
            _count(getattr(said[int(look)], name), person, float(value))

    cells = clusters.photos.tocoo()
    presence = np.zeros(cells.nnz, PRESENCE)
    presence["part"], presence["weight"] = cells.row, cells.data
    presence["photo"] = np.array([key_of(photo.id) for photo in index.photos])[cells.col]
    model_id = index.faces[0].look.model
    return Parts(rows, parts.group_ids, parts.people, model_id, said, presence, clusters.summaries)


def commonest(counts: Mapping[str, float]) -> str:
    return min(counts, key=lambda key: (-counts[key], key), default="")


def _count(counts: dict[str, float], key: str, value: float = 1.0) -> None:
    counts[key] = counts.get(key, 0.0) + value
