"""The identity, and where the work stands on this branch: its focus, last sessions, decisions and tasks.

The second is worked out at each read. A copy would go on naming a decision after it was replaced.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from itertools import filterfalse, islice

import msgspec

from soneca.context import settings
from soneca.context.profile import is_passing_claim, may_be_briefed, statement_line
from soneca.context.render import Line, conflicts_of, quoted, safe_name
from soneca.context.session import SessionView, TurnSentence, describe_action, is_whole
from soneca.context.settings import ContextSettings
from soneca.host.clock import day
from soneca.host.locale import tr
from soneca.judges.signals import says
from soneca.knowledge import stale
from soneca.language.text import count_tokens
from soneca.model.event import Noted
from soneca.model.item import Item, Kind, Status, details_of
from soneca.model.layers import Focus, Identity
from soneca.model.search import Hit
from soneca.model.turn import Form, Origin, Role, Session
from soneca.store import events, items, log, turns
from soneca.store.access import Access
from soneca.store.transaction import Tx

FIELDS = ("project", "focus", "blockers", "last_decision", "next_step")

_MANUAL, _BY_AGENT, _ACCEPTED = "focus/manual/", "focus/agent/", "focus/accepted/"
_SESSIONS_LISTED, _SESSIONS_READ, _SESSIONS_TOLD = 40, 5, 3
_TURNS_READ, _CLOSING_TURNS = 400, 6
_CANDIDATES = 40
_DECISIONS, _TASKS, _DISPUTES, _COMMITS, _TODOS = 3, 6, 3, 2, 3
_LONGEST_TOLD = 100  # tokens
_GOES_STALE = timedelta(days=30)
_COURTESY = re.compile(
    r"(?i)^(?:(?:ok|now|so|please|por favor),? )*(?:(?:can|could) you (?:please )?(.+?)\??$)?"
)


class FocusEntry(msgspec.Struct, frozen=True, omit_defaults=True):
    text: str
    at: datetime
    source: str = ""  # the item or turn that it quotes
    by: str = ""  # the agent that said so, if no person did


def read_focus(access: Access, tx: Tx) -> Focus:
    shown, suggested = _entries(access, tx, _last_sessions(tx, None))
    texts = {field: shown[field].text if field in shown else "" for field in FIELDS}
    return Focus(
        project=texts["project"] or _project(access),
        focus=texts["focus"],
        blockers=texts["blockers"],
        last_decision=texts["last_decision"],
        next_step=texts["next_step"],
        manual=tuple(field for field in FIELDS if field in _stored(tx, _MANUAL)),
        suggested={field: entry.text for field, entry in suggested.items()},
    )


def change_focus(access: Access, tx: Tx, fields: Mapping[str, str]) -> Focus:
    """A person's value stays until they empty it. An agent's stays until a later session says otherwise."""
    by_person = tx.origin is Origin.TYPED
    prefix = _MANUAL if by_person else _BY_AGENT
    kept = {field: entry.text for field, entry in _stored(tx, prefix).items()} | dict(fields)
    manual = {} if by_person else {field: entry.text for field, entry in _stored(tx, _MANUAL).items()}
    settings.require_within_budget(kept | manual, settings.FOCUS, tr("The focus", "O foco"))
    for field, text in fields.items():
        entry = FocusEntry(text, tx.now, by="" if by_person else tx.agent)
        log.append(tx, Noted(prefix + field, msgspec.to_builtins(entry) if text else None))
    return read_focus(access, tx)


def accept(access: Access, tx: Tx) -> Focus:
    for field, entry in _entries(access, tx, _last_sessions(tx, None))[1].items():
        log.append(tx, Noted(_ACCEPTED + field, msgspec.to_builtins(entry) if entry.text else None))
    return read_focus(access, tx)


def work_lines(access: Access, tx: Tx, session: str | None, block: str) -> Iterator[Line]:
    """The focus and the last sessions, but for `session`, which has its working memory instead."""
    desks = _last_sessions(tx, session)
    told = list(islice(_session_lines(access, tx, desks, block), _SESSIONS_TOLD)) if _is_auto(access) else []
    shown = _entries(access, tx, desks)[0]
    cited = items.by_ids(tx, (entry.source for entry in shown.values()))
    rivals = conflicts_of(tx, list(cited.values()))
    for field in FIELDS:
        entry = shown.get(field)
        if entry is None or any(quoted(entry.text) in line.text for line in told):
            continue
        if item := cited.get(entry.source):
            if not _is_auto(access):  # Or else it stands among the decisions or the open tasks.
                yield statement_line(item, block, rivals[item.id], dated=True)
        elif not (field == "focus" and entry.source and told):
            text, sources = f"{_label(field, entry)}: {quoted(entry.text)}", (entry.source or "focus",)
            yield Line(id=f"focus {field}", block=block, text=text, sources=sources, order=math.inf)
    yield from told


def recent_decisions(access: Access, tx: Tx) -> list[Item]:
    return _newest(tx, Kind.DECISION, Status.VALIDATED)[:_DECISIONS] if _is_auto(access) else []


def open_items(tx: Tx) -> list[Item]:
    """Tasks and disputes. What an agent only said in passing waits in the review instead."""
    tasks = _newest(tx, Kind.TASK, Status.VALIDATED) + _newest(tx, Kind.TASK, Status.PROPOSED)
    disputed = items.where(tx, statuses=[Status.DISPUTED], archived=False, limit=_CANDIDATES)
    return [
        item
        for some, most in ((tasks, _TASKS), (filter(may_be_briefed, disputed), _DISPUTES))
        for item in islice(filterfalse(is_passing_claim, some), most)
    ]


def _newest(tx: Tx, kind: Kind, status: Status) -> list[Item]:
    """Those that are whole and still open, this branch's first. None from long before the last session."""
    latest = next((session.ended for session in turns.latest_sessions(tx, 1)), None)
    found = [
        item
        for item in items.where(tx, kinds=[kind], statuses=[status], archived=False, limit=_CANDIDATES)
        if may_be_briefed(item) and not (item.unmerged or details_of(item).reported_done)
        if count_tokens(item.text) <= _LONGEST_TOLD
        if not item.spans or (is_whole(item.text) and (latest or tx.now) - item.valid_from < _GOES_STALE)
    ]
    branch = _branch(tx)
    return sorted(found, key=lambda item: item.branch not in (None, branch))


