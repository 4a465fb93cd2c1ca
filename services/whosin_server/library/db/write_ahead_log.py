"""SQLite's write-ahead log, as all the processes on one data folder share it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import Connection

from whosin.errors import UnavailableError
from whosin_server.library.db.engines import LOCK_WAIT_SECONDS

_LOCK_POLL_SECONDS = 0.002
_READER_WAIT_MS = 50
"""Every writer waits for as long as a purge does, and a backup may read for minutes."""


class WriteAheadLog:
    def __init__(self, database: Path) -> None:
        self._thread_lock = threading.Lock()  # unlike the file's, it wakes a waiter at once
        self._file_lock = FileLock(f"{database}-lock", LOCK_WAIT_SECONDS, mode=0o600)
        # A file, so that another process can finish the purge of one that has ended or died.
        self._erasure_mark = Path(f"{database}-unpurged")
        if Path(f"{database}-wal").exists():
            self.note_erasure()  # a power cut may have lost the mark of one

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only one to write or to checkpoint, which a commit may also do.

        SQLite's own locks let a checkpoint run beside a write. Before version 3.51.3 that can lose
        the write: https://sqlite.org/wal.html#walresetbug
        """
        with self._thread_lock:
            try:
                lock = self._file_lock.acquire(poll_interval=_LOCK_POLL_SECONDS)
            except Timeout as error:
                raise UnavailableError(
                    "the database failed: another process keeps it locked", reason="DATABASE"
                ) from error
            with lock:
                yield

    @property
    def holds_erased_data(self) -> bool:
        return self._erasure_mark.exists()

    def note_erasure(self) -> None:
        self._erasure_mark.touch(mode=0o600)

    def purge(self, connection: Connection) -> None:
        """Empty the log into the database, unless a reader still needs the pages as they were."""
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {_READER_WAIT_MS}")
        try:
            is_blocked = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * LOCK_WAIT_SECONDS}")
        if not is_blocked:
            self._erasure_mark.unlink(missing_ok=True)
