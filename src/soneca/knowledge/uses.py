"""Counting uses, which is what keeps an item out of the archive."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from soneca.host import clock
from soneca.host.locale import tr
from soneca.knowledge import changes
from soneca.model.errors import Unavailable
from soneca.model.item import Item
from soneca.store import items
from soneca.store.access import Access

#: Uses closer together than this count once, or a long session on one topic would fill the log.
_ONE_USE = timedelta(hours=1)


def served(access: Access, item_ids: Iterable[str], session: str | None = None) -> None:
    """The items were opened, or served for a prompt that they match. Ids of turns are ignored."""
    with replace(access, wide=False).read() as tx:  # A team's item is not this project's to change.
        due = [item for item in items.by_ids(tx, item_ids).values() if _is_due(item)]
    if due:
        # A use that goes uncounted is better than a prompt that waits for an import.
        with suppress(Unavailable), access.write(durable=False, patient=False) as tx:
            for item in due:
                reason = tr("used", "usado") + (f" ({session})" if session else "")
                changes.change(tx, item.id, reason, uses=item.uses + 1, last_used_at=tx.now, archived=False)


def _is_due(item: Item) -> bool:
    return item.archived or item.last_used_at is None or abs(clock.now() - item.last_used_at) >= _ONE_USE
