"""What the workers measure between faces and their neighbours."""

from dataclasses import dataclass

import numpy as np

from whosin.v1.clothing_pb2 import ClothesDescriptor, CompareClothesRequest
from whosin.v1.fusion_pb2 import Links
from whosin.v1.recognition_pb2 import CompareFacesRequest
from whosin_server.arrays import Doubles, Indices, to_pairs
from whosin_server.library.ranking.gallery import Gallery
from whosin_server.library.ranking.neighbours import WINDOW_SECONDS, find_neighbours
from whosin_server.workers import Workers

UNKNOWN = -1.0


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """Some faces, their other neighbours, and the links, which number them in that order."""

    rows: Indices
    witnesses: Indices
    links: Links
    copies: list[tuple[int, int]]
    """The links to copies of their own face, each with that copy's row."""


def measure_neighbourhood(workers: Workers, gallery: Gallery, rows: Indices) -> Neighbourhood:
    found = find_neighbours(gallery, rows)
    witnesses = np.setdiff1d(found.neighbours, rows)
    members = np.concatenate([rows, witnesses])
    order = np.argsort(members)
    first, second = (
        order[np.searchsorted(members, side, sorter=order)]
        for side in (found.faces, found.neighbours)
    )
    with np.errstate(invalid="ignore"):
        seconds = np.abs(gallery.seconds[found.faces] - gallery.seconds[found.neighbours])
    metres = 1000 * np.linalg.norm(
        gallery.points[found.faces] - gallery.points[found.neighbours], axis=1
    )

    # Both measures are symmetric, so two faces that chose each other are measured once.
    low, high = np.minimum(found.faces, found.neighbours), np.maximum(found.faces, found.neighbours)
    _, once, pair_of = np.unique(low * len(gallery) + high, return_index=True, return_inverse=True)
    low, high = (order[np.searchsorted(members, side[once], sorter=order)] for side in (low, high))
    faces = [gallery.faces[row] for row in members.tolist()]
    likeness = workers.recognition.compare_faces(
        CompareFacesRequest(faces=[face.look for face in faces], pairs=to_pairs(low, high))
    )
    outfits = [face.clothes or ClothesDescriptor() for face in faces]
    dressed = np.array([outfit.visibility > 0 for outfit in outfits], np.bool_)
    comparable = np.flatnonzero(dressed[low] & dressed[high] & (seconds[once] <= WINDOW_SECONDS))
    clothes = workers.clothing.compare_clothes(
        CompareClothesRequest(outfits=outfits, pairs=to_pairs(low[comparable], high[comparable]))
    )
    log_ratios, intersections = np.zeros(len(once)), np.full(len(once), UNKNOWN)
    log_ratios[comparable] = np.array(clothes.log_ratios)
    intersections[comparable] = np.minimum(np.array(clothes.intersections), 1.0)

    links = Links(
        pairs=to_pairs(first, second),
        seconds=_known(seconds),
        metres=_known(metres),
        face_log_ratios=np.array(likeness.log_ratios)[pair_of].tolist(),
        clothes_log_ratios=log_ratios[pair_of].tolist(),
        intersections=intersections[pair_of].tolist(),
        redundancies=found.redundancies.tolist() if found.redundancies.any() else [],
    )
    copied = np.flatnonzero(found.redundancies == 1)
    copies = list(zip(copied.tolist(), found.neighbours[copied].tolist(), strict=True))
    return Neighbourhood(rows, witnesses, links, copies)


def _known(values: Doubles) -> list[float]:
    known = np.isfinite(values)
    return np.where(known, values, UNKNOWN).tolist() if known.any() else []
