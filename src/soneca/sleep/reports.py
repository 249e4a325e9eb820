"""What a sleep changed and why, read from the events that it logged, so that nothing can be left out."""

from collections.abc import Iterator

from soneca.host.locale import tr
from soneca.model.event import Cited, Event, ItemAdded, ItemChanged, Linked, Noted
from soneca.model.graph import Edge
from soneca.model.item import Item, Kind, Status, details_of
from soneca.model.sleep import Change, Effect, SleepReport, Stage
from soneca.sleep import forgetting
from soneca.sleep.records import SleepRecord
from soneca.store import events, items, turns
from soneca.store.transaction import Tx

_OF_NOTES = {
    Stage.ARCHIVED: Effect.ARCHIVED,
    Stage.FORGOTTEN: Effect.FORGOTTEN,
    Stage.DELETED: Effect.DELETED,
}
_OF_LINKS = {Edge.CONTRADICTS: Effect.CONFLICT, Edge.MENTIONS: Effect.LINKED}
FLAGGED = "review/"
_ORDER = {effect: position for position, effect in enumerate(Effect)}

_Found = tuple[Effect, str, str, tuple[str, ...]]  # with the item, the reason, and the other items concerned


def report(tx: Tx, record: SleepRecord) -> SleepReport:
    changes = [*changes_in(tx, record.reading, typed=True), *changes_in(tx, record.batch), *unlogged(record)]
    return SleepReport(
        number=record.number,
        at=record.at,
        agent=record.agent,
        seconds=record.seconds,
        sessions=record.sessions,
        changes=in_order(changes),
        problems=record.problems,
        compressed=record.compressed,
        expired=record.expired,
        backup=record.backup,
        notice=record.notice,
        undone=record.undone,
    )


def unlogged(record: SleepRecord) -> list[Change]:
    """The changes that leave no event: to notes, and deletions."""
    return [
        *(
            Change(_OF_NOTES.get(step.after, Effect.SHORTENED), step.file, "", step.reason)
            for step in record.steps
        ),
        *(Change(Effect.DELETED, id, "", forgetting.why_deleted()) for id in record.deleted),
    ]


def in_order(changes: list[Change]) -> tuple[Change, ...]:
    return tuple(sorted(changes, key=lambda change: _ORDER[change.action]))


def changes_in(tx: Tx, batch: str, *, typed: bool = False) -> list[Change]:
    return changes_among(tx, events.in_batch(tx, batch), typed=typed)


def changes_among(tx: Tx, logged: list[events.Logged], *, typed: bool) -> list[Change]:
    found = [each for entry in logged for each in _effects(entry.event)]
    loaded = items.by_ids(tx, (id for _, id, _, _ in found))
    changes: dict[tuple[object, ...], Change] = {}
    for effect, id, reason, others in found:
        item = loaded.get(id)
        if item is None or item.sensitive:
            continue
        if effect is Effect.RETIRED and details_of(item).merged_into:
            effect = Effect.MERGED
        if effect in (Effect.RETIRED, Effect.MERGED):
            others = tuple(filter(None, [item.superseded_by]))
        if effect is Effect.ADDED and typed:
            effect = Effect.READ
        if item.kind in forgetting.SUMMARIES and effect is Effect.ADDED:
            effect = Effect.SUMMARISED
        if effect is Effect.RECURRING and (recurs := details_of(item).recurs):
            others = (*recurs["items"], *(turn.id for turn in turns.by_keys(tx, recurs["turns"]).values()))
        evidence = others if effect in _OF_LINKS.values() else tuple(dict.fromkeys((*others, *item.sources)))
        change = Change(effect, id, item.text, reason or _why_kept(item), evidence)
        # The last count of a recurring problem is the one to tell; of anything else, the first reason.
        if effect is Effect.RECURRING or (effect, id, others) not in changes:
            changes[effect, id, others] = change
    return list(changes.values())


def _effects(event: Event) -> Iterator[_Found]:
    id = event.subject or ""
    match event.payload:
        case ItemAdded(item=item, reason=reason):
            yield Effect.PROMOTED if details_of(item).observed else Effect.ADDED, id, reason, ()
        case ItemChanged() as change:
            if effect := _effect_of(change):
                yield effect, id, change.reason, ()
        case Cited():
            yield Effect.REINFORCED, id, tr("more evidence", "mais evidência"), ()
        case Linked(links=links, nodes=(), reason=reason):
            yield from (
                (_OF_LINKS[k.edge], k.source, reason, (k.target,)) for k in links if k.edge in _OF_LINKS
            )
        case Noted(name=name, value={"reason": reason, "at": str()}) if name.startswith(FLAGGED):
            yield Effect.FLAGGED, name.removeprefix(FLAGGED), reason, ()


def _effect_of(change: ItemChanged) -> Effect | None:
    after, before = change.after, change.before
    details = {k for k, value in after.get("details", {}).items() if before["details"].get(k) != value}
    if after.get("status") == Status.DEPRECATED:
        if "forgotten" in details:
            return Effect.FORGOTTEN
        return Effect.WITHDRAWN if "undone" in details else Effect.RETIRED
    if before.get("status") == Status.DEPRECATED or (before.get("archived") and set(after) <= {"archived"}):
        return Effect.RESTORED
    if after.get("kind") == Kind.RULE:
        return Effect.PROMOTED
    if after.get("archived"):
        return Effect.ARCHIVED
    if after.get("status") == Status.VALIDATED or "salience" in after:
        return Effect.REINFORCED
    return Effect.RECURRING if "recurs" in details else None


def _why_kept(item: Item) -> str:
    if item.kind in forgetting.SUMMARIES:
        return tr(f"session {item.session}", f"sessão {item.session}")
    if item.status is Status.PROPOSED:
        return tr(f"{item.kind}, claimed by {item.author}", f"{item.kind}, afirmado por {item.author}")
    return tr(
        f"{item.kind}, vouched for by: {item.authority}", f"{item.kind}, garantido por: {item.authority}"
    )
