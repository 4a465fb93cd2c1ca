"""imports.db: what earlier imports saw on this machine, so that the next does only what is new.

The library alone says what is stored and what was deleted. This holds no names or pictures, and
of a deleted photo only the hashes that keep it deleted.
"""

import hmac
import json
import os
import secrets
import sqlite3
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from whosin import FailedPreconditionError
from whosin.limits import MAX_PHOTO_BYTES, MAX_VIDEO_BYTES
from whosin_server.folders import files
from whosin_server.folders.tags import Tags
from whosin_server.folders.videos import holds_video

StoredIds = tuple[set[str], set[str]] | None
"""The ids of a library's photos and of its people, or None if there is no such library."""

_FILE_NAME = "imports.db"
_TABLES = ("files", "names", "pruned")
_LOCK_WAIT_SECONDS = 30
# A write-ahead log would keep erased bytes.
_SCHEMA = """
    PRAGMA journal_mode = DELETE; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS salt (value);
    CREATE TABLE IF NOT EXISTS files (library, path, record, PRIMARY KEY (library, path));
    CREATE TABLE IF NOT EXISTS names (library, hash, person_id, PRIMARY KEY (library, hash));
    CREATE TABLE IF NOT EXISTS pruned (library, photo_id, PRIMARY KEY (library, photo_id));
"""


@dataclass(frozen=True)
class FileRecord:
    stamp: str = ""
    sha256: str = ""
    """The file's hash, for as long as its stamp stays the same."""
    photo_id: str = ""
    imported_sha256: str = ""
    """This and the two below are as they were when the file was last imported, if it was."""
    time_hash: str = ""
    """A hash of its own capture time, if it has one."""
    tail_hash: str = ""
    """A hash of its last bytes, which an edit of its metadata leaves alone."""
    sidecars_stamp: str = ""
    """Its sidecars, when the library last knew all that they say."""
    tags: Tags = field(default_factory=Tags)
    """What the library has already had from the file, or given to it."""
    exported_revision: int = 0
    """The library's latest change to the photo's names that has reached its sidecar."""
    is_deleted: bool = False
    drive: str = ""
    """A hash of where its drive was mounted."""
    reader_version: int = 1
    """A later one finds more in the same metadata."""


