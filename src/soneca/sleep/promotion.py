"""Promotion: what was seen three times becomes a rule, and its sightings the rule's evidence."""

from dataclasses import replace

from soneca.host.caller import SYSTEM
from soneca.host.locale import tr
from soneca.knowledge import changes
from soneca.model.event import ItemAdded, ItemChanged, Linked, Noted
from soneca.model.graph import Edge, Link
from soneca.model.item import Authority, Item, Kind, Status
from soneca.model.turn import Origin, Role
from soneca.sleep import rem
from soneca.store import events, graph, items, log, notes, surveys, turns
from soneca.store.access import Access
from soneca.store.transaction import Tx

KINDS = (Kind.PATTERN, Kind.PREFERENCE, Kind.PROCEDURE, Kind.CORRECTION)

_SIGHTINGS = 3
_SAID_AGAIN = ("said again", "dito de novo")  # The reason of a repeat's event.
#: An undo leaves this note, so a rule that was taken back or rejected is not made again.
_DONE = "sleep/promoted/"


def consider(access: Access, id: str) -> None:
    with access.read() as tx:
        item = items.by_ids(tx, [id]).get(id)
        if item is None or not rem.is_statement(item) or item.status is Status.DISPUTED or item.unmerged:
            return
        done, typed, seen = notes.get(tx, _DONE + id), _sessions_typed_in(tx, item), _sightings(tx, item)
    is_sure = typed >= _SIGHTINGS and item.status is Status.VALIDATED and not item.conflicts
    if is_sure and done != "rule":
        with access.write() as tx:
            reason = tr(f"a person said it in {typed} sessions", f"uma pessoa disse isso em {typed} sessões")
            changes.change(tx, id, reason, kind=Kind.RULE, origin=Origin.TYPED, archived=False)
            log.append(tx, Noted(_DONE + id, "rule"))
    elif max(seen, typed) >= _SIGHTINGS and not done:
        with access.write() as tx:
            _suggest(tx, item, max(seen, typed))


def follow_reviews(access: Access) -> None:
    """An accepted rule takes its observation's place, and a suggestion goes when its observation does."""
    with access.read() as tx:
        rules = [rule for rule in surveys.held(tx, [Kind.RULE], tx.spaces) if "observed" in rule.details]
        observed = items.by_ids(tx, (rule.details["observed"] for rule in rules))
    for rule in rules:
        seen = observed.get(rule.details["observed"])
        stands = seen and seen.status is not Status.DEPRECATED
        if seen and stands and rule.status is Status.VALIDATED:
            with access.write() as tx:
                rem.merge_into(
                    tx, seen, rule, tr(f"it became the rule {rule.id}", f"virou a regra {rule.id}")
                )
        elif rule.status is not Status.VALIDATED and not (seen and stands and seen.kind is not Kind.RULE):
            with access.write() as tx:
                changes.retire(
                    tx, rule, tr("there is no more to review", "não há mais o que revisar"), undone=True
                )


def _suggest(tx: Tx, item: Item, seen: int) -> None:
    """An item apart, so that rejecting the rule does not retire what was observed."""
    rule = replace(
        items.as_stored(tx, item.id),
        id=changes.new_id(),
        kind=Kind.RULE,
        status=Status.PROPOSED,
        author=SYSTEM,
        authority=Authority.AGENT,
        recorded_at=tx.now,
        last_used_at=None,
        uses=0,
        pinned=False,
        archived=False,
        details={"suggested": True, "observed": item.id},
    )
    reason = tr(
        f"seen {seen} times; it waits for `soneca review`", f"visto {seen} vezes; espera por `soneca review`"
    )
    log.append(tx, ItemAdded(rule, reason), Linked((Link(rule.id, Edge.DERIVED_FROM, item.id),)))
    log.append(tx, Noted(_DONE + item.id, "suggested"))


def _sessions_typed_in(tx: Tx, item: Item) -> int:
    """The first span of a claim is the statement itself; the others only frame it."""
    claims = (
        (entry.event.payload for entry in events.about(tx, item.id)) if len(item.spans) >= _SIGHTINGS else ()
    )
    vouched = (
        next((link.source for link in claim.links if link.edge is Edge.ASSERTS), "")
        for claim in claims
        if isinstance(claim, Linked)
        and any(n.details.get("authority") == Authority.PERSON for n in claim.nodes)
    )
    said = turns.by_keys(tx, set(vouched) & {span.turn for span in item.spans}).values()
    return len({turn.session for turn in said if turn.role is Role.USER and turn.origin is Origin.TYPED})


def _sightings(tx: Tx, item: Item) -> int:
    """Each time that it was stated, in a turn, a file or a call. A repeat raises the salience."""
    claims = sum(
        link.target.startswith("claim:") for link in graph.leaving(tx, [item.id], [Edge.DERIVED_FROM])
    )
    changed = (entry.event.payload for entry in events.about(tx, item.id))
    repeats = sum(isinstance(change, ItemChanged) and change.reason in _SAID_AGAIN for change in changed)
    return max(claims, 1 + repeats)
