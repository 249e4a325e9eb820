"""The first schema."""

from alembic import op

from soneca.store.schema import complete

revision = "0001"
down_revision = None


def upgrade() -> None:
    complete().create_all(op.get_bind())
