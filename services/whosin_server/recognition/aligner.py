"""Aligns crops again, on landmarks found in the crops themselves.

The detector placed its landmarks on a face that may have been tiny, tilted, dark or blurred. Here
the face is upright and of a size that YuNet sees well.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from whosin_server.common.arrays import Bytes, Doubles
from whosin_server.models import ModelStore
from whosin_server.models.alignment import CROP_SIDE, TEMPLATE, Points, align, mirror
from whosin_server.models.yunet import YuNet
from whosin_server.recognition.views import Views

_BORDER, _VIEW_SIDE = 16, 96
"""The crop less its border, shrunk to this side, shows the face at about 70 pixels."""
_VIEW_STEP = (CROP_SIDE - 2 * _BORDER) / _VIEW_SIDE
_NOSE = 2
_FAINTEST = 0.01
_SHARPNESS = 8
"""A cell's vote is its score to this power."""
_PRIOR_VOTE = 0.5**_SHARPNESS
"""That of the detector's own landmarks."""
_REACH = 30
"""How far the landmarks may lie from the template, on average, and still be this face's."""
_WIDENING = 0.012
"""A turned face's landmarks crowd together, so the view widens with the nose's offset."""


class Alignment(NamedTuple):
    """A row for each crop."""

    views: Views
    landmarks: Points
    signs: Doubles
    """Of quality: the best score, how far the head is turned, and how ill the landmarks fit."""


class Aligner:
    def __init__(self, models: ModelStore) -> None:
        self._detector = YuNet(models)

    def align(self, crops: Sequence[Bytes]) -> Alignment:
        landmarks, scores = self._landmarks_in(crops)
        origins, steps = align(landmarks)
        errors = (landmarks - origins[:, None]) / steps[:, None] - TEMPLATE
        turns = abs(errors[:, _NOSE].real)
        views = Views(landmarks.mean(axis=1), steps * (1 + _WIDENING * turns))
        signs = np.column_stack([scores, turns, abs(errors).mean(axis=1)])
        return Alignment(views, landmarks, signs)

    def _landmarks_in(self, crops: Sequence[Bytes]) -> tuple[Points, Doubles]:
        """Return each crop's landmarks as its cells vote for them, and its best cell's score."""
        inside = slice(_BORDER, -_BORDER)
        views = [cv2.resize(crop[inside, inside], (_VIEW_SIDE,) * 2) for crop in crops]
        mirrored = [cv2.flip(view, 1) for view in views]
        cells = self._detector.look(np.array([*views, *mirrored], np.uint8), _FAINTEST)
        is_mirrored, owners = np.divmod(cells.pictures, len(crops))
        seen = cells.landmarks * _VIEW_STEP + _BORDER * (1 + 1j)
        points = np.where(is_mirrored[:, None], mirror(seen, CROP_SIDE), seen)
        scores = cells.scores * (abs(points - TEMPLATE).mean(axis=1) < _REACH)
        votes = scores**_SHARPNESS

        sums, best = np.tile(_PRIOR_VOTE * TEMPLATE, (len(crops), 1)), np.zeros(len(crops))
        np.add.at(sums, owners, votes[:, None] * points)
        np.maximum.at(best, owners, scores)
        totals = _PRIOR_VOTE + np.bincount(owners, votes, len(crops))
        return sums / totals[:, None], best
