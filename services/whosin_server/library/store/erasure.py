"""Removing biometric data for good."""

import hashlib
from collections.abc import Iterable, Sequence

from whosin.v1 import library_changes_pb2 as kinds
from whosin.v1.library_people_pb2 import ErasureReceipt
from whosin.v1.library_photos_pb2 import AddPhotoRequest
from whosin_server.library.db import idempotency, schema
from whosin_server.library.db.idempotency import Tombstone
from whosin_server.library.db.schema import faces, photos
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.store import cameras, change_feed, listings, scene_ids


def note(scope: Scope) -> None:
    """Have the database's log purged, and every replica check what it holds in memory."""
    scope.update_library(erased_revision=scope.revision)
    scope.has_erased = True


def erase_faces(scope: Scope, rows: Sequence[Record], *, discarded: bool = False) -> None:
    """Remove crops and descriptors. The box stays, so that re-adding the photo revives nothing.

    Only a face that is merely `discarded` may come back, until it too is erased on purpose.
    """
    changing = [face for face in rows if face.discarded != discarded]
    scope.update_each(faces, {face.id: {"discarded": discarded} for face in changing})
    kept = [face for face in rows if not face.erased]
    if not kept:
        return
    for table in (schema.descriptors, schema.crops):
        scope.delete_among(table, "face_id", [face.id for face in kept])
    ungrouped = {"erased": True, "group_id": "", "found_group_id": "", "erase_at": None}
    scope.update_each(faces, {face.id: ungrouped for face in kept})
    listings.withdraw_suggestions(scope, kept)
    scope.update_each(photos, {face.photo_id: {"revision": scope.revision} for face in kept})
    change_feed.announce_moved(scope, kept)
    note(scope)


def completed(receipt: ErasureReceipt, rest: ErasureReceipt) -> ErasureReceipt:
    """Add to a receipt what went once the library had been ranked."""
    receipt.face_ids[:] = sorted({*receipt.face_ids, *rest.face_ids})
    receipt.doubtful_face_ids[:] = rest.doubtful_face_ids
    return receipt


def delete_faces(scope: Scope, rows: Iterable[Record]) -> None:
    for face in rows:
        for table in (schema.statements, schema.action_statements, schema.changes):
            scope.delete(table, table.c.photo_id == face.photo_id, table.c.face_id == face.id)
        scope.delete(faces, faces.c.id == face.id)
        scope.update(photos, photos.c.id == face.photo_id, revision=scope.revision)
        change_feed.announce(scope, kinds.CHANGE_KIND_PHOTO_STORED, photo_id=face.photo_id)
        note(scope)


def delete_photo(scope: Scope, photo_id: str) -> None:
    # A queued request may reuse deleted ids. With a receipt, it and its retries are refused.
    queued = scope.find(schema.uploads, photo_id=photo_id)
    if queued and queued.request:
        request = AddPhotoRequest.FromString(queued.request)
        receipt = idempotency.addition_hash(request, hashlib.sha256(request.image).hexdigest())
        if not idempotency.was_written(scope, receipt):
            idempotency.note_written(scope, receipt)
    stored = scope.find(photos, id=photo_id)
    remaining = scope.library.photo_count - bool(stored)
    scene_ids.hand_over(scope, photo_id)
    scope.delete(photos, photos.c.id == photo_id)
    if stored:
        cameras.drop_unused(scope, stored.camera, stored.file_camera)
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


def withdraw_suggestions(scope: Scope, person_id: str) -> None:
    listings.withdraw_suggestions(scope, scope.rows(faces, faces.c.person_id == person_id))
