"""A cheap first look for faces that are too small for the overview.

Scanning a 12 MP photo for them costs as much as all the rest of detection. So the detector first
sees a mosaic of the spots that most resemble a small face, a twentieth of the picture. They are
ranked, not filtered, so that under tinted light contrast alone decides.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whosin_server.common.arrays import Bytes, Floats, Indices
from whosin_server.detection.faces import Faces
from whosin_server.detection.pyramid import Pyramid
from whosin_server.models.yunet import YuNet

_SIDE = 32
_SHARE_OF_PICTURE = 1 / 20
_ZOOM = 1.5
_MAP_REDUCTION = 4
"""On the map of likely spots, a face that the detector can just see is about 4 pixels high."""
_FACE_SIGMA, _SURROUND_SIGMA = 1.2, 3.0
_SIGMAS_IN_KERNEL = 2.5
_PEAK_WINDOW = np.ones((5, 5), np.uint8)

# Red less green and green less blue, over brightness, so that dark and light skin are alike.
_BLACK_LEVEL = 12
_SKIN_AXES = np.array([[1, -1, 0, 0], [0, 1, -1, 0], [*[1 / 3] * 3, _BLACK_LEVEL]], np.float32)
_SKIN_MEAN, _SKIN_SPREAD = (0.3, 0.15), (0.22, 0.17)
_ANY_COLOUR = 0.05
_COLOUR_NOISE = 8


def scan_spots(detector: YuNet, pyramid: Pyramid, reduction: int, threshold: float) -> Faces:
    """Return candidates at the likeliest spots, of the sizes that a scan of this level is for."""
    picture = pyramid.level(reduction)
    height, width = picture.shape[:2]
    across = int(np.sqrt(_SHARE_OF_PICTURE * height * width) / _SIDE) + 1
    peaks = _peaks(_likeness(pyramid.level(reduction * _MAP_REDUCTION)), across**2)
    corners = peaks * _MAP_REDUCTION + (_MAP_REDUCTION - _SIDE) // 2
    tops, lefts = corners.clip(0, (height - _SIDE, width - _SIDE)).T
    spots = sliding_window_view(picture, (_SIDE, _SIDE, 3))[tops, lefts, 0]
    rows = spots.reshape(across, across, _SIDE, _SIDE, 3).swapaxes(1, 2)
    mosaic = rows.reshape(across * _SIDE, across * _SIDE, 3)
    enlarged = cv2.resize(mosaic, None, fx=_ZOOM, fy=_ZOOM, interpolation=cv2.INTER_CUBIC)

    cells = detector.look(np.asarray(enlarged, np.uint8)[None], threshold)
    faces = Faces.in_cells(cells).moved(0, 1 / _ZOOM)
    row, column = (
        (place // _SIDE).astype(np.intp).clip(0, across - 1)
        for place in (faces.centres.imag, faces.centres.real)
    )
    shifts = (lefts + 1j * tops)[row * across + column] - _SIDE * (column + 1j * row)
    return faces.moved(shifts * reduction, reduction)[faces.heights < _SIDE]


def is_colourless(picture: Bytes) -> bool:
    return cv2.norm(picture[..., 0], picture[..., 2], cv2.NORM_INF) < _COLOUR_NOISE


def _likeness(picture: Bytes) -> Floats:
    """Return how much each pixel is the middle of a face-sized patch that stands out."""
    red, yellow, light = cv2.split(cv2.transform(picture.astype(np.float32), _SKIN_AXES))
    redness, yellowness = (
        (axis / light - mean) / spread
        for axis, mean, spread in zip((red, yellow), _SKIN_MEAN, _SKIN_SPREAD, strict=True)
    )
    skin, tone = np.exp(-0.5 * (redness**2 + yellowness**2)), np.sqrt(light)
    more_skin = np.maximum(_blobs(skin * tone), 0)
    return np.asarray(more_skin + (skin + _ANY_COLOUR) * np.abs(_blobs(tone)), np.float32)


def _blobs(plane: Floats) -> Floats:
    face, surround = (
        cv2.GaussianBlur(plane, (2 * round(_SIGMAS_IN_KERNEL * sigma) + 1,) * 2, sigma)
        for sigma in (_FACE_SIGMA, _SURROUND_SIGMA)
    )
    return np.asarray(face - surround, np.float32)


def _peaks(plane: Floats, count: int) -> Indices:
    """Return the rows and columns of the highest local maxima, repeated if there are too few."""
    places = np.flatnonzero(plane == cv2.dilate(plane, _PEAK_WINDOW))
    highest = places[np.argsort(-plane.ravel()[places], kind="stable")]
    return np.stack(np.divmod(np.resize(highest, count), plane.shape[1]), axis=1)
