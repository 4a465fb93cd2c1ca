"""Gives a face to each box that a person has drawn."""

import numpy as np

from whosin_server.arrays import Doubles, Indices
from whosin_server.detection.faces import Faces, overlaps

_SAME_FACE = 0.2
"""People and programs draw looser boxes than the detector, some around the whole head."""

_USUAL_LANDMARKS = np.array([-0.17 - 0.1j, 0.17 - 0.1j, 0.08j, -0.14 + 0.24j, 0.14 + 0.24j])
"""From the centre of an upright face's box, in heights of that box."""


def include_known(faces: Faces, boxes: Doubles) -> tuple[Faces, Indices]:
    """Return the faces, with one added for each box that has none, and each box's face."""
    rows = []
    for box in boxes:
        shares = overlaps(box[None], faces.boxes)[0]
        if shares.max(initial=0) > _SAME_FACE:
            rows.append(shares.argmax())
        else:
            rows.append(len(faces))
            faces = Faces.join([faces, _usual_faces(box[None])])
    return faces, np.array(rows, np.intp)


def _usual_faces(boxes: Doubles) -> Faces:
    sizes = boxes[:, 2:] - boxes[:, :2]
    centres = (boxes[:, :2] + sizes / 2) @ np.array([1, 1j])
    landmarks = centres[:, None] + sizes[:, 1:] * _USUAL_LANDMARKS
    return Faces(np.zeros(len(boxes)), centres, sizes, landmarks)
