"""The detection service on the wire."""

import io
from collections.abc import Callable, Iterable

import numpy as np

from whosin.errors import FailedPreconditionError, InvalidArgumentError
from whosin.v1.detection_pb2 import DetectFacesRequest, DetectFacesResponse, DetectVideoFacesRequest
from whosin.videos import VideoRequests, is_video
from whosin_server.common import videos
from whosin_server.common.arrays import Doubles
from whosin_server.common.limits import MAX_PREVIEW_SIDE
from whosin_server.common.workers import Recognition
from whosin_server.detection.detector import MODEL, FaceDetector, check_count, preview_of
from whosin_server.detection.photo import decode
from whosin_server.detection.pyramid import Pyramid
from whosin_server.detection.video.search import search_video
from whosin_server.models import ModelStore


class DetectionServicer:
    def __init__(
        self, models: ModelStore, recognition: Callable[[], Recognition] | None = None
    ) -> None:
        """Only a video needs `recognition`, to know a person again in another shot."""
        self._detector = FaceDetector(models)
        self._recognition = recognition

    def detect_faces(self, request: DetectFacesRequest) -> DetectFacesResponse:
        known_boxes = _known_boxes(request)
        if is_video(image := request.image):
            videos.refuse_boxes(request.known_boxes)
            each, side = DetectVideoFacesRequest(), request.preview_size
            return self.detect_video_faces(
                VideoRequests(io.BytesIO(image), each, preview_size=side)
            )
        _check_preview_size(request.preview_size)
        photo = decode(image, draft=True)
        pyramid = Pyramid(photo.picture, photo.read_whole)
        faces, known_faces = self._detector.detect(pyramid, known_boxes)
        return DetectFacesResponse(
            width=photo.width,
            height=photo.height,
            taken_at=photo.metadata.taken_at_text,
            camera=photo.metadata.camera,
            position=photo.metadata.position,
            faces=faces,
            known_faces=known_faces,
            preview=preview_of(pyramid, request.preview_size),
            model=MODEL,
        )

    def detect_video_faces(
        self, requests: Iterable[DetectVideoFacesRequest]
    ) -> DetectFacesResponse:
        if self._recognition is None:
            raise FailedPreconditionError("a video needs a recogniser, and this detector has none")
        with videos.received(requests) as (first, file):
            _check_preview_size(first.preview_size)
            return search_video(file, self._detector, self._recognition(), first.preview_size)


def _check_preview_size(side: int) -> None:
    if side > MAX_PREVIEW_SIDE:
        raise InvalidArgumentError(f"preview_size is {side}; the limit is {MAX_PREVIEW_SIDE}")


def _known_boxes(request: DetectFacesRequest) -> Doubles:
    """Return each box's left, top, right and bottom, cut to the photo, as fractions."""
    check_count(len(request.known_boxes), "known_boxes")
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
