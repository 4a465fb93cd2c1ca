"""A library's change feed."""

from collections.abc import Iterator
from datetime import timedelta

from whosin import arguments
from whosin._base import LibraryCalls
from whosin.errors import UnavailableError
from whosin.v1 import library_changes_pb2 as pb


class ChangeCalls(LibraryCalls):
    def list_changes(self, cursor: str = "") -> pb.ListChangesResponse:
        """Return the next changes after `cursor`, and the cursor to go on from."""
        return self.api.ListChanges(
            pb.ListChangesRequest(library_id=self.id, cursor=cursor, page_size=arguments.PAGE_SIZE)
        )

    def watch_changes(
        self, cursor: str = "", *, from_now: bool = False, heartbeat: timedelta | None = None
    ) -> Iterator[pb.WatchChangesResponse]:
        """Yield the changes after `cursor` as they come, for ever, and through a server's restart.

        With no cursor it starts from the beginning, or else `from_now`. After each silence of
        `heartbeat`, 15 seconds by default, it yields a response with no changes.
        """
        request = pb.WatchChangesRequest(library_id=self.id, cursor=cursor, from_now=from_now)
        if heartbeat is not None:
            request.heartbeat.FromTimedelta(heartbeat)
        while True:
            response = None
            try:
                for response in self.api.WatchChanges(request):
                    request.cursor = response.cursor
                    yield response
            except UnavailableError:
                if response is None:  # the connection has already waited as long as it will
                    raise
