"""The tables. Every key starts with the library's id, so that a database can be sharded on it."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    Table,
    Text,
    text,
)
from sqlalchemy.schema import SchemaItem
from sqlalchemy.types import TypeEngine

from whosin.v1.library_photos_pb2 import VISIBILITY_SHOWN

UNDATED = -1e15
"""The `wall_clock` of a photo with no time: below any date, so that it sorts last."""
AUTO_TAG_THRESHOLD = 0.9

# Ids sort by their bytes on both databases, whatever the server's locale.
_TEXT = Text().with_variant(Text(collation="C"), "postgresql")

_ADDED = {"added": True}
"""Marks the columns that format 1 lacks."""

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(referred_table_name)s",
    }
)


def _required(
    name: str, kind: type[TypeEngine[Any]] | TypeEngine[Any], default: object = None
) -> Column[Any]:
    return Column(name, kind, nullable=False, default=default)


def _added(name: str, kind: type[TypeEngine[Any]] | TypeEngine[Any], default: str) -> Column[Any]:
    """A required column that a later format added, so the database fills it in for earlier rows."""
    return Column(name, kind, nullable=False, server_default=text(default), info=_ADDED)


def _in_library(name: str, key: list[str], *items: SchemaItem, archived: bool = True) -> Table:
    return Table(
        name,
        metadata,
        _required("library_id", _TEXT),
        *items,
        PrimaryKeyConstraint("library_id", *key),
        ForeignKeyConstraint(["library_id"], ["libraries.id"], ondelete="CASCADE"),
        info={"archived": archived},
    )


def _goes_with(table: str, column: str, key: str = "id") -> ForeignKeyConstraint:
    return ForeignKeyConstraint(
        ["library_id", column], [f"{table}.library_id", f"{table}.{key}"], ondelete="CASCADE"
    )


def _index(*columns: str) -> Index:
    return Index(None, "library_id", *columns)


libraries = Table(
    "libraries",
    metadata,
    Column("id", _TEXT, primary_key=True),
    # Tells this library from an earlier one of the same id, for caches.
    _required("epoch", _TEXT),
    _added("salt", _TEXT, "''"),
    _added("title", _TEXT, "''"),
    _added("guest_search", Boolean, "false"),
    _required("keep_previews", Boolean),
    _required("enrolled_only", Boolean),
    _required("ignore_gender", Boolean),
    Column("face_lifetime", Double),
    _added("auto_tag_threshold", Double, str(AUTO_TAG_THRESHOLD)),
    _required("revision", BigInteger, 0),
    _required("erased_revision", BigInteger, 0),
    _required("settled_revision", BigInteger, 0),
    # Rises whenever the address book changes, for caches.
    _added("people_version", BigInteger, "0"),
    _required("settle_after", Double, 0.0),
    _required("unsettled_since", Double, 0.0),
    Column("reused_at", Double),
    # The models in use. Some faces may still lack their descriptors.
    _required("recogniser", _TEXT, ""),
    _required("clothes_model", _TEXT, ""),
    _required("has_stale_faces", Boolean, False),
    # The recogniser before this one, and when it was left.
    _added("former_recogniser", _TEXT, "''"),
    _added("switched_at", Double, "0"),
    Column("quota", LargeBinary),
    _required("booked_until", Double, 0.0),
    _required("photo_count", BigInteger, 0),
    _required("queued_in_run", BigInteger, 0),
)

IS_UNSETTLED = text("(revision > settled_revision OR has_stale_faces)")
Index(
    "ix_libraries_unsettled",
    libraries.c.settle_after,
    sqlite_where=IS_UNSETTLED,
    postgresql_where=IS_UNSETTLED,
)

people = _in_library(
    "people",
    ["id"],
    _required("id", _TEXT),
    _required("name", _TEXT),
    _required("folded_name", _TEXT),
    _required("nicknames", JSON),
    _required("gender", Integer),
    _required("birth_date", _TEXT),
    _required("opted_out", Boolean),
    _added("hidden", Boolean, "false"),
    _added("favourite", Boolean, "false"),
    _added("chosen_cover_face_id", _TEXT, "''"),
    _index("folded_name"),
)

photos = _in_library(
    "photos",
    ["id"],
    _required("id", _TEXT),
    _required("title", _TEXT, ""),
    _required("sha256", _TEXT),
    _required("width", Integer),
    _required("height", Integer),
    _required("model", _TEXT),
    # What the file says, and what the caller says, which overrules it.
    _required("file_taken_at", _TEXT),
    Column("file_position", JSON),
    _required("given_taken_at", _TEXT, ""),
    Column("given_position", JSON),
    _required("wall_clock", Double, UNDATED),
    # The length of the year, month or day that a partial date stands for.
    _added("taken_span", Double, "0"),
    _added("file_camera", _TEXT, "''"),
    _added("camera", _TEXT, "''"),
    # Already added to `wall_clock`.
    _added("clock_offset", Double, "0"),
    _added("duration", Double, "0"),
    _added("owner", _TEXT, "''"),
    _added("visibility", Integer, str(VISIBILITY_SHOWN)),
    _added("caption", _TEXT, "''"),
    Column("comments", JSON, info=_ADDED),
    _required("is_reference", Boolean, False),
    # Numbers the faces, so that a removed face's id is never given again.
    _required("faces_made", Integer, 0),
    _required("added_at", Double),
    _required("revision", BigInteger),
    _required("said_revision", BigInteger, 0),
    _added("mentions_revision", BigInteger, "0"),
    _required("event_id", _TEXT, ""),
    _required("place_id", _TEXT, ""),
    _index("revision"),
    _index("said_revision"),
    _index("wall_clock", "id"),
    _index("event_id"),
    _index("place_id"),
    _index("visibility"),
    _index("is_reference"),
)

cameras = _in_library(
    "cameras",
    ["id"],
    _required("id", _TEXT),
    _required("clock_offset", Double, 0.0),
    _required("is_given", Boolean, False),
    # How many of its photos were stored in all, and by the last estimate of its offset.
    _required("additions", BigInteger),
    _required("additions_estimated", BigInteger, 0),
)

photo_albums = _in_library(
    "photo_albums",
    ["photo_id", "album_id"],
    _required("photo_id", _TEXT),
    _required("album_id", _TEXT),
    _goes_with("photos", "photo_id"),
    _index("album_id"),
)

faces = _in_library(
    "faces",
    ["id"],
    _required("id", _TEXT),
    _required("photo_id", _TEXT),
    _required("x", Double),
    _required("y", Double),
    _required("width", Double),
    _required("height", Double),
    _required("recogniser", _TEXT),
    _required("clothes_model", _TEXT),
    Column("appearances", JSON, info=_ADDED),
    # How sharp and frontal it is, from 0 to 1, for choosing covers.
    _added("clarity", Double, "0"),
    _required("drawn", Boolean),
    _required("missing", Boolean, False),
    _required("erased", Boolean),
    # Under `enrolled_only`, when a face that has lost its name is to be erased.
    Column("erase_at", Double, info=_ADDED),
    # Erased only for showing nobody enrolled, so its photo's pixels may bring it back.
    _added("discarded", Boolean, "false"),
    # The rest is an index, derived from the statements and the last settling.
    _required("state", Integer),
    _required("person_id", _TEXT, ""),
    _required("probability", Double, 0.0),
    _added("tagged_person_id", _TEXT, "''"),
    _added("is_picture", Boolean, "false"),
    _required("group_id", _TEXT, ""),
    _required("found_group_id", _TEXT, ""),
    _required("said_revision", BigInteger, 0),
    _added("label_revision", BigInteger, "0"),
    _goes_with("photos", "photo_id"),
    _index("photo_id"),
    _index("person_id", "state", "probability", "photo_id"),
    _index("tagged_person_id", "state", "photo_id"),
    _index("group_id", "state"),
    _index("state", "probability", "id"),
    _index("erased"),
)

descriptors = _in_library(
    "descriptors",
    ["face_id"],
    _required("face_id", _TEXT),
    _required("detection", LargeBinary),
    _required("look", LargeBinary),
    Column("clothes", LargeBinary),
    _goes_with("faces", "face_id"),
)

crops = _in_library(
    "crops",
    ["face_id"],
    _required("face_id", _TEXT),
    # Either the crops themselves, or where they are in object storage.
    Column("face", LargeBinary),
    Column("torso", LargeBinary),
    Column("object_key", _TEXT),
    _goes_with("faces", "face_id"),
    Index("ix_crops_object_key", "object_key"),
)

spare_looks = _in_library(
    "spare_looks",
    ["face_id", "model"],
    _required("face_id", _TEXT),
    _required("model", _TEXT),
    _required("look", LargeBinary),
    _goes_with("descriptors", "face_id", "face_id"),
)

upgrades = _in_library(
    "upgrades",
    [],
    _required("model", _TEXT),
    _required("previous_model", _TEXT),
    _required("forced", Boolean),
    _required("state", Integer),
    _required("batches", Integer, 0),
    _required("scored_faces", Integer, 0),
    _required("right_before", Integer, 0),
    _required("right_after", Integer, 0),
)

leases = _in_library(
    "leases",
    ["name"],
    _required("name", _TEXT),
    _required("owner", _TEXT),
    _required("until", Double),
    _required("attempt", Integer),
    archived=False,
)

previews = _in_library(
    "previews",
    ["photo_id"],
    _required("photo_id", _TEXT),
    _required("jpeg", LargeBinary),
    _goes_with("photos", "photo_id"),
)


def _statement_columns() -> list[SchemaItem]:
    names = ("photo_id", "face_id", "kind", "subject")
    return [
        *(_required(name, _TEXT) for name in names),
        _added("probability", Double, "0"),
        _added("author", _TEXT, "''"),
        _goes_with("photos", "photo_id"),
    ]


statements = _in_library(
    "statements",
    ["photo_id", "face_id", "kind", "subject"],
    *_statement_columns(),
    _index("face_id"),
    _index("subject", "kind", "photo_id"),
)

actions = _in_library(
    "actions",
    ["id"],
    _required("id", BigInteger),
    _required("kind", _TEXT),
    _required("face_count", Integer),
    _required("people_before", JSON),
    _required("drawn_face_id", _TEXT),
    Column("detection_before", LargeBinary, info=_ADDED),
    _added("new_person_id", _TEXT, "''"),
    _added("author", _TEXT, "''"),
    _added("made_at", Double, "0"),
    _added("is_before_erasure", Boolean, "false"),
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

# An erased person's descriptors, held only until the latest photos have been searched for them.
pending_erasures = _in_library(
    "pending_erasures",
    ["id"],
    _required("id", BigInteger),
    _required("packed", LargeBinary),
)

# A face by which to discard those of someone who opted out. The crop serves the next recogniser.
opt_out_templates = _in_library(
    "opt_out_templates",
    ["person_id"],
    _required("person_id", _TEXT),
    _required("look", LargeBinary),
    _required("crop", LargeBinary),
)

# The profile may be missing, in a library that came from another deployment.
grants = _in_library(
    "grants",
    ["profile_key"],
    _required("profile_key", _TEXT),
    _required("person_id", _TEXT),
    # What the library last took from the profile.
    _required("version", Integer),
    _required("details", JSON),
    _required("portrait_ids", JSON),
    # A revoked grant stays for a while, for its receipt.
    Column("revoked_at", Double),
    Column("receipt", LargeBinary),
    Index("ix_grants_profile_key", "profile_key"),
)

# How a photo's imported regions were placed, if any was not taken as drawn or may yet be moved.
region_checks = _in_library(
    "region_checks",
    ["photo_id"],
    _required("photo_id", _TEXT),
    _required("said_revision", BigInteger),
    _required("is_open", Boolean),
    _required("packed", LargeBinary),
    _goes_with("photos", "photo_id"),
    _index("is_open"),
)

# An event or a place has the id of a photo. Once that is deleted, another of its photos stands in.
former_scene_ids = _in_library(
    "former_scene_ids",
    ["kind", "id_hash"],
    _required("kind", _TEXT),
    _required("id_hash", _TEXT),
    _required("photo_id", _TEXT),
    _goes_with("photos", "photo_id"),
    _index("photo_id"),
)

# The next four are what settling works with. It makes them again from the rest.

# How far the library's writes have been traced to the segments that they touch.
plans = _in_library(
    "plans",
    [],
    _required("revision", BigInteger),
    # What settling reads besides photos and statements, as it was at that revision.
    _required("basis", LargeBinary),
    archived=False,
)

segments = _in_library(
    "segments",
    ["id"],
    _required("id", BigInteger),
    _required("start", Double),
    _required("photo_count", Integer),
    # Higher than any other of the library's, when the row is written.
    _required("version", BigInteger),
    _required("revision", BigInteger),
    _required("doubted", LargeBinary),
    _required("beliefs", LargeBinary),
    # In a library of several segments this holds sums of embeddings, and so is biometric.
    _required("parts", LargeBinary),
    archived=False,
)

segment_photos = _in_library(
    "segment_photos",
    ["photo_id"],
    _required("photo_id", _TEXT),
    _required("segment_id", BigInteger),
    _goes_with("photos", "photo_id"),
    _index("segment_id"),
    archived=False,
)

stale_segments = _in_library(
    "stale_segments",
    ["segment_id", "id"],
    _required("segment_id", BigInteger),
    _required("id", _TEXT),
    # The earliest write that may be the cause, and the segments through which it came.
    _required("revision", BigInteger),
    _required("hops", Integer),
    archived=False,
)

uploads = _in_library(
    "uploads",
    ["photo_id"],
    _required("photo_id", _TEXT),
    _added("owner", _TEXT, "''"),
    _required("backfill", Boolean),
    _required("queued_at", Double, 0.0),
    Column("turn", BigInteger),
    Column("request", LargeBinary),
    Column("failure", LargeBinary),
    Index("ix_uploads_in_turn", "backfill", "turn"),
    _index("backfill", "turn"),
)

# For the limit on their rate.
guest_searches = _in_library(
    "guest_searches",
    ["subject", "id"],
    _required("subject", _TEXT),
    _required("id", _TEXT),
    _required("searched_at", Double),
    archived=False,
)

# The faces whose pictures a guest may fetch.
guest_matches = _in_library(
    "guest_matches",
    ["subject", "photo_id", "face_id"],
    _required("subject", _TEXT),
    _required("photo_id", _TEXT),
    _required("face_id", _TEXT),
    _required("searched_at", Double),
    _goes_with("photos", "photo_id"),
    _index("photo_id"),
    archived=False,
)

receipts = _in_library(
    "receipts",
    ["request_hash"],
    _required("request_hash", _TEXT),
    _required("response", LargeBinary),
    _required("written_at", Double),
    _index("written_at"),
)

access_keys = Table(
    "access_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("secret_hash", Text, nullable=False, index=True, unique=True),
    Column("name", Text, nullable=False),
    Column("role", Integer, nullable=False),
    # Null opens every library. Keys go with their library, so none opens a later one of its id.
    Column("library_id", Text, ForeignKey(libraries.c.id, ondelete="CASCADE"), index=True),
    Column("created_at", Double, nullable=False),
    # A token is a key with these two.
    Column("expires_at", Double, index=True),
    Column("made_by", Text, ForeignKey("access_keys.id", ondelete="CASCADE"), index=True),
    Column("subject", Text, nullable=False, server_default=text("''")),
    Column("album_ids", JSON),
    info={"archived": False},
)

profiles = Table(
    "profiles",
    metadata,
    # Random, so that no archive can name a profile that its library was never granted.
    Column("key", _TEXT, primary_key=True),
    # A deleted profile keeps only its id's hash, and that of the request that deleted it.
    Column("id", _TEXT, index=True, unique=True),
    Column("id_hash", _TEXT, nullable=False, index=True),
    Column("deleted_by", _TEXT),
    _required("details", JSON),
    _required("version", Integer),
)

profile_portraits = Table(
    "profile_portraits",
    metadata,
    Column("profile_key", _TEXT, ForeignKey(profiles.c.key), primary_key=True),
    Column("id", _TEXT, primary_key=True),
    _required("packed", LargeBinary),
)

# The rest outlive their library.

objects = Table(
    "objects",
    metadata,
    Column("key", _TEXT, primary_key=True),
    # Both are emptied when the crop goes, which leaves the object to be deleted.
    Column("library_id", _TEXT),
    Column("face_id", _TEXT),
    _required("spared_until", Double),
    ForeignKeyConstraint(
        ["library_id", "face_id"], ["crops.library_id", "crops.face_id"], ondelete="SET NULL"
    ),
    Index(None, "face_id", "library_id"),
)

tombstones = Table(
    "tombstones",
    metadata,
    Column("library_id", _TEXT, primary_key=True),
    Column("id_hash", _TEXT, primary_key=True),
    _added("merged_into", _TEXT, "''"),
    info={"archived": True},
)

changes = Table(
    "changes",
    metadata,
    Column("sequence", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    _required("library_id", _TEXT),
    _required("kind", Integer),
    _required("photo_id", _TEXT, ""),
    _required("face_id", _TEXT, ""),
    _required("person_id", _TEXT, ""),
    _index("sequence"),
    _index("photo_id", "face_id", "person_id"),
    # Without this, SQLite gives a deleted change's number again and readers miss the new one.
    sqlite_autoincrement=True,
)