def _branch(tx: Tx) -> str | None:
    return tx.checkout.branch() if tx.checkout else None


def _last_sessions(tx: Tx, but: str | None) -> list[tuple[Session, SessionView]]:
    """Those that ended on this branch, newest first. One that a person archived is left out."""
    branch = _branch(tx)
    here = (
        session
        for session in turns.latest_sessions(tx, _SESSIONS_LISTED)
        if session.id != but and tx.now - session.recorded_at < _GOES_STALE
        if not branch
        or all(last.branch in (None, branch) for last in turns.of_session(tx, session.id, last=1))
        if not any(details_of(each).dismissed for each in items.of_session(tx, session.id, [Kind.SESSION]))
    )
    return [(each, SessionView.of(tx, each.id, _TURNS_READ)) for each in islice(here, _SESSIONS_READ)]


def _session_lines(
    access: Access, tx: Tx, desks: list[tuple[Session, SessionView]], block: str
) -> Iterator[Line]:
    """What each asked and what came of it. Only the newest says what is left, which may be done since."""
    is_newest = True
    for session, desk in desks:
        stored = items.of_session(tx, session.id, [Kind.SESSION])
        line = Line(id=f"session {session.id}", block=block, text="", order=session.ended.timestamp())
        successors = (items.successor(tx, each) for each in stored)
        if edited := next((each for each in successors if each and each.origin is Origin.TYPED), None):
            if may_be_briefed(edited):
                yield replace(statement_line(edited, block, dated=True), order=line.order)
            continue
        summary = next((each for each in stored if each.status is not Status.DEPRECATED), None)
        parts = _told_of(access, session, desk, summary, with_left=is_newest)
        if parts and (is_newest or any(label != _asked() for label, _, _ in parts)):
            said = "; ".join(f"{label} {quoted(text)}" for label, text, _ in parts)
            sources = tuple(dict.fromkeys(source for _, _, source in parts if source)) or ("focus",)
            text = f"{day(session.ended)}: {said}"
            yield replace(line, id=summary.id if summary else line.id, text=text, sources=sources)
        is_newest = is_newest and not (parts or desk.intent())


