"""A library's looks: as settling stores them, and as they stand after the labels given since."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import msgspec
import numpy as np

from whosin_server.common.arrays import Bools, Doubles, Indices
from whosin_server.common.evidence import FIRST_PERSON
from whosin_server.inference.face_index import FaceIndex
from whosin_server.inference.frame import UNKNOWN, Frame, opposite
from whosin_server.inference.people.joining import nearest
from whosin_server.inference.people.model import LOWEST_LOG_ODDS, Model
from whosin_server.inference.people.summaries import Summaries, membership

NO_LOOK = -1
_LOOKS_ASKED = 16


@dataclass(frozen=True, eq=False)
class SettledState:
    """It holds ids and no descriptors, and outlives changes of people, photos and labels."""

    look_of: Mapping[str, int] = field(default_factory=dict)
    """By face id. What is probably no face has no look."""
    address_book: list[str] = field(default_factory=list)
    """The people at the time, who number the hypotheses below."""
    owners: list[int] = field(default_factory=list)
    """For each look, as are the next two: who it is taken to be."""
    sureness: list[float] = field(default_factory=list)
    """The probability of that. Otherwise it is someone with no name."""
    groups: list[int] = field(default_factory=list)
    """A number that the looks share which are probably one person."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """Those that all this rests on."""
    doubted: Mapping[str, float] = field(default_factory=dict)
    """The faces whose label is probably wrong, each with that probability."""
    copies: Mapping[str, str] = field(default_factory=dict)
    """The faces that are further shots of a picture of someone, each with that person."""
    clothes_weight: float = 1.0
    """What the library's labels show that clothes are worth in it."""

    def to_bytes(self) -> bytes:
        return msgspec.json.encode(self, order="sorted")

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Whatever cannot be read is as good as absent, since settling makes it again."""
        try:
            state = msgspec.json.decode(data, type=cls)
        except msgspec.DecodeError:
            return cls()
        count, size = len(state.owners), FIRST_PERSON + len(state.address_book)
        is_whole = (
            len(state.sureness) == len(state.groups) == count
            and all(0 <= look < count for look in state.look_of.values())
            and all(0 <= owner < size for owner in state.owners)
            and all(0 <= share <= 1 for share in (*state.sureness, state.clothes_weight / 2))
        )
        return state if is_whole else cls()

    def summarise(self, index: FaceIndex) -> Summaries:
        """Add up each look's faces, of those that are still there."""
        looks = np.array([self.look_of.get(face.id, NO_LOOK) for face in index.faces], np.intp)
        rows = np.flatnonzero(looks != NO_LOOK)
        return Summaries.of(index, rows).summed(membership(looks[rows], len(self.owners)))


@dataclass(frozen=True, eq=False)
class Looks:
    """Arrays have an entry for each look."""

    summaries: Summaries
    owners: Indices
    sureness: Doubles
    look_of: Mapping[str, int]
    moved: Mapping[str, int] = field(default_factory=dict)
    """The faces whose label is newer than `look_of`."""

    def __len__(self) -> int:
        return len(self.owners)

    def holding(self, face_ids: Iterable[str]) -> Indices:
        settled, moved = self.look_of, self.moved
        return np.array([moved.get(f, settled.get(f, NO_LOOK)) for f in face_ids], np.intp)

    def owners_of(self, face_ids: Iterable[str]) -> tuple[Indices, Doubles]:
        """Return who each face's look is taken to be, and how surely."""
        looks = self.holding(face_ids)
        return self._owners_or_none[0][looks], self._owners_or_none[1][looks]

    def told_apart(self, frame: Frame) -> dict[str, set[int]]:
        """Return, for each side that a user made, the people taken to be on the other side only."""
        people: dict[str, set[int]] = {}
        sides = frame.said.cannot_link
        for own, owner in zip(sides.values(), self.owners_of(sides)[0].tolist(), strict=True):
            for side in own if owner >= FIRST_PERSON else ():
                people.setdefault(side, set()).add(owner)
        return {
            opposite(side): on - people.get(opposite(side), set()) for side, on in people.items()
        }

    @cached_property
    def _owners_or_none(self) -> tuple[Indices, Doubles]:
        """With one more entry, which NO_LOOK indexes."""
        return np.append(self.owners, UNKNOWN), np.append(self.sureness, 0.0)


