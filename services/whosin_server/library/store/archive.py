"""A whole library as one ZIP file: a manifest, and a file of JSON lines for each table."""

import base64
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import IO, Any

from sqlalchemy import LargeBinary, Table
from sqlalchemy.exc import IntegrityError

from whosin.errors import InvalidArgumentError
from whosin_server.common.limits import MAX_PHOTO_BYTES
from whosin_server.library.db import schema
from whosin_server.library.db.database import Database
from whosin_server.library.db.scope import Scope
from whosin_server.library.store.crop_store import CropStore
from whosin_server.library.store.libraries import new_library

FORMAT_VERSION = 2

_MANIFEST = "library.json"
_TABLES = [table for table in schema.metadata.sorted_tables if table.info.get("archived")]
_MAX_LINE_BYTES = 2 * MAX_PHOTO_BYTES
_MAX_EXPANSION = 1000
_ROWS_IN_BATCH = 200


def write(scope: Scope, crop_store: CropStore, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        manifest = {"format": FORMAT_VERSION, "library": _encoded(scope.library._asdict())}
        archive.writestr(_MANIFEST, json.dumps(manifest))
        for table in _TABLES:
            query = scope.query(table).execution_options(yield_per=_ROWS_IN_BATCH)
            with archive.open(f"{table.name}.jsonl", "w", force_zip64=True) as lines:
                for row in scope.connection.execute(query):
                    values = row._asdict()
                    if table is schema.crops:
                        values |= {**crop_store.crops_of(row)._asdict(), "object_key": None}
                    lines.write(json.dumps(_encoded(values)).encode() + b"\n")


def restore(
    database: Database, library_id: str, file: IO[bytes], *, reuse_deleted_id: bool
) -> None:
    """Create a library from an archive, whole or not at all."""
    with _as_bad_archive(), zipfile.ZipFile(file) as archive:
        if sum(m.file_size for m in archive.infolist()) > _MAX_EXPANSION * file.seek(0, 2):
            raise ValueError("it unpacks to far more than a library would")
        (manifest,) = _lines(archive, _MANIFEST)
        if manifest["format"] not in range(1, FORMAT_VERSION + 1):
            raise ValueError(f"its format is {manifest['format']!r:.20}, from a newer Whosin")
        columns = _decoded(schema.libraries, manifest["library"])
        with new_library(database, library_id, columns, reuse_deleted_id=reuse_deleted_id) as scope:
            for table in _TABLES:
                if manifest["format"] == 1 and f"{table.name}.jsonl" not in archive.namelist():
                    continue
                rows = (_decoded(table, line) for line in _lines(archive, f"{table.name}.jsonl"))
                if table is schema.crops:  # an archive may not point into the bucket
                    rows = ({**row, "object_key": None} for row in rows)
                while batch := list(islice(rows, _ROWS_IN_BATCH)):
                    scope.insert(table, batch)


def _lines(archive: zipfile.ZipFile, name: str) -> Iterator[Any]:
    with archive.open(name) as lines:
        yield from map(json.loads, iter(partial(lines.readline, _MAX_LINE_BYTES), b""))


def _encoded(row: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: base64.b64encode(value).decode() if isinstance(value, bytes) else value
        for name, value in row.items()
        if name != "library_id"
    }


def _decoded(table: Table, line: Mapping[str, Any]) -> dict[str, Any]:
    return {
        column.name: base64.b64decode(value) if is_binary and value is not None else value
        for column in table.c
        if column.name != "library_id" and (column.name in line or not column.info.get("added"))
        for value, is_binary in [(line[column.name], isinstance(column.type, LargeBinary))]
    }


@contextmanager
def _as_bad_archive() -> Iterator[None]:
    try:
        yield
    except IntegrityError as error:
        raise InvalidArgumentError(
            "the archive's tables contradict each other", reason="BAD_ARCHIVE"
        ) from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        RuntimeError,  # a password, or a compression that zipfile lacks
        TypeError,
        ValueError,
    ) as error:
        raise InvalidArgumentError(
            f"this is not a whole Whosin library archive: {error}", reason="BAD_ARCHIVE"
        ) from error
