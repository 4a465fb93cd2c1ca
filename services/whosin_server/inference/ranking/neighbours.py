"""Which other faces bear on a face: a bounded set, chosen from the photos alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from whosin_server.common.arrays import Bools, Doubles, Floats, Indices, distinct
from whosin_server.inference.ranking.gallery import BLOCK, EMBEDDING_SCALE, REACH, Gallery

NEAREST_IN_TIME = 40
WINDOW_SECONDS = 12 * 3600
LOOK_ALIKES = 24
COPY_COSINE = 0.8
"""Faces this alike are a burst, or copies of one shot."""

SEARCHED_FACES = (2 * REACH + 1) * BLOCK

_COPY = COPY_COSINE * EMBEDDING_SCALE**2


@dataclass(frozen=True, eq=False)
class Neighbours:
    """One entry for each face and neighbour, as rows of the gallery, in ascending order."""

    faces: Indices
    neighbours: Indices
    redundancies: Doubles
    """1 - 1/n for each of a burst of n, and 1 for a copy of the face itself."""


def find_neighbours(gallery: Gallery, rows: Indices) -> Neighbours:
    """Choose, in other photos, the faces nearest in time and those that look most alike."""
    keys, copies = [_nearest_in_time(gallery, rows)], []
    shots = gallery.shots
    for close, first, similarity in _compare(gallery, rows):
        shots[close] = _count_shots(similarity)
        places, columns = _cells(similarity >= _COPY)
        copies.append(close[places] * len(gallery) + first + columns)
        keys.append(_most_alike(gallery, close, first, similarity))
    chosen = distinct(np.concatenate(keys))
    faces, neighbours = np.divmod(chosen, len(gallery))
    for close, _, similarity in _compare(gallery, distinct(neighbours[shots[neighbours] == 0])):
        shots[close] = _count_shots(similarity)
    is_copy = np.isin(chosen, np.concatenate(copies))
    return Neighbours(faces, neighbours, np.where(is_copy, 1.0, 1 - 1 / shots[neighbours]))


def _nearest_in_time(gallery: Gallery, rows: Indices) -> Indices:
    rows = rows[np.isfinite(gallery.seconds[rows])]
    photos, steps = gallery.photo_of[rows, None], np.arange(NEAREST_IN_TIME)
    around = np.hstack([gallery.starts[photos] - 1 - steps, gallery.starts[photos + 1] + steps])
    gaps = np.abs(gallery.seconds.take(around, mode="clip") - gallery.seconds[rows, None])
    gaps[(around < 0) | (around >= len(gallery))] = np.inf
    nearest = np.argsort(gaps, axis=1, kind="stable")[:, :NEAREST_IN_TIME]
    keys = rows[:, None] * len(gallery) + np.take_along_axis(around, nearest, axis=1)
    return np.extract(np.take_along_axis(gaps, nearest, axis=1) <= WINDOW_SECONDS, keys)


def _compare(gallery: Gallery, rows: Indices) -> Iterator[tuple[Indices, int, Floats]]:
    """Yield each block's `rows`, the first row searched, and their scaled cosines from there on."""
    last = (len(gallery) - 1) // BLOCK
    for block in np.unique(rows // BLOCK).tolist():
        close = rows[rows // BLOCK == block]
        searched = range(max(block - REACH, 0), min(block + REACH, last) + 1)
        own = gallery.embeddings(block)[close % BLOCK]
        first, end = searched.start * BLOCK, min(searched.stop * BLOCK, len(gallery))
        similarity = np.empty((len(close), end - first), np.float32)
        for other in searched:
            columns = similarity[:, other * BLOCK - first :][:, :BLOCK]
            np.matmul(own, gallery.embeddings(other).T, out=columns)
        yield close, first, similarity


def _count_shots(similarity: Floats) -> Indices:
    shots: Indices = np.count_nonzero(similarity >= _COPY, axis=1)
    return shots.clip(min=1)


def _most_alike(gallery: Gallery, rows: Indices, first: int, similarity: Floats) -> Indices:
    """Of equally alike faces, the earlier is chosen. This spoils `similarity`."""
    searched = slice(first, first + similarity.shape[1])
    photo_of = gallery.photo_of[searched].astype(np.int32)
    similarity[photo_of == photo_of[rows - first, None]] = -np.inf
    similarity[:, gallery.is_reference[searched]] = -np.inf
    # Finding the bar first is several times quicker than having the faces partitioned.
    count = min(LOOK_ALIKES, similarity.shape[1])
    bars = np.partition(similarity, -count, axis=1)[:, -count, None]
    places, columns = _cells(similarity >= bars.clip(min=np.finfo(np.float32).min))
    best_first = np.lexsort((-similarity[places, columns], places))
    best = best_first[np.arange(len(places)) - np.searchsorted(places, places) < count]
    keys: Indices = rows[places[best]] * len(gallery) + first + columns[best]
    return keys


def _cells(chosen: Bools) -> tuple[Indices, Indices]:
    """As `np.nonzero`, which is far slower on a table than on a list."""
    return np.divmod(np.flatnonzero(chosen), chosen.shape[1])
