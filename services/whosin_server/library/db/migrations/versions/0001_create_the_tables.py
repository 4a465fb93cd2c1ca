"""Create the tables"""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "changes",
        sa.Column("sequence", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("library_id", TEXT, nullable=False),
        sa.Column("kind", sa.Integer(), nullable=False),
        sa.Column("photo_id", TEXT, nullable=False),
        sa.Column("face_id", TEXT, nullable=False),
        sa.Column("person_id", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("sequence", name=op.f("pk_changes")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_changes_library_id_photo_id_face_id_person_id"),
        "changes",
        ["library_id", "photo_id", "face_id", "person_id"],
        unique=False,
    )
    op.create_index(
        op.f("ix_changes_library_id_sequence"), "changes", ["library_id", "sequence"], unique=False
    )
    op.create_table(
        "libraries",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("epoch", TEXT, nullable=False),
        sa.Column("keep_previews", sa.Boolean(), nullable=False),
        sa.Column("enrolled_only", sa.Boolean(), nullable=False),
        sa.Column("ignore_gender", sa.Boolean(), nullable=False),
        sa.Column("face_lifetime", sa.Double(), nullable=True),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("erased_revision", sa.BigInteger(), nullable=False),
        sa.Column("settled_revision", sa.BigInteger(), nullable=False),
        sa.Column("settle_after", sa.Double(), nullable=False),
        sa.Column("unsettled_since", sa.Double(), nullable=False),
        sa.Column("reused_at", sa.Double(), nullable=True),
        sa.Column("recogniser", TEXT, nullable=False),
        sa.Column("clothes_model", TEXT, nullable=False),
        sa.Column("has_stale_faces", sa.Boolean(), nullable=False),
        sa.Column("quota", sa.LargeBinary(), nullable=True),
        sa.Column("booked_until", sa.Double(), nullable=False),
        sa.Column("photo_count", sa.BigInteger(), nullable=False),
        sa.Column("queued_in_run", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_libraries")),
    )
    op.create_index(
        "ix_libraries_unsettled",
        "libraries",
        ["settle_after"],
        unique=False,
        sqlite_where=sa.text("(revision > settled_revision OR has_stale_faces)"),
        postgresql_where=sa.text("(revision > settled_revision OR has_stale_faces)"),
    )
    op.create_table(
        "tombstones",
        sa.Column("library_id", TEXT, nullable=False),
        sa.Column("id_hash", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("library_id", "id_hash", name=op.f("pk_tombstones")),
        info={"archived": True},
    )
    op.create_table(
        "access_keys",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("secret_hash", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Integer(), nullable=False),
        sa.Column("library_id", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=True),
        sa.Column("made_by", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["library_id"],
            ["libraries.id"],
            name=op.f("fk_access_keys_libraries"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["made_by"],
            ["access_keys.id"],
            name=op.f("fk_access_keys_access_keys"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_access_keys")),
        info={"archived": False},
    )
    op.create_index(op.f("ix_access_keys_expires_at"), "access_keys", ["expires_at"], unique=False)
    op.create_index(op.f("ix_access_keys_library_id"), "access_keys", ["library_id"], unique=False)
    op.create_index(op.f("ix_access_keys_made_by"), "access_keys", ["made_by"], unique=False)
    op.create_index(op.f("ix_access_keys_secret_hash"), "access_keys", ["secret_hash"], unique=True)
    op.create_table(
        "actions",
        sa.Column("library_id", TEXT, nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("face_count", sa.Integer(), nullable=False),
        sa.Column("people_before", sa.JSON(), nullable=False),
        sa.Column("drawn_face_id", TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["library_id"], ["libraries.id"], name=op.f("fk_actions_libraries"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("library_id", "id", name=op.f("pk_actions")),
        info={"archived": True},
    )
    op.create_table(
        "leases",
        sa.Column("library_id", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("owner", TEXT, nullable=False),
        sa.Column("until", sa.Double(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["library_id"], ["libraries.id"], name=op.f("fk_leases_libraries"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("library_id", "name", name=op.f("pk_leases")),
        info={"archived": False},
    )
    op.create_table(
        "people",
        sa.Column("library_id", TEXT, nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("folded_name", TEXT, nullable=False),
        sa.Column("nicknames", sa.JSON(), nullable=False),
        sa.Column("gender", sa.Integer(), nullable=False),
        sa.Column("birth_date", TEXT, nullable=False),
        sa.Column("opted_out", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["library_id"], ["libraries.id"], name=op.f("fk_people_libraries"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("library_id", "id", name=op.f("pk_people")),
        info={"archived": True},
    )
    op.create_index(
        op.f("ix_people_library_id_folded_name"),
        "people",
        ["library_id", "folded_name"],
        unique=False,
    )
    op.create_table(
        "photos",
        sa.Column("library_id", TEXT, nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("title", TEXT, nullable=False),
        sa.Column("sha256", TEXT, nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.Column("model", TEXT, nullable=False),
        sa.Column("file_taken_at", TEXT, nullable=False),
        sa.Column("file_position", sa.JSON(), nullable=True),
        sa.Column("given_taken_at", TEXT, nullable=False),
        sa.Column("given_position", sa.JSON(), nullable=True),
        sa.Column("wall_clock", sa.Double(), nullable=False),
        sa.Column("is_reference", sa.Boolean(), nullable=False),
        sa.Column("faces_made", sa.Integer(), nullable=False),
        sa.Column("added_at", sa.Double(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("said_revision", sa.BigInteger(), nullable=False),
        sa.Column("event_id", TEXT, nullable=False),
        sa.Column("place_id", TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["library_id"], ["libraries.id"], name=op.f("fk_photos_libraries"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("library_id", "id", name=op.f("pk_photos")),
        info={"archived": True},
    )
    op.create_index(
        op.f("ix_photos_library_id_event_id"), "photos", ["library_id", "event_id"], unique=False
    )
    op.create_index(
        op.f("ix_photos_library_id_place_id"), "photos", ["library_id", "place_id"], unique=False
    )
    op.create_index(
        op.f("ix_photos_library_id_revision"), "photos", ["library_id", "revision"], unique=False
    )
    op.create_index(
        op.f("ix_photos_library_id_said_revision"),
        "photos",
        ["library_id", "said_revision"],
        unique=False,
    )
    op.create_index(
        op.f("ix_photos_library_id_wall_clock_id"),
        "photos",
        ["library_id", "wall_clock", "id"],
        unique=False,
    )
    op.create_table(
        "priors",
        sa.Column("library_id", TEXT, nullable=False),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["library_id"], ["libraries.id"], name=op.f("fk_priors_libraries"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("library_id", name=op.f("pk_priors")),
        info={"archived": True},
    )
    op.create_table(
        "receipts",
        sa.Column("library_id", TEXT, nullable=False),
        sa.Column("request_hash", TEXT, nullable=False),
        sa.Column("response", sa.LargeBinary(), nullable=False),
        sa.Column("written_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["library_id"], ["libraries.id"], name=op.f("fk_receipts_libraries"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("library_id", "request_hash", name=op.f("pk_receipts")),
        info={"archived": True},
    )
    op.create_index(
        op.f("ix_receipts_library_id_written_at"),
        "receipts",
        ["library_id", "written_at"],
        unique=False,
    )
    op.create_table(
        "upgrades",
        sa.Column("library_id", TEXT, nullable=False),
        sa.Column("model", TEXT, nullable=False),
        sa.Column("previous_model", TEXT, nullable=False),
        sa.Column("forced", sa.Boolean(), nullable=False),
        sa.Column("state", sa.Integer(), nullable=False),
        sa.Column("batches", sa.Integer(), nullable=False),
        sa.Column("scored_faces", sa.Integer(), nullable=False),
        sa.Column("right_before", sa.Integer(), nullable=False),
        sa.Column("right_after", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["library_id"], ["libraries.id"], name=op.f("fk_upgrades_libraries"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("library_id", name=op.f("pk_upgrades")),
        info={"archived": True},
    )
    op.create_table(
        "uploads",
        sa.Column("library_id", TEXT, nullable=False),
        sa.Column("photo_id", TEXT, nullable=False),
        sa.Column("backfill", sa.Boolean(), nullable=False),
        sa.Column("queued_at", sa.Double(), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=True),
        sa.Column("request", sa.LargeBinary(), nullable=True),
        sa.Column("failure", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["library_id"], ["libraries.id"], name=op.f("fk_uploads_libraries"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("library_id", "photo_id", name=op.f("pk_uploads")),
        info={"archived": True},
    )
    op.create_index("ix_uploads_in_turn", "uploads", ["backfill", "turn"], unique=False)
    op.create_index(
        op.f("ix_uploads_library_id_backfill_turn"),
        "uploads",
        ["library_id", "backfill", "turn"],
        unique=False,
    )
    op.create_table(
        "action_statements",
        sa.Column("library_id", TEXT, nullable=False),
        sa.Column("action_id", sa.BigInteger(), nullable=False),
        sa.Column("photo_id", TEXT, nullable=False),
        sa.Column("face_id", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("subject", TEXT, nullable=False),
        sa.Column("added", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["library_id", "action_id"],
            ["actions.library_id", "actions.id"],
            name=op.f("fk_action_statements_actions"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["library_id", "photo_id"],
            ["photos.library_id", "photos.id"],
            name=op.f("fk_action_statements_photos"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["library_id"],
            ["libraries.id"],
            name=op.f("fk_action_statements_libraries"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint(
            "library_id",
            "action_id",
            "photo_id",
            "face_id",
            "kind",
            "subject",
            name=op.f("pk_action_statements"),
        ),
        info={"archived": True},
    )
    op.create_index(
        op.f("ix_action_statements_library_id_photo_id"),
        "action_statements",
        ["library_id", "photo_id"],
        unique=False,
    )
    op.create_table(
        "faces",
        sa.Column("library_id", TEXT, nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("photo_id", TEXT, nullable=False),
        sa.Column("x", sa.Double(), nullable=False),
        sa.Column("y", sa.Double(), nullable=False),
        sa.Column("width", sa.Double(), nullable=False),
        sa.Column("height", sa.Double(), nullable=False),
        sa.Column("recogniser", TEXT, nullable=False),
        sa.Column("clothes_model", TEXT, nullable=False),
        sa.Column("drawn", sa.Boolean(), nullable=False),
        sa.Column("missing", sa.Boolean(), nullable=False),
        sa.Column("erased", sa.Boolean(), nullable=False),
        sa.Column("state", sa.Integer(), nullable=False),
        sa.Column("person_id", TEXT, nullable=False),
        sa.Column("probability", sa.Double(), nullable=False),
        sa.Column("group_id", TEXT, nullable=False),
        sa.Column("found_group_id", TEXT, nullable=False),
        sa.Column("said_revision", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["library_id", "photo_id"],
            ["photos.library_id", "photos.id"],
            name=op.f("fk_faces_photos"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["library_id"], ["libraries.id"], name=op.f("fk_faces_libraries"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("library_id", "id", name=op.f("pk_faces")),
        info={"archived": True},
    )
    op.create_index(
        op.f("ix_faces_library_id_erased"), "faces", ["library_id", "erased"], unique=False
    )
    op.create_index(
        op.f("ix_faces_library_id_group_id_state"),
        "faces",
        ["library_id", "group_id", "state"],
        unique=False,
    )
    op.create_index(
        op.f("ix_faces_library_id_person_id_state_probability_photo_id"),
        "faces",
        ["library_id", "person_id", "state", "probability", "photo_id"],
        unique=False,
    )
    op.create_index(
        op.f("ix_faces_library_id_photo_id"), "faces", ["library_id", "photo_id"], unique=False
    )
    op.create_index(
        op.f("ix_faces_library_id_state_probability_id"),
        "faces",
        ["library_id", "state", "probability", "id"],
        unique=False,
    )
    op.create_table(
        "previews",
        sa.Column("library_id", TEXT, nullable=False),
        sa.Column("photo_id", TEXT, nullable=False),
        sa.Column("jpeg", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["library_id", "photo_id"],
            ["photos.library_id", "photos.id"],
            name=op.f("fk_previews_photos"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["library_id"], ["libraries.id"], name=op.f("fk_previews_libraries"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("library_id", "photo_id", name=op.f("pk_previews")),
        info={"archived": True},
    )
    op.create_table(
        "statements",
        sa.Column("library_id", TEXT, nullable=False),
        sa.Column("photo_id", TEXT, nullable=False),
        sa.Column("face_id", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("subject", TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["library_id", "photo_id"],
            ["photos.library_id", "photos.id"],
            name=op.f("fk_statements_photos"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["library_id"],
            ["libraries.id"],
            name=op.f("fk_statements_libraries"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint(
            "library_id", "photo_id", "face_id", "kind", "subject", name=op.f("pk_statements")
        ),
        info={"archived": True},
    )
    op.create_index(
        op.f("ix_statements_library_id_face_id"),
        "statements",
        ["library_id", "face_id"],
        unique=False,
    )
    op.create_index(
        op.f("ix_statements_library_id_subject_kind_photo_id"),
        "statements",
        ["library_id", "subject", "kind", "photo_id"],
        unique=False,
    )
    op.create_table(
        "crops",
        sa.Column("library_id", TEXT, nullable=False),
        sa.Column("face_id", TEXT, nullable=False),
        sa.Column("face", sa.LargeBinary(), nullable=True),
        sa.Column("torso", sa.LargeBinary(), nullable=True),
        sa.Column("object_key", TEXT, nullable=True),
        sa.ForeignKeyConstraint(
            ["library_id", "face_id"],
            ["faces.library_id", "faces.id"],
            name=op.f("fk_crops_faces"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["library_id"], ["libraries.id"], name=op.f("fk_crops_libraries"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("library_id", "face_id", name=op.f("pk_crops")),
        info={"archived": True},
    )
    op.create_index("ix_crops_object_key", "crops", ["object_key"], unique=False)
    op.create_table(
        "descriptors",
        sa.Column("library_id", TEXT, nullable=False),
        sa.Column("face_id", TEXT, nullable=False),
        sa.Column("detection", sa.LargeBinary(), nullable=False),
        sa.Column("look", sa.LargeBinary(), nullable=False),
        sa.Column("clothes", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["library_id", "face_id"],
            ["faces.library_id", "faces.id"],
            name=op.f("fk_descriptors_faces"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["library_id"],
            ["libraries.id"],
            name=op.f("fk_descriptors_libraries"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("library_id", "face_id", name=op.f("pk_descriptors")),
        info={"archived": True},
    )
    op.create_table(
        "objects",
        sa.Column("key", TEXT, nullable=False),
        sa.Column("library_id", TEXT, nullable=True),
        sa.Column("face_id", TEXT, nullable=True),
        sa.Column("spared_until", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["library_id", "face_id"],
            ["crops.library_id", "crops.face_id"],
            name=op.f("fk_objects_crops"),
            ondelete="SET NULL",
        ),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_objects")),
    )
    op.create_index(
        op.f("ix_objects_face_id_library_id"), "objects", ["face_id", "library_id"], unique=False
    )
    op.create_table(
        "spare_looks",
        sa.Column("library_id", TEXT, nullable=False),
        sa.Column("face_id", TEXT, nullable=False),
        sa.Column("model", TEXT, nullable=False),
        sa.Column("look", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["library_id", "face_id"],
            ["descriptors.library_id", "descriptors.face_id"],
            name=op.f("fk_spare_looks_descriptors"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["library_id"],
            ["libraries.id"],
            name=op.f("fk_spare_looks_libraries"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("library_id", "face_id", "model", name=op.f("pk_spare_looks")),
        info={"archived": True},
    )
