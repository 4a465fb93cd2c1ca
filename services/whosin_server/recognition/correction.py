"""Moves the view of a face to where SFace tells it best from other people's.

Five landmarks leave a view a pixel or two out, and more on a baby or a turned head. A small network
reads the face's edges and says how to move. It is fitted on how SFace's matches respond to moves.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from whosin_server.common.arrays import Bytes, Doubles, Floats
from whosin_server.models.alignment import MIDDLE, TEMPLATE, Points, warp
from whosin_server.recognition.views import Views

WEIGHTS_FILE = Path(__file__).with_name("correction.npz")

_ROUNDS = 2
_SIDE, _CELLS = 48, 12
_CORNER = -(_SIDE - 1) / 2 * (1 + 1j) - 4j
"""Of the square whose edges are read, from the view's middle, in the halved crop's pixels."""
_FAINT_EDGE = 8.0


@dataclass(frozen=True, eq=False)
class Correction:
    """A hidden layer on the edges, then a linear map from that, the edges and the geometry."""

    hidden_weights: Floats
    hidden_bias: Floats
    weights: Floats
    bias: Floats

    @classmethod
    def shipped(cls) -> Self:
        with np.load(WEIGHTS_FILE) as arrays:
            return cls(**{name: array.astype(np.float32) for name, array in arrays.items()})

    def __call__(self, crops: Sequence[Bytes], views: Views, landmarks: Points) -> Views:
        greys = list(map(halved_grey, crops))
        for _ in range(_ROUNDS):
            edges = edges_in(greys, views)
            # Row by row: a product of matrices would round by the size of the batch.
            hidden = np.maximum(np.vecmat(edges, self.hidden_weights) + self.hidden_bias, 0)
            inputs = np.hstack([geometry_of(views, landmarks), edges, hidden])
            views = views.moved(np.vecmat(inputs, self.weights) + self.bias)
        return views


def halved_grey(crop: Bytes) -> Bytes:
    return np.asarray(cv2.pyrDown(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY)))


def geometry_of(views: Views, landmarks: Points) -> Floats:
    """Return where each view shows its landmarks, and how it differs from the detector's view."""
    seen = (landmarks - views.middles[:, None]) / views.steps[:, None] - (TEMPLATE - MIDDLE)
    points: Points = np.column_stack([seen, views.middles - MIDDLE, np.log(views.steps)])
    flat: Doubles = points.view(np.float64)
    return np.column_stack([flat, abs(seen.real)]).astype(np.float32)


def edges_in(greys: Sequence[Bytes], views: Views) -> Floats:
    """Return a row for each view: the direction and strength of the edges in each of its cells."""
    origins = views.middles / 2 + views.steps * _CORNER
    places = zip(greys, origins.tolist(), views.steps.tolist(), strict=True)
    return np.array([_edges(warp(*place, _SIDE, cv2.INTER_LINEAR)) for place in places])


def _edges(square: Bytes) -> Floats:
    across, down = (np.asarray(it, np.float32) for it in cv2.spatialGradient(square))
    strengths = np.sqrt(across**2 + down**2)  # cv2.magnitude rounds differently from call to call
    # Against the edges around them, so that a faded face reads as a crisp one does.
    contrast = cv2.blur(strengths, (13, 13)) + _FAINT_EDGE
    across, down = across / contrast, down / contrast
    channels = cv2.merge([across, down, abs(across), abs(down)])
    return np.asarray(cv2.resize(cv2.pyrDown(channels), (_CELLS, _CELLS)), np.float32).ravel()
