"""A library's open groups and labelled people at one moment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from whosin.v1 import library_faces_pb2 as states
from whosin_server.common.arrays import Bools, Indices, distinct
from whosin_server.inference.album import Statements
from whosin_server.inference.groups.pooling import Pooling
from whosin_server.inference.groups.roster import NONE, Roster
from whosin_server.inference.people.looks import SettledState
from whosin_server.inference.people.model import Model

OPEN_STATES = (states.FACE_STATE_UNNAMED, states.FACE_STATE_SUGGESTED)
LIKELY = 0.5
_SAMPLED = 24
"""Faces that are read of a set, to choose its most typical from."""


@dataclass(frozen=True, eq=False)
class FaceSet:
    """An open group's open faces, or a person's labelled ones, as rows of the roster."""

    id: str
    rows: Indices
    is_person: bool = False


@dataclass(frozen=True)
class Guess:
    person_id: str
    probability: float


class Overview:
    def __init__(
        self,
        roster: Roster,
        pooling: Pooling,
        said: Statements,
        names: Mapping[str, str],
        settled: SettledState,
        model: Model,
    ) -> None:
        self.roster, self.pooling, self.said, self.names = roster, pooling, said, names
        self.settled, self.model = settled, model
        self.is_open = np.isin(roster.states, OPEN_STATES) & (roster.groups != NONE)
        self.groups = _face_sets(roster.groups, self.is_open, list(roster.group_numbers))
        """By id, the largest first."""

    @cached_property
    def people(self) -> dict[str, FaceSet]:
        """By id, the most labelled first."""
        roster = self.roster
        is_labelled = roster.states == states.FACE_STATE_LABELLED
        return _face_sets(roster.people, is_labelled, list(roster.person_numbers), is_person=True)

    @cached_property
    def guesses(self) -> dict[str, Guess]:
        """By group, the person that its open faces are on average likely to be, as last settled."""
        roster = self.roster
        group_ids, person_ids = list(roster.group_numbers), list(roster.person_numbers)
        groups, people = roster.groups[self.is_open], roster.people[self.is_open]
        keys, key_of = np.unique(groups * len(person_ids) + people, return_inverse=True)
        totals = np.bincount(key_of, roster.probabilities[self.is_open])
        means = totals / np.bincount(groups)[keys // len(person_ids)]
        guesses = {}
        for place in np.flatnonzero(means > LIKELY).tolist():
            group, person = divmod(int(keys[place]), len(person_ids))
            if person_ids[person] in self.said.people:  # they may have been deleted since
                guesses[group_ids[group]] = Guess(person_ids[person], float(means[place]))
        return guesses

    @cached_property
    def ignored_groups(self) -> set[str]:
        """Those with at least as many ignored faces as open ones: strangers who came back."""
        roster = self.roster
        is_ignored = roster.states == states.FACE_STATE_IGNORED
        balance = np.bincount(roster.groups, is_ignored.astype(np.intp) - self.is_open)
        group_ids = list(roster.group_numbers)
        return {group_ids[group] for group in np.flatnonzero(balance >= 0).tolist()}

    def members(self, group_id: str) -> Indices:
        """Return all of a group's rows, open or not."""
        number = self.roster.group_numbers.get(group_id, NONE)
        return np.flatnonzero((self.roster.groups == number) & (number != NONE))

    def most_typical(self, sets: Sequence[Indices], count: int) -> list[list[str]]:
        """Return the ids of the `count` most typical faces of each set of rows."""
        samples = [self._sample(rows, max(count, _SAMPLED)) for rows in sets]
        found, faces = self.pooling.singly(
            distinct(np.concatenate([np.zeros(0, np.intp), *samples]))
        )
        chosen = []
        for sample in samples:
            rows, places, _ = np.intersect1d(found, sample, assume_unique=True, return_indices=True)
            theirs = faces[places]
            typicality = theirs.appearance.directions_at() @ theirs.vectors.sum(axis=0)
            best = np.argsort(-typicality, kind="stable")[:count]
            chosen.append(self.face_ids(rows[best]))
        return chosen

    def _sample(self, rows: Indices, count: int) -> Indices:
        is_chosen = self.pooling.is_at_hand(rows)
        if len(rows):
            is_chosen[np.arange(count) * len(rows) // count] = True
        return rows[is_chosen]

    def face_ids(self, rows: Indices) -> list[str]:
        return self.roster.ids_at(rows)


def _face_sets(
    numbers: Indices, chosen: Bools, ids: list[str], *, is_person: bool = False
) -> dict[str, FaceSet]:
    rows = np.flatnonzero(chosen)
    rows = rows[np.argsort(numbers[rows], kind="stable")]
    present, starts = np.unique(numbers[rows], return_index=True)
    spans = pairwise([*starts.tolist(), len(rows)])
    sets = [
        FaceSet(ids[number], rows[start:end], is_person)
        for number, (start, end) in zip(present.tolist(), spans, strict=True)
    ]
    return {it.id: it for it in sorted(sets, key=lambda it: (-len(it.rows), it.id))}
