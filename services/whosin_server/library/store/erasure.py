"""Removing biometric data for good."""

import hashlib
import time
from collections.abc import Iterable

from whosin.v1 import library_changes_pb2 as kinds
from whosin.v1.library_faces_pb2 import (
    FACE_STATE_DOUBTFUL,
    FACE_STATE_SUGGESTED,
    FACE_STATE_UNNAMED,
)
from whosin.v1.library_photos_pb2 import AddPhotoRequest
from whosin_server.library.db import idempotency, schema
from whosin_server.library.db.idempotency import Tombstone
from whosin_server.library.db.schema import faces, photos
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.store import change_feed

UNNAMED = {"state": FACE_STATE_UNNAMED, "person_id": "", "probability": 0.0}
"""The index of a face of which nothing is said or suggested."""


def note(scope: Scope) -> None:
    """Have the database's log purged, and every replica check what it holds in memory."""
    scope.update_library(erased_revision=scope.revision)
    scope.has_erased = True


def erase_faces(scope: Scope, rows: Iterable[Record]) -> None:
    """Remove crops and descriptors. The box stays, so that re-adding the photo revives nothing."""
    kept = [face for face in rows if not face.erased]
    if not kept:
        return
    for table in (schema.descriptors, schema.crops):
        scope.delete_among(table, "face_id", [face.id for face in kept])
    ungrouped = {"erased": True, "group_id": "", "found_group_id": ""}
    scope.update_each(faces, {face.id: ungrouped for face in kept})
    guessed = [face for face in kept if face.state in (FACE_STATE_SUGGESTED, FACE_STATE_DOUBTFUL)]
    scope.update_each(faces, {face.id: UNNAMED for face in guessed})
    scope.update_each(photos, {face.photo_id: {"revision": scope.revision} for face in kept})
    change_feed.announce_moved(scope, kept)
    note(scope)


def delete_faces(scope: Scope, rows: Iterable[Record]) -> None:
    for face in rows:
        for table in (schema.statements, schema.action_statements, schema.changes):
            scope.delete(table, table.c.photo_id == face.photo_id, table.c.face_id == face.id)
        scope.delete(faces, faces.c.id == face.id)
        scope.update(photos, photos.c.id == face.photo_id, revision=scope.revision)
        note(scope)


def delete_photo(scope: Scope, photo_id: str) -> None:
    # A queued request may reuse deleted ids. With a receipt, it and its retries are refused.
    queued = scope.find(schema.uploads, photo_id=photo_id)
    if queued and queued.request:
        request = AddPhotoRequest.FromString(queued.request)
        receipt = idempotency.addition_hash(request, hashlib.sha256(request.image).hexdigest())
        if not idempotency.was_written(scope, receipt):
            idempotency.note_written(scope, receipt)
    remaining = scope.library.photo_count - scope.count(photos, photos.c.id == photo_id)
    scope.delete(photos, photos.c.id == photo_id)
    for table in (schema.uploads, schema.changes):
        scope.delete(table, table.c.photo_id == photo_id)
    tombstone = Tombstone.of(scope, "photo", photo_id)
    tombstone.remove()
    tombstone.place()
    scope.update_library(photo_count=remaining)
    change_feed.announce(scope, kinds.CHANGE_KIND_PHOTO_DELETED, photo_id=photo_id)
    note(scope)


def delete_library(scope: Scope) -> None:
    libraries = schema.libraries
    scope.connection.execute(libraries.delete().where(libraries.c.id == scope.library_id))
    scope.delete(schema.changes)
    scope.delete(schema.tombstones)
    Tombstone.of(scope, "library", scope.library_id).place()
    change_feed.announce(scope, kinds.CHANGE_KIND_LIBRARY_DELETED)
    scope.has_erased = True


def expired(scope: Scope) -> tuple[list[Record], list[str]]:
    """Return the faces, and the photos with previews, that are past the library's face lifetime."""
    if scope.library.face_lifetime is None:
        return [], []
    cutoff = time.time() - scope.library.face_lifetime
    old = scope.query(photos, photos.c.id).where(photos.c.added_at < cutoff)
    previewed = schema.previews.c.photo_id
    with_preview = scope.run(scope.query(schema.previews, previewed).where(previewed.in_(old)))
    return (
        list(scope.rows(faces, ~faces.c.erased, faces.c.photo_id.in_(old))),
        [row.photo_id for row in with_preview],
    )


def erase_expired(scope: Scope) -> None:
    old_faces, old_previews = expired(scope)
    erase_faces(scope, old_faces)
    scope.delete_among(schema.previews, "photo_id", old_previews)
    scope.has_erased |= bool(old_previews)
