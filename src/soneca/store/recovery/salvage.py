"""The rows of a damaged file, or of a backup, that are still fit to be stored."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cache
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Table

from soneca.model.errors import Unavailable
from soneca.model.event import type_of
from soneca.model.turn import Origin
from soneca.store import events, schema
from soneca.store.recovery import damage
from soneca.store.recovery.pages import Pages, Row

Fields = dict[str, Any]

#: How `sqlite3` holds the columns' types. SQLite stores a whole float as an integer.
_STORED_AS: dict[type, tuple[type, ...]] = {bool: (int,), float: (float, int)}
#: No other table's rows look like theirs, so these can be told without the pages that lead to them.
_TOLD_BY_SHAPE = (schema.events, schema.spaces)


class _Layout(NamedTuple):
    root: int
    columns: list[str]  # as that file has them, which may be at an older revision


class Salvage:
    def __init__(self, pages: Pages) -> None:
        self._pages = pages
        self._layouts = dict(_layouts_among(pages.under(1)))
        if pages.faults:
            self._layouts = dict(_layouts_among(pages.loose())) | self._layouts
        #: The tables that were read so far and had nothing wrong.
        self.whole: set[str] = set()

    @property
    def revision(self) -> str | None:
        layout = self._layouts.get("alembic_version")
        found = [values for _, values in self._pages.under(layout.root)] if layout else []
        return next((str(values[0]) for values in found if len(values) == 1), None)

    def rows(self, table: Table) -> Iterator[Fields]:
        """Yield a table's readable rows. A row may come twice, and the first time counts."""
        layout, faults = self._layouts.get(table.name), self._pages.faults
        columns, is_whole = layout.columns if layout else table.c.keys(), layout is not None
        for row in self._pages.under(layout.root) if layout else ():
            if fields := _fit(table, columns, row):
                yield fields
            else:
                is_whole = False
        if is_whole and faults == self._pages.faults:
            self.whole.add(table.name)
        elif table in _TOLD_BY_SHAPE:
            yield from filter(None, (_fit(table, columns, row) for row in self._pages.loose()))

    def space_names(self) -> Iterator[tuple[int, str, str]]:
        """Id, project and user, out of the index on them. Another index's entries may pass for these."""
        for _, values in self._pages.loose(of_indexes=True):
            if list(map(type, values)) == [str, str, int]:
                yield values[2], values[0], values[1]


def _layouts_among(rows: Iterator[Row]) -> Iterator[tuple[str, _Layout]]:
    for _, values in rows:
        match values:
            case ["table", str(name), _, int(root), str(statement)] if statement.startswith("CREATE TABLE"):
                with suppress(sqlite3.Error, ValueError), closing(sqlite3.connect(":memory:")) as scratch:
                    scratch.execute(statement)
                    described = scratch.execute("SELECT name FROM pragma_table_info(?)", (name,))
                    yield name, _Layout(root, [column for (column,) in described])


def _fit(table: Table, columns: list[str], row: Row) -> Fields | None:
    rowid, values = row
    types, bodies, alias = _rules_of(table)
    # A column that a migration added is missing from the rows that were there before.
    fields = {name: value for name, value in zip(columns, values, strict=False) if name in types}
    if alias and fields.get(alias, 0) is None:
        fields[alias] = rowid
    if len(values) > len(columns) or not all(isinstance(fields[name], types[name]) for name in fields):
        return None
    if any(name not in fields for name in _required(table)):
        return None
    try:
        for name in bodies:
            msgspec.json.decode(fields.get(name) or b"null")
        return fields if table is not schema.events or _is_an_event(fields) else None
    except (Unavailable, msgspec.DecodeError, ValueError, OverflowError):
        return None


def _is_an_event(fields: Fields) -> bool:
    payload = fields["payload"]
    is_placed = fields["seq"] > 0 and schema.moment(fields["at"]) and Origin(fields["origin"])
    return bool(is_placed) and (payload is None or type_of(events.decode_payload(payload)) == fields["type"])


@cache
def _required(table: Table) -> list[str]:
    is_log = table is schema.events  # Without its payload an event would pass for erased.
    return [c.name for c in table.c if c.server_default is None and (not c.nullable or is_log)]


@cache
def _rules_of(table: Table) -> tuple[dict[str, tuple[type, ...]], list[str], str | None]:
    """The types that each column may hold, those that hold JSON, and the one that is the row id."""
    types = {
        c.name: _STORED_AS.get(c.type.python_type, (c.type.python_type,)) + (type(None),) * bool(c.nullable)
        for c in table.c
    }
    first, *others = table.primary_key
    is_rowid = not others and first.type.python_type is int
    return types, damage.json_columns(table.name), first.name if is_rowid else None
