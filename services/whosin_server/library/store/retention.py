"""Erasing what a library's settings do not let it keep."""

import time

from whosin.v1.library_faces_pb2 import FACE_STATE_IGNORED, FACE_STATE_NOT_A_FACE
from whosin_server.library.db.schema import actions, faces, photos, previews
from whosin_server.library.db.scope import Condition, Query, Record, Scope
from whosin_server.library.store import erasure, listings, undo

GRACE_SECONDS = 24 * 3600
"""Under `enrolled_only`, how long a stored face outlives its name, so that a slip can be mended."""

_IS_UNENROLLED = faces.c.state.not_in(listings.NAMED) & ~faces.c.erased
_IS_MARKED = faces.c.erase_at.is_not(None)


def mark_unenrolled(scope: Scope) -> None:
    """Start the grace of faces that have lost their name, and end that of those that have one."""
    if scope.library.enrolled_only:
        scope.update(faces, _IS_MARKED, ~_IS_UNENROLLED, erase_at=None)
        # A face that was added or spoken of since the settling has not been ranked yet.
        settled = scope.library.settled_revision
        is_newer = (photos.c.revision > settled) | (photos.c.said_revision > settled)
        is_ranked = faces.c.photo_id.not_in(scope.query(photos, photos.c.id).where(is_newer))
        erase_at = time.time() + GRACE_SECONDS
        scope.update(faces, ~_IS_MARKED, _IS_UNENROLLED, is_ranked, erase_at=erase_at)


def unmark_all(scope: Scope) -> None:
    scope.update(faces, _IS_MARKED, erase_at=None)


def erase_marked_now(scope: Scope) -> bool:
    """Return whether there were any."""
    if marked := scope.rows(faces, _IS_MARKED, _IS_UNENROLLED):
        erasure.erase_faces(scope, marked, discarded=True)
        undo.forget(scope)
    return bool(marked)


def may_come_back(scope: Scope) -> list[Condition]:
    """Select the discarded faces that their photo's pixels may restore."""
    where: list[Condition] = [faces.c.erased, faces.c.discarded, ~faces.c.missing]
    if scope.library.face_lifetime is not None:
        where.append(faces.c.photo_id.not_in(_expired_photos(scope).correlate(None)))
    if scope.library.enrolled_only:
        where.append(faces.c.state.not_in([FACE_STATE_IGNORED, FACE_STATE_NOT_A_FACE]))
    return where


def is_any_due(scope: Scope) -> bool:
    return bool(_past_their_grace(scope) or _expired_faces(scope) or _expired_previews(scope))


def erase_due(scope: Scope) -> None:
    if unenrolled := _past_their_grace(scope):
        erasure.erase_faces(scope, unenrolled, discarded=True)
        undo.forget(scope, actions.c.made_at < time.time() - GRACE_SECONDS)
    erasure.erase_faces(scope, _expired_faces(scope))
    if photo_ids := _expired_previews(scope):
        scope.delete_among(previews, "photo_id", photo_ids)
        scope.has_erased = True


def _past_their_grace(scope: Scope) -> list[Record]:
    if not scope.library.enrolled_only:
        return []
    return list(scope.rows(faces, _IS_UNENROLLED, faces.c.erase_at < time.time()))


def _expired_faces(scope: Scope) -> list[Record]:
    if scope.library.face_lifetime is None:
        return []
    is_expired = faces.c.photo_id.in_(_expired_photos(scope))
    return list(scope.rows(faces, ~faces.c.erased | faces.c.discarded, is_expired))


def _expired_previews(scope: Scope) -> list[str]:
    if scope.library.face_lifetime is None:
        return []
    is_expired = previews.c.photo_id.in_(_expired_photos(scope))
    return list(
        scope.connection.scalars(scope.query(previews, previews.c.photo_id).where(is_expired))
    )


def _expired_photos(scope: Scope) -> Query:
    cutoff = time.time() - scope.library.face_lifetime
    return scope.query(photos, photos.c.id).where(photos.c.added_at < cutoff)
