"""Each face's group, state and person as the database lists them, held as arrays."""

from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np

from whosin_server.inference.face_index import FaceIndex
from whosin_server.inference.people.summaries import Summaries

NONE = 0
"""The number of no group and of nobody."""


class Roster:
    """Rows are the index's. It never changes once others can see it."""

    def __init__(self, index: FaceIndex) -> None:
        self.index = index
        self.group_numbers, self.person_numbers = {"": NONE}, {"": NONE}
        self.groups, self.people, self.states = np.zeros((3, len(index)), np.intp)
        self.probabilities = np.zeros(len(index))
        self.revision = self.settled_revision = -1

    @cached_property
    def summaries(self) -> Summaries:
        return Summaries.of(self.index, np.arange(len(self.index)))

    def updated(self, rows: Iterable[Sequence[Any]], revision: int, settled_revision: int) -> Self:
        """Each row is a face's id, group, person, state and probability."""
        row_of = self.index.row_of
        listed = [face for face in rows if face[0] in row_of]
        new = copy(self)
        new.revision, new.settled_revision = revision, settled_revision
        if listed:
            ids, groups, people, states, probabilities = zip(*listed, strict=True)
            places = np.array([row_of[face_id] for face_id in ids])
            new.group_numbers, new.person_numbers = {**self.group_numbers}, {**self.person_numbers}
            new.groups, new.people = self.groups.copy(), self.people.copy()
            new.states, new.probabilities = self.states.copy(), self.probabilities.copy()
            new.groups[places] = _number(groups, new.group_numbers)
            new.people[places] = _number(people, new.person_numbers)
            new.states[places], new.probabilities[places] = states, probabilities
        return new


def _number(ids: tuple[str, ...], numbers: dict[str, int]) -> list[int]:
    return [numbers.setdefault(each, len(numbers)) for each in ids]
