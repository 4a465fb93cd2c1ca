"""What is kept of a guest's searches: when they were made and what they found, never the selfie."""

import time
import uuid
from collections.abc import Iterable

from whosin.errors import PermissionDeniedError, ResourceExhaustedError
from whosin.v1.library_faces_pb2 import Face
from whosin_server.library.db.schema import guest_matches, guest_searches
from whosin_server.library.db.scope import Scope

SEARCHES_PER_MINUTE = 10
MATCH_SECONDS = 24 * 3600
"""For this long, a guest may fetch the pictures of what they found."""


def require_open(scope: Scope) -> None:
    if not scope.library.guest_search:
        raise PermissionDeniedError(
            "guests may not search this library until its admin turns guest_search on",
            reason="GUEST_SEARCH_OFF",
        )


def admit_search(scope: Scope) -> None:
    """The count is in the database, so that all replicas share it."""
    require_open(scope)
    subject, now = scope.viewer.subject, time.time()
    forget_old(scope)
    if scope.count(guest_searches, guest_searches.c.subject == subject) >= SEARCHES_PER_MINUTE:
        raise ResourceExhaustedError(
            f"a guest may search {SEARCHES_PER_MINUTE} times a minute; try again shortly",
            reason="TOO_MANY_SEARCHES",
        )
    scope.insert(guest_searches, [{"subject": subject, "id": uuid.uuid4().hex, "searched_at": now}])


def keep_matches(scope: Scope, found: Iterable[Face]) -> None:
    require_open(scope)
    subject = scope.viewer.subject
    keys = [{"subject": subject, "photo_id": face.photo_id, "face_id": face.id} for face in found]
    scope.delete_each(guest_matches, keys)
    scope.insert(guest_matches, [{**key, "searched_at": time.time()} for key in keys])


def forget_old(scope: Scope) -> None:
    for table, seconds in ((guest_searches, 60), (guest_matches, MATCH_SECONDS)):
        scope.delete(table, table.c.searched_at < time.time() - seconds)


def forget_all(scope: Scope) -> None:
    for table in (guest_searches, guest_matches):
        scope.delete(table)
