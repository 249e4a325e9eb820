"""Filling an empty database from a damaged file, and from backups where that file has gaps."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache

from sqlalchemy import Table

from soneca.host.caller import SYSTEM
from soneca.language import terms
from soneca.model.event import PAYLOAD_VERSION
from soneca.model.reports import Gap
from soneca.model.turn import Origin
from soneca.store import schema
from soneca.store.recovery.damage import UNEVEN_VECTORS
from soneca.store.recovery.salvage import Fields, Salvage
from soneca.store.schema import micros, moment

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


def merge_the_rest(new: sqlite3.Connection, damaged: Salvage, backups: Sequence[Salvage]) -> list[str]:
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


def name_the_unnamed(new: sqlite3.Connection) -> list[str]:
    """Give events whose space is lost a project of their own, which `soneca link` can join."""
    names = []
    for space in _unnamed_spaces(new):
        key, name = os.urandom(16).hex(), f"recovered-{space}"
        _insert(new, schema.spaces, [_space(space, key, "")])
        _insert(new, schema.projects, [{"key": key, "root": name}])
        names.append(name)
    return names


def retire_lost_ids(new: sqlite3.Connection) -> None:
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
            after, before = (None if at is None else moment(at) for at in times)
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
