"""The brief: the always-on layers in one pack, for the start of a session or after a compaction."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain

from soneca.context import focus, served, settings, summaries, window
from soneca.context.reflections import reflection_headings, reflection_lines
from soneca.context.render import (
    Limits,
    Line,
    conflicts_of,
    fit,
    item_line,
    may_be_served,
    prefer_narrower_scope,
)
from soneca.host.locale import tr
from soneca.language.text import count_tokens
from soneca.model.item import Item, Kind, Status
from soneca.model.pack import Pack
from soneca.store import items
from soneca.store.access import Access
from soneca.store.transaction import Tx

_QUOTAS = {"handoff": 3, "rules": 30, "loops": 8, "working": 1}
_SHARES = {"rules": 0.4, "loops": 0.2}
_RULES_READ = 300
_OPEN = (Status.VALIDATED, Status.PROPOSED)


def brief(access: Access, session: str | None, budget: int, known: Collection[str]) -> Pack:
    """Standing here is not a use of an item, or nothing in the brief could ever be archived."""
    budget = min(budget, settings.ALWAYS_ON)
    with access.read() as tx:
        lines = prefer_narrower_scope(
            tx,
            chain(
                (
                    summaries.episode_line(tx, item, "handoff")
                    for item in summaries.waiting_handoffs(tx, session)
                ),
                focus.identity_lines(tx, "identity"),
                focus.focus_lines(access, tx, "focus"),
                _with_rivals(tx, _rules(tx), "rules"),
                _with_rivals(tx, _open_loops(tx), "loops"),
                window.working_lines(access, tx, session, "working") if session else (),
            ),
        )
    shares = {block: int(share * budget) for block, share in _SHARES.items()} | {"working": settings.WORKING}
    limits = Limits(tokens=budget, size=settings.HOOK_BYTES, block_tokens=shares, quotas=_QUOTAS)
    fitted = fit(
        reflection_lines(access, None, session) + lines, reflection_headings() | _headings(), limits, known
    )
    pack = Pack(
        text=fitted.text, tokens=count_tokens(fitted.text), sources=fitted.sources, left_out=fitted.left_out
    )
    served.record(access, pack, None, session)
    return pack


def _rules(tx: Tx) -> list[Item]:
    rules = items.where(tx, kinds=[Kind.RULE], statuses=[Status.VALIDATED], archived=False, limit=_RULES_READ)
    pinned = [
        item
        for item in items.where(tx, pinned=True, limit=_RULES_READ)
        if item.status is not Status.DEPRECATED
    ]
    return sorted(rules + pinned, key=lambda item: (not item.pinned, -item.salience))


def _open_loops(tx: Tx) -> list[Item]:
    most = 3 * _QUOTAS["loops"]
    disputes = items.where(tx, statuses=[Status.DISPUTED], archived=False, limit=most)
    tasks = items.where(tx, kinds=[Kind.TASK], statuses=_OPEN, archived=False, limit=most)
    return sorted(disputes + tasks, key=lambda item: item.status is Status.PROPOSED)


def _with_rivals(tx: Tx, chosen: list[Item], block: str) -> Iterator[Line]:
    rivals = conflicts_of(tx, chosen)
    for item in filter(may_be_served, chosen):
        yield replace(item_line(item, block), requires=tuple(item_line(o, "loops") for o in rivals[item.id]))


def _headings() -> dict[str, str]:
    return {
        "handoff": tr("Handoff to you", "Passagem para você"),
        "identity": tr("Identity", "Identidade"),
        "focus": tr("Focus", "Foco"),
        "rules": tr("Rules", "Regras"),
        "loops": tr("Open loops", "Em aberto"),
        "working": tr("This session", "Esta sessão"),
    }
