"""Faces like one face, and groups like one group."""

from collections.abc import Sequence

import numpy as np

from whosin_server.common.arrays import Indices
from whosin_server.common.workers import Recognition
from whosin_server.inference.grouping.overview import Overview

MAX_SIMILAR_FACES = 1000


def similar_faces(
    overview: Overview, recognition: Recognition, row: int, states: Sequence[int]
) -> dict[str, float]:
    """Return the faces of other photos that are nearest to a row's, with their log ratios."""
    roster, photo_of = overview.roster, overview.roster.gallery.photo_of
    rows = np.flatnonzero(np.isin(roster.states, states) & (photo_of != photo_of[row]))
    cosines = roster.looks.cosines(roster.looks[np.array([row])])[rows]
    nearest = rows[np.argsort(-cosines, kind="stable")[:MAX_SIMILAR_FACES]]
    ratios = roster.looks.compare(recognition, np.full(len(nearest), row), nearest)
    return dict(zip(overview.face_ids(nearest), ratios.tolist(), strict=True))


def likeness_of_groups(overview: Overview, rows: Indices) -> dict[str, float]:
    """Return, for each open group, a score that grows with its likeness to some rows."""
    roster = overview.roster
    numbers, pool_of = np.unique(roster.groups[overview.is_open], return_inverse=True)
    pools = roster.looks[np.flatnonzero(overview.is_open)].pooled(pool_of)
    group_ids = list(roster.group_numbers)
    scores = pools.cosines(roster.looks[rows]).tolist()
    return {group_ids[n]: score for n, score in zip(numbers.tolist(), scores, strict=True)}
