"""The database, and the transactions on it."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from sqlalchemy import URL, Connection, Engine, QueuePool, create_engine, event, select
from sqlalchemy.exc import OperationalError

from whosin.errors import NotFoundError, UnavailableError
from whosin_server.library.storage.schema import libraries, metadata
from whosin_server.library.storage.scope import Record, Scope

_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",  # an acknowledged write survives a power cut
    "secure_delete = ON",  # freed pages are zeroed
    "foreign_keys = ON",
    "temp_store = MEMORY",
)
_LOCK_WAIT_SECONDS = 30


class Database:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        # SQLite has one writer, and makes the others poll; a lock wakes them at once.
        self._writer = threading.Lock()

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Open the SQLite database in a folder, creating or upgrading it."""
        from whosin_server.library.storage.migrations import upgrade

        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = folder / "whosin.db"
        path.touch(mode=0o600)
        database = cls(_sqlite_engine(str(path), connections=64))
        with database.writing() as connection:
            upgrade(connection)
        return database

    @classmethod
    def in_memory(cls) -> Self:
        """Make a database that never touches the disk."""
        engine = _sqlite_engine(":memory:", connections=1)
        metadata.create_all(engine, checkfirst=False)
        return cls(engine)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """See one consistent state of all libraries."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self._writer, self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    @contextmanager
    def read(self, library_id: str) -> Iterator[Scope]:
        with self.reading() as connection:
            found = connection.execute(select(libraries).where(libraries.c.id == library_id))
            yield Scope(connection, _existing(found.first(), library_id))

    @contextmanager
    def write(self, library_id: str, *, unsettles: bool = True) -> Iterator[Scope]:
        """Change one library. Updating its row first puts its writers in a queue."""
        with self.writing() as connection:
            found = connection.execute(
                libraries.update()
                .where(libraries.c.id == library_id)
                .values(revision=libraries.c.revision + int(unsettles))
                .returning(libraries)
            )
            scope = Scope(connection, _existing(found.first(), library_id))
            yield scope
        if scope.has_erased:
            self._purge_log()

    def _purge_log(self) -> None:
        """Empty the write-ahead log, which still holds the pages as they were."""
        with self._writer, self._engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except OperationalError as error:
            raise UnavailableError(
                f"the database failed, and nothing was changed: {error.orig}", reason="DATABASE"
            ) from error


def _existing(library: Record | None, library_id: str) -> Record:
    if library is None:
        raise NotFoundError(f"there is no library {library_id!r}", reason="LIBRARY_NOT_FOUND")
    return library


def _sqlite_engine(name: str, *, connections: int) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=name),
        poolclass=QueuePool,
        pool_size=connections,
        max_overflow=0,
        pool_timeout=None,
        pool_use_lifo=True,
        hide_parameters=True,  # keeps names and descriptors out of logged errors
        connect_args={
            "check_same_thread": False,
            "isolation_level": None,  # the driver's own transactions leave reads outside
            "timeout": _LOCK_WAIT_SECONDS,
        },
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine
