"""A transaction on behalf of one caller, confined to the spaces that the caller may see."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import Connection, Insert, Table
from sqlalchemy.dialects import sqlite

from soneca.host.git import Checkout
from soneca.model.turn import Origin
from soneca.store.database import driver_of

_T = TypeVar("_T")
_MOST_PARAMETERS = 900


@dataclass(frozen=True)
class Tx:
    connection: Connection
    space: int
    personal: int  # where user-scope items go; for an end user it is `space` itself
    agent: str
    origin: Origin
    now: datetime
    root: Path | None  # the project's folder, where this machine has it
    checkout: Checkout | None  # what is true depends on its branch
    batch: str | None = None  # marks the events that are undone together

    @property
    def spaces(self) -> tuple[int, ...]:
        return (self.space,) if self.space == self.personal else (self.space, self.personal)

    def insert(self, table: Table, rows: Sequence[tuple[Any, ...]], *, replace: bool = False) -> None:
        """Add rows, given in the order of the columns. One whose key is taken is dropped, or replaces."""
        if rows:
            # Straight to the driver: building a dictionary for each row took a third of an import.
            driver_of(self.connection).executemany(_insertion(table, replace), rows)


def chunks(values: Iterable[_T]) -> Iterator[list[_T]]:
    """The distinct values, in groups small enough for one `IN`."""
    distinct = list(dict.fromkeys(values))
    for start in range(0, len(distinct), _MOST_PARAMETERS):
        yield distinct[start : start + _MOST_PARAMETERS]


@cache
def _insertion(table: Table, replace: bool) -> str:
    insert = sqlite.insert(table)
    statement: Insert = insert.on_conflict_do_nothing()
    if replace:
        rest = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
        statement = insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=rest)
    return str(statement.compile(dialect=sqlite.dialect()))
