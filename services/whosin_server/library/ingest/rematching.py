"""Telling which of a photo's new faces are its old ones, after its pixels changed."""

from collections.abc import Mapping, Sequence

import numpy as np

from whosin.v1.photo_pb2 import Box
from whosin.v1.recognition_pb2 import CompareFacesRequest, FaceDescriptor
from whosin_server.common.arrays import Doubles, to_pairs
from whosin_server.common.workers import Recognition
from whosin_server.library.analysis.analyser import FoundFace
from whosin_server.library.ingest import detections
from whosin_server.library.ingest.detections import SAME_SPOT_OVERLAP

# Both are natural logarithms of odds. A face in the same spot is the same face unless it clearly
# looks otherwise; one that moved, as after cropping, must be recognised.
_SAME_SPOT_WEIGHT = 6.0
_WEIGHT_TO_MATCH = 3.0
_CLEARLY_WORSE = 3.0
"""A box that misses a spot by this many times as much as another is no rival for it."""


def rematch(
    recognition: Recognition,
    old_boxes: Sequence[Box],
    old_descriptors: Mapping[int, FaceDescriptor],
    new: Sequence[FoundFace],
) -> dict[int, int]:
    """Map the index of each new face that was there before to its old index."""
    old_spots = detections.starts_and_sizes(old_boxes)
    new_spots = detections.starts_and_sizes([face.detected.box for face in new])
    overlap = detections.overlaps(old_spots, new_spots)
    for index in range(len(old_boxes)):
        if new and index not in old_descriptors and _has_rival(old_spots[index], new_spots):
            overlap[index] = 0
    # The overlap itself breaks ties between copies of one face.
    weights = _SAME_SPOT_WEIGHT * (overlap > SAME_SPOT_OVERLAP) + overlap
    if old_descriptors and new:
        old_indices, new_indices = np.indices((len(old_descriptors), len(new))).reshape(2, -1)
        request = CompareFacesRequest(
            faces=[*old_descriptors.values(), *(face.look for face in new)],
            pairs=to_pairs(old_indices, new_indices + len(old_descriptors)),
        )
        log_ratios = np.array(recognition.compare_faces(request).log_ratios)
        weights[list(old_descriptors)] += log_ratios.reshape(len(old_descriptors), len(new))

    matches: dict[int, int] = {}
    while weights.size and weights.max() > _WEIGHT_TO_MATCH:
        old_index, new_index = divmod(int(weights.argmax()), len(new))
        matches[new_index] = old_index
        weights[old_index, :] = weights[:, new_index] = -np.inf
    return matches


def _has_rival(spot: Doubles, new: Doubles) -> bool:
    """Say whether, had the photo been mirrored or turned, another face would fit this spot too."""
    fits = detections.overlaps(detections.orientations(spot[None])[:, 0], new)
    in_place = fits[0].argmax()
    rival = np.delete(fits, in_place, axis=1).max(initial=0)
    is_as_near = 1 - rival < _CLEARLY_WORSE * (1 - fits[0, in_place])
    return bool(rival > SAME_SPOT_OVERLAP and is_as_near)
