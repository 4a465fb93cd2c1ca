"""Adding and identifying videos, which come in pieces. Once added, a video is a photo."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from whosin.errors import InvalidArgumentError
from whosin.v1 import library_videos_pb2 as pb
from whosin.v1.library_photos_pb2 import UPLOAD_STATE_DONE, Photo, Upload
from whosin_server.common import videos
from whosin_server.library.api.photos import PhotoMethods
from whosin_server.library.db.schema import photos
from whosin_server.library.ingest.requests import NewPhoto


class VideoMethods(PhotoMethods):
    def add_video(self, requests: Iterable[pb.AddVideoRequest]) -> Photo:
        with _received(requests) as (request, file):
            return self.add_photo(request, file)

    def upload_video(self, requests: Iterable[pb.UploadVideoRequest]) -> Upload:
        with _received(requests) as (request, file):
            video = NewPhoto.checked(request, file)
            with self._database.read(request.library_id) as scope:
                stored = scope.find(photos, id=video.id)
            # Adding a stored file again would let an upload key change its title, time and place.
            was_there = bool(stored and stored.sha256 == video.sha256)
            if not was_there:
                self._core.ingester.add(request, file)
        return Upload(photo_id=video.id, state=UPLOAD_STATE_DONE, was_there=was_there)

    def identify_video(self, requests: Iterable[pb.IdentifyVideoRequest]) -> Photo:
        with _received(requests) as (request, file):
            return self.identify_photo(request, file)


@contextmanager
def _received(requests: Iterable[Any]) -> Iterator[tuple[Any, IO[bytes]]]:
    """Give the request that a photo would have come in, and the video's file."""
    with videos.received(requests) as (first, file):
        if first.photo.image:
            raise InvalidArgumentError("photo.image must be empty: a video's bytes go in chunk")
        first.photo.library_id = first.library_id  # the one that the caller's key was checked for
        yield first.photo, file
