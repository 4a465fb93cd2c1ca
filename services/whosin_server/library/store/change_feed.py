"""The change feed."""

from collections.abc import Iterable

from sqlalchemy import func, select

from whosin.v1.library_changes_pb2 import CHANGE_KIND_FACE_MOVED, ChangeKind
from whosin_server.library.db import engines
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import changes
from whosin_server.library.db.scope import Record, Scope

_LOCK = "feed"


def announce(
    scope: Scope, kind: ChangeKind.ValueType, *, photo_id: str = "", person_id: str = ""
) -> None:
    """Add a change in place of earlier ones about the same thing, so the feed stays bounded."""
    about = {"photo_id": photo_id, "face_id": "", "person_id": person_id}
    _replace(scope, kind, [about])


def announce_moved(scope: Scope, faces: Iterable[Record]) -> None:
    if abouts := [{"photo_id": face.photo_id, "face_id": face.id} for face in faces]:
        _replace(scope, CHANGE_KIND_FACE_MOVED, abouts)


def horizon(database: Database) -> int:
    """Return a number up to which no change is still to be committed.

    Libraries commit in another order than they draw their numbers, so a reader of all libraries
    who went further could step over a change.
    """
    with database.writing(_LOCK) as connection:
        return connection.scalar(select(func.max(changes.c.sequence))) or 0


def _replace(scope: Scope, kind: ChangeKind.ValueType, abouts: list[dict[str, str]]) -> None:
    scope.delete_each(changes, abouts)
    engines.lock(scope.connection, _LOCK, shared=True)
    scope.insert(changes, [{"kind": kind, **about} for about in abouts])
