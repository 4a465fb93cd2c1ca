"""A whole library as one ZIP file: a manifest, and a file of JSON lines for each table."""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import IO, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import msgspec
from sqlalchemy import Table
from sqlalchemy.exc import IntegrityError

from whosin.errors import InvalidArgumentError, NotFoundError
from whosin.limits import MAX_PHOTO_BYTES
from whosin_server.library.db import schema
from whosin_server.library.db.database import Database
from whosin_server.library.db.scope import Scope
from whosin_server.library.store.archive_checks import check_references, checked_row
from whosin_server.library.store.crop_store import CropStore
from whosin_server.library.store.libraries import new_library

FORMAT_VERSION = 2

_MANIFEST = "library.json"
_TABLES = [table for table in schema.metadata.sorted_tables if table.info.get("archived")]
_TABLES_OF_FORMAT_1 = {
    *("action_statements", "actions", "crops", "descriptors", "faces", "people", "photos"),
    *("previews", "receipts", "spare_looks", "statements", "tombstones", "upgrades"),
    "uploads",
}
_SCHEDULE = dict.fromkeys(("settle_after", "unsettled_since", "booked_until"), 0.0)
"""Times that meant something only to the servers that the library came from."""
_MAX_LINE_BYTES = 2 * MAX_PHOTO_BYTES
_MAX_EXPANSION = 1000
_ROWS_IN_BATCH = 200


def write(scope: Scope, crop_store: CropStore, file: IO[bytes]) -> list[str]:
    """Return the faces whose crops object storage has lost. The manifest lists them too."""
    lost_crops = []
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for table in _TABLES:
            query = scope.query(table).execution_options(yield_per=_ROWS_IN_BATCH)
            with archive.open(_file_of(table), "w", force_zip64=True) as lines:
                for row in scope.connection.execute(query):
                    values = row._asdict()
                    if table is schema.crops:
                        try:
                            values |= {**crop_store.crops_of(row)._asdict(), "object_key": None}
                        except NotFoundError:
                            lost_crops.append(row.face_id)
                            continue
                    lines.write(json.dumps(_encoded(values)).encode() + b"\n")
        library = _encoded(scope.library._asdict())
        manifest = {"format": FORMAT_VERSION, "library": library, "lost_crops": lost_crops}
        archive.writestr(_MANIFEST, json.dumps(manifest))
    return lost_crops


def restore(
    database: Database, library_id: str, file: IO[bytes], *, reuse_deleted_id: bool
) -> None:
    """Create a library from an archive, whole or not at all."""
    with _reading("the ZIP file"), ZipFile(file) as archive:
        if sum(m.file_size for m in archive.infolist()) > _MAX_EXPANSION * file.seek(0, 2):
            raise ValueError("it unpacks to far more than a library would")
        with _reading(_MANIFEST):
            is_format_1, columns = _read_manifest(archive)
        tables = [t for t in _TABLES if not is_format_1 or t.name in _TABLES_OF_FORMAT_1]
        with new_library(database, library_id, columns, reuse_deleted_id=reuse_deleted_id) as scope:
            for table in tables:
                with _reading(_file_of(table)):
                    rows = _rows(archive, table, is_format_1)
                    while batch := list(islice(rows, _ROWS_IN_BATCH)):
                        scope.insert(table, batch)
            for table in tables:
                with _reading(_file_of(table)):
                    check_references(scope, table)
            if is_format_1:  # as the database's migration does
                scope.update(schema.faces, label_revision=schema.faces.c.said_revision)
                scope.update(schema.photos, mentions_revision=schema.photos.c.said_revision)


def _read_manifest(archive: ZipFile) -> tuple[bool, dict[str, Any]]:
    """Return whether the archive has format 1, and the library's row."""
    with archive.open(_MANIFEST) as file:
        manifest = msgspec.convert(json.loads(file.read(_MAX_LINE_BYTES)), dict[str, Any])
    if (number := manifest.get("format")) not in range(1, FORMAT_VERSION + 1):
        raise ValueError(f"its format is {number!r:.20}, which this Whosin does not know")
    row = checked_row(schema.libraries, manifest.get("library"), is_format_1=number == 1)
    if max(row["settled_revision"], row["erased_revision"]) > row["revision"]:
        raise ValueError("revision is below settled_revision or erased_revision")
    return number == 1, row | _SCHEDULE | {"settled_revision": 0}  # no segments come with it


def _rows(archive: ZipFile, table: Table, is_format_1: bool) -> Iterator[dict[str, Any]]:
    with archive.open(_file_of(table)) as lines:
        for number, line in enumerate(iter(partial(lines.readline, _MAX_LINE_BYTES), b""), 1):
            with _reading(f"{_file_of(table)}, line {number}"):
                row = checked_row(table, json.loads(line), is_format_1=is_format_1)
            # An archive may not point into the bucket.
            yield row | {"object_key": None} if table is schema.crops else row


def _file_of(table: Table) -> str:
    return f"{table.name}.jsonl"


def _encoded(row: Mapping[str, Any]) -> dict[str, Any]:
    """Bytes become base64."""
    return {name: msgspec.to_builtins(value) for name, value in row.items() if name != "library_id"}


@contextmanager
def _reading(place: str) -> Iterator[None]:
    try:
        yield
    except IntegrityError as error:
        raise _bad_archive(place, "a row is repeated, or refers to one that is missing") from error
    except (
        BadZipFile,
        zlib.error,
        EOFError,
        KeyError,  # a file is missing
        RuntimeError,  # a password, or a compression that zipfile lacks
        ValueError,
        msgspec.MsgspecError,
    ) as error:
        raise _bad_archive(place, str(error)) from error


def _bad_archive(place: str, cause: str) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"nothing was imported, since this is no sound Whosin archive: {place}: {cause:.200}",
        reason="BAD_ARCHIVE",
    )