class ImportState:
    """One library's part of the file. Threads may share it. Paths are absolute."""

    def __init__(self, connection: sqlite3.Connection, library: str) -> None:
        self._connection, self._library = connection, library
        self._lock = threading.RLock()
        self.drive_of = cache(self._drive_of)
        [(self._salt,)] = connection.execute("SELECT value FROM salt")

    def __getitem__(self, path: Path) -> FileRecord:
        query = "SELECT record FROM files WHERE library = ?1 AND path IN (?2, ?3)"
        rows = self._run(query, *self._keys(path))
        return msgspec.json.decode(rows[0][0], type=FileRecord) if rows else FileRecord()

    def __setitem__(self, path: Path, record: FileRecord) -> None:
        key, unused_key = self._keys(path)
        if record.is_deleted:
            key, unused_key = unused_key, key
            record = replace(record, stamp="", sidecars_stamp="", tags=Tags())
        self._run("REPLACE INTO files VALUES (?, ?, ?)", key, msgspec.json.encode(record))
        if unused_key != key:
            self._run("DELETE FROM files WHERE library = ? AND path = ?", unused_key)

    def __delitem__(self, path: Path) -> None:
        self._run("DELETE FROM files WHERE library = ?1 AND path IN (?2, ?3)", *self._keys(path))

    def imported(self, paths: Collection[Path] = ()) -> dict[Path, FileRecord]:
        """A deleted photo comes under a hash of its path, unless that is among `paths`."""
        records = {path: record for path, record in self._records() if record.imported_sha256}
        has_deleted = any(record.is_deleted for record in records.values())
        revealed = {self.hashed_path(path): path for path in paths if has_deleted}
        return {revealed.get(path, path): record for path, record in records.items()}

    def sha256_of(self, path: Path) -> str:
        """Hash a file, unless it is unchanged since it was last hashed."""
        record, stamp = self[path], files.stamp_of([path])
        drive, is_unchanged = self.drive_of(path.parent), stamp and stamp == record.stamp
        sha256 = record.sha256 if is_unchanged else _sha256_of(path)
        if not is_unchanged or drive != record.drive:
            self[path] = replace(record, stamp=stamp, sha256=sha256, drive=drive)
        return sha256

    def was_pruned(self, photo_id: str) -> bool:
        return bool(self._run("SELECT 1 FROM pruned WHERE library = ? AND photo_id = ?", photo_id))

    def set_pruned(self, photo_id: str, is_pruned: bool) -> None:
        if is_pruned:
            self._run("REPLACE INTO pruned VALUES (?, ?)", photo_id)
        else:
            self._run("DELETE FROM pruned WHERE library = ? AND photo_id = ?", photo_id)

    def hash(self, text: str | Path) -> str:
        return salted_hash(self._salt, text) if text else ""

    def hashed_path(self, path: Path) -> Path:
        """Return what stands in for a deleted photo's path."""
        return Path(self.hash(path.parent), self.hash(path)) if path.is_absolute() else path

    def person_called(self, name_hash: str) -> str:
        """Return whom a name meant before, where their id does not follow from it."""
        query = "SELECT person_id FROM names WHERE library = ? AND hash = ?"
        return "".join(person_id for (person_id,) in self._run(query, self.hash(name_hash)))

    def remember_name(self, name_hash: str, person_id: str) -> None:
        self._run("REPLACE INTO names VALUES (?, ?, ?)", self.hash(name_hash), person_id)

    def forget_erased(self, stored_ids: Callable[[], StoredIds]) -> None:
        """Remove what the library no longer holds, from the file's bytes too."""
        with self._lock, _transaction(self._connection):
            # Asked only now, so that no import can record a photo that the answer lacks.
            if stored := stored_ids():
                self._keep_only(*stored)
            else:
                for table in _TABLES:
                    self._run(f"DELETE FROM {table} WHERE library = ?")

    def free_paths_in(self, folders: Collection[Path]) -> None:
        """Once a deleted photo's file has left its folder, another may take its name."""
        deleted = {path: record for path, record in self._records() if record.is_deleted}
        hashed_folders = {path.parent.name for path in deleted}
        folders = [folder for folder in folders if self.hash(folder) in hashed_folders]
        listed = set(map(self.hash, folders))
        present = {self.hashed_path(path) for folder in folders for path in files.listing(folder)}
        for path, record in deleted.items():
            if path.parent.name in listed and path not in present:
                self[Path(record.imported_sha256)] = record
                del self[path]

    def _keep_only(self, photo_ids: set[str], person_ids: set[str]) -> None:
        for (photo_id,) in self._run("SELECT photo_id FROM pruned WHERE library = ?"):
            if photo_id in photo_ids:  # it is back, and its user may yet delete it for good
                self.set_pruned(photo_id, False)
        for path, record in self._records():
            # A file that was only ever hashed may be a photo that came in through the page.
            if (record.photo_id or record.sha256[:32]) in photo_ids:
                if gone := record.tags.person_ids - person_ids:
                    self[path] = replace(record, tags=record.tags.without(gone))
            elif not record.imported_sha256 or self.was_pruned(record.photo_id):
                del self[path]
            elif not record.is_deleted:
                self[path] = replace(record, is_deleted=True)

    def _drive_of(self, folder: Path) -> str:
        real = Path(os.path.realpath(folder))
        return self.hash(next(filter(os.path.ismount, (real, *real.parents)), real.anchor))

    def _records(self) -> Iterator[tuple[Path, FileRecord]]:
        for path, record in self._run("SELECT path, record FROM files WHERE library = ?"):
            yield Path(os.fsdecode(path)), msgspec.json.decode(record, type=FileRecord)

    def _keys(self, path: Path) -> tuple[bytes, bytes]:
        return os.fsencode(path), os.fsencode(self.hashed_path(path))

    def _run(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            return self._connection.execute(statement, [self._library, *values]).fetchall()


def _sha256_of(path: Path) -> str:
    return files.sha256_of(path, MAX_VIDEO_BYTES if holds_video(path) else MAX_PHOTO_BYTES)


def salted_hash(salt: str, text: str | Path) -> str:
    return hmac.digest(salt.encode(), os.fsencode(text), "sha256").hex()[:32]


@contextmanager
def opened(
    data: Path, library_id: str, server: str = "", *, is_local: bool = False
) -> Iterator[ImportState]:
    """`server` is the address that was named, if any. It `is_local` if it runs on `data`."""
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    (path := data / _FILE_NAME).touch(mode=0o600)
    named, library = (f"{library_id!r} at {at!r}" for at in (server, "" if is_local else server))
    try:
        connection = sqlite3.connect(
            path, _LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        with closing(connection):
            connection.executescript(_SCHEMA)
            with _transaction(connection):
                first_salt = "INSERT INTO salt SELECT ? WHERE NOT EXISTS (SELECT * FROM salt)"
                connection.execute(first_salt, [secrets.token_hex(16)])
                _migrate_format_1(connection)
                for table in _TABLES if named != library else ():
                    renaming = f"UPDATE OR REPLACE {table} SET library = ? WHERE library = ?"
                    connection.execute(renaming, [library, named])
            yield ImportState(connection, library)
    except sqlite3.Error as error:
        raise FailedPreconditionError(f"{path} cannot be used: {error}") from error


def forget_erased(data: Path, library_id: str, stored_ids: Callable[[], StoredIds]) -> None:
    """The server that runs on `data` calls this after each erasure."""
    if (data / _FILE_NAME).exists():
        with opened(data, library_id) as state:
            state.forget_erased(stored_ids)


@contextmanager
def _transaction(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def _migrate_format_1(connection: sqlite3.Connection) -> None:
    if not connection.execute("SELECT * FROM sqlite_master WHERE name = 'notes'").fetchone():
        return
    for shelf, key, value in connection.execute("SELECT * FROM notes").fetchall():
        kind, _, library = shelf.partition(" of ")
        state = ImportState(connection, library)
        if kind == "people":
            state.remember_name(key, value)
        else:
            old, path = json.loads(value), Path(json.loads(key))
            old |= {"tags": old["offer"], "is_deleted": not path.is_absolute()}
            old |= {"time_hash": state.hash(old["clock"]), "tail_hash": old["ending"]}
            state[path] = msgspec.convert(old, FileRecord)
    connection.execute("DROP TABLE notes")
