"""The limits on a key that may only upload: it learns no name, sets none, and changes no photo."""

from functools import partial
from typing import TypeVar

from google.protobuf.descriptor import MethodDescriptor

from whosin.errors import InvalidArgumentError, PermissionDeniedError
from whosin.v1.library_photos_pb2 import (
    UPLOAD_STATE_DONE,
    GetUploadRequest,
    QueuePhotoRequest,
    Upload,
)
from whosin.v1.library_videos_pb2 import UploadVideoRequest
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import photos
from whosin_server.library.db.viewer import Viewer
from whosin_server.library.ingest.requests import NewPhoto
from whosin_server.transport.services import Handler

_ALLOWED_FIELDS = {
    "library_id",
    "photo_id",
    "image",
    "title",
    "taken_at",
    "position",
    "ranking",
    "request_id",
    "keep_details",
    "camera",
    "visibility",
}
_ALLOWED_IF_LIMITED = {"owner", "album_ids"}
"""These have then been checked against the token."""

_Request = TypeVar("_Request", QueuePhotoRequest, UploadVideoRequest)


def confined(
    method: MethodDescriptor, handler: Handler, database: Database, viewer: Viewer
) -> Handler:
    allowed = _ALLOWED_FIELDS | (_ALLOWED_IF_LIMITED if viewer.is_limited else set())
    match method.name:
        case "QueuePhoto":
            return lambda request: _queue_if_new(
                handler, database, _with_allowed_fields(allowed, request)
            )
        case "UploadVideo":
            return lambda requests: handler(map(partial(_with_allowed_fields, allowed), requests))
        case "GetUpload":
            return partial(_state_without_names, handler)
    return handler


def _with_allowed_fields(allowed: set[str], request: _Request) -> _Request:
    if others := sorted({field.name for field, _ in request.photo.ListFields()} - allowed):
        raise PermissionDeniedError(
            f"the role 'upload' may not set {', '.join(others)}", reason="WRONG_ROLE"
        )
    return request


def _queue_if_new(queue: Handler, database: Database, request: QueuePhotoRequest) -> Upload:
    photo = request.photo
    checked = NewPhoto.checked(photo)
    with database.read(photo.library_id) as scope:
        stored = scope.find(photos, id=checked.id)
    # Adding a stored file again would change its title, time and place. Another file is refused.
    if stored and stored.sha256 == checked.sha256:
        return Upload(photo_id=stored.id, state=UPLOAD_STATE_DONE, was_there=True)
    upload: Upload = queue(request)
    return upload


def _state_without_names(get_upload: Handler, request: GetUploadRequest) -> Upload:
    upload: Upload = get_upload(request)
    # Only what is wrong with the file is told; another failure may name a person.
    if upload.HasField("failure") and upload.failure.code != InvalidArgumentError.code:
        upload.failure.message = "the photo could not be added"
    return upload
