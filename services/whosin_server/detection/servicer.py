"""The detection service on the wire."""

import cv2
import numpy as np
import simplejpeg

from whosin.errors import InvalidArgumentError
from whosin.v1.detection_pb2 import DetectedFace, DetectFacesRequest, DetectFacesResponse
from whosin.v1.evidence_pb2 import FocalSet, Masses, MassFunction
from whosin.v1.photo_pb2 import Box, FaceCrop, Point
from whosin_server.common.arrays import Doubles, to_pixels
from whosin_server.common.evidence import NOT_A_FACE
from whosin_server.common.limits import MAX_FACES_IN_PHOTO, MAX_PREVIEW_SIDE
from whosin_server.detection.calibration import Calibration
from whosin_server.detection.closeups import Closeups
from whosin_server.detection.faces import Faces, to_extents, to_xy
from whosin_server.detection.known import include_known
from whosin_server.detection.photo import decode
from whosin_server.detection.pyramid import Pyramid
from whosin_server.detection.search import find_faces
from whosin_server.detection.torso import cut_torsos
from whosin_server.models import ModelStore
from whosin_server.models.alignment import CROP_SIDE, align
from whosin_server.models.yunet import YuNet

MODEL = "yunet-2023mar.4"

_WORTH_REPORTING = 0.2
"""The least probability of being a face. Each one reported costs an embedding."""
_PREVIEW_QUALITY = 85


class DetectionServicer:
    def __init__(self, models: ModelStore) -> None:
        cv2.setNumThreads(1)  # Calls already run one to a core.
        self._detector = YuNet(models)
        self._calibration = Calibration.shipped()

    def detect_faces(self, request: DetectFacesRequest) -> DetectFacesResponse:
        known_boxes = _known_boxes(request)
        if request.preview_size > MAX_PREVIEW_SIDE:
            raise InvalidArgumentError(
                f"preview_size is {request.preview_size}; the limit is {MAX_PREVIEW_SIDE}"
            )
        photo = decode(image := request.image, draft=True)
        pyramid = Pyramid(
            photo.picture, (lambda: decode(image).picture) if photo.is_draft else None
        )
        faces = find_faces(self._detector, pyramid)
        faces = faces[self._calibration.probabilities(faces) > _WORTH_REPORTING]
        _check_count(found := len(faces), "The photo")

        known_boxes *= np.tile((pyramid.width, pyramid.height), 2)
        if pyramid.blurs(to_extents(known_boxes)[:, 3]).any():
            pyramid.sharpen()
        faces, known = include_known(faces, known_boxes, Closeups(self._detector, pyramid))
        probabilities = self._calibration.probabilities(faces)
        probabilities[known] = 1
        order = np.argsort(faces.centres.real, kind="stable")
        messages = _to_messages(faces[order], probabilities[order], pyramid)
        for message, row in zip(messages, order.tolist(), strict=True):
            message.only_known = row >= found
        return DetectFacesResponse(
            width=photo.width,
            height=photo.height,
            taken_at=photo.metadata.taken_at_text,
            camera=photo.metadata.camera,
            position=photo.metadata.position,
            faces=messages,
            known_faces=np.argsort(order)[known].tolist(),
            preview=_preview(pyramid, request.preview_size) if request.preview_size else b"",
            model=MODEL,
        )


def _check_count(faces: int, holder: str) -> None:
    if faces > MAX_FACES_IN_PHOTO:
        raise InvalidArgumentError(
            f"{holder} has more than the limit of {MAX_FACES_IN_PHOTO:,} faces",
            reason="TOO_MANY_FACES",
        )


def _known_boxes(request: DetectFacesRequest) -> Doubles:
    """Return each box's left, top, right and bottom, cut to the photo, as fractions."""
    _check_count(len(request.known_boxes), "known_boxes")
    rows = [(box.x, box.y, box.x + box.width, box.y + box.height) for box in request.known_boxes]
    boxes = np.array(rows, np.float64).reshape(-1, 4)
    inside = boxes.clip(0, 1)
    # Other programs' boxes may jut out a little, but not as far as a box in pixels would.
    valid = (inside[:, 2:] > inside[:, :2]).all(axis=1) & (np.abs(boxes - inside) < 1).all(axis=1)
    if not valid.all():
        raise InvalidArgumentError(
            f"known_boxes[{valid.argmin()}] is not a rectangle in the photo; "
            "its fields are fractions, from 0 to 1"
        )
    return inside


def _to_messages(faces: Faces, probabilities: Doubles, pyramid: Pyramid) -> list[DetectedFace]:
    size = pyramid.width, pyramid.height
    boxes, landmarks = faces.boxes, to_xy(faces.landmarks)
    crops = [
        pyramid.view(origin, step, CROP_SIDE, CROP_SIDE)
        for origin, step in zip(*align(faces.landmarks), strict=True)
    ]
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


def _evidence(probability: float) -> MassFunction:
    return MassFunction(
        singletons=Masses(hypotheses=[NOT_A_FACE], masses=[1 - probability]),
        focal_sets=[FocalSet(hypotheses=[NOT_A_FACE], complement=True, mass=probability)],
    )


def _preview(pyramid: Pyramid, side: int) -> bytes:
    picture = np.ascontiguousarray(pyramid.within(side))
    return bytes(simplejpeg.encode_jpeg(picture, _PREVIEW_QUALITY, colorsubsampling="420"))
