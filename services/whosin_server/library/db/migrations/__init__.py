"""The schema's history: one numbered Alembic revision for each stored format.

A release adds at most one. If that only adds what the release before can ignore, it takes the next
number, and that release runs on it, which makes a rolling upgrade and its rollback safe. Otherwise
it skips a number, and the release before refuses to start on it.
"""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from whosin.errors import FailedPreconditionError
from whosin_server.library.db.engines import is_sqlite

_FORMATS_AHEAD = 1


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def upgrade(connection: Connection) -> None:
    config = alembic_config(connection)
    latest = int(ScriptDirectory.from_config(config).get_current_head() or 0)
    stored = int(MigrationContext.configure(connection).get_current_revision() or 0)
    if stored > latest + _FORMATS_AHEAD:
        raise FailedPreconditionError(
            f"the database has format {stored}, and this Whosin knows {latest}; upgrade Whosin",
            reason="DATABASE_TOO_NEW",
        )
    if stored < latest:
        if not is_sqlite(connection):
            # Live calls queue behind a migration that waits for a table, so it must give up soon.
            connection.exec_driver_sql("SET LOCAL lock_timeout = '3s'")
        command.upgrade(config, "head")
