"""Decay: notes shrink with age, unless they are used; and what goes unused leaves the brief."""

from datetime import timedelta
from typing import NamedTuple

from soneca.context.desk import Desk
from soneca.host import clock
from soneca.host.locale import tr
from soneca.knowledge import changes
from soneca.model.item import Item, Kind
from soneca.model.sleep import Stage
from soneca.sleep import forgetting, records, scoring
from soneca.sleep.records import Step
from soneca.store import items, ledger, surveys
from soneca.store.access import Access
from soneca.store.ledger import Note
from soneca.store.transaction import Tx, chunks

FIRST_STEP = timedelta(days=7)
ARCHIVE_AFTER = timedelta(days=30)
COLD_AFTER = timedelta(days=90)

_STAGES = {
    Stage.WHOLE: timedelta(0),
    Stage.SUMMARY: FIRST_STEP,
    Stage.LINE: timedelta(days=30),
    Stage.ARCHIVED: COLD_AFTER,
}


class _Fate(NamedTuple):
    stage: Stage
    score: float
    next_look: timedelta | None  # from now
    reason: str


def age_notes(access: Access) -> list[Step]:
    """Only the notes whose day has come are read."""
    with access.read() as tx:
        scorer = scoring.Scorer(tx)
        fates = [(note, _fate_of(tx, note, scorer)) for note in ledger.due(tx)]
    steps = []
    for note, fate in fates:
        with access.write(durable=False) as tx:
            due = tx.now + fate.next_look if fate.next_look else None
            if fate.stage is note.stage:
                ledger.postpone(tx, note, due)
                continue
            ledger.put(tx, note, stage=fate.stage, score=fate.score, due=due)
            if fate.stage is Stage.FORGOTTEN:
                for summary in _summaries(tx, note):
                    forgetting.forget(tx, summary, fate.reason)
        steps.append(Step(note.file, note.stage, fate.stage, fate.reason))
    return steps


def archive_idle(access: Access) -> None:
    with access.read() as tx:
        spared = records.spared(tx)
        idle = {
            i.id: i for i in surveys.idle(tx, tx.now - ARCHIVE_AFTER) if not (is_exempt(i) or i.id in spared)
        }
    for ids in chunks(idle):
        with access.write(durable=False) as tx:
            for id in ids:
                if items.as_stored(tx, id) == idle[id]:  # Or else it was used just now.
                    day = clock.day(idle[id].last_used_at or idle[id].recorded_at)
                    changes.change(tx, id, tr(f"unused since {day}", f"sem uso desde {day}"), archived=True)


def is_exempt(item: Item) -> bool:
    return item.pinned or item.kind is Kind.RULE


def _summaries(tx: Tx, note: Note) -> list[Item]:
    found = items.of_session(tx, note.session, forgetting.SUMMARIES)
    return [item for item in found if item.status in forgetting.UNCONFIRMED and not item.pinned]


def _fate_of(tx: Tx, note: Note, scorer: scoring.Scorer) -> _Fate:
    if note.stage is Stage.FORGOTTEN:
        return _Fate(Stage.DELETED, note.score, None, forgetting.why_deleted())
    desk, since = Desk.of(tx, note.session), note.since or tx.now
    used = [*desk.learned, *items.of_session(tx, note.session, forgetting.SUMMARIES)]
    age, uses, score = tx.now - since, sum(item.uses for item in used), scorer.session(desk, since)
    last_use = max((item.last_used_at for item in used if item.last_used_at), default=None)
    is_relied_on = forgetting.is_relied_on(tx, desk)
    if forgetting.meets_all(tx.now, score, since, last_use, is_relied_on):
        return _Fate(Stage.FORGOTTEN, score, forgetting.RECOVERABLE, forgetting.why_forgotten(score, age))
    pace = max(1, uses)
    stage = [stage for stage, after in _STAGES.items() if age / pace >= after or not after][-1]
    steps = [after * pace - age for after in _STAGES.values() if after * pace > age]
    # What may yet be forgotten is looked at again as soon as that could be so.
    may_be_forgotten = age < _STAGES[Stage.LINE] or (score < scoring.FORGET and not is_relied_on)
    if steps and may_be_forgotten:
        until_old = forgetting.OLD - age + timedelta(seconds=1)
        steps.append(until_old if age <= forgetting.OLD else forgetting.UNUSED)
    reason = tr(f"{age.days} days old, used {uses} times", f"tem {age.days} dias, com {uses} usos")
    return _Fate(stage, score, min(steps, default=None), reason)
