"""Looking back at what was served."""

from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import count, takewhile

import msgspec

from soneca.context import served
from soneca.context.plans import plan_for
from soneca.context.settings import ContextSettings
from soneca.knowledge import browsing
from soneca.model.browsing import Inspection, Sent
from soneca.model.pack import Served
from soneca.model.search import Hit
from soneca.model.turn import Role
from soneca.store import notes, turns
from soneca.store.access import Access
from soneca.store.transaction import Tx

_AT_ONCE = 500
_TURNS_SEARCHED = 400  # of a session's last, for the prompt


class _Cost(msgspec.Struct):
    at: datetime
    tokens: int


_decode_cost = msgspec.json.Decoder(_Cost).decode


def inspections(access: Access, limit: int, offset: int) -> list[Inspection]:
    settings = access.settings.section(ContextSettings)
    with access.read() as tx:
        bodies = notes.last_under(tx, served.NOTE, limit, offset)
        packs = [msgspec.json.decode(body, type=Served) for body in bodies]
        # The record holds only a digest of the prompt, so that erasing the turn erases the words.
        prompts = {
            served.digest(access, text): turn.text
            for session in {pack.session for pack in packs if pack.session and pack.prompt}
            for turn in turns.of_session(tx, session, last=_TURNS_SEARCHED)
            if turn.role is Role.USER
            for text in {turn.text, turn.text.strip()}
        }
        hits = {hit.id: hit for hit in browsing.named(tx, (id for pack in packs for id in _ids(pack)))}
        excerpts = browsing.quoted(tx, [span for pack in packs for span in pack.spans])
    return [
        Inspection(
            served=pack,
            prompt=prompts.get(pack.prompt),
            plan=plan_for(pack.depth, pack.intent, settings, risky="risk" in pack.signals),
            named=_named(pack, hits | {excerpts[s].id: excerpts[s] for s in pack.spans if s in excerpts}),
        )
        for pack in packs
    ]


def sent(tx: Tx, days: int) -> list[Sent]:
    zone, first = tx.now.tzinfo, tx.now.date() - timedelta(days=days - 1)
    packs, silent, tokens = Counter[date](), Counter[date](), Counter[date]()
    dated = ((cost.at.astimezone(zone).date(), cost.tokens) for cost in _costs(tx))
    for day, spent in takewhile(lambda each: each[0] >= first, dated):
        packs[day] += 1
        silent[day] += not spent
        tokens[day] += spent
    return [
        Sent(day, packs[day], silent[day], tokens[day]) for day in (first + timedelta(n) for n in range(days))
    ]


def _costs(tx: Tx) -> Iterator[_Cost]:
    for offset in count(0, _AT_ONCE):
        bodies = notes.last_under(tx, served.NOTE, _AT_ONCE, offset)
        yield from map(_decode_cost, bodies)
        if len(bodies) < _AT_ONCE:
            return


def _named(pack: Served, hits: dict[str, Hit]) -> tuple[Hit, ...]:
    return tuple(hits[id] for id in _ids(pack) if id in hits)


def _ids(pack: Served) -> list[str]:
    return list(dict.fromkeys([*pack.sources, *(each.id for each in pack.left_out)]))
