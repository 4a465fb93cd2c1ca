"""Which other faces bear on a face: a bounded set, chosen from the photos alone."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from whosin.v1.clothing_pb2 import ClothesDescriptor, CompareClothesRequest
from whosin_server.common.arrays import Bools, Doubles, Floats, Indices, to_pairs
from whosin_server.common.window import dress, presence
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
    presence: Doubles
    """Its pull, clothes aside. A burst shares that of one face."""
    is_copy: Bools
    clothes_log_ratios: Floats
    intersections: Floats

    def pulls(self, clothes_weight: float) -> Doubles:
        """Return what each neighbour adds to the share of its look."""
        return self.presence * dress(clothes_weight * self.clothes_log_ratios)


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

    faces, near, apart = _nearest_in_time(index, rows, span)
    members, places = np.unique(np.append(rows[faces], reach[near]), return_inverse=True)
    first, second = np.split(places, 2)
    points = to_points([photo.position for photo in index.photos_at(members)])
    theirs = members - span.start
    is_whole = len(rows) == len(reach)
    around = cosines[theirs] if is_whole else embeddings[theirs] @ embeddings.T / _SCALE**2
    shots = np.count_nonzero(around >= COPY_COSINE, axis=1)
    outfits = [face.clothes or ClothesDescriptor() for face in index.faces_at(members)]
    metres = 1000 * np.linalg.norm(points[first] - points[second], axis=1).astype(np.float32)
    window = Window(
        faces,
        reach[near],
        apart,
        metres,
        presence(apart, metres) / shots[second].clip(min=1),
        is_copy[faces, near],
        *_compare_clothes(clothing, outfits, first, second),
    )
    return Neighbours(
        rows, Pairs(copies[0], reach[copies[1]]), Pairs(alike[0], reach[alike[1]]), window
    )


def _nearest_in_time(
    index: FaceIndex, rows: Indices, span: slice
) -> tuple[Indices, Indices, Floats]:
    """Return places among `rows`, their neighbours' places in the `span`, and the gaps in seconds.

    Rows are in order of time, so the nearest lie just before a photo's own rows and just after.
    """
    seconds, photo_of = index.seconds[span], index.photo_of[span]
    own, steps = index.photo_of[rows, None], np.arange(NEAREST_IN_TIME)
    first, end = photo_of.searchsorted(own), photo_of.searchsorted(own + 1)
    others = np.hstack([first - NEAREST_IN_TIME + steps, end + steps])
    is_there = (others >= 0) & (others < len(seconds))
    with np.errstate(invalid="ignore"):
        gaps = np.abs(seconds.take(others, mode="clip") - index.seconds[rows, None])
    gaps = np.where(is_there & (gaps <= WINDOW_SECONDS), gaps, np.inf).astype(np.float32)
    order = np.argsort(gaps, axis=1, kind="stable")[:, :NEAREST_IN_TIME]
    faces, ranks = np.nonzero(np.take_along_axis(gaps, order, axis=1) < np.inf)
    chosen = faces, order[faces, ranks]
    return faces, others[chosen], gaps[chosen]


def largest(scores: Floats, count: int, allowed: Bools | bool = True) -> tuple[Indices, Indices]:
    """Return the cells of each row's `count` largest scores among the `allowed`, largest first."""
    scores, count = scores.copy(), min(count, scores.shape[1])
    np.copyto(scores, -np.inf, where=np.logical_not(allowed))
    rows, columns = np.arange(len(scores)), np.full((len(scores), count), -1)
    # For a few, this is several times quicker than partitioning.
    for rank in range(count):
        best = scores.argmax(axis=1)
        columns[:, rank] = np.where(scores[rows, best] > -np.inf, best, -1)
        scores[rows, best] = -np.inf
    return np.nonzero(columns >= 0)[0], columns[columns >= 0]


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
