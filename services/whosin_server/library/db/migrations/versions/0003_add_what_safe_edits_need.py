"""Add what safe edits, shared albums, captions and videos need."""

import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.types import TypeEngine

revision = "0003"  # 0.1.0 cannot run on it
down_revision = "0001"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

_NEW_COLUMNS: list[tuple[str, str, TypeEngine[Any], str]] = [
    ("action_statements", "probability", sa.Double(), "0"),
    ("actions", "new_person_id", TEXT, "''"),
    ("actions", "made_at", sa.Double(), "0"),
    ("actions", "is_before_erasure", sa.Boolean(), "false"),
    ("faces", "discarded", sa.Boolean(), "false"),
    ("faces", "is_picture", sa.Boolean(), "false"),
    ("faces", "label_revision", sa.BigInteger(), "0"),
    ("faces", "tagged_person_id", TEXT, "''"),
    ("libraries", "auto_tag_threshold", sa.Double(), "0.9"),
    ("libraries", "people_version", sa.BigInteger(), "0"),
    ("libraries", "salt", TEXT, "''"),
    ("libraries", "former_recogniser", TEXT, "''"),
    ("libraries", "switched_at", sa.Double(), "0"),
    ("photos", "mentions_revision", sa.BigInteger(), "0"),
    *(("photos", name, sa.Double(), "0") for name in ("taken_span", "clock_offset", "duration")),
    *(("photos", name, TEXT, "''") for name in ("file_camera", "camera", "owner", "caption")),
    ("photos", "visibility", sa.Integer(), "1"),
    ("statements", "probability", sa.Double(), "0"),
    ("tombstones", "merged_into", TEXT, "''"),
    *((table, "author", TEXT, "''") for table in ("action_statements", "actions", "statements")),
    *(("people", name, sa.Boolean(), "false") for name in ("hidden", "favourite")),
    ("people", "chosen_cover_face_id", TEXT, "''"),
    ("faces", "clarity", sa.Double(), "0"),
    ("libraries", "title", TEXT, "''"),
    ("libraries", "guest_search", sa.Boolean(), "false"),
    ("uploads", "owner", TEXT, "''"),
    ("access_keys", "subject", sa.Text(), "''"),
]


def upgrade() -> None:
    _create_table("pending_erasures", ["id"], id=sa.BigInteger(), packed=sa.LargeBinary())
    _create_table("former_scene_ids", ["kind", "id_hash"], kind=TEXT, id_hash=TEXT, photo_id=TEXT)
    _create_index("former_scene_ids", "photo_id")
    _create_table(
        "region_checks",
        ["photo_id"],
        photo_id=TEXT,
        said_revision=sa.BigInteger(),
        is_open=sa.Boolean(),
        packed=sa.LargeBinary(),
    )
    _create_index("region_checks", "is_open")
    _create_table("photo_albums", ["photo_id", "album_id"], photo_id=TEXT, album_id=TEXT)
    _create_index("photo_albums", "album_id")
    counts = dict.fromkeys(("additions", "additions_estimated"), sa.BigInteger())
    _create_table(
        "cameras", ["id"], id=TEXT, clock_offset=sa.Double(), is_given=sa.Boolean(), **counts
    )
    face = dict.fromkeys(("look", "crop"), sa.LargeBinary())
    _create_table("opt_out_templates", ["person_id"], person_id=TEXT, **face)
    _create_profiles_and_grants()
    op.add_column("actions", sa.Column("detection_before", sa.LargeBinary()))
    op.add_column("faces", sa.Column("erase_at", sa.Double()))
    op.add_column("faces", sa.Column("appearances", sa.JSON()))
    op.add_column("photos", sa.Column("comments", sa.JSON()))
    for table, name, kind, default in _NEW_COLUMNS:
        op.add_column(table, sa.Column(name, kind, server_default=sa.text(default), nullable=False))
    _create_what_sharing_needs()
    _create_segments()

    op.execute("UPDATE faces SET label_revision = said_revision WHERE said_revision > 0")
    op.execute("UPDATE photos SET mentions_revision = said_revision WHERE said_revision > 0")
    _tag_faces()
    connection = op.get_bind()
    for library_id in connection.scalars(sa.text("SELECT id FROM libraries")).all():
        salted = {"id": library_id, "salt": secrets.token_hex(16)}
        connection.execute(sa.text("UPDATE libraries SET salt = :salt WHERE id = :id"), salted)


