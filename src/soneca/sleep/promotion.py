"""Promotion: what was seen three times becomes a rule, and its sightings the rule's evidence."""

from dataclasses import replace

from soneca.host.caller import SYSTEM
from soneca.host.locale import tr
from soneca.knowledge import changes
from soneca.knowledge.relation import relate
from soneca.model.event import ItemAdded, ItemChanged, Linked, Noted
from soneca.model.graph import Edge, Link
from soneca.model.item import Authority, Item, Kind, Scope, Status
from soneca.model.turn import Origin, Role
from soneca.sleep import rem
from soneca.store import events, graph, items, log, notes, surveys, turns
from soneca.store.access import Access
from soneca.store.transaction import Tx

_HABITS = (Kind.PATTERN, Kind.PREFERENCE, Kind.PROCEDURE, Kind.CORRECTION)
_SIGHTINGS = 3
_SAID_AGAIN = ("said again", "dito de novo")  # The reason of a repeat's event.
#: An undo leaves this note, so a rule that was taken back or rejected is not made again.
_DONE = "sleep/promoted/"


def consider(access: Access, item: Item) -> None:
    # A convention is often worded as a fact: "API routes use Zod". Where someone lives is no rule.
    is_convention = item.kind is Kind.FACT and item.scope is not Scope.USER and not access.user
    if not (item.kind in _HABITS or (is_convention and len(item.spans) >= _SIGHTINGS)):
        return
    with access.read() as tx:
        now = items.by_ids(tx, [item.id]).get(item.id)
        if now is None or not rem.is_statement(now) or now.status is Status.DISPUTED or now.unmerged:
            return
        rivals = items.by_ids(tx, now.conflicts).values()
        wordings = [now, *(r for r in rivals if r.kind in _HABITS and relate(r.text, now.text).agrees)]
        done = [notes.get(tx, _DONE + each.id) for each in wordings]
        typed, seen = _sessions_typed_in(tx, now), sum(_sightings(tx, each) for each in wordings)
    if typed >= _SIGHTINGS and now.status is Status.VALIDATED and len(wordings) > len(rivals):
        if done[0] != "rule":
            with access.write() as tx:
                reason = tr(
                    f"a person said it in {typed} sessions", f"uma pessoa disse isso em {typed} sessões"
                )
                changes.change(tx, now.id, reason, kind=Kind.RULE, origin=Origin.TYPED, archived=False)
                log.append(tx, Noted(_DONE + now.id, "rule"))
    elif not any(done) and not is_convention and (seen >= _SIGHTINGS or _was_typed_as_a_rule(now)):
        with access.write() as tx:
            _suggest(tx, wordings, seen)


def follow_reviews(access: Access) -> None:
    """An accepted rule takes its observations' place, and a suggestion goes when the first of them does."""
    with access.read() as tx:
        rules = [rule for rule in surveys.held(tx, [Kind.RULE], tx.spaces) if "observed" in rule.details]
        found = items.by_ids(tx, (id for rule in rules for id in rule.details["observed"]))
    current = {id: item for id, item in found.items() if item.status is not Status.DEPRECATED}
    for rule in rules:
        observed = rule.details["observed"]
        if rule.status is Status.VALIDATED:
            for seen in (current[id] for id in observed if id in current):
                with access.write() as tx:
                    rem.merge_into(
                        tx, seen, rule, tr(f"it became the rule {rule.id}", f"virou a regra {rule.id}")
                    )
        elif observed[0] not in current or current[observed[0]].kind is Kind.RULE:
            with access.write() as tx:
                changes.retire(
                    tx, rule, tr("there is no more to review", "não há mais o que revisar"), undone=True
                )


def _was_typed_as_a_rule(item: Item) -> bool:
    return item.origin is Origin.FILE and bool(item.details.get("offered_as_rule"))


def _suggest(tx: Tx, wordings: list[Item], seen: int) -> None:
    """An item apart, so that rejecting the rule does not retire what was observed."""
    rule = replace(
        items.as_stored(tx, wordings[0].id),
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
        details={"suggested": True, "observed": [item.id for item in wordings]},
        spans=tuple(dict.fromkeys(span for item in wordings for span in item.spans)),
    )
    reason = tr(f"seen {seen} times", f"visto {seen} vezes")
    reason = reason if seen >= _SIGHTINGS else tr("written under Regras", "escrito sob Regras")
    reason += tr("; it waits for `soneca review`", "; espera por `soneca review`")
    log.append(
        tx, ItemAdded(rule, reason), Linked(tuple(Link(rule.id, Edge.DERIVED_FROM, i.id) for i in wordings))
    )
    log.append(tx, *(Noted(_DONE + item.id, "suggested") for item in wordings))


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
