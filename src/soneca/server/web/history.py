"""The views of what happened: sessions, sleeps and packs."""

from collections.abc import Sequence

from soneca.host.locale import tr
from soneca.memory import Memory
from soneca.model.errors import BadInput
from soneca.model.search import Hit
from soneca.model.sleep import Change, Effect
from soneca.server.web.pages import PAGE, Asked, Go, Pages, View

_NIGHTS, _PACKS, _PREVIEWED = 10, 10, 50
_WITH_ANOTHER = (Effect.MERGED, Effect.RETIRED, Effect.CONFLICT, Effect.LINKED)
_BUDGET, _LARGEST_BUDGET = 1000, 8000

router = Pages()


@router.page("GET", "/sessions", "timeline")
def sessions(memory: Memory, asked: Asked) -> View:
    timeline = memory.timeline(asked.text("agent") or None, limit=PAGE, offset=asked.offset())
    entries = [
        *((sitting.session.ended, sitting, None) for sitting in timeline.sittings),
        *((mark.valid_from, None, mark) for mark in timeline.marks),
    ]
    return View(
        "sessions",
        timeline=timeline,
        entries=sorted(entries, key=lambda entry: entry[0], reverse=True),
        agents=sorted(worker.agent for worker in memory.activity(0).agents),
    )


@router.page("GET", "/conversation", "conversation")
def conversation(memory: Memory, asked: Asked) -> View:
    session, offset = asked.text("session"), asked.offset()
    if key := asked.text("turn"):
        place = memory.conversation(around=key, limit=1)
        session, offset = place.session.id, place.offset - place.offset % PAGE
    found = memory.conversation(session, limit=PAGE, offset=offset)
    return View("conversation", conversation=found, page=offset // PAGE + 1, size=PAGE)


@router.page("GET", "/sleep", "diary")
def diary(memory: Memory, asked: Asked) -> View:
    nights = memory.diary(_NIGHTS + 1, asked.offset(_NIGHTS))
    return View("diary", nights=nights[:_NIGHTS], more=len(nights) > _NIGHTS, due=memory.sleep_due())


@router.page("GET", "/sleep/{number}", "night")
def night(memory: Memory, asked: Asked) -> View:
    found = memory.night(asked.number("number", 0), asked.page - 1)
    return View("night", night=found, others=_others(memory, found.changes))


@router.page("POST", "/sleep/preview", "sleep")
def preview(memory: Memory, asked: Asked) -> View:
    report, offset = memory.sleep(dry_run=True), asked.offset(_PREVIEWED)
    changes = report.changes[offset : offset + _PREVIEWED]
    more = len(report.changes) > offset + _PREVIEWED
    return View("preview", report=report, changes=changes, more=more, others=_others(memory, changes))


@router.page("POST", "/sleep", "sleep")
def sleep(memory: Memory, asked: Asked) -> Go:
    report = memory.sleep()
    return Go(f"/sleep/{report.number}", report, done="slept")


@router.page("POST", "/sleep/{number}/undo", "undo_sleep")
def undo(memory: Memory, asked: Asked) -> Go:
    # A form that is sent twice, or from an old tab, must not take back another sleep.
    if not memory.night(number := asked.number("number", 0)).is_next_to_undo:
        raise BadInput(
            cause=tr(
                f"Sleep {number} is not the next to undo.", f"O sono {number} não é o próximo a desfazer."
            ),
            remedy=tr(
                "Sleeps are undone newest first. See the diary.", "Desfaça do mais novo ao mais antigo."
            ),
        )
    return Go(f"/sleep/{number}", memory.undo_sleep(), done="undone")


@router.page("GET", "/packs", "inspect")
def packs(memory: Memory, asked: Asked) -> View:
    found = memory.inspect(_PACKS + 1, asked.offset(_PACKS))
    return View("packs", inspections=found[:_PACKS], more=len(found) > _PACKS, budget=_BUDGET)


@router.page("POST", "/packs", "preview_context")
def try_a_prompt(memory: Memory, asked: Asked) -> View:
    budget = min(asked.number("budget", _BUDGET), _LARGEST_BUDGET)
    pack = memory.preview_context(asked.text("prompt"), budget=budget)
    named = memory.look_up([*pack.sources, *(each.id for each in pack.left_out)])
    return View("trial", pack=pack, named=named, budget=budget)


def _others(memory: Memory, changes: Sequence[Change]) -> dict[str, Hit]:
    """What took an item's place, or was set beside it."""
    ids = (id for change in changes if change.action in _WITH_ANOTHER for id in change.evidence[:1])
    return {hit.id: hit for hit in memory.look_up(ids) if hit.kind}