def _asked() -> str:
    return tr("asked", "pedido")


def _told_of(
    access: Access, session: Session, desk: SessionView, summary: Item | None, *, with_left: bool
) -> list[tuple[str, str, str]]:
    """Each part's label, text and source. A reader's summary is the better one while it covers every turn."""
    reported, left = tr("reported", "relatado"), tr("left", "falta")
    details = details_of(summary) if summary else None
    if summary and details and details.read and details.turns == session.turns and not desk.is_overturned():
        parts = [(_asked(), details.asked, summary.id), (reported, details.outcome, summary.id)]
        undone = [(left, text, summary.id) for text in details.left]
    else:
        request, report = desk.request(), desk.report()
        parts = [(_asked(), _as_a_statement(request), request.turn.id)] if request else []
        parts += [(reported, report.text, report.turn.id)] if report else []
        commits = [] if desk.is_overturned() else desk.commits()[-_COMMITS:]
        parts += [(tr("committed", "commit"), subject, "") for subject in commits]
        undone = [(left, text, "") for text in desk.undone()]
    parts += undone[:_TODOS] if with_left else []
    return [
        (label, text, source)
        for label, text, source in parts
        if text and count_tokens(text) <= _LONGEST_TOLD and not _is_stale(access, text, session.ended)
    ]


def _is_stale(access: Access, text: str, at: datetime) -> bool:
    said = Hit(id="", session="", text=text, score=1, at=at, author="", end=len(text))
    return [hit.text for hit in stale.annotate(access, [said])] != [text]


def _as_a_statement(request: TurnSentence) -> str:
    text = _COURTESY.sub(lambda found: found[1] or "", request.text, 1)
    return text if text == request.text else text[:1].upper() + text[1:]


def _label(field: str, entry: FocusEntry) -> str:
    label = f"{field}, {day(entry.at)}" if entry.source else field
    return label + (tr(", from ", ", vindo de ") + safe_name(entry.by) if entry.by else "")


def _is_auto(access: Access) -> bool:
    return access.settings.section(ContextSettings).focus == "auto"


def _project(access: Access) -> str:
    """An end user of a chat assistant knows nothing of the folder that it runs in."""
    return "" if access.user else access.project.name


def _entries(
    access: Access, tx: Tx, desks: list[tuple[Session, SessionView]]
) -> tuple[dict[str, FocusEntry], dict[str, FocusEntry]]:
    """What is shown, and what waits for approval."""
    said = {f: e for f, e in _from_latest_session(desks) if not _is_stale(access, e.text, e.at)}
    manual, derived = _stored(tx, _MANUAL), dict(_from_items(tx)) | said
    for field, entry in _stored(tx, _BY_AGENT).items():
        if tx.now - entry.at < _GOES_STALE and (field not in derived or derived[field].at <= entry.at):
            derived[field] = entry
    derived = _fitted(derived, manual)
    if _is_auto(access):
        return derived | manual, {}
    accepted = _stored(tx, _ACCEPTED)
    retired = [
        id for id, item in items.by_ids(tx, (e.source for e in accepted.values())).items() if not _holds(item)
    ]
    accepted = _fitted(
        {field: entry for field, entry in accepted.items() if entry.source not in retired}, manual
    )
    wanted = dict.fromkeys(accepted, FocusEntry("", tx.now)) | derived
    news = {
        field: e for field, e in wanted.items() if field not in accepted or e.text != accepted[field].text
    }
    return accepted | manual, news


