"""Alembic's entry point. It runs inside the caller's transaction."""

from alembic import context

import whosin_server.access.tables  # noqa: F401 - which adds its table to the metadata
from whosin_server.library.storage.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
