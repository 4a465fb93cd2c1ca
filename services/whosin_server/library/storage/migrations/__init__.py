"""The schema's history, one Alembic revision for each stored format."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection

from whosin.errors import FailedPreconditionError


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def upgrade(connection: Connection) -> None:
    try:
        command.upgrade(alembic_config(connection), "head")
    except CommandError as error:
        raise FailedPreconditionError(
            f"the database was written by a newer Whosin; upgrade this one ({error})",
            reason="DATABASE_TOO_NEW",
        ) from error