def current_looks(
    settled: SettledState, summaries: Summaries, index: FaceIndex, frame: Frame, model: Model
) -> Looks:
    """Return the settled looks, whose `summaries` are given, in the light of today's labels.

    A person's new labels make one more look, and the looks like it are asked again who they are.
    """
    today = [
        *range(FIRST_PERSON),
        *(frame.hypothesis_of.get(p, UNKNOWN) for p in settled.address_book),
    ]
    owners = np.array(today)[np.array(settled.owners, np.intp)]
    looks = Looks(summaries, owners, np.array(settled.sureness), settled.look_of)
    labels, before = frame.said.labels, settled.labels
    if labels == before:
        return looks

    changed = sorted(
        index.row_of[f]
        for f in {f for f, _ in labels.items() ^ before.items()}
        if f in index.row_of
    )
    rows = np.array(changed, np.intp)
    face_ids = index.ids_at(rows)
    people = np.array(
        [frame.hypothesis_of.get(labels.get(face, ""), -1) for face in face_ids], np.intp
    )
    rows, people = rows[people >= 0], people[people >= 0]
    gained, new_look_of = np.unique(people, return_inverse=True)
    moving = Summaries.of(index, rows)
    left = moving.summed(membership(looks.holding(index.ids_at(rows)), len(looks)))

    # Someone who lost a label keeps only the looks that still hold one.
    lost = [
        frame.hypothesis_of.get(person, UNKNOWN) for _, person in before.items() - labels.items()
    ]
    is_held = np.isin(
        np.arange(len(looks)), looks.holding(f for f, _ in before.items() & labels.items())
    )
    is_released = np.isin(owners, lost) & ~is_held
    revised = Looks(
        (summaries - left).followed_by(moving.summed(membership(new_look_of))),
        np.append(np.where(is_released, UNKNOWN, owners), gained),
        np.append(looks.sureness, np.ones(len(gained))),
        settled.look_of,
        dict(zip(index.ids_at(rows), (len(looks) + new_look_of).tolist(), strict=True)),
    )
    is_held = np.append(is_held, np.ones(len(gained), np.bool_))
    asking = np.flatnonzero(is_held & np.isin(revised.owners, [*lost, *gained]))
    return _name_again(revised, asking[revised.owners[asking] >= FIRST_PERSON], is_held, model)


def _name_again(looks: Looks, asking: Indices, is_held: Bools, model: Model) -> Looks:
    """Give the owners of the `asking` looks to those like them, where that is surer than before."""
    named, others = nearest(looks.summaries, looks.owners, asking, _LOOKS_ASKED)
    named, others = named[~is_held[others]], others[~is_held[others]]
    seen, shares = looks.summaries.appearance, model.shares(looks.summaries, looks.owners)
    ratios = model.compare(seen[others], seen[named], np.zeros(len(named)), 0.0)
    share = shares.nearby(others) + shares.overall[named]
    log_odds = sum(ratios.values(), model.prior_log_odds(seen[named], share, shares.new))
    owners, sureness = looks.owners.copy(), np.where(looks.owners == UNKNOWN, 0.0, looks.sureness)
    chances = model.sureness(log_odds) * (log_odds > LOWEST_LOG_ODDS)
    for look, owner, chance in zip(others, looks.owners[named], chances, strict=True):
        if chance > sureness[look]:
            owners[look], sureness[look] = owner, chance
    return replace(looks, owners=owners, sureness=sureness)
