"""The database, and the transactions on it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Self

from sqlalchemy import Connection, Engine, exc, select

from whosin.errors import InvalidArgumentError, NotFoundError, UnavailableError
from whosin_server.library.storage import engines
from whosin_server.library.storage.schema import libraries, metadata
from whosin_server.library.storage.scope import Record, Scope


class Database:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        # SQLite has one writer, and makes the others poll; a lock wakes them at once.
        self._writer: AbstractContextManager[object] = (
            threading.Lock() if engines.is_sqlite(engine) else nullcontext()
        )

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Open the SQLite database in a folder, creating or upgrading it."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = folder / "whosin.db"
        path.touch(mode=0o600)
        return cls(engines.sqlite_engine(str(path), connections=64))._upgraded()

    @classmethod
    def connect(cls, url: str) -> Self:
        """Connect to a PostgreSQL database, creating or upgrading its tables."""
        return cls(engines.postgres_engine(url))._upgraded()

    @classmethod
    def in_memory(cls) -> Self:
        """Make a database that never touches the disk."""
        engine = engines.sqlite_engine(":memory:", connections=1)
        metadata.create_all(engine, checkfirst=False)
        return cls(engine)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """See one consistent state of all libraries."""
        with self._transaction(engines.begin_reading) as connection:
            yield connection

    @contextmanager
    def writing(self, lock: str = "deployment") -> Iterator[Connection]:
        """Change what belongs to no one library, in turn with others who name the same lock."""
        with self._writer, self._transaction(engines.begin_writing) as connection:
            engines.lock(connection, lock)
            yield connection

    @contextmanager
    def read(self, library_id: str) -> Iterator[Scope]:
        with self.reading() as connection:
            found = connection.execute(select(libraries).where(libraries.c.id == library_id))
            yield Scope(connection, _existing(found.first(), library_id))

    @contextmanager
    def write(self, library_id: str, *, unsettles: bool = True) -> Iterator[Scope]:
        """Change one library. Updating its row first puts its writers in a queue."""
        with self._writer, self._transaction(engines.begin_writing) as connection:
            found = connection.execute(
                libraries.update()
                .where(libraries.c.id == library_id)
                .values(revision=libraries.c.revision + int(unsettles))
                .returning(libraries)
            )
            scope = Scope(connection, _existing(found.first(), library_id))
            yield scope
        if scope.has_erased and engines.is_sqlite(self._engine):
            self._purge_log()

    def _upgraded(self) -> Self:
        from whosin_server.library.storage.migrations import upgrade

        with self.writing("migrations") as connection:
            upgrade(connection)
        return self

    def _purge_log(self) -> None:
        """Empty the write-ahead log, which still holds the pages as they were."""
        with self._writer, self._transaction(lambda _: None) as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _transaction(self, begin: Callable[[Connection], None]) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                begin(connection)
                yield connection
                connection.commit()
        except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise UnavailableError(f"the database failed: {cause}", reason="DATABASE") from error
        except exc.DataError as error:
            raise InvalidArgumentError(
                "the request holds what the database cannot, such as a NUL character"
            ) from error


def _existing(library: Record | None, library_id: str) -> Record:
    if library is None:
        raise NotFoundError(f"there is no library {library_id!r}", reason="LIBRARY_NOT_FOUND")
    return library
