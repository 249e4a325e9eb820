"""What was injected and learned lately."""

from datetime import timedelta

from soneca.context import served
from soneca.model.agents import Injection, Recent
from soneca.model.item import Kind
from soneca.store import items, turns
from soneca.store.access import Access

_MOST = 2000


def recent(access: Access, days: int) -> Recent:
    with access.read() as tx:
        since = (tx.now - timedelta(days=days - 1)).replace(hour=0, minute=0, second=0, microsecond=0)
        packs = [pack for pack in served.latest(access, _MOST, None) if pack.tokens and pack.at >= since]
        ids = {id for pack in packs for id in pack.sources}
        texts = {id: item.text for id, item in items.by_ids(tx, ids).items()}
        for id in ids - texts.keys():
            # A builder's "t1" stands in every session, and then there is no telling which was quoted.
            if len(found := [turn for turn in turns.by_id(tx, id) if turn.id == id]) == 1:
                texts[id] = found[0].text
        learned = items.with_sources(tx, [i for i in items.where(tx, limit=_MOST) if i.recorded_at >= since])
    injected = (
        Injection(
            at=pack.at,
            agent=pack.agent,
            session=pack.session,
            is_brief=not pack.prompt,
            tokens=pack.tokens,
            quoted={id: texts[id] for id in pack.sources if id in texts},
        )
        for pack in reversed(packs)
    )
    shown = (item for item in reversed(learned) if not item.sensitive and item.kind is not Kind.CHECKPOINT)
    return Recent(tuple(injected), tuple(shown))
