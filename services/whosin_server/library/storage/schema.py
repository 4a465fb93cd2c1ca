"""The tables. Every key starts with the library's id, so that a database can be sharded on it."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    Table,
    Text,
)
from sqlalchemy.schema import SchemaItem
from sqlalchemy.types import TypeEngine

UNDATED = -1e15
"""The `wall_clock` of a photo with no time: below any date, so that it sorts last."""

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(referred_table_name)s",
    }
)


def _required(name: str, kind: type[TypeEngine[Any]], default: object = None) -> Column[Any]:
    return Column(name, kind, nullable=False, default=default)


def _in_library(name: str, key: list[str], *items: SchemaItem) -> Table:
    return Table(
        name,
        metadata,
        _required("library_id", Text),
        *items,
        PrimaryKeyConstraint("library_id", *key),
        ForeignKeyConstraint(["library_id"], ["libraries.id"], ondelete="CASCADE"),
    )


def _goes_with(table: str, column: str) -> ForeignKeyConstraint:
    return ForeignKeyConstraint(
        ["library_id", column], [f"{table}.library_id", f"{table}.id"], ondelete="CASCADE"
    )


def _index(*columns: str) -> Index:
    return Index(None, "library_id", *columns)


libraries = Table(
    "libraries",
    metadata,
    Column("id", Text, primary_key=True),
    # Tells this library from an earlier one of the same id, for caches.
    _required("epoch", Text),
    _required("keep_previews", Boolean),
    _required("enrolled_only", Boolean),
    _required("ignore_gender", Boolean),
    Column("face_lifetime", Double),
    _required("revision", BigInteger, 0),
    _required("erased_revision", BigInteger, 0),
    _required("settled_revision", BigInteger, 0),
    Column("priors", LargeBinary),
)

people = _in_library(
    "people",
    ["id"],
    _required("id", Text),
    _required("name", Text),
    _required("folded_name", Text),
    _required("nicknames", JSON),
    _required("gender", Integer),
    _required("birth_date", Text),
    _required("opted_out", Boolean),
    _index("folded_name"),
)

photos = _in_library(
    "photos",
    ["id"],
    _required("id", Text),
    _required("title", Text, ""),
    _required("sha256", Text),
    _required("width", Integer),
    _required("height", Integer),
    _required("model", Text),
    # What the file says, and what the caller says, which overrules it.
    _required("file_taken_at", Text),
    Column("file_position", JSON),
    _required("given_taken_at", Text, ""),
    Column("given_position", JSON),
    _required("wall_clock", Double, UNDATED),
    _required("is_reference", Boolean, False),
    # Numbers the faces, so that a removed face's id is never given again.
    _required("faces_made", Integer, 0),
    _required("added_at", Double),
    _required("revision", BigInteger),
    _required("event_id", Text, ""),
    _required("place_id", Text, ""),
    _index("revision"),
    _index("wall_clock", "id"),
    _index("event_id"),
    _index("place_id"),
)

faces = _in_library(
    "faces",
    ["id"],
    _required("id", Text),
    _required("photo_id", Text),
    _required("x", Double),
    _required("y", Double),
    _required("width", Double),
    _required("height", Double),
    _required("model", Text),
    _required("drawn", Boolean),
    _required("missing", Boolean, False),
    _required("erased", Boolean),
    # The rest is an index, derived from the statements and the last settling.
    _required("state", Integer),
    _required("person_id", Text, ""),
    _required("probability", Double, 0.0),
    _required("group_id", Text, ""),
    _required("said_revision", BigInteger, 0),
    _goes_with("photos", "photo_id"),
    _index("photo_id"),
    _index("person_id", "state", "probability"),
    _index("group_id", "state"),
    _index("state", "probability", "id"),
    _index("erased"),
)

descriptors = _in_library(
    "descriptors",
    ["face_id"],
    _required("face_id", Text),
    _required("detection", LargeBinary),
    _required("look", LargeBinary),
    Column("clothes", LargeBinary),
    _goes_with("faces", "face_id"),
)

crops = _in_library(
    "crops",
    ["face_id"],
    _required("face_id", Text),
    _required("face", LargeBinary),
    Column("torso", LargeBinary),
    _goes_with("faces", "face_id"),
)

previews = _in_library(
    "previews",
    ["photo_id"],
    _required("photo_id", Text),
    _required("jpeg", LargeBinary),
    _goes_with("photos", "photo_id"),
)


def _statement_columns() -> list[SchemaItem]:
    names = ("photo_id", "face_id", "kind", "subject")
    return [*(_required(name, Text) for name in names), _goes_with("photos", "photo_id")]


statements = _in_library(
    "statements",
    ["photo_id", "face_id", "kind", "subject"],
    *_statement_columns(),
    _index("face_id"),
    _index("subject", "kind"),
)

actions = _in_library(
    "actions",
    ["id"],
    _required("id", BigInteger),
    _required("kind", Text),
    _required("face_count", Integer),
    _required("people_before", JSON),
    _required("drawn_face_id", Text),
)

action_statements = _in_library(
    "action_statements",
    ["action_id", "photo_id", "face_id", "kind", "subject"],
    _required("action_id", BigInteger),
    *_statement_columns(),
    _required("added", Boolean),
    _goes_with("actions", "action_id"),
    _index("photo_id"),
)

uploads = _in_library(
    "uploads",
    ["photo_id"],
    _required("photo_id", Text),
    _required("queued_at", Double),
    Column("request", LargeBinary),
    Column("failure", LargeBinary),
    Index("ix_uploads_queued_at", "queued_at"),
)

receipts = _in_library(
    "receipts",
    ["request_hash"],
    _required("request_hash", Text),
    _required("response", LargeBinary),
    _required("written_at", Double),
    _index("written_at"),
)

# The last two outlive their library.

tombstones = Table(
    "tombstones",
    metadata,
    Column("library_id", Text, primary_key=True),
    Column("id_hash", Text, primary_key=True),
)

changes = Table(
    "changes",
    metadata,
    Column("sequence", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    _required("library_id", Text),
    _required("kind", Integer),
    _required("photo_id", Text, ""),
    _required("face_id", Text, ""),
    _required("person_id", Text, ""),
    _index("sequence"),
    _index("photo_id", "face_id", "person_id"),
    # Without this, SQLite gives a deleted change's number again and readers miss the new one.
    sqlite_autoincrement=True,
    info={"archived": False},
)
