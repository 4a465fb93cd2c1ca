"""Starting a library."""

import secrets
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from sqlalchemy import select

from whosin.errors import AlreadyExistsError
from whosin_server.common import validation
from whosin_server.library.db.database import Database
from whosin_server.library.db.idempotency import Tombstone
from whosin_server.library.db.schema import libraries
from whosin_server.library.db.scope import Scope
from whosin_server.library.store import change_feed, listings


@contextmanager
def new_library(
    database: Database, library_id: str, columns: Mapping[str, Any], *, reuse_deleted_id: bool
) -> Iterator[Scope]:
    """Create a library, and let the caller fill it in the same transaction."""
    validation.identifier(library_id, "library_id")
    with database.writing(f"library:{library_id}") as connection:
        if connection.scalar(select(libraries.c.id).where(libraries.c.id == library_id)):
            raise AlreadyExistsError(f"library {library_id!r} exists")
        tombstone = Tombstone(connection, library_id, "library", library_id)
        tombstone.clear_or_refuse(reuse=reuse_deleted_id)
        row = {
            **columns,
            "id": library_id,
            "salt": columns.get("salt") or secrets.token_hex(16),
            "epoch": uuid.uuid4().hex,
            "reused_at": time.time() if reuse_deleted_id else None,
        }
        created = connection.execute(libraries.insert().returning(libraries), row)
        yield (scope := Scope(connection, created.one()))
        change_feed.announce_library(scope)
        listings.retag(scope, margin=listings.TAG_MARGIN)  # an archive of format 1 has no tags
