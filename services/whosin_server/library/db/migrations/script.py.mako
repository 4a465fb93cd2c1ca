"""${message}"""

import sqlalchemy as sa
from alembic import op

revision = "${up_revision}"
down_revision = ${repr(down_revision)}

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    ${"\n".join(line for line in upgrades.replace("sa.Text().with_variant(sa.Text(collation='C'), 'postgresql')", "TEXT").splitlines() if "###" not in line).strip()}
