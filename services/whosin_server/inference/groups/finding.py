"""Faces like one face, and groups like one group."""

from collections.abc import Sequence

import numpy as np

from whosin_server.common.arrays import Indices
from whosin_server.inference.groups.overview import Overview

MAX_SIMILAR_FACES = 1000
_MOST_READ = 2000
"""So many faces of the nearest looks are compared one by one."""


def similar_faces(overview: Overview, row: int, states: Sequence[int]) -> dict[str, float]:
    """Return the faces of other photos that are nearest to a row's, with their log ratios."""
    roster, pooling = overview.roster, overview.pooling
    _, face = pooling.singly(np.array([row]))
    is_wanted = np.isin(roster.states, states) & (roster.photos != roster.photos[row])
    rows = np.flatnonzero(is_wanted & (pooling.sum_of >= 0))
    if not (len(face) and len(rows)):
        return {}
    by_look = pooling.sums.cosines_to(face)[pooling.sum_of[rows]]
    rows, faces = pooling.singly(rows[np.argsort(-by_look, kind="stable")[:_MOST_READ]])
    nearest = np.argsort(-faces.cosines_to(face), kind="stable")[:MAX_SIMILAR_FACES]
    ratios = overview.model.likeness(face.appearance[0 * nearest], faces.appearance[nearest])
    return dict(zip(overview.face_ids(rows[nearest]), ratios.tolist(), strict=True))


def likeness_of_groups(overview: Overview, rows: Indices) -> dict[str, float]:
    """Return, for each open group, a score that grows with its likeness to some rows."""
    pooling = overview.pooling
    pools = pooling.pooled_sets([group.rows for group in overview.groups.values()])
    scores = pools.cosines_to(pooling.pooled_sets([rows]))
    return dict(zip(overview.groups, scores.tolist(), strict=True))