def _create_profiles_and_grants() -> None:
    op.create_table(
        "profiles",
        sa.Column("key", TEXT, nullable=False),
        sa.Column("id", TEXT),
        sa.Column("id_hash", TEXT, nullable=False),
        sa.Column("deleted_by", TEXT),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_profiles")),
    )
    op.create_index(op.f("ix_profiles_id"), "profiles", ["id"], unique=True)
    op.create_index(op.f("ix_profiles_id_hash"), "profiles", ["id_hash"])
    op.create_table(
        "profile_portraits",
        sa.Column("profile_key", TEXT, nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("profile_key", "id", name=op.f("pk_profile_portraits")),
        sa.ForeignKeyConstraint(
            ["profile_key"], ["profiles.key"], name=op.f("fk_profile_portraits_profiles")
        ),
    )
    _create_table(
        "grants",
        ["profile_key"],
        profile_key=TEXT,
        person_id=TEXT,
        version=sa.Integer(),
        details=sa.JSON(),
        portrait_ids=sa.JSON(),
    )
    op.add_column("grants", sa.Column("revoked_at", sa.Double()))
    op.add_column("grants", sa.Column("receipt", sa.LargeBinary()))
    op.create_index("ix_grants_profile_key", "grants", ["profile_key"])


def _create_what_sharing_needs() -> None:
    op.add_column("access_keys", sa.Column("album_ids", sa.JSON()))
    _create_index("photos", "visibility")
    _create_index("photos", "is_reference")
    _create_table(
        "guest_searches", ["subject", "id"], subject=TEXT, id=TEXT, searched_at=sa.Double()
    )
    key = dict.fromkeys(("subject", "photo_id", "face_id"), TEXT)
    _create_table("guest_matches", list(key), **key, searched_at=sa.Double())
    _create_index("guest_matches", "photo_id")


def _create_segments() -> None:
    op.drop_table("priors")
    op.execute("UPDATE libraries SET settled_revision = 0")
    big, blob = sa.BigInteger(), sa.LargeBinary()
    _create_table("plans", [], revision=big, basis=blob)
    _create_table(
        "segments",
        ["id"],
        id=big,
        start=sa.Double(),
        photo_count=sa.Integer(),
        version=big,
        revision=big,
        **dict.fromkeys(("doubted", "beliefs", "parts"), blob),
    )
    _create_table("segment_photos", ["photo_id"], photo_id=TEXT, segment_id=big)
    _create_index("segment_photos", "segment_id")
    key = ["segment_id", "id"]
    _create_table("stale_segments", key, segment_id=big, id=TEXT, revision=big, hops=sa.Integer())


def _tag_faces() -> None:
    """Tag the labelled and the sure faces, and say so in the feed, as CHANGE_KIND_FACE_MOVED."""
    op.execute("UPDATE faces SET tagged_person_id = person_id WHERE probability >= 0.9")
    tagged = "library_id, photo_id, id FROM faces WHERE tagged_person_id <> ''"
    op.execute(f"DELETE FROM changes WHERE (library_id, photo_id, face_id) IN (SELECT {tagged})")
    op.execute(
        "INSERT INTO changes (kind, person_id, library_id, photo_id, face_id) "
        f"SELECT 4, '', {tagged}"
    )
    columns = ["library_id", "tagged_person_id", "state", "photo_id"]
    op.create_index(op.f(f"ix_faces_{'_'.join(columns)}"), "faces", columns)


def _create_table(name: str, key: list[str], /, **columns: TypeEngine[Any]) -> None:
    """Its rows go with their library, and with their photo if they have one."""
    parents = {"libraries": {"library_id": "id"}}
    if "photo_id" in columns:
        parents["photos"] = {"library_id": "library_id", "photo_id": "id"}
    op.create_table(
        name,
        sa.Column("library_id", TEXT, nullable=False),
        *(sa.Column(column, kind, nullable=False) for column, kind in columns.items()),
        sa.PrimaryKeyConstraint("library_id", *key, name=op.f(f"pk_{name}")),
        *(
            sa.ForeignKeyConstraint(
                list(links),
                [f"{parent}.{column}" for column in links.values()],
                name=op.f(f"fk_{name}_{parent}"),
                ondelete="CASCADE",
            )
            for parent, links in parents.items()
        ),
    )


def _create_index(table: str, column: str) -> None:
    op.create_index(op.f(f"ix_{table}_library_id_{column}"), table, ["library_id", column])
