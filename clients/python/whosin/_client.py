"""The way in: a connection to the library service."""

import os
from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import IO, TYPE_CHECKING, Any, Self, cast

from whosin import arguments
from whosin._access import AccessClient
from whosin._library import LibraryClient
from whosin._profiles import ProfileClient
from whosin.transport.addresses import DEFAULT_ADDRESS, Address
from whosin.v1 import access_pb2, library_pb2
from whosin.v1 import library_settings_pb2 as pb
from whosin.v1.library_changes_pb2 import ListChangesResponse, WatchChangesResponse

if TYPE_CHECKING:
    from whosin.v1.access_pb2_grpc import AccessServiceStub
    from whosin.v1.library_pb2_grpc import LibraryServiceStub

__all__ = ["DEFAULT_ADDRESS", "Client", "connect"]

_CHUNK_BYTES = 2**20
_RESTART_SECONDS = 30.0


class Client:
    """All the libraries of one deployment. Get one from `connect`; threads may share it."""

    def __init__(
        self, methods: Mapping[str, Callable[[Any], Any]], close: Callable[[], None]
    ) -> None:
        self.api = cast("LibraryServiceStub", SimpleNamespace(**methods))
        """The service's own methods, for requests that you build yourself."""
        self.access = AccessClient(cast("AccessServiceStub", self.api))
        """Keys and tokens."""
        self.profiles = ProfileClient(self.api)
        """Users' portraits and their consent."""
        self._close = close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the connection, as leaving a `with` block does."""
        self._close()

    def library(self, library_id: str) -> LibraryClient:
        """Refer to a library that exists. No call is made."""
        return LibraryClient(self.api, library_id)

    def create_library(
        self,
        library_id: str,
        *,
        settings: pb.LibrarySettings | None = None,
        reuse_deleted_id: bool = False,
    ) -> LibraryClient:
        """Create a library, or open it if it exists with these settings."""
        self.api.CreateLibrary(
            pb.CreateLibraryRequest(
                library_id=library_id, settings=settings, reuse_deleted_id=reuse_deleted_id
            )
        )
        return self.library(library_id)

    def list_libraries(self) -> Iterator[pb.Library]:
        """Yield every library, in the order of their ids."""
        for page in arguments.pages(self.api.ListLibraries, pb.ListLibrariesRequest()):
            yield from page.libraries

    def import_library(
        self, library_id: str, archive: IO[bytes], *, reuse_deleted_id: bool = False
    ) -> LibraryClient:
        """Create a library from what `LibraryClient.export` wrote."""
        self.api.ImportLibrary(
            pb.ImportLibraryRequest(
                library_id=library_id, chunk=chunk, reuse_deleted_id=reuse_deleted_id
            )
            for chunk in iter(partial(archive.read, _CHUNK_BYTES), b"")
        )
        return self.library(library_id)

    def list_changes(self, cursor: str = "") -> ListChangesResponse:
        """Return the next changes in any library after `cursor`, and the cursor to go on from."""
        return self.library("").list_changes(cursor)

    def watch_changes(
        self, cursor: str = "", *, from_now: bool = False, heartbeat: timedelta | None = None
    ) -> Iterator[WatchChangesResponse]:
        """Yield the changes in any library as they come, as `LibraryClient.watch_changes` does."""
        return self.library("").watch_changes(cursor, from_now=from_now, heartbeat=heartbeat)


def connect(
    address: str | None = None,
    *,
    token: str | None = None,
    ca: Path | str | None = None,
    timeout: float = 300,
) -> Client:
    """Connect to a library service: by default at WHOSIN_SERVER, or else on this machine.

    `address` is HOST:PORT, with TLS beyond loopback; grpcs:// or grpc:// before it overrules that.
    `token` is a key or a token. WHOSIN_TOKEN stands in for it, but only at the default address.
    `ca` is a PEM file of the authorities to trust; by default WHOSIN_CA, or else the public ones.
    `timeout`, in seconds, bounds each call but the streams, with its waits on a busy server.
    """
    from whosin.transport.channel import Channel

    usual = os.environ.get("WHOSIN_SERVER") or DEFAULT_ADDRESS
    address = address or usual
    if token is None and Address.parse(address).is_same_server(Address.parse(usual)):
        token = os.environ.get("WHOSIN_TOKEN")
    ca = ca or os.environ.get("WHOSIN_CA")
    channel = Channel(
        address,
        timeout=timeout,
        token=token,
        ca=Path(ca) if ca else None,
        outage_seconds=_RESTART_SECONDS,
    )
    library = channel.methods(library_pb2.DESCRIPTOR.services_by_name["LibraryService"])
    access = channel.methods(access_pb2.DESCRIPTOR.services_by_name["AccessService"])
    return Client(library | access, channel.close)
