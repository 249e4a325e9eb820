"""Whether the file is sound, and whether the state agrees with the log."""

from sqlalchemy import Table, func, select

from soneca.host.locale import tr
from soneca.model.reports import Check
from soneca.store.access import Access
from soneca.store.schema.index import passages
from soneca.store.schema.log import events
from soneca.store.schema.state import calls, items, turns
from soneca.store.transaction import Tx

_COMPILED_FROM: dict[str, Table] = {"message": turns, "tool_call": calls, "item_added": items}


def checks(access: Access) -> list[Check]:
    with access.read() as tx:
        verdict = tx.sql("PRAGMA quick_check(1)").fetchone()[0] if tx.is_sqlite else "ok"
        if verdict != "ok":
            remedy = tr(
                "Run `soneca export FILE`, move the database away, and import the file.",
                "Rode `soneca export ARQUIVO`, mova o banco de dados e importe o arquivo.",
            )
            return [Check("database", False, " ".join(verdict.split()), remedy)]
        reach = access.reach(tx)
        astray = sum(_disagreements(tx, space.id) for space in reach)
    total = sum(space.head for space in reach)
    state = Check(
        "state", True, tr(f"agrees with the log's {total} events", f"confere com os {total} eventos do log")
    )
    if astray:
        detail = tr(f"differs from the log in {astray} rows", f"difere do log em {astray} linhas")
        state = Check(
            "state", False, detail, tr("Run `soneca doctor --rebuild`.", "Rode `soneca doctor --rebuild`.")
        )
    return [Check("database", True, access.database.name), state]


def _disagreements(tx: Tx, space: int) -> int:
    kept = select(events.c.type, func.count()).where(events.c.space == space, events.c.payload.is_not(None))
    logged = dict(tx.connection.execute(kept.group_by(events.c.type)).all())

    def distinct(table: Table) -> int:
        return tx.connection.scalar(select(func.count(table.c.seq.distinct())).filter_by(space=space)) or 0

    searchable = logged.get("message", 0) + logged.get("item_added", 0)
    astray = sum(abs(logged.get(type, 0) - distinct(table)) for type, table in _COMPILED_FROM.items())
    return astray + abs(searchable - distinct(passages))
