"""What the workers measure between faces and their neighbours."""

import numpy as np
from numpy.typing import NDArray

from whosin.v1.clothing_pb2 import ClothesDescriptor, CompareClothesRequest
from whosin.v1.fusion_pb2 import Links
from whosin.v1.recognition_pb2 import CompareFacesRequest
from whosin_server.common.arrays import Doubles, Indices, to_pairs
from whosin_server.common.workers import Workers
from whosin_server.inference.album import Face
from whosin_server.inference.ranking.gallery import Gallery
from whosin_server.inference.ranking.neighbours import WINDOW_SECONDS, find_neighbours

UNKNOWN = -1.0


_MEASURES = np.dtype(
    [
        ("face", np.int32),
        ("neighbour", np.int32),
        ("seconds", np.float32),
        ("metres", np.float32),
        ("face_log_ratio", np.float32),
        ("clothes_log_ratio", np.float32),
        ("intersection", np.float32),
        ("redundancy", np.float32),
    ]
)

Measures = NDArray[np.void]
"""A record for each face and neighbour, which are rows of the gallery, in ascending order."""


def measure_pairs(workers: Workers, gallery: Gallery, rows: Indices) -> Measures:
    found = find_neighbours(gallery, rows)
    with np.errstate(invalid="ignore"):
        seconds = np.abs(gallery.seconds[found.faces] - gallery.seconds[found.neighbours])
    metres = 1000 * np.linalg.norm(
        gallery.points[found.faces] - gallery.points[found.neighbours], axis=1
    )
    measures = np.empty(len(seconds), _MEASURES)
    measures["face"], measures["neighbour"] = found.faces, found.neighbours
    measures["redundancy"] = found.redundancies
    for name, gaps in (("seconds", seconds), ("metres", metres)):
        measures[name] = np.where(np.isfinite(gaps), gaps, UNKNOWN)

    # Both measures are symmetric, so two faces that chose each other are measured once.
    ends = np.sort([found.faces, found.neighbours], axis=0)
    keys = ends[0] * len(gallery) + ends[1]
    _, once, pair_of = np.unique(keys, return_index=True, return_inverse=True)
    pairs, is_near = ends[:, once], seconds[once] <= WINDOW_SECONDS
    measures["face_log_ratio"] = _compare_faces(workers, gallery, pairs)[pair_of]
    log_ratios, intersections = np.zeros(len(once)), np.full(len(once), UNKNOWN)
    log_ratios[is_near], intersections[is_near] = _compare_clothes(
        workers, gallery, pairs[:, is_near]
    )
    measures["clothes_log_ratio"] = log_ratios[pair_of]
    measures["intersection"] = intersections[pair_of]
    return measures


def write_links(measures: Measures, members: Indices, links: Links) -> None:
    """`members` lists the rows in the order in which the links are to number them."""
    order = np.argsort(members)
    first, second = (
        order[np.searchsorted(members[order], measures[end])] for end in ("face", "neighbour")
    )
    links.pairs.CopyFrom(to_pairs(first, second))
    for field, name, absent in (
        (links.seconds, "seconds", UNKNOWN),
        (links.metres, "metres", UNKNOWN),
        (links.face_log_ratios, "face_log_ratio", 0),
        (links.clothes_log_ratios, "clothes_log_ratio", 0),
        (links.intersections, "intersection", UNKNOWN),
        (links.redundancies, "redundancy", 0),
    ):
        if (measures[name] != absent).any():
            field.extend(measures[name].tolist())


def _compare_faces(workers: Workers, gallery: Gallery, pairs: Indices) -> Doubles:
    faces, (first, second) = _members(gallery, pairs)
    request = CompareFacesRequest(faces=[f.look for f in faces], pairs=to_pairs(first, second))
    return np.array(workers.recognition.compare_faces(request).log_ratios, np.float64)


def _compare_clothes(workers: Workers, gallery: Gallery, pairs: Indices) -> tuple[Doubles, Doubles]:
    """Return the log ratios and the intersections."""
    faces, places = _members(gallery, pairs)
    outfits = [face.clothes or ClothesDescriptor() for face in faces]
    is_dressed = np.array([outfit.visibility > 0 for outfit in outfits], np.bool_)
    is_seen = is_dressed[places[0]] & is_dressed[places[1]]
    request = CompareClothesRequest(outfits=outfits, pairs=to_pairs(*places[:, is_seen]))
    response = workers.clothing.compare_clothes(request)
    log_ratios, intersections = np.zeros(len(is_seen)), np.full(len(is_seen), UNKNOWN)
    log_ratios[is_seen] = np.array(response.log_ratios)
    intersections[is_seen] = np.minimum(np.array(response.intersections), 1.0)
    return log_ratios, intersections


def _members(gallery: Gallery, pairs: Indices) -> tuple[list[Face], Indices]:
    """Return the faces of some pairs of rows, and the pairs as places in that list."""
    is_member = np.zeros(len(gallery), np.bool_)
    is_member[pairs] = True
    rows = np.flatnonzero(is_member)
    return [gallery.faces[row] for row in rows.tolist()], np.searchsorted(rows, pairs)
