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
_OUTPUTS = [f"{head}_{stride}" for head in ("cls", "obj", "kps") for stride in _STRIDES]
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
        tuning = Tuning("whosin_server.recognition.aligner_graph", {"outputs": _OUTPUTS})
        self._session = models.session(YUNET, tuning)
        grids = [np.arange(CROP_SIDE // stride) for stride in _STRIDES]
        self._cells = np.concatenate([(axis + 1j * axis[:, None]).ravel() for axis in grids])
        self._strides = np.repeat(_STRIDES, [len(axis) ** 2 for axis in grids])

    def face_in(self, crop: Bytes) -> tuple[Bytes, list[float]]:
        """Return the aligned face, and signs of its quality.

        They are the best score, how far the head is turned, and how ill the landmarks fit.
        """
        planes = crop.transpose(2, 0, 1)[::-1]
        batch = np.ascontiguousarray([planes, planes[..., ::-1]], np.float32)
        outputs = self._session.run(_OUTPUTS, {"input": batch})
        classes, objects, offsets = (
            np.concatenate([x.reshape(2, -1, x.shape[-1]) for x in outputs[at : at + 3]], axis=1)
            for at in (0, 3, 6)
        )
        points = (offsets.view(np.complex64) + self._cells[:, None]) * self._strides[:, None]
        points[1] = CROP_SIDE - points[1][:, _MIRRORED_ORDER].conj()
        scores = np.sqrt(classes * objects)[..., 0] * (abs(points - TEMPLATE).mean(2) < _REACH)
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
