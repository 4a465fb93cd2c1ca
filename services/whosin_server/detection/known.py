"""Gives a face to each box that a person has drawn."""

from dataclasses import replace

import numpy as np

from whosin_server.common.arrays import Doubles, Indices
from whosin_server.common.boxes import overlaps
from whosin_server.detection.closeups import Closeups
from whosin_server.detection.faces import Faces

# Intersections over union.
_BOX_OF_FACE = 0.2
"""People and programs draw looser boxes than the detector, some around the whole head."""
_SAME_BOX = 0.5

_USEFUL_LANDMARKS = 0.5
"""Below this score, the usual places are a better guess than the detector's."""


def include_known(faces: Faces, boxes: Doubles, closeups: Closeups) -> tuple[Faces, Indices]:
    """Return the faces, with one added for each box that has none, and each box's face.

    Two boxes share a face only if they are much the same box.
    """
    if not len(boxes):
        return faces, np.empty(0, np.intp)
    fits, alike = overlaps(boxes, faces.boxes), overlaps(boxes, boxes) > _SAME_BOX
    rows = np.full(len(boxes), -1)
    added: list[np.intp] = []
    for index in np.argsort(-fits.max(axis=1, initial=0), kind="stable"):
        if rows[index] >= 0:
            continue
        if fits[index].max(initial=0) > _BOX_OF_FACE:
            row = int(fits[index].argmax())
            fits[:, row] = 0
        else:
            row = len(faces) + len(added)
            added.append(index)
        rows[alike[index] & (rows < 0)] = row
    return Faces.join([faces, _faces_in(boxes[added], closeups)]), rows


def _faces_in(boxes: Doubles, closeups: Closeups) -> Faces:
    """Keep the boxes as drawn, with the detector's landmarks where it sees upright ones."""
    sizes = boxes[:, 2:] - boxes[:, :2]
    centres = (boxes[:, :2] + sizes / 2) @ np.array([1, 1j])
    drawn = Faces.upright(np.zeros(len(boxes)), centres, sizes)
    seen = closeups.refine(closeups.recheck(drawn))
    useful = (seen.scores > _USEFUL_LANDMARKS) & (seen.quarter_turns == 0)
    landmarks = np.where(useful[:, None], seen.landmarks, drawn.landmarks)
    return replace(drawn, scores=seen.scores, landmarks=landmarks)
