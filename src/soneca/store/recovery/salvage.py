"""Fills an empty database with the readable rows of a damaged file, and from backups where it has gaps."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Table

from soneca.host.environment import SYSTEM
from soneca.language import terms
from soneca.model.errors import Unavailable
from soneca.model.event import PAYLOAD_VERSION, type_of
from soneca.model.reports import Gap
from soneca.model.turn import Origin
from soneca.store import events, schema
from soneca.store.recovery import damage
from soneca.store.recovery.damage import UNEVEN_VECTORS
from soneca.store.recovery.raw import PageReader, Row
from soneca.store.schema import from_micros, micros

Fields = dict[str, Any]

#: How `sqlite3` holds the columns' types. SQLite stores a whole float as an integer.
_STORED_AS: dict[type, tuple[type, ...]] = {bool: (int,), float: (float, int)}
#: No other table's rows look like theirs, so these can be told without the pages that lead to them.
_TOLD_BY_SHAPE = (schema.events, schema.spaces)


class _TableLayout(NamedTuple):
    root: int
    columns: list[str]  # as that file has them, which may be at an older revision


class Salvage:
    def __init__(self, pages: PageReader) -> None:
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
            if fields := _valid_fields(table, columns, row):
                yield fields
            else:
                is_whole = False
        if is_whole and faults == self._pages.faults:
            self.whole.add(table.name)
        elif table in _TOLD_BY_SHAPE:
            yield from filter(None, (_valid_fields(table, columns, row) for row in self._pages.loose()))

    def space_names(self) -> Iterator[tuple[int, str, str]]:
        """Id, project and user, out of the index on them. Another index's entries may pass for these."""
        for _, values in self._pages.loose(of_indexes=True):
            if list(map(type, values)) == [str, str, int]:
                yield values[2], values[0], values[1]


def _layouts_among(rows: Iterator[Row]) -> Iterator[tuple[str, _TableLayout]]:
    for _, values in rows:
        match values:
            case ["table", str(name), _, int(root), str(statement)] if statement.startswith("CREATE TABLE"):
                with suppress(sqlite3.Error, ValueError), closing(sqlite3.connect(":memory:")) as scratch:
                    scratch.execute(statement)
                    described = scratch.execute("SELECT name FROM pragma_table_info(?)", (name,))
                    yield name, _TableLayout(root, [column for (column,) in described])


def _valid_fields(table: Table, columns: list[str], row: Row) -> Fields | None:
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
    is_placed = fields["seq"] > 0 and schema.from_micros(fields["at"]) and Origin(fields["origin"])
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


#: A backup's token may have been revoked since, and its lease is long over.
_NEVER_FROM_A_BACKUP = (schema.tokens, schema.leases)
_SPARE_IDS = 10_000
_LAST_POSITION = 1 << 27  # No log is this long, so a position beyond it is itself damage.
_GAPS = """SELECT before + 1, seq - 1, earlier, at FROM (
    SELECT seq, at, lag(seq, 1, 0) OVER (ORDER BY seq) AS before, lag(at) OVER (ORDER BY seq) AS earlier
    FROM (SELECT seq, at FROM events WHERE space = :space UNION ALL SELECT :head + 1, NULL)
) WHERE seq > before + 1"""


def merge_logs(new: sqlite3.Connection, damaged: Salvage, backups: Sequence[Salvage]) -> tuple[int, int]:
    """Copy the events. Return how many came from the damaged file, and how many from backups."""
    _insert(new, schema.spaces, damaged.rows(schema.spaces))
    salvaged = _insert(new, schema.events, damaged.rows(schema.events))
    if schema.spaces.name not in damaged.whole:
        unnamed = set(_unnamed_spaces(new))
        _insert(
            new, schema.spaces, (_space(*names) for names in damaged.space_names() if names[0] in unnamed)
        )
    restored = 0
    for backup in backups:
        theirs = list(backup.rows(schema.spaces))
        _insert(new, schema.spaces, theirs)
        # If someone put another database in this one's place, its numbers mean other projects.
        ours = set(new.execute("SELECT id, project, user FROM spaces"))
        shared = {space["id"] for space in theirs if (space["id"], space["project"], space["user"]) in ours}
        restored += _insert(
            new, schema.events, (e for e in backup.rows(schema.events) if e["space"] in shared)
        )
    return salvaged, restored


