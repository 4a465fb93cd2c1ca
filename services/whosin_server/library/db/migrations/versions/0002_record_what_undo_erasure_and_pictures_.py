"""Record what undo, erasure and pictures need"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "pending_erasures",
        sa.Column("library_id", TEXT, nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["library_id"],
            ["libraries.id"],
            name=op.f("fk_pending_erasures_libraries"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("library_id", "id", name=op.f("pk_pending_erasures")),
    )
    op.create_table(
        "former_scene_ids",
        sa.Column("library_id", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("id_hash", TEXT, nullable=False),
        sa.Column("photo_id", TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["library_id", "photo_id"],
            ["photos.library_id", "photos.id"],
            name=op.f("fk_former_scene_ids_photos"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["library_id"],
            ["libraries.id"],
            name=op.f("fk_former_scene_ids_libraries"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("library_id", "kind", "id_hash", name=op.f("pk_former_scene_ids")),
    )
    op.create_index(
        op.f("ix_former_scene_ids_library_id_photo_id"),
        "former_scene_ids",
        ["library_id", "photo_id"],
        unique=False,
    )
    op.add_column(
        "action_statements",
        sa.Column("probability", sa.Double(), server_default=sa.text("0"), nullable=False),
    )
    op.add_column(
        "actions", sa.Column("new_person_id", TEXT, server_default=sa.text("('')"), nullable=False)
    )
    op.add_column(
        "actions", sa.Column("made_at", sa.Double(), server_default=sa.text("0"), nullable=False)
    )
    op.add_column(
        "actions",
        sa.Column(
            "is_before_erasure", sa.Boolean(), server_default=sa.text("(false)"), nullable=False
        ),
    )
    op.add_column("faces", sa.Column("erase_at", sa.Double(), nullable=True))
    op.add_column(
        "faces",
        sa.Column("is_picture", sa.Boolean(), server_default=sa.text("(false)"), nullable=False),
    )
    op.add_column(
        "statements",
        sa.Column("probability", sa.Double(), server_default=sa.text("0"), nullable=False),
    )
