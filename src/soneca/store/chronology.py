"""Order in time, when the clock has gone back. What is dated in the future takes its place from the log."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, and_

from soneca.store.schema import micros
from soneca.store.transaction import Tx


def stamped(
    tx: Tx, query: Select[Any], at: ColumnElement[int], seq: ColumnElement[int], stored_at: ColumnElement[int]
) -> Select[Any]:
    """The query with what `oldest_first` needs at the end of each row.

    A future date that a caller gave is left alone: the clock must have been there when it was stored.
    """
    now = micros(tx.now)
    return query.add_columns(
        at.label("moment"), seq.label("place"), and_(at > now, stored_at > now).label("ahead")
    )


def oldest_first(rows: Iterable[Row[Any]]) -> list[Row[Any]]:
    """Sort `stamped` rows by time. One dated in the future follows all that was logged before it."""
    reached, placed = -(1 << 63), []
    for row in sorted(rows, key=lambda row: row.place):
        reached = reached if row.ahead else max(reached, row.moment)
        placed.append((reached if row.ahead else row.moment, row))
    return [row for _, row in sorted(placed, key=lambda each: each[0])]


def newest_first(tx: Tx, query: Select[Any], limit: int | None, offset: int) -> list[Row[Any]]:
    """A page of a `stamped` query."""
    moment, place = query.selected_columns.moment.desc(), query.selected_columns.place.desc()
    by_date = query.order_by(moment, place)
    page = list(tx.connection.execute(by_date.limit(limit).offset(offset or None)))
    top = tx.connection.execute(by_date.limit(1)).all() if offset else page
    if not (top and top[0].ahead):
        return page
    end = None if limit is None else offset + limit
    rows = {
        row for order in (by_date, query.order_by(place)) for row in tx.connection.execute(order.limit(end))
    }
    return oldest_first(rows)[::-1][offset:end]
