"""A laptop takes what changed on the team server, and never over a change of its own that is still to go."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from soneca.host.locale import tr
from soneca.model.item import Scope, Status
from soneca.store import items, syncing
from soneca.store.syncing import Agreement
from soneca.store.transaction import Tx
from soneca.sync import arriving, sharing
from soneca.sync.outgoing import standing_in
from soneca.sync.wire import Change, Outcome, Shared, Standing, Verdict

_FATE = ("status", "valid_until", "ending", "superseded_by")
_VOUCHING = ("authority", "origin", "reviewed")


def confirm(tx: Tx, change: Change, outcome: Outcome) -> None:
    """Note what the server took of a change. What it did not take stays true here."""
    id, after = change.item.id, change.item.standing
    theirs = standing_in(syncing.agreed(tx, [id]).get(id, Agreement()).theirs)
    if outcome.verdict in (Verdict.APPLIED, Verdict.DISPUTED):
        theirs = replace(theirs, **_news(change.before, after)) if theirs and change.before else after
    elif outcome.verdict is Verdict.LIMITED and theirs is None:
        theirs = replace(sharing.as_an_agents(after), pinned=False)
    _agree(tx, id, after, theirs)


def take(
    tx: Tx, arrived: Sequence[Shared], joined: datetime, scope: Scope = Scope.PROJECT
) -> tuple[int, list[str]]:
    """Store pulled items. Return how many came or changed, and the ids that the server is behind on."""
    erasures, held = sharing.erasures(tx), items.by_ids(tx, (item.id for item in arrived))
    added, behind = [], []
    for item in arrived:
        if item.id in held or item.standing.kind in sharing.LOCAL_KINDS or syncing.added_by(tx, item.id):
            continue
        if buried := arriving.buried_by(item, erasures):  # So the server does hold some of what was erased.
            syncing.owe(tx, (erasure.id for erasure in buried if erasure.at >= joined))
        else:
            arriving.add(tx, item, _reason(), erasures, scope)
            arriving.link_conflicts(tx, item.id, item.standing.conflicts, (), _reason())
            added.append(item)
    agreed = syncing.agreed(tx, held)
    changed = 0
    for item in (item for item in arrived if item.id in held):
        if (
            item.id not in agreed
            and held[item.id].status is Status.DEPRECATED
            and not item.standing.has_ended
        ):
            _agree(tx, item.id, item.standing, item.standing)
            behind.append(item.id)
        else:
            changed += adopt(tx, item.id, item.standing)
    for item in added:
        _agree(tx, item.id, sharing.standing_by_id(tx, item.id), item.standing)
    return len(added) + changed, behind


def adopt(tx: Tx, id: str, standing: Standing) -> bool:
    """Apply what changed on the server since the last exchange. Return whether the item changed."""
    item = sharing.stored(tx, [id]).get(id)
    is_early = standing.superseded_by and not syncing.added_by(tx, standing.superseded_by)
    if item is None or is_early or not sharing.may_leave(item):  # A later page brings it with its successor.
        return False
    ours, theirs = map(standing_in, syncing.agreed(tx, [id]).get(id, Agreement()))
    here = sharing.standing_of(tx, item)
    if ours and replace(here, conflicts=()) != replace(ours, conflicts=()):
        return False
    if (merged := _merged(here, theirs, standing)) != here:
        arriving.set_standing(tx, id, merged, _reason())
    known = set(theirs.conflicts if theirs else ())
    added = set(standing.conflicts) - known
    gone = syncing.agreed(tx, known - set(standing.conflicts))
    removed = {other for other, agreement in gone.items() if agreement.theirs}
    arriving.link_conflicts(tx, id, added, removed, _reason())
    conflicts = tuple(sorted((set((ours or here).conflicts) | set(items.by_ids(tx, added))) - removed))
    _agree(tx, id, replace(sharing.standing_by_id(tx, id), conflicts=conflicts), standing)
    return merged != here or conflicts != here.conflicts


def _merged(here: Standing, theirs: Standing | None, standing: Standing) -> Standing:
    news = _news(theirs, standing)
    news.pop("conflicts", None)
    if standing.ending == "forgotten":  # The server does not know of the uses here.
        news = {name: value for name, value in news.items() if name not in _FATE}
    elif news.keys() & _FATE:
        news |= {name: getattr(standing, name) for name in _FATE}
    was_lowered = theirs is not None and theirs.authority.rank > standing.authority.rank
    if standing.authority.rank < here.authority.rank and not was_lowered:
        # The server never had this confirmation, so what it decided was decided about a weaker item.
        is_retired = "status" in news and standing.has_ended and standing.ending != "merged_into"
        news = {name: value for name, value in news.items() if name not in _FATE + _VOUCHING}
        news |= {"status": Status.DISPUTED} if is_retired and not here.has_ended else {}
    return replace(here, **news)


def _news(old: Standing | None, new: Standing) -> dict[str, Any]:
    return {name: value for name, value in asdict(new).items() if old is None or getattr(old, name) != value}


def _agree(tx: Tx, id: str, ours: Standing, theirs: Standing | None) -> None:
    syncing.agree(
        tx, id, Agreement(msgspec.json.encode(ours), msgspec.json.encode(theirs) if theirs else None)
    )


def _reason() -> str:
    return tr("from the team server", "veio do servidor da equipe")
