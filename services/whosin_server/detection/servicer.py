"""The detection service, in protobuf."""

import cv2
import numpy as np

from whosin.errors import InvalidArgumentError
from whosin.v1.detection_pb2 import DetectedFace, DetectFacesRequest, DetectFacesResponse
from whosin.v1.evidence_pb2 import FocalSet, Masses, MassFunction
from whosin.v1.photo_pb2 import Box, FaceCrop, Point
from whosin_server.arrays import Doubles, to_pixels
from whosin_server.detection.alignment import cut_faces
from whosin_server.detection.faces import to_xy
from whosin_server.detection.known import include_known
from whosin_server.detection.photo import decode
from whosin_server.detection.pyramid import Pyramid
from whosin_server.detection.search import find_faces
from whosin_server.detection.torso import cut_torsos
from whosin_server.detection.yunet import YuNet
from whosin_server.limits import MAX_FACES_IN_PHOTO, MAX_PREVIEW_SIDE
from whosin_server.models import ModelStore

MODEL = "yunet-2023mar"

_NOT_A_FACE = 0
_PREVIEW_QUALITY = 85


class DetectionServicer:
    def __init__(self, models: ModelStore) -> None:
        cv2.setNumThreads(1)  # Calls already run one to a core.
        self._detector = YuNet(models)

    def detect_faces(self, request: DetectFacesRequest) -> DetectFacesResponse:
        known = _known_boxes(request)
        if request.preview_size > MAX_PREVIEW_SIDE:
            raise InvalidArgumentError(
                f"preview_size is {request.preview_size}; the limit is {MAX_PREVIEW_SIDE}"
            )
        photo = decode(request.image)
        picture, metadata = photo.picture, photo.metadata
        height, width = picture.shape[:2]
        pyramid, size = Pyramid(picture), np.array([width, height])
        faces = find_faces(self._detector, pyramid)
        faces = faces[faces.scores > 0.45]
        faces, known_faces = include_known(faces, known * np.tile(size, 2))
        order = np.argsort(faces.centres.real, kind="stable")
        faces, known_faces = faces[order], np.argsort(order)[known_faces]

        boxes, landmarks = faces.boxes, to_xy(faces.landmarks)
        crops = cut_faces(pyramid, faces.landmarks)
        extents = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
        torsos = cut_torsos(picture, extents.astype(np.float32), landmarks.astype(np.float32))
        response = DetectFacesResponse(
            width=width,
            height=height,
            taken_at=metadata.taken_at.isoformat() if metadata.taken_at else "",
            position=metadata.position,
            known_faces=known_faces.tolist(),
            preview=_preview(pyramid, width, height, request.preview_size),
            model=MODEL,
        )
        for row, score in enumerate(faces.scores):
            left, top, right, bottom = (boxes[row] / np.tile(size, 2)).clip(0, 1)
            response.faces.append(
                DetectedFace(
                    box=Box(x=left, y=top, width=right - left, height=bottom - top),
                    landmarks=[Point(x=x, y=y) for x, y in landmarks[row] / size],
                    evidence=_evidence(
                        1 if row in known_faces else 1 / (1 + np.exp(12 * (0.55 - score)))
                    ),
                    crop=FaceCrop(
                        pixels=to_pixels(crops[row]),
                        detector_score=score,
                        source_height=faces.heights[row],
                    ),
                    torso=torsos[row],
                )
            )
        return response


def _known_boxes(request: DetectFacesRequest) -> Doubles:
    """Return the boxes' left, top, right and bottom, as fractions."""
    if len(request.known_boxes) > MAX_FACES_IN_PHOTO:
        raise InvalidArgumentError(
            f"known_boxes has {len(request.known_boxes):,} boxes; "
            f"the limit is {MAX_FACES_IN_PHOTO:,}",
            reason="TOO_MANY_FACES",
        )
    rows = [(box.x, box.y, box.x + box.width, box.y + box.height) for box in request.known_boxes]
    boxes = np.array(rows, np.float64).reshape(-1, 4)
    inside = boxes.clip(0, 1)
    valid = (inside[:, 2:] > inside[:, :2]).all(axis=1) & (np.abs(boxes - 0.5) < 1).all(axis=1)
    if not valid.all():
        raise InvalidArgumentError(
            f"known_boxes[{valid.argmin()}] is not a rectangle in the photo; "
            "its fields are fractions, from 0 to 1"
        )
    return inside


def _evidence(probability: float) -> MassFunction:
    return MassFunction(
        singletons=Masses(hypotheses=[_NOT_A_FACE], masses=[1 - probability]),
        focal_sets=[FocalSet(hypotheses=[_NOT_A_FACE], complement=True, mass=probability)],
    )


def _preview(pyramid: Pyramid, width: int, height: int, side: int) -> bytes:
    if not side:
        return b""
    step = max(max(width, height) / side, 1)
    size = max(round(width / step), 1), max(round(height / step), 1)
    small = cv2.resize(
        pyramid.level(pyramid.reduction_for(step)), size, interpolation=cv2.INTER_AREA
    )
    options = [cv2.IMWRITE_JPEG_QUALITY, _PREVIEW_QUALITY]
    return cv2.imencode(".jpg", cv2.cvtColor(small, cv2.COLOR_RGB2BGR), options)[1].tobytes()
