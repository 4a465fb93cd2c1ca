"""Write the migration that takes the latest stored format to the tables in schema.py."""

import sys

from alembic import command
from alembic.script import ScriptDirectory
from sqlalchemy import create_engine

from whosin_server.library.db.migrations import alembic_config, upgrade


def main(summary: str) -> None:
    with create_engine("sqlite://").begin() as connection:
        upgrade(connection)
        config = alembic_config(connection)
        latest = ScriptDirectory.from_config(config).get_current_head() or "0"
        command.revision(config, summary, autogenerate=True, rev_id=f"{int(latest) + 1:04}")


if __name__ == "__main__":
    main(*sys.argv[1:])
