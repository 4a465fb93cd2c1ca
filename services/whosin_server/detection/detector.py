"""From a decoded picture, a photo or a video's frame, to its faces as the API has them."""

import cv2
import numpy as np
import simplejpeg

from whosin.errors import InvalidArgumentError
from whosin.v1.detection_pb2 import DetectedFace
from whosin.v1.evidence_pb2 import FocalSet, Masses, MassFunction
from whosin.v1.photo_pb2 import Box, FaceCrop, Point
from whosin_server.common.arrays import Bytes, Doubles, to_pixels
from whosin_server.common.evidence import NOT_A_FACE
from whosin_server.common.limits import MAX_FACES_IN_PHOTO
from whosin_server.detection.calibration import Calibration
from whosin_server.detection.closeups import Closeups
from whosin_server.detection.faces import Faces, to_extents, to_xy
from whosin_server.detection.known import include_known
from whosin_server.detection.policy import Policy
from whosin_server.detection.pyramid import Pyramid
from whosin_server.detection.restoration import noise_of, unfaded
from whosin_server.detection.search import find_faces
from whosin_server.detection.torso import cut_torsos
from whosin_server.models import ModelStore
from whosin_server.models.alignment import CROP_SIDE, align
from whosin_server.models.scout import Scout
from whosin_server.models.yunet import YuNet

MODEL = "yunet-2023mar.6"

_WORTH_REPORTING = 0.2
"""The least probability of being a face. Each one reported costs an embedding."""
_PATCH_SIDE = 32
_PREVIEW_QUALITY = 85
_NO_BOXES = np.empty((0, 4))


class FaceDetector:
    def __init__(self, models: ModelStore) -> None:
        cv2.setNumThreads(1)  # Calls already run one to a core.
        self._detector, self._scout = YuNet(models), Scout(models)
        self._policy, self._calibration = Policy.shipped(), Calibration.shipped()

    def detect(
        self, pyramid: Pyramid, known_boxes: Doubles = _NO_BOXES
    ) -> tuple[list[DetectedFace], list[int]]:
        """Return the faces from left to right, and for each known box the index of its face.

        A known box is its left, top, right and bottom, as fractions.
        """
        faces = find_faces(self._detector, self._scout, self._policy, pyramid)
        faces = faces[self._calibration.probabilities(faces, pyramid) > _WORTH_REPORTING]
        check_count(found := len(faces), "The photo")

        known_boxes = known_boxes * np.tile((pyramid.width, pyramid.height), 2)
        if pyramid.blurs(to_extents(known_boxes)[:, 3]).any():
            pyramid.sharpen()
        faces, known = include_known(faces, known_boxes, Closeups(self._detector, pyramid))
        probabilities = self._calibration.probabilities(faces, pyramid)
        probabilities[known] = 1
        order = np.argsort(faces.centres.real, kind="stable")
        messages = _to_messages(faces[order], probabilities[order], pyramid)
        for message, row in zip(messages, order.tolist(), strict=True):
            message.only_known = row >= found
        return messages, np.argsort(order)[known].tolist()


def check_count(faces: int, holder: str) -> None:
    if faces > MAX_FACES_IN_PHOTO:
        raise InvalidArgumentError(
            f"{holder} has more than the limit of {MAX_FACES_IN_PHOTO:,} faces",
            reason="TOO_MANY_FACES",
        )


def _to_messages(faces: Faces, probabilities: Doubles, pyramid: Pyramid) -> list[DetectedFace]:
    size = pyramid.width, pyramid.height
    boxes, landmarks = faces.boxes, to_xy(faces.landmarks)
    crops = [_crop(pyramid, *view) for view in zip(*align(faces.landmarks), strict=True)]
    finest = pyramid.finest
    torsos = cut_torsos(pyramid.level(finest), to_extents(boxes) / finest, landmarks / finest)
    return [
        DetectedFace(
            box=Box(x=left, y=top, width=width, height=height),
            landmarks=[Point(x=x, y=y) for x, y in landmarks[row] / size],
            evidence=_evidence(probabilities[row]),
            crop=FaceCrop(
                pixels=to_pixels(crops[row]),
                detector_score=faces.scores[row],
                source_height=faces.heights[row],
            ),
            torso=torsos[row],
        )
        for row, (left, top, width, height) in enumerate(
            to_extents((boxes / np.tile(size, 2)).clip(0, 1))
        )
    ]


def _crop(pyramid: Pyramid, origin: complex, step: complex) -> Bytes:
    crop = pyramid.view(origin, step, CROP_SIDE, CROP_SIDE)
    if not pyramid.restoration.is_monochrome:
        return crop
    # The noise is measured on the picture's own pixels, since resampling would smooth it.
    reduction = pyramid.level_for(abs(step))
    middle = (origin + step * CROP_SIDE * (0.5 + 0.5j)) / reduction
    corner = np.round(middle - _PATCH_SIDE * (0.5 + 0.5j)) * reduction
    patch = pyramid.quick_view(corner, reduction, _PATCH_SIDE, _PATCH_SIDE)
    return unfaded(crop, noise_of(patch) * reduction / abs(step))


def _evidence(probability: float) -> MassFunction:
    return MassFunction(
        singletons=Masses(hypotheses=[NOT_A_FACE], masses=[1 - probability]),
        focal_sets=[FocalSet(hypotheses=[NOT_A_FACE], complement=True, mass=probability)],
    )


def probability_of(face: DetectedFace) -> float:
    return face.evidence.focal_sets[0].mass


def preview_of(pyramid: Pyramid, side: int) -> bytes:
    return to_jpeg(pyramid.within(side)) if side else b""


def to_jpeg(picture: Bytes) -> bytes:
    pixels = np.ascontiguousarray(picture)
    return bytes(simplejpeg.encode_jpeg(pixels, _PREVIEW_QUALITY, colorsubsampling="420"))
