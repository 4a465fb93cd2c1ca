"""Faces like one face, and groups like one group."""

from collections.abc import Sequence

import numpy as np

from whosin_server.common.arrays import Indices
from whosin_server.inference.groups.overview import Overview
from whosin_server.inference.people.summaries import membership

MAX_SIMILAR_FACES = 1000


def similar_faces(overview: Overview, row: int, states: Sequence[int]) -> dict[str, float]:
    """Return the faces of other photos that are nearest to a row's, with their log ratios."""
    roster, photo_of = overview.roster, overview.roster.index.photo_of
    rows = np.flatnonzero(np.isin(roster.states, states) & (photo_of != photo_of[row]))
    seen = roster.summaries.appearance
    cosines = (seen.directions_at() @ seen.directions_at()[row])[rows]
    nearest = rows[np.argsort(-cosines, kind="stable")[:MAX_SIMILAR_FACES]]
    ratios = overview.model.likeness(seen[np.full(len(nearest), row)], seen[nearest])
    return dict(zip(overview.face_ids(nearest), ratios.tolist(), strict=True))


def likeness_of_groups(overview: Overview, rows: Indices) -> dict[str, float]:
    """Return, for each open group, a score that grows with its likeness to some rows."""
    roster = overview.roster
    numbers, pool_of = np.unique(roster.groups[overview.is_open], return_inverse=True)
    pools = roster.summaries[overview.is_open].summed(membership(pool_of))
    group_ids = list(roster.group_numbers)
    scores = (
        pools.appearance.directions_at() @ roster.summaries.vectors[rows].sum(axis=0)
    ).tolist()
    return {group_ids[n]: score for n, score in zip(numbers.tolist(), scores, strict=True)}
