"""Where scopes disagree, the narrower one is served: user, then project, then team, then org."""

from collections.abc import Iterable
from dataclasses import replace

from soneca.context.frame import Line
from soneca.context.lines import item_line, may_be_served
from soneca.knowledge import reconciling
from soneca.knowledge.relation import Relation, relate
from soneca.model.item import Item, Scope, Status
from soneca.store import items
from soneca.store.transaction import Tx

_WIDTH = {scope: width for width, scope in enumerate(Scope)}


def narrowed(tx: Tx, offered: Iterable[Line]) -> list[Line]:
    """The lines, each with the narrower item in the place of one that it overrules."""
    offered = list(offered)
    if not (tx.shared or _has_a_personal_rival(tx, offered)):
        return offered
    quoted = items.by_ids(tx, (each.id for line in offered for each in (line, *line.requires)))
    winners = {id: winner for id, item in quoted.items() if (winner := _overruling(tx, item))}
    kept = []
    for line in offered:
        own = (
            replace(item_line(winners[line.id], line.block), quota=line.quota) if line.id in winners else line
        )
        requires = tuple(each for each in own.requires if each.id not in winners)
        kept.append(replace(own, requires=requires))
    return kept


def _has_a_personal_rival(tx: Tx, offered: list[Line]) -> bool:
    linked = [each.id for line in offered if line.requires for each in (line, *line.requires)]
    return tx.space != tx.personal and bool(linked and items.by_ids(replace(tx, space=tx.personal), linked))


def _overruling(tx: Tx, item: Item) -> Item | None:
    if item.status is Status.DEPRECATED or item.scope is Scope.USER:
        return None
    if item.scope is Scope.PROJECT:  # Reconciling has already linked it to what may say otherwise.
        near = list(items.by_ids(tx, item.conflicts).values())
    else:
        near = [match.item for match in reconciling.matches(tx, item)]
    rivals = [
        rival
        for rival in near
        if _WIDTH[rival.scope] < _WIDTH[item.scope]
        and rival.status is Status.VALIDATED
        and may_be_served(rival)
        and not _is_own_exception(item, rival)
        and relate(item.text, rival.text).relation is not Relation.INDEPENDENT
    ]
    winner = min(rivals, key=lambda rival: _WIDTH[rival.scope], default=None)
    return winner and (_overruling(tx, winner) or winner)


def _is_own_exception(wider: Item, narrower: Item) -> bool:
    """Someone who later says otherwise for one project means it there, so both are shown."""
    is_later = wider.valid_from > narrower.valid_from
    return wider.scope is Scope.PROJECT and wider.author == narrower.author and is_later
