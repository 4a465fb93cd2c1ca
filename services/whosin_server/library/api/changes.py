"""Reading and following the change feed."""

import threading
from collections.abc import Iterator
from typing import cast

from whosin.errors import InvalidArgumentError
from whosin.transport.deadlines import deadline
from whosin.v1 import library_changes_pb2 as pb
from whosin_server.library.api import Methods
from whosin_server.library.core import Core
from whosin_server.library.db import paging
from whosin_server.library.db.schema import changes
from whosin_server.library.store import change_feed
from whosin_server.library.store.change_notifier import ChangeNotifier

_HEARTBEAT_SECONDS, _MIN_HEARTBEAT_SECONDS, _MAX_HEARTBEAT_SECONDS = 15.0, 0.1, 60.0
_WATCHERS_READING = 2
"""One change may wake hundreds, who must leave the database's connections to other calls."""


class ChangeMethods(Methods):
    def __init__(self, core: Core) -> None:
        super().__init__(core)
        self._notifier = ChangeNotifier(core.database)
        self._turn_to_read = threading.Semaphore(_WATCHERS_READING)

    def list_changes(self, request: pb.ListChangesRequest) -> pb.ListChangesResponse:
        if request.from_now:
            return pb.ListChangesResponse(cursor=self._present_end())
        limit = paging.page_limit(request.page_size)
        found, cursor = self._changes_after(request.cursor, request.library_id, limit)
        return pb.ListChangesResponse(changes=found, cursor=cursor)

    def watch_changes(self, request: pb.WatchChangesRequest) -> Iterator[pb.WatchChangesResponse]:
        heartbeat, call, limit = _heartbeat_of(request), deadline.get(), paging.MAX_PAGE_SIZE
        with self._notifier.watching(request.library_id) as woken, call.on_cancel(woken.set):
            cursor = request.cursor or (self._present_end() if request.from_now else "")
            while True:
                woken.clear()
                with self._turn_to_read:
                    call.check()
                    found, cursor = self._changes_after(cursor, request.library_id, limit)
                yield pb.WatchChangesResponse(changes=found, cursor=cursor)
                while len(found) < limit and not woken.wait(min(heartbeat, call.seconds_left())):
                    call.check()
                    yield pb.WatchChangesResponse(cursor=cursor)

    def _present_end(self) -> str:
        return paging.make_token([change_feed.horizon(self._database)])

    def _changes_after(
        self, cursor: str, library_id: str, limit: int
    ) -> tuple[list[pb.Change], str]:
        after = paging.read_token(cursor, [changes.c.sequence])[0] if cursor else 0
        rows = change_feed.read(self._database, library_id, cast(int, after), limit)
        fields = pb.Change.DESCRIPTOR.fields_by_name
        found = [pb.Change(**{field: getattr(row, field) for field in fields}) for row in rows]
        return found, paging.make_token([rows[-1].sequence]) if rows else cursor


def _heartbeat_of(request: pb.WatchChangesRequest) -> float:
    if not request.HasField("heartbeat"):
        return _HEARTBEAT_SECONDS
    seconds = request.heartbeat.seconds + request.heartbeat.nanos / 1e9
    if not _MIN_HEARTBEAT_SECONDS <= seconds <= _MAX_HEARTBEAT_SECONDS:
        raise InvalidArgumentError(
            f"heartbeat must be from {_MIN_HEARTBEAT_SECONDS:g} to {_MAX_HEARTBEAT_SECONDS:g} "
            "seconds, or absent"
        )
    return seconds
