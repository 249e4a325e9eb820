"""REM: what is new is set beside what was there, to merge, contradict, link and notice what recurs."""

from soneca.host import clock
from soneca.host.locale import tr
from soneca.knowledge import changes, reconciling
from soneca.knowledge.findings import Draft
from soneca.knowledge.reconciling import Match
from soneca.knowledge.relation import Relation
from soneca.language.entities import entities_in
from soneca.language.terms import terms
from soneca.model.event import Cited, Linked
from soneca.model.graph import Edge, Link
from soneca.model.item import EPISODIC, Item, Kind, Scope, Status
from soneca.model.turn import Origin
from soneca.store import graph, items, log, turns
from soneca.store.access import Access
from soneca.store.transaction import Tx

_CANDIDATES = 8
_MOST_LINKS, _MOST_CONFLICTS = 2, 3
# Shares of the shorter text's terms, and the fewest that make a share count.
_RELATED, _RELATED_BY_NAME, _SAME_PROBLEM = 0.6, 0.3, 0.5
_FEWEST_SHARED = 3
_MOST_OCCASIONS = 10  # that are kept as evidence


def is_statement(item: Item) -> bool:
    return item.status is not Status.DEPRECATED and item.kind not in EPISODIC and not item.sensitive


def connect(access: Access, id: str, *, compare: bool) -> None:
    """`compare` is for an item that may have come in unreconciled, as by git or a link."""
    with access.read() as tx:
        item = items.by_ids(tx, [id]).get(id)
        if item is None or not is_statement(item) or item.details.keys() & {"corrects", "observed"}:
            return
        matches = [m for m in reconciling.matches(tx, item) if _is_open(item, m.item)] if compare else []
        near = [
            n
            for n in items.sharing_terms(tx, terms(item.text), _CANDIDATES)
            if n.id != id and is_statement(n)
        ]
        related = _related(tx, item, near)
    if not (matches or related):
        return
    with access.write(durable=False) as tx:
        twin = reconciling.repeated(item, matches)
        if twin and (twin.scope, twin.forked_at) == (item.scope, item.forked_at):
            _merge(tx, item, twin)
            return
        _contradict(tx, item, matches)
        rivals = items.get(tx, id).conflicts
        for other, reason in related:
            if other.id not in rivals:
                log.append(tx, Linked((Link(id, Edge.MENTIONS, other.id),), reason=reason), subject=id)


def notice_recurrence(access: Access, fix: Item | Draft) -> None:
    """A problem that was mended more than once has not been mended. Its newest item says so.

    A draft counts even if it made no item, as when the agent tells the same fix in the same words.
    """
    with access.read() as tx:
        near = items.sharing_terms(tx, terms(fix.text), _CANDIDATES)
        fixes = (n for n in near if n.kind is Kind.TROUBLESHOOT and is_statement(n))
        # Fixes are all told in much the same words, so those in different files are different problems.
        fixes = (n for n in fixes if not (n.files and fix.files) or set(n.files) & set(fix.files))
        alike = sorted(
            (n for n in fixes if _share(fix, n) >= _SAME_PROBLEM), key=lambda n: (n.valid_from, n.id)
        )
        keys = [key for item in alike for key in item.details.get("recurs", {}).get("turns", ())]
        keys += [span.turn for each in (*alike, fix) for span in each.spans]
        said = turns.by_keys(tx, keys)
    # One turn for each session, and the same one as last time.
    first = {said[key].session: key for key in reversed(keys) if key in said}
    times = len(first) + sum(not item.spans for item in alike)
    if alike and times > 1:
        recurs = {
            "turns": sorted(list(first.values())[:_MOST_OCCASIONS]),
            "items": sorted(item.id for item in alike[:-1]),
        }
        with access.write(durable=False) as tx:
            reason = tr(f"it came up {times} times", f"apareceu {times} vezes")
            changes.change(tx, alike[-1].id, reason, details={"recurs": recurs})


def _is_open(item: Item, other: Item) -> bool:
    """Not a pair that a person, or a teammate's memory, has already judged."""
    if item.details.get("suggested") or other.details.get("suggested"):  # It waits for a person.
        return False
    judged = item.details.get("reviewed") or other.details.get("reviewed")
    return is_statement(other) and not judged and not (item.origin is other.origin is Origin.GIT)


def _merge(tx: Tx, one: Item, other: Item) -> None:
    """The choice depends on nothing local, so that two teammates keep the same one."""
    pair = items.by_ids(tx, [one.id, other.id]).values()
    if len(pair) < 2 or not all(map(is_statement, pair)):
        return
    kept, repeat = sorted(
        pair, key=lambda i: (i.kind is not Kind.RULE, -i.authority.rank, clock.day(i.valid_from), i.id)
    )
    merge_into(tx, repeat, kept, tr(f"it repeats {kept.id}", f"repete {kept.id}"))


def merge_into(tx: Tx, repeat: Item, kept: Item, reason: str) -> None:
    if spans := tuple(span for span in repeat.spans if span not in kept.spans):
        log.append(tx, Cited(spans), subject=kept.id)
    changes.change(tx, repeat.id, reason, details={"merged_into": kept.id})
    changes.supersede(tx, repeat, kept, reason)


def _contradict(tx: Tx, item: Item, matches: list[Match]) -> None:
    """Nobody said which of the two came in place of the other, so neither is retired."""
    doubts = [m for m in matches if m.verdict.relation in (Relation.REPLACES, Relation.CONFLICTS)]
    for match in sorted(doubts, key=lambda m: -m.verdict.confidence)[:_MOST_CONFLICTS]:
        now = items.get(tx, item.id)
        if len(now.conflicts) < _MOST_CONFLICTS and is_statement(now):
            changes.contradict(tx, now, match.item, match.verdict.reason)


def _related(tx: Tx, item: Item, near: list[Item]) -> list[tuple[Item, str]]:
    """Older items on the same subject, each with what the two have in common."""
    linked = {link.target for link in graph.leaving(tx, [item.id], (Edge.MENTIONS, Edge.DERIVED_FROM))}
    found = []
    for other in near:
        is_older = (other.recorded_at, other.valid_from, other.id) < (
            item.recorded_at,
            item.valid_from,
            item.id,
        )
        if not is_older or other.id in linked or (other.scope is Scope.USER) != (item.scope is Scope.USER):
            continue
        names = sorted((_names(item.text) | set(item.files)) & (_names(other.text) | set(other.files)))
        share = _share(item, other, fewest=1 if names else _FEWEST_SHARED)
        if names and share >= _RELATED_BY_NAME:
            found.append((share, other, tr("both are about ", "os dois tratam de ") + ", ".join(names[:3])))
        elif share >= _RELATED:
            found.append(
                (share, other, tr("they share most of their terms", "têm a maioria dos termos em comum"))
            )
    found.sort(key=lambda entry: -entry[0])
    return [
        (other, reason)
        for _, other, reason in found[: max(0, _MOST_LINKS - len(linked & {n.id for n in near}))]
    ]


def _share(one: Item | Draft, other: Item, fewest: int = _FEWEST_SHARED) -> float:
    ours, theirs = set(terms(one.text)), set(terms(other.text))
    shared = len(ours & theirs)
    return shared / min(len(ours), len(theirs)) if shared >= fewest else 0.0


def _names(text: str) -> set[str]:
    return {entity.name for entity in entities_in(text)}
