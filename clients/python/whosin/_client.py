"""The way in: a connection to the library service."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from types import SimpleNamespace
from typing import IO, TYPE_CHECKING, Any, Self, cast

from whosin import _arguments as arguments
from whosin._library import LibraryClient
from whosin.v1 import library_pb2
from whosin.v1 import library_settings_pb2 as pb
from whosin.v1.library_changes_pb2 import ListChangesResponse

if TYPE_CHECKING:
    from whosin.v1.library_pb2_grpc import LibraryServiceStub

DEFAULT_PORT = 50051
DEFAULT_ADDRESS = f"127.0.0.1:{DEFAULT_PORT}"

_CHUNK_BYTES = 2**20


class Client:
    """All the libraries of one deployment. Get one from `connect`; threads may share it."""

    def __init__(
        self, methods: Mapping[str, Callable[[Any], Any]], close: Callable[[], None]
    ) -> None:
        self.api = cast("LibraryServiceStub", SimpleNamespace(**methods))
        """The service's own methods, for requests that you build yourself."""
        self._close = close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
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


def connect(address: str = DEFAULT_ADDRESS, *, timeout: float = 300) -> Client:
    """Connect to a library service. `timeout`, in seconds, bounds each call but the streams."""
    from whosin._channel import Channel  # gRPC is slow to import, and not needed in one process

    channel = Channel(address, timeout=timeout)
    service = library_pb2.DESCRIPTOR.services_by_name["LibraryService"]
    return Client(channel.methods(service), channel.close)
