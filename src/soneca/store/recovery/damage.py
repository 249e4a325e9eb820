"""What is wrong with a SQLite file, in any of its spaces. Each function gives the first fault, or None."""

import sqlite3
from contextlib import suppress

from sqlalchemy import LargeBinary

from soneca.host.locale import tr
from soneca.model.errors import Unavailable
from soneca.store import events, schema

_NOT_JSON = ("payload", "vector")
_KEYWORD_TABLES = {"postings", "occurrences"}
_HEADS = """SELECT coalesce(sum(head), 0), (SELECT count(*) FROM events) FROM spaces"""
#: Each space and model whose vectors are not all of one size.
UNEVEN_VECTORS = """SELECT space, model FROM vectors GROUP BY space, model
    HAVING min(length(vector)) != max(length(vector))"""


def in_the_log(driver: sqlite3.Connection) -> str | None:
    """Return the first fault in the pages or events. Backups are checked so, at any schema revision."""
    if fault := _in_the_pages(driver, "quick_check"):
        return fault
    return in_the_events(driver)


def anywhere(driver: sqlite3.Connection) -> str | None:
    # A recent SQLite checks the keyword index too, against what this connection last saw of it.
    with suppress(sqlite3.DatabaseError):
        driver.execute("SELECT 1 FROM postings LIMIT 1").fetchall()
    checks = _in_the_schema, in_the_events, _in_the_bodies, _in_the_keywords, _in_the_vectors
    return _in_the_pages(driver, "integrity_check") or next(filter(None, (c(driver) for c in checks)), None)


def _in_the_pages(driver: sqlite3.Connection, pragma: str) -> str | None:
    (verdict,) = driver.execute(f"PRAGMA {pragma}(1)").fetchall()[0]
    return None if verdict == "ok" else str(verdict.splitlines()[-1])


def _in_the_schema(driver: sqlite3.Connection) -> str | None:
    tables = schema.metadata.tables
    wanted = {*tables, *(str(index.name) for table in tables.values() for index in table.indexes)}
    present = {name for (name,) in driver.execute("SELECT name FROM sqlite_master")}
    names = ", ".join(sorted((wanted | _KEYWORD_TABLES) - present))
    return tr(f"it lacks {names}", f"falta {names}") if names else None


def in_the_events(driver: sqlite3.Connection) -> str | None:
    ((written, held),) = driver.execute(_HEADS).fetchall()
    if written != held:
        return tr(f"the log has {held} events of {written}", f"o log tem {held} eventos de {written}")
    unreadable = 0
    for (payload,) in driver.execute("SELECT CAST(payload AS BLOB) FROM events WHERE payload IS NOT NULL"):
        try:
            events.decode_payload(payload)
        except Unavailable:
            unreadable += 1
    if unreadable:
        return tr(f"events that cannot be read: {unreadable}", f"eventos ilegíveis: {unreadable}")
    return None


def _in_the_bodies(driver: sqlite3.Connection) -> str | None:
    """Check the JSON columns. SQLite does not look inside a value, which may fill whole pages."""
    for table in schema.metadata.tables.values():
        for name in json_columns(table.name):
            broken = f"{name} IS NOT NULL AND NOT json_valid(CAST({name} AS TEXT))"
            if driver.execute(f"SELECT 1 FROM {table.name} WHERE {broken} LIMIT 1").fetchall():
                return tr(f"a row of {table.name} cannot be read", f"uma linha de {table.name} é ilegível")
    return None


def json_columns(table: str) -> list[str]:
    columns = schema.metadata.tables[table].c
    return [c.name for c in columns if isinstance(c.type, LargeBinary) and c.name not in _NOT_JSON]


def _in_the_keywords(driver: sqlite3.Connection) -> str | None:
    ((passages, terms),) = driver.execute("SELECT count(*), total(length) FROM passages").fetchall()
    ((posted,),) = driver.execute("SELECT count(*) FROM postings").fetchall()
    ((occurrences,),) = driver.execute("SELECT count(*) FROM occurrences").fetchall()
    if posted != passages or occurrences < terms:
        return tr("the keyword index is incomplete", "o índice de palavras está incompleto")
    return None


def _in_the_vectors(driver: sqlite3.Connection) -> str | None:
    fault = tr("its vectors differ in size", "seus vetores diferem em tamanho")
    return fault if driver.execute(UNEVEN_VECTORS).fetchall() else None
