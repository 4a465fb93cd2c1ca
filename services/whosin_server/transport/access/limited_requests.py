"""What a token with a subject or albums may ask. Each of its requests passes through here.

What it may not see is refused in the same words as what does not exist.
"""

import hashlib
import secrets
from collections.abc import Iterable

from google.protobuf.message import Message

from whosin.errors import AlreadyExistsError, InvalidArgumentError, PermissionDeniedError
from whosin.v1.library_faces_pb2 import BatchGetFacesRequest
from whosin.v1.library_people_pb2 import BatchGetPeopleRequest, CreatePersonRequest
from whosin.v1.library_photos_pb2 import (
    AddPhotoRequest,
    BatchGetPhotosRequest,
    DeletePhotoRequest,
    UpdatePhotoRequest,
)
from whosin_server.library.db.idempotency import Tombstone
from whosin_server.library.db.schema import photo_albums, photos, uploads
from whosin_server.library.db.scope import Scope
from whosin_server.library.store import visibility
from whosin_server.transport.access.id_fields import ids_in, messages_in

_FOR_WHOLE_LIBRARY = ("allow_erasing", "reuse_deleted_id")
_BATCHES = (BatchGetPhotosRequest, BatchGetFacesRequest, BatchGetPeopleRequest)
"""What the caller may not see is left out of their answers."""


def admit(scope: Scope, request: Message) -> None:
    """Raise unless the caller may make a request, and fill in what their token implies."""
    is_retry = isinstance(request, DeletePhotoRequest) and _is_deleted(scope, request.photo_id)
    if is_retry or isinstance(request, _BATCHES):
        return
    if isinstance(request, CreatePersonRequest):
        _admit_person(scope, request)
        return
    parts = list(messages_in(request))
    additions = [part for part in parts if isinstance(part, AddPhotoRequest)]
    for noun, ids in ids_in(*parts).items():
        new = {addition.photo_id for addition in additions if noun == "photo"}
        if unseen := ids - new - visibility.seen_ids(scope, noun, ids):
            raise scope.not_found(noun, min(unseen))
    for part in parts:
        _refuse_whole_library_options(part)
        _require_albums(scope, {getattr(part, "album_id", "")} - {""})
    for addition in additions:
        addition.photo_id = addition.photo_id or _new_id(scope, addition.image or request)
        _admit_addition(scope, addition)
    if isinstance(request, UpdatePhotoRequest | DeletePhotoRequest):
        _require_owner(scope, request.photo_id)
    if isinstance(request, UpdatePhotoRequest):
        _admit_update(scope, request)


def _admit_person(scope: Scope, request: CreatePersonRequest) -> None:
    _refuse_whole_library_options(request)
    if scope.viewer.album_ids:
        raise _refusal("a token with albums adds a person by naming a face: use new_person_name")


def _admit_addition(scope: Scope, request: AddPhotoRequest) -> None:
    subject, album_ids = scope.viewer.subject, scope.viewer.album_ids
    if request.owner not in ("", subject):
        raise _refusal("this token cannot add a photo for someone else")
    request.owner = subject
    _require_albums(scope, request.album_ids)
    if album_ids and not request.album_ids:
        if len(album_ids) > 1:
            raise InvalidArgumentError("this token has several albums, so give album_ids")
        request.album_ids.extend(album_ids)
    if _owners_of(scope, request.photo_id) - {subject}:
        raise AlreadyExistsError(f"the id {request.photo_id!r} is taken; choose another")


def _new_id(scope: Scope, content: bytes | Message) -> str:
    """The file's hash alone would be the id of another's copy, and tell that they have one.

    A video's bytes are still to come, so the first message of its stream stands in for them.
    """
    digest = hashlib.sha256(f"{scope.viewer.subject}\0".encode())
    if isinstance(content, Message):
        chunk, size = getattr(content, "chunk", b""), getattr(content, "size", 0)
        content = b"%d " % size + chunk if size and chunk else secrets.token_bytes()
    digest.update(content)
    return digest.hexdigest()[:32]


def _admit_update(scope: Scope, request: UpdatePhotoRequest) -> None:
    fields = set(request.update_mask.paths) or {field.name for field, _ in request.ListFields()}
    if "owner" in fields and request.owner != scope.viewer.subject:
        raise _refusal("this token cannot give a photo to someone else")
    if "album_ids" in fields and (own := scope.viewer.album_ids):
        _require_albums(scope, request.album_ids)
        if not request.album_ids:
            raise _refusal("this token cannot take a photo out of all of its albums")
        rows = scope.rows(photo_albums, photo_albums.c.photo_id == request.photo_id)
        request.album_ids.extend(sorted({row.album_id for row in rows} - own))


def _require_owner(scope: Scope, photo_id: str) -> None:
    if _owners_of(scope, photo_id) - {scope.viewer.subject}:
        raise PermissionDeniedError(
            f"photo {photo_id!r} is someone else's, so this token cannot change or delete it",
            reason="NOT_YOURS",
        )


def _require_albums(scope: Scope, album_ids: Iterable[str]) -> None:
    if scope.viewer.album_ids and (others := set(album_ids) - scope.viewer.album_ids):
        raise _refusal(f"this token does not open album {min(others)!r}")


def _refuse_whole_library_options(request: Message) -> None:
    for option in _FOR_WHOLE_LIBRARY:
        if getattr(request, option, False):
            raise _refusal(f"a token with a subject or albums cannot set {option}")


def _owners_of(scope: Scope, photo_id: str) -> set[str]:
    """Of the stored photo and the queued one that have this id."""
    stored = scope.query(photos, photos.c.owner).filter_by(id=photo_id)
    queued = scope.query(uploads, uploads.c.owner).filter_by(photo_id=photo_id)
    return set(scope.connection.scalars(stored.union(queued)))


def _is_deleted(scope: Scope, photo_id: str) -> bool:
    return Tombstone.of(scope, "photo", photo_id).exists() and not _owners_of(scope, photo_id)


def _refusal(message: str) -> PermissionDeniedError:
    return PermissionDeniedError(message, reason="OUT_OF_SCOPE")
