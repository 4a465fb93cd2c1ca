"""The change feed.

On PostgreSQL, libraries commit in another order than they draw their changes' numbers, so a reader
of all libraries could step over a change. Each writer therefore shows where its numbers start, by
a shared advisory lock whose key holds the last number before them. Readers only look at those
locks, and so hold up nobody.
"""

import time
from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import func, select, text

from whosin.transport.deadlines import deadline
from whosin.v1 import library_changes_pb2 as pb
from whosin_server.library.db import engines
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import changes, people, photos
from whosin_server.library.db.scope import Record, Scope

_WAIT_SECONDS, _POLL_SECONDS = 0.5, 0.01
_FIRST_KEY, _KEY_COUNT = 0x5748 << 48, 1 << 48
"""A range of advisory locks that is the feed's own."""
_LAST_COMMITTED = select(func.coalesce(func.max(changes.c.sequence), 0))
_SHOW_START = select(
    func.pg_advisory_xact_lock_shared(_LAST_COMMITTED.scalar_subquery() + _FIRST_KEY)
)
_EARLIEST_START = text(f"""
    SELECT min(key) - {_FIRST_KEY}
    FROM pg_locks, LATERAL (SELECT classid::bigint << 32 | objid::bigint AS key) AS joined
    WHERE locktype = 'advisory' AND key BETWEEN {_FIRST_KEY} AND {_FIRST_KEY + _KEY_COUNT - 1}
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
""")


def announce(
    scope: Scope, kind: pb.ChangeKind.ValueType, *, photo_id: str = "", person_id: str = ""
) -> None:
    """Add a change in place of earlier ones about the same thing, so the feed stays bounded."""
    about: dict[str, object] = {"photo_id": photo_id, "face_id": "", "person_id": person_id}
    if kind == pb.CHANGE_KIND_LIBRARY_STORED:
        about["kind"] = kind  # only the deletion says that an earlier library's photos are gone
    _replace(scope, kind, [about])


def announce_moved(scope: Scope, faces: Iterable[Record]) -> None:
    abouts = [{"photo_id": face.photo_id, "face_id": face.id} for face in faces]
    _replace(scope, pb.CHANGE_KIND_FACE_MOVED, abouts)


def announce_library(scope: Scope) -> None:
    """Announce a new library, and all that it starts with."""
    announce(scope, pb.CHANGE_KIND_LIBRARY_STORED)
    everyone = [{"photo_id": "", "face_id": "", "person_id": each} for each in scope.ids(people)]
    _replace(scope, pb.CHANGE_KIND_PERSON_STORED, everyone)
    stored = [{"photo_id": each, "face_id": ""} for each in scope.ids(photos)]
    _replace(scope, pb.CHANGE_KIND_PHOTO_STORED, stored)


def read(database: Database, library_id: str, after: int, limit: int) -> Sequence[Record]:
    """Return the next changes of one library or, with no id, of all."""
    order = changes.c.sequence
    is_wanted = changes.c.library_id == library_id if library_id else order <= horizon(database)
    query = select(changes).where(is_wanted, order > after).order_by(order).limit(limit)
    with database.reading() as connection:
        return connection.execute(query).all()


def libraries_changed(database: Database, after: int) -> set[str]:
    query = select(changes.c.library_id).where(changes.c.sequence > after)
    with database.reading() as connection:
        return set(connection.scalars(query))


def horizon(database: Database) -> int:
    """Return a number up to which no change is still to be committed.

    It covers every write that has returned, unless an earlier one is taking long.
    """
    with database.reading() as connection:
        last: int = connection.execute(_LAST_COMMITTED).scalar_one()
        if engines.is_sqlite(connection):
            return last
    give_up_at = time.monotonic() + _WAIT_SECONDS
    while True:
        with database.reading() as connection:
            start: int | None = connection.scalar(_EARLIEST_START)
        if start is None or start >= last:
            return last
        if time.monotonic() > give_up_at:
            return start
        deadline.get().sleep(_POLL_SECONDS)


def _replace(
    scope: Scope, kind: pb.ChangeKind.ValueType, abouts: Sequence[Mapping[str, object]]
) -> None:
    if not abouts:
        return
    connection = scope.connection
    # Once for each transaction, since the server has room for only so many locks.
    if not (engines.is_sqlite(connection) or "shows_start" in connection.get_execution_options()):
        connection.execution_options(shows_start=True).execute(_SHOW_START)
    scope.delete_each(changes, abouts)
    scope.insert(changes, [{"kind": kind, **about} for about in abouts])
