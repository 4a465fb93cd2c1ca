"""What is kept in memory between calls."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

from whosin_server.library.db.scope import Record

MAX_BYTES = 256 * 2**20
_BYTES_OF_AN_ENTRY = 2000


class Cache:
    """The least recently used entry goes first. The latest stays, whatever its size.

    A library's entries go together once something is erased from it or its models change.
    """

    def __init__(self) -> None:
        self._sizes = OrderedDict[tuple[str, Hashable], int]()
        self._libraries: dict[str, tuple[tuple[object, ...], dict[Hashable, Any]]] = {}
        self._lock = threading.RLock()
        self.size_in_bytes = 0

    def get(self, library: Record, key: Hashable) -> Any:
        with self._lock:
            if (value := self._entries_of(library).get(key)) is not None:
                self._sizes.move_to_end((library.id, key))
            return value

    def put(self, library: Record, key: Hashable, value: object, size: int) -> None:
        with self._lock:
            self._entries_of(library)
            self._remove(library.id, key)
            self._libraries.setdefault(library.id, (_stamp(library), {}))[1][key] = value
            self._sizes[library.id, key] = size + _BYTES_OF_AN_ENTRY
            self.size_in_bytes += size + _BYTES_OF_AN_ENTRY
            while self.size_in_bytes > MAX_BYTES and len(self._sizes) > 1:
                self._remove(*next(iter(self._sizes)))

    def check(self, library: Record) -> None:
        with self._lock:
            self._entries_of(library)

    def drop(self, library_id: str) -> None:
        with self._lock:
            for key in list(self._libraries.get(library_id, ((), {}))[1]):
                self._remove(library_id, key)

    def library_ids(self) -> list[str]:
        with self._lock:
            return list(self._libraries)

    def _entries_of(self, library: Record) -> dict[Hashable, Any]:
        stamp, entries = self._libraries.get(library.id, ((), {}))
        if stamp != _stamp(library):
            self.drop(library.id)
        return entries

    def _remove(self, library_id: str, key: Hashable) -> None:
        if (size := self._sizes.pop((library_id, key), None)) is not None:
            self.size_in_bytes -= size
            entries = self._libraries[library_id][1]
            del entries[key]
            if not entries:
                del self._libraries[library_id]


def _stamp(library: Record) -> tuple[object, ...]:
    return library.epoch, library.erased_revision, library.recogniser, library.clothes_model
