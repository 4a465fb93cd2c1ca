"""Aligns a crop again, on landmarks found in the crop itself.

The detector placed its landmarks on a face that may have been tiny, tilted, dark or blurred. Here
the face is upright, restored and of a size that YuNet sees well.
"""

import cv2
import numpy as np

from whosin_server.arrays import Bytes
from whosin_server.models import YUNET, ModelStore, Tuning
from whosin_server.models.alignment import ALIGNED_SIDE, CROP_SIDE, MARGIN, TEMPLATE, align

_STRIDES = (8, 16, 32)
_LOGITS, _LANDMARKS = slice(0, 2), slice(6, 16)
_BORDER, _VIEW_SIDE = 16, 96
"""The crop less its border, shrunk to this side, shows the face at about 70 pixels."""
_NOSE = 2
_MIRRORED_ORDER = [1, 0, 2, 4, 3]
_SHARPNESS = 8
"""A cell's vote is its score to this power."""
_PRIOR_SCORE = 0.5
"""The detector's own landmarks vote as a cell with this score does."""
_REACH = 30
"""How far the landmarks may lie from the template, on average, and still be this face's."""
_WIDENING = 0.012
"""A turned face's landmarks crowd together, so the view widens with the nose's offset."""


class Aligner:
    def __init__(self, models: ModelStore) -> None:
        self._session = models.session(YUNET, Tuning("whosin_server.models.yunet_graph"))
        grids = [np.arange(_VIEW_SIDE // stride) for stride in _STRIDES]
        self._cells = np.concatenate([(axis + 1j * axis[:, None]).ravel() for axis in grids])
        strides = np.repeat(_STRIDES, [len(axis) ** 2 for axis in grids])
        self._steps = strides * (CROP_SIDE - 2 * _BORDER) / _VIEW_SIDE

    def face_in(self, crop: Bytes) -> tuple[Bytes, list[float]]:
        """Return the aligned face, and signs of its quality.

        They are the best score, how far the head is turned, and how ill the landmarks fit.
        """
        small = cv2.resize(crop[_BORDER:-_BORDER, _BORDER:-_BORDER], (_VIEW_SIDE, _VIEW_SIDE))
        batch = np.array([cv2.split(small), cv2.split(cv2.flip(small, 1))])
        cells = self._session.run(None, {"pictures": batch})[0].transpose(0, 2, 1)
        offsets = np.ascontiguousarray(cells[..., _LANDMARKS]).view(np.complex64)
        points = (offsets + self._cells[:, None]) * self._steps[:, None] + _BORDER * (1 + 1j)
        points[1] = CROP_SIDE - points[1][:, _MIRRORED_ORDER].conj()
        scores = np.sqrt((0.5 + 0.5 * np.tanh(cells[..., _LOGITS] / 2)).prod(axis=2))
        scores *= abs(points - TEMPLATE).mean(2) < _REACH
        votes, prior = scores**_SHARPNESS, _PRIOR_SCORE**_SHARPNESS
        landmarks = (np.tensordot(votes, points) + prior * TEMPLATE) / (votes.sum() + prior)

        (origin,), (step,) = align(landmarks[None])
        errors = (landmarks - origin) / step - TEMPLATE
        turn = abs(errors[_NOSE].real)
        step *= 1 + _WIDENING * turn
        origin = landmarks.mean() - step * (TEMPLATE.mean() - MARGIN * (1 + 1j))
        view = np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]])
        face = cv2.warpAffine(
            crop,
            view,
            (ALIGNED_SIDE, ALIGNED_SIDE),
            flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return np.asarray(face, np.uint8), [scores.max(), turn, abs(errors).mean()]
