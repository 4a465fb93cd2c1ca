"""Alembic's entry point. It runs inside the caller's transaction."""

from alembic import context

from whosin_server.library.db.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
