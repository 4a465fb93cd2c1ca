"""Which other faces bear on a face: a bounded set, chosen from the photos alone."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from whosin.v1.clothing_pb2 import ClothesDescriptor, CompareClothesRequest
from whosin_server.common.arrays import Bools, Doubles, Floats, Indices, to_pairs
from whosin_server.common.window import pulls
from whosin_server.common.workers import Clothing
from whosin_server.inference.context.geography import to_points
from whosin_server.inference.face_index import FaceIndex

NEAREST_IN_TIME = 40
WINDOW_SECONDS = 12 * 3600
LOOK_ALIKES = 12
COPY_COSINE = 0.8
"""Faces this alike are a burst, or copies of one shot."""

_SCALE = 2048
"""Embeddings are rounded to multiples of one over this, so that float32 holds their dot products
exactly, and no choice of neighbours depends on the order in which BLAS adds."""


@dataclass(frozen=True, eq=False)
class Pairs:
    faces: Indices
    """Places among the faces in question."""
    others: Indices
    """Rows of the index, in other photos."""

    def __getitem__(self, kept: Bools) -> Self:
        return type(self)(*(getattr(self, field.name)[kept] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class Window(Pairs):
    """Unknown measures are NaN."""

    seconds: Floats
    metres: Floats
    novelty: Floats
    """1/n for each of a burst of n."""
    is_copy: Bools
    clothes_log_ratios: Floats
    intersections: Floats

    def pulls(self, clothes_weight: float) -> Doubles:
        """Return what each neighbour adds to the share of its look."""
        clothes = clothes_weight * self.clothes_log_ratios
        return self.novelty * pulls(self.seconds, self.metres, clothes)


@dataclass(frozen=True, eq=False)
class Neighbours:
    rows: Indices
    """The faces in question."""
    copies: Pairs
    look_alikes: Pairs
    """The most alike, copies aside."""
    window: Window
    """The nearest in time."""


def find_neighbours(index: FaceIndex, rows: Indices, clothing: Clothing) -> Neighbours:
    """`rows` must be of one segment. Their neighbours are in it, or in a segment beside it."""
    _, span = index.reach(int(index.photo_of[rows[0]]))
    reach = np.arange(span.start, span.stop)
    embeddings = np.rint(index.embeddings_at(reach) * _SCALE)
    cosines = embeddings[rows - span.start] @ embeddings.T / _SCALE**2
    is_elsewhere = index.photo_of[rows, None] != index.photo_of[reach]
    is_copy = is_elsewhere & (cosines >= COPY_COSINE)
    copies, alike = np.nonzero(is_copy), largest(cosines, LOOK_ALIKES, is_elsewhere & ~is_copy)

    dated = np.isfinite(index.seconds[reach])
    seconds = np.where(dated, index.seconds[reach], 0.0)
    gaps = np.abs(seconds[rows - span.start, None] - seconds).astype(np.float32)
    is_near = is_elsewhere & dated & dated[rows - span.start, None] & (gaps <= WINDOW_SECONDS)
    faces, near = largest(-gaps, NEAREST_IN_TIME, is_near)
    members, places = np.unique(np.append(rows[faces], reach[near]), return_inverse=True)
    first, second = np.split(places, 2)
    points = to_points([photo.position for photo in index.photos_at(members)])
    shots = (embeddings[members - span.start] @ embeddings.T >= COPY_COSINE * _SCALE**2).sum(axis=1)
    outfits = [face.clothes or ClothesDescriptor() for face in index.faces_at(members)]
    window = Window(
        faces,
        reach[near],
        gaps[faces, near],
        1000 * np.linalg.norm(points[first] - points[second], axis=1).astype(np.float32),
        1 / shots[second].clip(min=1).astype(np.float32),
        is_copy[faces, near],
        *_compare_clothes(clothing, outfits, first, second),
    )
    return Neighbours(
        rows, Pairs(copies[0], reach[copies[1]]), Pairs(alike[0], reach[alike[1]]), window
    )


def largest(scores: Floats, count: int, allowed: Bools | bool = True) -> tuple[Indices, Indices]:
    """Return the cells of each row's `count` largest scores among the `allowed`."""
    scores, count = np.where(allowed, scores, -np.inf), min(count, scores.shape[1])
    # Finding the bar first is several times quicker than having the columns partitioned.
    bars = np.partition(scores, -count, axis=1)[:, -count, None] if count else np.inf
    cells = np.flatnonzero(scores >= np.maximum(bars, np.finfo(np.float32).min))
    cells = cells[np.lexsort((-scores.flat[cells], cells // max(scores.shape[1], 1)))]
    rows, columns = np.divmod(cells, max(scores.shape[1], 1))
    kept = np.arange(len(rows)) - np.searchsorted(rows, rows) < count
    return rows[kept], columns[kept]


def _compare_clothes(
    clothing: Clothing, outfits: list[ClothesDescriptor], first: Indices, second: Indices
) -> tuple[Floats, Floats]:
    """Return log ratios and intersections. Two faces that chose each other are measured once."""
    is_dressed = np.array([outfit.visibility > 0 for outfit in outfits], np.bool_)
    is_seen = is_dressed[first] & is_dressed[second]
    keys = np.minimum(first, second) * len(outfits) + np.maximum(first, second)
    once, pair_of = np.unique(keys[is_seen], return_inverse=True)
    log_ratios, intersections = np.zeros((2, len(first)), np.float32)
    intersections[~is_seen] = np.nan
    if len(once):
        pairs = to_pairs(*np.divmod(once, len(outfits)))
        response = clothing.compare_clothes(CompareClothesRequest(outfits=outfits, pairs=pairs))
        log_ratios[is_seen] = np.array(response.log_ratios)[pair_of]
        intersections[is_seen] = np.minimum(np.array(response.intersections), 1.0)[pair_of]
    return log_ratios, intersections
