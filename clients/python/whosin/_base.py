"""What the parts of a library's client share."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from whosin.v1.library_pb2_grpc import LibraryServiceStub


class LibraryCalls:
    def __init__(self, api: "LibraryServiceStub", library_id: str) -> None:
        self.api = api
        """The service's own methods, for requests that you build yourself."""
        self.id = library_id
        """The library's id."""
