"""What a library's faces look like, mostly from the sums that settling stored of its looks.

A face stands in a set for its share of its look. Only those that no sum speaks for are read.
"""

from collections.abc import Callable, Sequence

import numpy as np

from whosin.v1.library_faces_pb2 import FACE_STATE_DOUBTFUL, FACE_STATE_NOT_A_FACE
from whosin_server.common.arrays import Bools, Indices
from whosin_server.inference.album import Photos
from whosin_server.inference.face_index import FaceIndex
from whosin_server.inference.groups.roster import NONE, Roster
from whosin_server.inference.people.summaries import Summaries, table

MOST_LOOSE = 4096
"""Faces with no sum that are read. Any more wait for settling, as in the middle of an import."""
_NO_SUM = -1

ReadFaces = Callable[[Sequence[str]], Photos]
"""Given faces' ids, it returns their photos, with those of the faces that are still there."""


class Pooling:
    def __init__(
        self, roster: Roster, parts: Summaries | None, part_of: Indices, read: ReadFaces
    ) -> None:
        """`part_of` is each row's place among the `parts`, or -1."""
        self._roster, self._read = roster, read
        self.sum_of = np.where(_goes_with_its_look(roster, part_of), part_of, _NO_SUM)
        """For each row, its place among the `sums`, or -1."""
        unsummed = np.flatnonzero((self.sum_of == _NO_SUM) & (roster.states != NONE))[::-1]
        is_no_face = np.isin(roster.states[unsummed], (FACE_STATE_DOUBTFUL, FACE_STATE_NOT_A_FACE))
        loose = unsummed[np.argsort(is_no_face, kind="stable")[:MOST_LOOSE]]
        rows, index = self.index_of(loose)
        self._first_loose = len(parts) if parts else 0
        self.sum_of[rows] = self._first_loose + np.arange(len(rows))
        faces = Summaries.of(index, np.arange(len(rows)))
        self.sums = parts.followed_by(faces) if parts and faces else parts or faces

    def pooled(self, set_of: Indices, count: int) -> Summaries:
        """Add up `count` sets, given each row's set or -1."""
        rows = np.flatnonzero((set_of >= 0) & (self.sum_of != _NO_SUM))
        sums = self.sum_of[rows]
        shares = (1 / self.sums.sizes[sums]).astype(np.float32)
        return self.sums.summed(table(set_of[rows], sums, shares, (count, len(self.sums))))

    def pooled_sets(self, sets: Sequence[Indices]) -> Summaries:
        """Add up some sets of rows that do not overlap."""
        return self.pooled(self.set_of(sets), len(sets))

    def set_of(self, sets: Sequence[Indices]) -> Indices:
        set_of = np.full(len(self._roster), -1)
        for place, rows in enumerate(sets):
            set_of[rows] = place
        return set_of

    def is_at_hand(self, rows: Indices) -> Bools:
        return self.sum_of[rows] >= self._first_loose

    def singly(self, rows: Indices) -> tuple[Indices, Summaries]:
        """Return those of some rows that are still there, in ascending order, with their faces."""
        at_hand = rows[self.is_at_hand(rows)]
        read, index = self.index_of(rows[~self.is_at_hand(rows)])
        faces = self.sums[self.sum_of[at_hand]]
        if len(read):
            found = Summaries.of(index, np.arange(len(read)))
            faces = faces.followed_by(found) if faces else found
        order = np.argsort(rows := np.append(at_hand, read))
        return rows[order], faces[order]

    def index_of(self, rows: Indices) -> tuple[Indices, FaceIndex]:
        """Read some faces. Return the row of each that the index holds."""
        photos = self._read(self._roster.ids_at(rows)) if len(rows) else Photos()
        index = FaceIndex(photos.by_id.values())
        return np.array([self._roster.row_of[face.id] for face in index.faces], np.intp), index


def _goes_with_its_look(roster: Roster, part_of: Indices) -> Bools:
    """Say whether each face is listed as the same person, or in the same group, as most of its
    part. Otherwise it may well look different."""
    keys = np.where(
        roster.people == NONE, len(roster.person_numbers) + roster.groups, roster.people
    )
    width = len(roster.person_numbers) + len(roster.group_numbers)
    _, cell_of, counts = np.unique(part_of * width + keys, return_inverse=True, return_counts=True)
    is_most = 2 * counts[cell_of] > np.bincount(part_of + 1)[part_of + 1]
    return np.asarray(is_most & (part_of >= 0) & (roster.states != NONE))
