"""The database, and the transactions on it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Self

from sqlalchemy import Connection, Double, Engine, bindparam, case, exc

from whosin.errors import InvalidArgumentError, NotFoundError, UnavailableError
from whosin.transport.deadlines import deadline
from whosin_server.library.db import engines
from whosin_server.library.db.schema import IS_UNSETTLED, libraries, metadata
from whosin_server.library.db.scope import Record, Scope, select_by
from whosin_server.library.db.write_ahead_log import WriteAheadLog

# A standby, as a former primary is after a failover, refuses a write with an InternalError.
_OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)
_LULL_SECONDS, _PATIENCE_SECONDS = 0.5, 10.0
"""Settling waits for a lull in a library's writes, but only so long after the first of them."""
_PURGE_SECONDS, _PURGE_PAUSE_SECONDS = 2.0, 0.1

_THIS_LIBRARY = libraries.update().where(libraries.c.id == bindparam("library"))
_NOW = bindparam("now", type_=Double)
_SINCE = case((IS_UNSETTLED, libraries.c.unsettled_since), else_=_NOW)
_MAY_WAIT = (_NOW < _SINCE + _PATIENCE_SECONDS) & (libraries.c.settle_after < _NOW + _LULL_SECONDS)
_UNSETTLING = _THIS_LIBRARY.values(
    revision=libraries.c.revision + 1,
    unsettled_since=_SINCE,
    settle_after=case((_MAY_WAIT, _NOW + _LULL_SECONDS), else_=libraries.c.settle_after),
).returning(libraries)
_LOCKING = _THIS_LIBRARY.values(unsettled_since=_SINCE).returning(libraries)


class Database:
    def __init__(self, engine: Engine, log: WriteAheadLog | None = None) -> None:
        self._engine = engine
        self._log = log

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Open the SQLite database in a folder, creating or upgrading it."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = folder / "whosin.db"
        path.touch(mode=0o600)
        return cls(
            engines.sqlite_engine(str(path), connections=64), WriteAheadLog(path)
        )._upgraded()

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
    def writing(self, lock: str = "deployment", *, erases: bool = False) -> Iterator[Connection]:
        """Change what belongs to no one library, in turn with others who name the same lock."""
        with self._write_transaction(engines.begin_writing) as connection:
            engines.lock(connection, lock)
            yield connection
            if erases and self._log:
                self._log.note_erasure()

    @contextmanager
    def read(self, library_id: str) -> Iterator[Scope]:
        with self.reading() as connection:
            found = connection.execute(select_by(libraries, "id"), {"id": library_id})
            yield Scope(connection, _existing(found.first(), library_id))

    @contextmanager
    def write(self, library_id: str, *, unsettles: bool = True) -> Iterator[Scope]:
        """Change one library. Updating its row first puts its writers in a queue."""
        with self._write_transaction(engines.begin_writing) as connection:
            values = {"library": library_id, "now": time.time()}
            found = connection.execute(_UNSETTLING if unsettles else _LOCKING, values)
            scope = Scope(connection, _existing(found.first(), library_id))
            yield scope
            if scope.has_erased and self._log:
                self._log.note_erasure()
        if scope.has_erased:
            self.purge_log()

    def purge_log(self) -> bool:
        """Try once to rid SQLite's files of what was erased; return whether they are rid of it."""
        if self._log and self._log.holds_erased_data:
            with self._write_transaction(lambda _: None) as connection:
                self._log.purge(connection)
                return not self._log.holds_erased_data
        return True

    def finish_erasing(self) -> None:
        """Return once the files hold nothing that was erased, or raise if that must wait."""
        give_up_at = time.monotonic() + _PURGE_SECONDS
        while not self.purge_log():
            if time.monotonic() > give_up_at:
                raise UnavailableError(
                    "the erasure is recorded, but a long read of the database, such as a backup, "
                    "keeps the old bytes on disk; a running server removes them when it ends",
                    reason="ERASURE_PENDING",
                )
            deadline.get().sleep(_PURGE_PAUSE_SECONDS)

    def _upgraded(self) -> Self:
        from whosin_server.library.db.migrations import upgrade

        with self.writing("migrations") as connection:
            upgrade(connection)
        return self

    @contextmanager
    def _write_transaction(self, begin: Callable[[Connection], None]) -> Iterator[Connection]:
        turn = self._log.locked() if self._log else nullcontext()
        with turn, self._transaction(begin) as connection:
            yield connection

    @contextmanager
    def _transaction(self, begin: Callable[[Connection], None]) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                begin(connection)
                yield connection
                connection.commit()
        except _OUTAGES as error:
            raise engines.outage_from(getattr(error, "orig", error)) from error
        except exc.DataError as error:
            raise InvalidArgumentError(
                "the request holds what the database cannot, such as a NUL character"
            ) from error


def _existing(library: Record | None, library_id: str) -> Record:
    if library is None:
        raise NotFoundError(f"there is no library {library_id!r}", reason="LIBRARY_NOT_FOUND")
    return library