def merge_other_tables(new: sqlite3.Connection, damaged: Salvage, backups: Sequence[Salvage]) -> list[str]:
    """Copy what is neither log nor compiled from it. Returns the tables that may have lost rows."""
    elsewhere = {schema.spaces, schema.events, schema.passages, *schema.COMPILED}
    tables = [table for table in schema.metadata.tables.values() if table not in elsewhere]
    for table in tables:
        _insert(new, table, damaged.rows(table))
        if table.name not in damaged.whole and table not in _NEVER_FROM_A_BACKUP:
            for backup in backups:
                _insert(new, table, backup.rows(table))
    new.execute(f"DELETE FROM vectors WHERE (space, model) IN ({UNEVEN_VECTORS})")  # They are made again.
    return sorted(table.name for table in tables if table.name not in damaged.whole)


def adopt_orphan_events(new: sqlite3.Connection) -> list[str]:
    """Give events whose space is lost a project of their own, which `soneca link` can join."""
    names = []
    for space in _unnamed_spaces(new):
        key, name = os.urandom(16).hex(), f"recovered-{space}"
        _insert(new, schema.spaces, [_space(space, key, "")])
        _insert(new, schema.projects, [{"key": key, "root": name}])
        names.append(name)
    return names


def reserve_lost_ids(new: sqlite3.Connection) -> None:
    """Keep new spaces from getting the id of a lost one, which a running process may still hold."""
    ((last,),) = new.execute("SELECT coalesce(max(id), 0) FROM spaces").fetchall()
    _insert(new, schema.spaces, [_space(last + _SPARE_IDS, f"unused:{last}", "")])


def close_gaps(new: sqlite3.Connection, now: datetime) -> list[Gap]:
    """Put an empty event in each lost one's place. Its id is new, so the turn can be imported again."""
    last_seq = "SELECT coalesce(max(seq), 0) FROM events WHERE space = spaces.id"
    new.execute(f"UPDATE spaces SET head = max(head, ({last_seq}))")
    named = "SELECT id, head, coalesce(root, ''), user FROM spaces LEFT JOIN projects ON key = project"
    gaps = []
    for space, head, root, user in new.execute(named).fetchall():
        for first, last, *times in new.execute(_GAPS, {"space": space, "head": head}).fetchall():
            after, before = (None if at is None else from_micros(at) for at in times)
            gaps.append(Gap(project=root, user=user, events=last - first + 1, after=after, before=before))
            _insert(new, schema.events, _blanks(space, range(first, last + 1), after or before or now))
            # Only a transcript's cursor has no slash in its name.
            new.execute("DELETE FROM cursors WHERE space = ? AND source NOT LIKE '%/%'", (space,))
    return gaps


def _blanks(space: int, seqs: range, at: datetime) -> Iterator[Fields]:
    envelope = {"type": "lost", "version": PAYLOAD_VERSION, "agent": SYSTEM, "origin": Origin.AGENT.value}
    for seq in seqs:
        yield {"space": space, "seq": seq, "id": os.urandom(10).hex(), "at": micros(at), **envelope}


def _space(id: int, project: str, user: str) -> Fields:
    counters = {"head": 0, "generation": 0, "terms_version": terms.VERSION}
    return {"id": id, "project": project, "user": user, **counters}


def _unnamed_spaces(new: sqlite3.Connection) -> list[int]:
    return [space for (space,) in new.execute("SELECT space FROM events EXCEPT SELECT id FROM spaces")]


def _insert(new: sqlite3.Connection, table: Table, rows: Iterable[Fields]) -> int:
    """Insert the plausible rows, and return how many were new."""
    return sum(
        new.execute(_insertion(table.name, tuple(row)), tuple(row.values())).rowcount
        for row in rows
        if _is_plausible(row)
    )


def _is_plausible(row: Fields) -> bool:
    return all(row.get(position, 0) < _LAST_POSITION for position in ("seq", "head"))


@cache
def _insertion(table: str, columns: tuple[str, ...]) -> str:
    names = ", ".join(f'"{column}"' for column in columns)
    return f"INSERT OR IGNORE INTO {table} ({names}) VALUES ({', '.join('?' * len(columns))})"
