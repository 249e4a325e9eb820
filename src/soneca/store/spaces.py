"""Spaces and projects. A space holds one end user's part of one project, with a log of its own."""

from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from soneca.language import terms
from soneca.store.schema.log import projects, spaces
from soneca.store.transaction import Tx

PERSONAL = ""  # The project of what follows a person everywhere.
OWNER = ""  # The user when no end user is named.

_BY_ID = 'SELECT id, project, "user", head, generation, terms_version FROM spaces WHERE id = ?'
_ADVANCE = (
    update(spaces)
    .where(spaces.c.id == bindparam("space"))
    .values(head=spaces.c.head + bindparam("count"))
    .returning(spaces.c.head)
)


class Space(NamedTuple):
    id: int
    project: str
    user: str
    head: int
    generation: int
    terms_version: int


def get(tx: Tx, space: int) -> Space:
    return Space(*tx.sql(_BY_ID, space).fetchone())


def named(connection: Connection, project: str, user: str) -> Space | None:
    row = connection.execute(select(spaces).where(spaces.c.project == project, spaces.c.user == user)).first()
    return Space(*row) if row else None


def ensure(connection: Connection, project: str, user: str) -> Space:
    if space := named(connection, project, user):
        return space
    values = {"project": project, "user": user, "head": 0, "generation": 0, "terms_version": terms.VERSION}
    return Space._make(connection.execute(insert(spaces).values(values).returning(spaces)).one())


def of_project(tx: Tx, project: str) -> list[Space]:
    rows = tx.connection.execute(select(spaces).where(spaces.c.project == project).order_by(spaces.c.id))
    return [Space(*row) for row in rows]


def reserve(tx: Tx, space: int, count: int) -> int:
    """The first of `count` new positions in the log."""
    head: int = tx.connection.execute(_ADVANCE, {"space": space, "count": count}).scalar_one()
    return head - count + 1


def renew(tx: Tx, space: int) -> None:
    """Tell every process that what it has cached of this space is void."""
    values = {"generation": spaces.c.generation + 1, "terms_version": terms.VERSION}
    tx.connection.execute(update(spaces).where(spaces.c.id == space).values(values))


def known_projects(connection: Connection, key: str | None = None) -> dict[str, Path]:
    """Where each project, or just this one, was last opened."""
    query = select(projects) if key is None else select(projects).where(projects.c.key == key)
    return {row.key: Path(row.root) for row in connection.execute(query)}


def register(connection: Connection, key: str, root: Path) -> None:
    connection.execute(delete(projects).where(projects.c.key == key))
    connection.execute(insert(projects).values(key=key, root=str(root).encode(errors="replace").decode()))
