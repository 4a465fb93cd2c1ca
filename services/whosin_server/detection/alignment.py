"""Cuts each face out in the position that the recogniser expects."""

import numpy as np

from whosin_server.arrays import Bytes
from whosin_server.detection.faces import Points
from whosin_server.detection.pyramid import Pyramid

CROP_SIDE = 160
_ALIGNED_SIDE = 112

_ARCFACE = np.array(
    [
        38.2946 + 51.6963j,
        73.5318 + 51.5014j,
        56.0252 + 71.7366j,
        41.5493 + 92.3655j,
        70.7299 + 92.2041j,
    ]
)
"""Where ArcFace-style recognisers have the eyes, nose and mouth corners in 112 x 112 pixels."""

_TEMPLATE = _ARCFACE + (CROP_SIDE - _ALIGNED_SIDE) / 2 * (1 + 1j)


def align(landmarks: Points) -> tuple[Points, Points]:
    """Return the origins and steps of the views that best put the landmarks on the template."""
    middles = landmarks.mean(axis=1)
    spread = landmarks - middles[:, None]
    steps = (np.abs(spread) ** 2).sum(axis=1) / (spread.conj() @ (_TEMPLATE - _TEMPLATE.mean()))
    return middles - steps * _TEMPLATE.mean(), steps


def cut_faces(pyramid: Pyramid, landmarks: Points) -> list[Bytes]:
    views = zip(*align(landmarks), strict=True)
    return [pyramid.view(origin, step, CROP_SIDE, CROP_SIDE) for origin, step in views]
