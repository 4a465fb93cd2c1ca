"""Each face's photo, group, state and person as the database lists them, held as arrays."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from whosin_server.common.arrays import Indices

NONE = 0
"""The number of no group and of nobody, and the state of a face that is no longer listed."""


class Roster:
    """It holds no descriptors, and never changes once others can see it."""

    def __init__(self) -> None:
        self.face_ids, self.row_of = list[str](), dict[str, int]()
        self.photo_numbers = dict[str, int]()
        self.group_numbers, self.person_numbers = {"": NONE}, {"": NONE}
        self.photos, self.groups, self.people, self.states = np.zeros((4, 0), np.intp)
        self.probabilities = np.zeros(0)
        self.segments, self.parts = np.zeros((2, 0), np.intp)
        """Where each face was summed: the segment's version or 0, and its part of that segment."""
        self.revision = -1

    def __len__(self) -> int:
        return len(self.face_ids)

    def ids_at(self, rows: Indices) -> list[str]:
        return [self.face_ids[row] for row in rows.tolist()]

    def find(self, face_id: str) -> int | None:
        row = self.row_of.get(face_id)
        return None if row is None or self.states[row] == NONE else row

    def updated(
        self,
        rows: Sequence[Sequence[Any]],
        changed_photos: Collection[str],
        settled: Mapping[int, Mapping[str, int]],
        revision: int,
    ) -> Self:
        """Each row is a face's id, photo, group, person, state and probability. They include all
        that is left of the `changed_photos`. `settled` gives faces' parts, by segment version."""
        new = copy(self)
        new.revision, new.row_of, new.photo_numbers = (
            revision,
            {**self.row_of},
            {**self.photo_numbers},
        )
        new.group_numbers, new.person_numbers = {**self.group_numbers}, {**self.person_numbers}
        ids, photos, groups, people, states, probabilities = (
            zip(*rows, strict=True) if rows else [()] * 6
        )
        places = _number(ids, new.row_of)
        new.face_ids = list(new.row_of)
        for name in ("photos", "groups", "people", "states", "probabilities", "segments", "parts"):
            setattr(new, name, np.pad(getattr(self, name), (0, len(new) - len(self))))

        known = [self.photo_numbers[each] for each in changed_photos if each in self.photo_numbers]
        gone = np.flatnonzero(np.isin(self.photos, known))
        new.groups[gone] = new.people[gone] = new.states[gone] = new.segments[gone] = NONE
        new.photos[places] = _number(photos, new.photo_numbers)
        new.groups[places] = _number(groups, new.group_numbers)
        new.people[places] = _number(people, new.person_numbers)
        new.states[places], new.probabilities[places] = states, probabilities
        for version, part_of in settled.items():
            summed = [face_id for face_id in part_of if face_id in new.row_of]
            places = _number(summed, new.row_of)
            new.segments[places], new.parts[places] = version, [part_of[each] for each in summed]
        return new


def _number(ids: Iterable[str], numbers: dict[str, int]) -> Indices:
    return np.array([numbers.setdefault(each, len(numbers)) for each in ids], np.intp)
