"""Each face's group, state and person as the database lists them, held as arrays."""

from copy import copy
from functools import cached_property
from typing import Self

import numpy as np

from whosin_server.library.grouping.looks import Looks
from whosin_server.library.ranking.gallery import Gallery
from whosin_server.library.storage.schema import faces
from whosin_server.library.storage.scope import Scope

NONE = 0
"""The number of no group and of nobody."""


class Roster:
    """Rows are the gallery's. It never changes once others can see it."""

    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery
        self.group_numbers, self.person_numbers = {"": NONE}, {"": NONE}
        self.groups, self.people, self.states = np.zeros((3, len(gallery)), np.intp)
        self.probabilities = np.zeros(len(gallery))
        self._revision = self._settled_revision = -1

    @cached_property
    def looks(self) -> Looks:
        return Looks.of(self.gallery.faces)

    def caught_up(self, scope: Scope) -> Self:
        """Between settlings, only the faces that someone has spoken of are read."""
        query = scope.query(faces, *faces.c["id", "group_id", "person_id", "state", "probability"])
        if scope.library.settled_revision == self._settled_revision:
            query = query.where(faces.c.said_revision > self._revision)
        row_of = self.gallery.row_of
        listed = [face for face in scope.run(query) if face[0] in row_of]

        new = copy(self)
        new._revision, new._settled_revision = scope.revision, scope.library.settled_revision
        if listed:
            ids, groups, people, states, probabilities = zip(*listed, strict=True)
            rows = np.array([row_of[face_id] for face_id in ids])
            new.group_numbers, new.person_numbers = {**self.group_numbers}, {**self.person_numbers}
            new.groups, new.people = self.groups.copy(), self.people.copy()
            new.states, new.probabilities = self.states.copy(), self.probabilities.copy()
            new.groups[rows] = _number(groups, new.group_numbers)
            new.people[rows] = _number(people, new.person_numbers)
            new.states[rows], new.probabilities[rows] = states, probabilities
        return new


def _number(ids: tuple[str, ...], numbers: dict[str, int]) -> list[int]:
    return [numbers.setdefault(each, len(numbers)) for each in ids]
