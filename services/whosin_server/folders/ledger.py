"""What earlier imports into a library saw on this machine, so that the next does only what is new.

The library alone says what is stored and what was deleted. The ledger holds paths, hashes, boxes
and ids, and no names or pictures.
"""

import hashlib
import json
import os
import sqlite3
import threading
from collections import UserDict
from collections.abc import Container, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from whosin.limits import MAX_PHOTO_BYTES
from whosin_server.folders import files
from whosin_server.folders.areas import Area
from whosin_server.folders.offers import Label, Offer

_LOCK_WAIT_SECONDS = 30
_FORGOTTEN = "?"
"""Unlike an empty stamp or clock, it fits no file."""


@dataclass(frozen=True)
class Entry:
    """One file."""

    stamp: str = ""
    sha256: str = ""
    """Its hash, for as long as its stamp stays the same."""
    photo_id: str = ""
    """The rest is as it was when the file was last imported."""
    imported_sha256: str = ""
    sidecars_stamp: str = ""
    clock: str = ""
    ending: str = ""
    """A hash of its last bytes, which an edit of its metadata leaves alone."""
    offer: Offer = field(default_factory=Offer)


def stamp_of(paths: Iterable[Path]) -> str:
    """Sum up some files' state. Editors that keep the time of modification still move `ctime`."""
    stamps = []
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            stamps.append(f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}")
    return " ".join(stamps)


class Ledger:
    """Threads may share it. Paths are absolute, but for those that were forgotten."""

    def __init__(self, connection: sqlite3.Connection, library: str) -> None:
        lock = threading.Lock()
        self.people = _Shelf(connection, lock, f"people of {library}")
        self._files = _Shelf(connection, lock, f"files of {library}")

    def __getitem__(self, path: Path) -> Entry:
        if (stored := self._files.get(_key(path))) is None:
            return Entry()
        fields = json.loads(stored)
        offer = Offer(**fields.pop("offer"))
        offer.labels = [Label(person_id, Area(*area)) for person_id, area in offer.labels]
        offer.position = offer.position and (offer.position[0], offer.position[1])
        return Entry(**fields, offer=offer)

    def __setitem__(self, path: Path, entry: Entry) -> None:
        self._files[_key(path)] = json.dumps(asdict(entry))

    def __delitem__(self, path: Path) -> None:
        del self._files[_key(path)]

    def imported(self) -> dict[Path, Entry]:
        paths = [Path(json.loads(key)) for key in self._files]
        return {path: entry for path in paths if (entry := self[path]).photo_id}

    def forget_deleted(self, stored_ids: Container[str]) -> None:
        """Keep of the other photos only what tells their files, so that they stay deleted."""
        for path, entry in self.imported().items():
            if entry.photo_id in stored_ids or not path.is_absolute():
                continue
            bare = replace(entry, sidecars_stamp="", offer=Offer())
            # A file whose folder is missing too may be on a drive that is unplugged.
            if os.path.lexists(path.parent) and not os.path.lexists(path):
                hashes_alone = replace(bare, stamp=_FORGOTTEN, clock=_FORGOTTEN)
                self[Path(entry.imported_sha256)] = hashes_alone
                del self[path]
            elif bare != entry:
                self[path] = bare

    def sha256_of(self, path: Path) -> str:
        """Hash a file, unless it is unchanged since it was last hashed."""
        entry, stamp = self[path], stamp_of([path])
        if stamp and stamp == entry.stamp:
            return entry.sha256
        with files.opened(path, MAX_PHOTO_BYTES) as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        self[path] = replace(entry, stamp=stamp, sha256=sha256)
        return sha256


@contextmanager
def ledger_in(data: Path, library: str) -> Iterator[Ledger]:
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = data / "imports.db"
    path.touch(mode=0o600)
    connection = sqlite3.connect(
        path, _LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
    )
    with closing(connection):
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
            "CREATE TABLE IF NOT EXISTS notes (shelf, key, value, PRIMARY KEY (shelf, key))"
        )
        yield Ledger(connection, library)


def _key(path: Path) -> str:
    return json.dumps(str(path))  # a path need not be valid Unicode, and SQLite's text must


class _Shelf(UserDict[str, str]):
    """A dictionary that writes each change through to the disk."""

    def __init__(self, connection: sqlite3.Connection, lock: threading.Lock, name: str) -> None:
        self._connection, self._lock, self._name = connection, lock, name
        self.data = dict(connection.execute("SELECT key, value FROM notes WHERE shelf = ?", [name]))

    def __setitem__(self, key: str, value: str) -> None:
        with self._lock:
            self._connection.execute(
                "REPLACE INTO notes VALUES (?, ?, ?)", [self._name, key, value]
            )
            self.data[key] = value

    def __delitem__(self, key: str) -> None:
        with self._lock:
            self._connection.execute(
                "DELETE FROM notes WHERE shelf = ? AND key = ?", [self._name, key]
            )
            del self.data[key]
