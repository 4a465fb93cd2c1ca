"""Close looks at candidate faces.

The detector is surest, and its landmarks truest, on a level, well-lit face of about 64 pixels. A
view of just that costs a fortieth of a look at the whole photo.
"""

from dataclasses import replace

import cv2
import numpy as np

from whosin_server.arrays import Bytes
from whosin_server.detection.faces import Faces
from whosin_server.detection.pyramid import Pyramid
from whosin_server.detection.yunet import YuNet

_SIDE = 96
_FACE_HEIGHT = 64
_MIDDLE = _SIDE / 2 * (1 + 1j)
_BATCH = 32

_FAINTEST = 0.05
_REACH = _FACE_HEIGHT / 2
"""A face further than this from the middle of the view is a neighbour."""
_SMALLEST = _FACE_HEIGHT / 2.5
_AGREEMENT = _FACE_HEIGHT / 4
"""Cells whose faces lie this near to the best cell's are averaged with it."""
_SCORE_POWER = 4

_CHEEKS = slice(3 * _SIDE // 8, 5 * _SIDE // 8)
_WELL_LIT = 110
_MOST_GAIN = 6

_MIRRORED_LANDMARKS = [1, 0, 2, 4, 3]


def look(detector: YuNet, pyramid: Pyramid, faces: Faces, *, mirrored: bool = False) -> Faces:
    """Return each face as it is seen from close by; one that is not seen keeps its place."""
    if not len(faces):
        return faces
    batches = (faces[start : start + _BATCH] for start in range(0, len(faces), _BATCH))
    return Faces.join(_look(detector, pyramid, batch, mirrored) for batch in batches)


def look_again(detector: YuNet, pyramid: Pyramid, faces: Faces) -> Faces:
    """Average each face with a look in the mirror, whose errors are partly its own."""
    again = look(detector, pyramid, faces, mirrored=True)
    weights = np.stack([faces.scores, again.scores], axis=1) ** _SCORE_POWER
    share = weights[:, 1] / (weights.sum(axis=1) + np.finfo(float).tiny)
    return Faces(
        (faces.scores + again.scores) / 2,
        faces.centres + share * (again.centres - faces.centres),
        faces.sizes + share[:, None] * (again.sizes - faces.sizes),
        faces.landmarks + share[:, None] * (again.landmarks - faces.landmarks),
    )


def _look(detector: YuNet, pyramid: Pyramid, faces: Faces, mirrored: bool) -> Faces:
    steps = faces.turns * faces.heights / _FACE_HEIGHT
    origins = faces.centres - steps * _MIDDLE
    views = [_lit(pyramid.view(*place, _SIDE, _SIDE)) for place in zip(origins, steps, strict=True)]
    if mirrored:
        views = [np.asarray(cv2.flip(view, 1), np.uint8) for view in views]
    cells, owners = detector.candidates(views, _FAINTEST)

    central = (np.abs(cells.centres - _MIDDLE) < _REACH) & (cells.heights > _SMALLEST)
    scores = (owners == np.arange(len(faces))[:, None]) * central * cells.scores
    seen = np.flatnonzero(scores.any(axis=1))
    result = replace(faces, scores=np.zeros(len(faces)))
    if not len(seen):
        return result
    scores = scores[seen]
    best = cells.centres[scores.argmax(axis=1), None]
    weights = scores**_SCORE_POWER * (np.abs(cells.centres - best) < _AGREEMENT)
    weights /= weights.sum(axis=1, keepdims=True)
    centres, landmarks = weights @ cells.centres, weights @ cells.landmarks
    if mirrored:
        centres, landmarks = (
            _SIDE - centres.conj(),
            _SIDE - landmarks[:, _MIRRORED_LANDMARKS].conj(),
        )
    found = Faces(scores.max(axis=1), centres, weights @ cells.sizes, landmarks)
    return result.improved(seen, found.moved(origins[seen], steps[seen]))


def _lit(view: Bytes) -> Bytes:
    brightness = sum(cv2.mean(view[_CHEEKS, _CHEEKS])) / 3
    gain = _WELL_LIT / max(brightness, _WELL_LIT / _MOST_GAIN)
    return np.asarray(cv2.convertScaleAbs(view, alpha=gain), np.uint8) if gain > 1 else view
