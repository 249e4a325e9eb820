"""OpenCode's own SQLite database, which is only ever read."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from soneca.host.locale import tr
from soneca.model.errors import BadInput

_TABLES = frozenset({"session", "message", "part"})


def is_database(path: Path) -> bool:
    with _opened(path) as database:
        return _TABLES.issubset(row["name"] for row in database.execute("SELECT name FROM sqlite_master"))


def sessions(path: Path) -> list[dict[str, Any]]:
    """Oldest first, with the fields that `opencode export` gives."""
    with _opened(path) as database:
        rows = [dict(row) for row in database.execute("SELECT * FROM session ORDER BY time_created, id")]
    return [
        row | {"parentID": row.get("parent_id"), "permission": _parsed(row.get("permission"))} for row in rows
    ]


def messages(path: Path, session: str) -> Iterator[dict[str, Any]]:
    """A session's messages in order, as `opencode export` prints them."""
    with _opened(path) as database:
        query = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
        for id, data in database.execute(query, [session]).fetchall():
            parts = database.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", [id])
            if isinstance(info := _parsed(data), dict):
                yield {"info": info | {"id": id}, "parts": [_parsed(part) for (part,) in parts]}


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            yield database
    except sqlite3.Error as error:
        raise BadInput(
            cause=tr(f"The database cannot be read: {error}.", f"O banco não pode ser lido: {error}."),
            remedy=tr(
                "If it is OpenCode's, import the output of `opencode export`.",
                "Se ele é do OpenCode, importe a saída de `opencode export`.",
            ),
        ) from error


def _parsed(data: Any) -> Any:
    try:
        return json.loads(data)
    except (TypeError, ValueError, RecursionError):
        return None
