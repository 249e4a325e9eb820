"""Which passages hold each term: in FTS5 on SQLite, and in a plain table on PostgreSQL."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from soneca.store.transaction import Tx

_SPACE_SHIFT = 32
_FROM_FTS = f"SELECT group_concat(doc & {(1 << _SPACE_SHIFT) - 1}) FROM occurrences WHERE term = ?"
_FROM_TABLE = """SELECT rtrim(string_agg(repeat(n || ',', count), '' ORDER BY n), ',')
    FROM postings WHERE space = ? AND term = ?"""
_NEW_IN_TABLE = """SELECT term, n FROM postings, generate_series(1, count)
    WHERE space = ? AND n >= ? AND term = ANY(?) ORDER BY n"""
_OUT_OF_FTS = "DELETE FROM postings WHERE rowid BETWEEN ? AND ?"
_INTO_TABLE = "INSERT INTO postings SELECT ?, * FROM unnest(?::text[], ?::int[], ?::int[])"


def add(tx: Tx, space: int, passages: Sequence[tuple[int, list[str]]]) -> None:
    """Index passages, each given as its number and its terms."""
    if tx.is_sqlite:
        rows = [(space << _SPACE_SHIFT | n, f" {space}:".join(["", *terms])) for n, terms in passages]
        tx.driver.executemany("INSERT INTO postings (rowid, terms) VALUES (?, ?)", rows)
    elif counted := [(term, n, count) for n, terms in passages for term, count in Counter(terms).items()]:
        tx.sql(_INTO_TABLE, space, *map(list, zip(*counted, strict=True)))


def clear(tx: Tx, space: int) -> None:
    if tx.is_sqlite:
        tx.sql(_OUT_OF_FTS, *_rowids(space, 0))
    else:
        tx.sql("DELETE FROM postings WHERE space = ?", space)


def renumber(tx: Tx, space: int, first: int, numbers: Mapping[int, int]) -> None:
    """From passage `first` on, keep only those in `numbers`, each under its new number."""
    found: dict[int, list[str]] = {}
    if tx.is_sqlite:
        found = dict(_from_fts(tx, space, first))
        tx.sql(_OUT_OF_FTS, *_rowids(space, first))
    else:
        for n, term, count in tx.sql(
            "DELETE FROM postings WHERE space = ? AND n >= ? RETURNING n, term, count", space, first
        ):
            found.setdefault(n, []).extend([term] * count)
    add(tx, space, [(new, found.get(old, [])) for old, new in numbers.items()])


def of(tx: Tx, space: int, term: str) -> str:
    """The number of the passage of each occurrence, in order and with commas between.

    One string is several times faster to pass to numpy than a row for each.
    """
    found = tx.sql(_FROM_FTS, f"{space}:{term}") if tx.is_sqlite else tx.sql(_FROM_TABLE, space, term)
    return found.fetchone()[0] or ""


def since(tx: Tx, space: int, first: int, wanted: Collection[str]) -> dict[str, list[int]]:
    """For those of the terms that occur from passage `first` on, the number of each occurrence, in order."""
    if not wanted:
        return {}
    if tx.is_sqlite:
        rows = [(term, n) for n, terms in _from_fts(tx, space, first) for term in terms if term in wanted]
    else:
        rows = tx.sql(_NEW_IN_TABLE, space, first, list(wanted)).fetchall()
    found: dict[str, list[int]] = {}
    for term, n in rows:
        found.setdefault(term, []).append(n)
    return found


def _from_fts(tx: Tx, space: int, first: int) -> Iterator[tuple[int, list[str]]]:
    query = "SELECT rowid, terms FROM postings WHERE rowid BETWEEN ? AND ? ORDER BY rowid"
    for rowid, text in tx.sql(query, *_rowids(space, first)):
        yield rowid - (space << _SPACE_SHIFT), text.split(f" {space}:")[1:]


def _rowids(space: int, first: int) -> tuple[int, int]:
    return (space << _SPACE_SHIFT) + first, (space + 1 << _SPACE_SHIFT) - 1
