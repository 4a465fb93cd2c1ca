"""All that differs between SQLite and PostgreSQL: connecting, taking locks, and failing."""

import sqlite3
import zlib

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    QueuePool,
    create_engine,
    event,
    func,
    make_url,
    select,
)
from sqlalchemy.exc import ArgumentError

from whosin.errors import FailedPreconditionError, InvalidArgumentError, UnavailableError
from whosin_server.common.failures import disk_full

LOCK_WAIT_SECONDS = 30
POSTGRES_CONNECTIONS = 16

_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",  # an acknowledged write survives a power cut
    "secure_delete = ON",  # freed pages are zeroed
    "foreign_keys = ON",
    "temp_store = MEMORY",
)
_OLDEST_SQLITE = (3, 35)
"""The first with RETURNING."""
_POSTGRES_DISK_FULL = "53100"
_DISK_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE, _POSTGRES_DISK_FULL)
_POSTGRES_DEFAULTS = {
    "connect_timeout": "5",
    "application_name": "whosin",
    # A replica that vanishes must not keep its locks, nor wait for ever on a server that did.
    "keepalives_idle": "10",
    "tcp_user_timeout": "30000",
}
# For one transaction at a time, since behind a pooler the next may run in another session.
_POSTGRES_SETTINGS = (
    "SET LOCAL synchronous_commit = on;"
    "SET LOCAL tcp_keepalives_idle = 10;"
    "SET LOCAL tcp_keepalives_interval = 5;"
    "SET LOCAL tcp_keepalives_count = 3"
)


def sqlite_engine(name: str, *, connections: int) -> Engine:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise FailedPreconditionError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and Whosin needs 3.35 or later. "
            "Install a Python that brings its own, as `uv python install 3.13` does, "
            "and set Whosin up again with that one",
            reason="SQLITE_TOO_OLD",
        )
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
            "timeout": LOCK_WAIT_SECONDS,
        },
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine


def postgres_engine(url: str) -> Engine:
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        parsed = None
    if parsed is None or parsed.get_backend_name() not in ("postgres", "postgresql"):
        raise InvalidArgumentError("the database's URL must be postgresql://USER@HOST:PORT/NAME")
    return create_engine(
        parsed.set(drivername="postgresql+psycopg", query=_POSTGRES_DEFAULTS | dict(parsed.query)),
        pool_size=POSTGRES_CONNECTIONS,
        max_overflow=0,
        pool_use_lifo=True,
        pool_pre_ping=True,
        hide_parameters=True,
        connect_args={
            "autocommit": True,  # transactions are begun below, with their settings in one trip
            "prepare_threshold": None,  # a pooler would mix up the sessions' prepared statements
        },
    )


def is_sqlite(connectable: Connection | Engine) -> bool:
    return connectable.dialect.name == "sqlite"


def outage_from(error: Exception) -> UnavailableError:
    """Translate a driver's own exception."""
    code = getattr(error, "sqlite_errorcode", None) or getattr(error, "sqlstate", None)
    if code in _DISK_FULL:
        return disk_full("the database's")
    cause = str(error).partition("\n")[0]
    if code == sqlite3.SQLITE_IOERR_WRITE:
        cause = "a quota or a limit on file size is reached, or the disk is failing"
    return UnavailableError(f"the database failed: {cause}", reason="DATABASE")


def begin_reading(connection: Connection) -> None:
    on_postgres = f"BEGIN ISOLATION LEVEL REPEATABLE READ; {_POSTGRES_SETTINGS}"
    connection.exec_driver_sql("BEGIN" if is_sqlite(connection) else on_postgres)


def begin_writing(connection: Connection) -> None:
    on_postgres = f"BEGIN ISOLATION LEVEL READ COMMITTED; {_POSTGRES_SETTINGS}"
    connection.exec_driver_sql("BEGIN IMMEDIATE" if is_sqlite(connection) else on_postgres)


def lock(connection: Connection, name: str) -> None:
    """Hold a named lock until the transaction ends. SQLite's one writer holds them all already."""
    if not is_sqlite(connection):
        key = zlib.crc32(f"whosin:{name}".encode())
        connection.execute(select(func.pg_advisory_xact_lock(key)))
