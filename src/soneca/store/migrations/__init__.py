"""Versioned migrations. Alembic is slow to import, so that waits until a database is behind."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

#: Oldest first. A database at any other revision was written by a newer Soneca.
REVISIONS = ("0001",)


def revision_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, REVISIONS[-1])
