"""Telling which of a photo's new faces are its old ones, after its pixels changed."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from whosin.v1.photo_pb2 import Box
from whosin.v1.recognition_pb2 import CompareFacesRequest, FaceDescriptor
from whosin_server.common import boxes
from whosin_server.common.arrays import Doubles, Floats, to_pairs
from whosin_server.common.workers import Recognition
from whosin_server.library.analysis.analyser import FoundFace

# Both are natural logarithms of odds. A face in the same spot is the same face unless it clearly
# looks otherwise; one that moved, as after cropping, must be recognised.
_SAME_SPOT_WEIGHT = 6.0
_WEIGHT_TO_MATCH = 3.0
_SAME_SPOT_OVERLAP = 0.4
_CLEARLY_WORSE = 3.0
"""A box that misses a spot by this many times as much as another is no rival for it."""


def overlaps(first: Sequence[Box], second: Sequence[Box]) -> Floats:
    """Return the intersection over union of each pair of boxes."""
    return _overlaps(_starts_and_sizes(first), _starts_and_sizes(second))


def _starts_and_sizes(listed: Sequence[Box]) -> Doubles:
    return np.array([(box.x, box.y, box.width, box.height) for box in listed]).reshape(-1, 2, 2)


def _overlaps(*spots: Doubles) -> Floats:
    return boxes.overlaps(*(each.cumsum(axis=1).reshape(-1, 4) for each in spots))


def rematch(
    recognition: Recognition,
    old_boxes: Sequence[Box],
    old_looks: Mapping[int, FaceDescriptor],
    new: Sequence[FoundFace],
) -> dict[int, int]:
    """Map the index of each new face that was there before to its old index."""
    old_spots, new_spots = map(_starts_and_sizes, (old_boxes, [face.detected.box for face in new]))
    overlap = _overlaps(old_spots, new_spots)
    for index in range(len(old_boxes)):
        if new and index not in old_looks and _has_rival(old_spots[index], new_spots):
            overlap[index] = 0
    # The overlap itself breaks ties between copies of one face.
    weights = _SAME_SPOT_WEIGHT * (overlap > _SAME_SPOT_OVERLAP) + overlap
    if old_looks and new:
        old_indices, new_indices = np.indices((len(old_looks), len(new))).reshape(2, -1)
        request = CompareFacesRequest(
            faces=[*old_looks.values(), *(face.look for face in new)],
            pairs=to_pairs(old_indices, new_indices + len(old_looks)),
        )
        log_ratios = np.array(recognition.compare_faces(request).log_ratios)
        weights[list(old_looks)] += log_ratios.reshape(len(old_looks), len(new))

    matches: dict[int, int] = {}
    while weights.size and weights.max() > _WEIGHT_TO_MATCH:
        old_index, new_index = divmod(int(weights.argmax()), len(new))
        matches[new_index] = old_index
        weights[old_index, :] = weights[:, new_index] = -np.inf
    return matches


def _has_rival(spot: Doubles, new: Doubles) -> bool:
    """Say whether, had the photo been mirrored or turned, another face would fit this spot too."""
    start, size = spot
    starts = np.array(list(product(*zip(start, 1 - start - size, strict=True))))
    mirrored = np.stack([starts, np.broadcast_to(size, starts.shape)], axis=1)
    fits = _overlaps(np.concatenate([mirrored, mirrored[..., ::-1]]), new)
    in_place = fits[0].argmax()
    rival = np.delete(fits, in_place, axis=1).max(initial=0)
    is_as_near = 1 - rival < _CLEARLY_WORSE * (1 - fits[0, in_place])
    return bool(rival > _SAME_SPOT_OVERLAP and is_as_near)