def _fitted(derived: Mapping[str, FocusEntry], manual: Mapping[str, FocusEntry]) -> dict[str, FocusEntry]:
    """Those that the person did not set, and that the budget still has room for."""
    room = settings.FOCUS - settings.cost_of_fields({field: entry.text for field, entry in manual.items()})
    fitting = {}
    for field, entry in sorted(derived.items(), key=lambda pair: count_tokens(pair[1].text)):
        cost = settings.cost_of_fields({_label(field, entry): entry.text})
        if field not in manual and cost <= room:
            fitting[field], room = entry, room - cost
    return fitting


def _stored(tx: Tx, prefix: str) -> dict[str, FocusEntry]:
    return msgspec.convert(events.notes_under(tx, prefix), dict[str, FocusEntry])


def _holds(item: Item) -> bool:
    return item.status is Status.VALIDATED and not (item.archived or item.sensitive)


def _from_items(tx: Tx) -> Iterator[tuple[str, FocusEntry]]:
    for field, kind in (("last_decision", Kind.DECISION), ("next_step", Kind.TASK)):
        for item in _newest(tx, kind, Status.VALIDATED)[:1]:
            by = "" if item.origin is Origin.TYPED else item.author
            yield field, FocusEntry(item.text, item.valid_from, item.id, by)


def _from_latest_session(desks: list[tuple[Session, SessionView]]) -> Iterator[tuple[str, FocusEntry]]:
    """A session that only said hello leaves the focus as it was."""
    for session, desk in desks:
        if desk.intent():
            if request := next(filter(None, (part.request() for part in reversed(desk.chapters()))), None):
                yield "focus", _quoting(replace(request, text=_as_a_statement(request)))
            yield from _at_its_end(desk, session.agent)
            return


def _at_its_end(desk: SessionView, agent: str) -> Iterator[tuple[str, FocusEntry]]:
    """The weakest evidence first, since a later entry replaces an earlier one."""
    for last in desk.actions[-1:]:
        if last.call.command and last.result and not last.result.ok and "…" not in describe_action(last):
            yield "blockers", FocusEntry(describe_action(last), last.call.at, by=agent)
    for text in desk.undone()[:1]:
        yield "next_step", FocusEntry(text, desk.turns[-1].at, by=agent)
    spoken = [
        turn for turn in desk.turns if turn.form is Form.SPEECH and turn.role in (Role.USER, Role.ASSISTANT)
    ]
    for turn in sorted(spoken[-_CLOSING_TURNS:], key=lambda turn: turn.role is Role.USER):
        for said in desk.own_words(turn) if turn.role is Role.USER else desk.sentences(turn):
            for field, cue in (("blockers", "blocked"), ("next_step", "comes_next")):
                if says(cue, said.text) and not said.text.endswith("?") and is_whole(said.text):
                    yield field, _quoting(said)


def _quoting(said: TurnSentence) -> FocusEntry:
    turn = said.turn
    by = (
        ""
        if turn.origin is Origin.TYPED
        else turn.role.value
        if turn.role is not Role.USER
        else turn.origin.value
    )
    return FocusEntry(said.text, turn.at, turn.id, by)


_NOTE = "identity/"  # A note for each field, so that erasing a topic takes only the field that names it.


def read_identity(tx: Tx) -> Identity:
    return Identity(**events.notes_under(tx, _NOTE, personal=True))


def change_identity(tx: Tx, fields: Mapping[str, str]) -> Identity:
    before = asdict(read_identity(tx))
    settings.require_within_budget(
        before | dict(fields), settings.IDENTITY, tr("The identity", "A identidade")
    )
    changed = (Noted(_NOTE + name, text or None) for name, text in fields.items() if text != before[name])
    log.append(tx, *changed, personal=True)
    return read_identity(tx)


def identity_lines(tx: Tx, block: str) -> Iterator[Line]:
    for name, text in asdict(read_identity(tx)).items():
        if text:
            yield Line(
                id=name, block=block, text=f"{name}: {quoted(text)}", sources=("identity",), order=math.inf
            )
