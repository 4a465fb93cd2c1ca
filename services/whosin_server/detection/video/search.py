"""From a video's file to one face for each person in it."""

from collections.abc import Sequence
from typing import IO

from whosin.v1.detection_pb2 import DetectedFace, DetectFacesResponse
from whosin.v1.recognition_pb2 import DescribeFacesRequest
from whosin_server.common.workers import Recognition
from whosin_server.detection.detector import MODEL, FaceDetector, preview_of, probability_of
from whosin_server.detection.pyramid import Pyramid
from whosin_server.detection.video.decoding import Video
from whosin_server.detection.video.preview import Frame, Grid
from whosin_server.detection.video.sampling import samples
from whosin_server.detection.video.tracking import LIKELY, Track, Tracker, View


def search_video(
    file: IO[bytes], detector: FaceDetector, recognition: Recognition, preview_size: int
) -> DetectFacesResponse:
    video = Video(file)
    tracker = Tracker(recognition, video.duration)
    response = DetectFacesResponse(
        taken_at=video.tags.taken_at.isoformat() if video.tags.taken_at else "",
        position=video.tags.position,
        camera=video.tags.camera,
        duration=video.duration,
        model=MODEL,
    )
    best_frame = Frame((), 0, b"")
    for sample in samples(video):
        pyramid = Pyramid(sample.picture)
        views = _views(detector.detect(pyramid)[0], recognition)
        likely = [view.merit for view in views if view.probability > LIKELY]
        merit = len(likely), sum(likely), sample.contrast
        frame = Frame(merit, sample.time, preview_of(pyramid, preview_size))
        tracker.follow(views, frame, sample.shot)
        best_frame = max(best_frame, frame)
        response.width, response.height = pyramid.width, pyramid.height

    people = tracker.people()
    grid = Grid([person.frame for person in people] or [best_frame])
    faces = [_face_of(person, grid) for person in people]
    response.faces.extend(sorted(faces, key=lambda face: face.box.x + face.box.width / 2))
    response.preview = grid.jpeg()
    return response


def _views(faces: Sequence[DetectedFace], recognition: Recognition) -> list[View]:
    request = DescribeFacesRequest(crops=[face.crop for face in faces])
    looks = recognition.describe_faces(request).descriptors
    return list(map(View, faces, map(probability_of, faces), looks))


def _face_of(person: Track, grid: Grid) -> DetectedFace:
    best, *others = (view.face for view in person.best)
    face = DetectedFace(
        box=person.in_frame.face.box,
        landmarks=person.in_frame.face.landmarks,
        evidence=best.evidence,
        crop=best.crop,
        other_crops=[other.crop for other in others],
        torso=next((each.torso for each in (best, *others) if each.HasField("torso")), None),
        appearances=person.appearances(),
    )
    grid.place(face, person.frame)
    return face
