"""Reading the detector's boxes and evidence as arrays."""

from collections.abc import Sequence

import numpy as np

from whosin.v1.evidence_pb2 import MassFunction
from whosin.v1.photo_pb2 import Box
from whosin_server.common import boxes
from whosin_server.common.arrays import Doubles, Floats
from whosin_server.common.evidence import FIRST_PERSON, UNKNOWN_MAN, from_messages

SAME_SPOT_OVERLAP = 0.4


def starts_and_sizes(listed: Sequence[Box]) -> Doubles:
    """Return each box as [[left, top], [width, height]]."""
    return np.array([(box.x, box.y, box.width, box.height) for box in listed]).reshape(-1, 2, 2)


def overlaps(first: Doubles, second: Doubles) -> Floats:
    """Return the intersection over union of each pair, given as `starts_and_sizes`."""
    return boxes.overlaps(*(each.cumsum(axis=1).reshape(-1, 4) for each in (first, second)))


def same_spots(first: Sequence[Box], second: Sequence[Box]) -> dict[int, int]:
    """Map the index of each of the first boxes that lies on one of the second to that one's."""
    table = overlaps(starts_and_sizes(first), starts_and_sizes(second))
    is_found = table.max(axis=1, initial=0) > SAME_SPOT_OVERLAP
    return {int(row): int(table[row].argmax()) for row in np.flatnonzero(is_found)}


def orientations(spots: Doubles) -> Doubles:
    """Return boxes as they would lie after each of EXIF's eight orientations, in its order."""
    start, size = spots[:, 0], spots[:, 1]
    is_flipped = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0], [0, 1], [1, 1], [1, 0]], bool)
    starts = np.where(is_flipped[:, None], 1 - start - size, start)
    flipped = np.stack([starts, np.broadcast_to(size, starts.shape)], axis=2)
    return np.concatenate([flipped[:4], flipped[4:, ..., ::-1]])


def face_probabilities(evidence: Sequence[MassFunction]) -> Doubles:
    """Return how likely the detector found it that each is a face at all."""
    return np.exp(from_messages(evidence, FIRST_PERSON, str).log_contour()[:, UNKNOWN_MAN])
