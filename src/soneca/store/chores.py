"""Background work, which any server may claim. A claim only puts it off, so a server's death loses none."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, delete, select, text, update

from soneca.store.schema import chores, micros

_ASK = text(
    "INSERT INTO chores (space, personal, due, asked) VALUES (:space, :personal, :due, 1)"
    " ON CONFLICT (space, personal) DO UPDATE SET asked = chores.asked + 1"
)


class Chore(NamedTuple):
    space: int
    personal: int
    due: int
    asked: int


def ask(connection: Connection, space: int, personal: int, due: datetime) -> None:
    connection.execute(_ASK, {"space": space, "personal": personal, "due": micros(due)})


def first_due(connection: Connection, now: datetime) -> Chore | None:
    query = select(chores).where(chores.c.due <= micros(now)).order_by(chores.c.due).limit(1)
    row = connection.execute(query).first()
    return Chore(*row) if row else None


def put_off(connection: Connection, chore: Chore, until: datetime) -> Chore | None:
    """Move a job's due time, which claims it. Return None if another server moved it first."""
    change = update(chores).filter_by(space=chore.space, personal=chore.personal, due=chore.due)
    row = connection.execute(change.values(due=micros(until)).returning(chores)).first()
    return Chore._make(row) if row else None


def finish(connection: Connection, chore: Chore) -> bool:
    """Delete a job. Return False, and keep it, if it was asked for again meanwhile."""
    return bool(connection.execute(delete(chores).filter_by(**chore._asdict())).rowcount)
