"""The table of keys and tokens."""

from sqlalchemy import Column, Double, ForeignKey, Integer, Table, Text

from whosin_server.library.storage.schema import libraries, metadata

keys = Table(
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
    info={"archived": False},
)
