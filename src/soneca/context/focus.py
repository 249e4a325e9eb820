"""The identity and the focus: who the user is, and where the work stands.

That part is worked out at each read. A copy would go on naming a decision after it was replaced.
"""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from datetime import datetime, timedelta

import msgspec

from soneca.context import settings
from soneca.context.render import Line, conflicts_of, item_line, quoted, safe_name, stamp
from soneca.context.session import SessionView, TurnSentence, describe_action
from soneca.context.settings import ContextSettings
from soneca.host.locale import tr
from soneca.judges.signals import says
from soneca.language.text import clip, count_tokens
from soneca.model.event import Noted
from soneca.model.item import Item, Kind, Status
from soneca.model.layers import Focus, Identity
from soneca.model.turn import Form, Origin, Role
from soneca.store import events, items, log, turns
from soneca.store.access import Access
from soneca.store.transaction import Tx

FIELDS = ("project", "focus", "blockers", "last_decision", "next_step")

_MANUAL, _BY_AGENT, _ACCEPTED = "focus/manual/", "focus/agent/", "focus/accepted/"
_SESSIONS_TRIED = 5
_TURNS_READ, _CLOSING_TURNS, _CLOSING_CALLS = 200, 6, 3
_CANDIDATES = 10
_GOES_STALE = timedelta(days=30)
_LONGEST_DERIVED = 80  # tokens


class FocusEntry(msgspec.Struct, frozen=True, omit_defaults=True):
    text: str
    at: datetime
    source: str = ""  # the item or turn that it quotes
    by: str = ""  # the agent that said so, if no person did


def read_focus(access: Access, tx: Tx) -> Focus:
    shown, suggested = _entries(access, tx)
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
    for field, entry in _entries(access, tx)[1].items():
        log.append(tx, Noted(_ACCEPTED + field, msgspec.to_builtins(entry) if entry.text else None))
    return read_focus(access, tx)


def focus_lines(access: Access, tx: Tx, block: str) -> Iterator[Line]:
    shown = _entries(access, tx)[0]
    if shown and "project" not in shown and _project(access):
        shown["project"] = FocusEntry(_project(access), tx.now)
    for field in FIELDS:
        if entry := shown.get(field):
            # Under an item's own id, so that the open loops do not list it a second time.
            id = (
                entry.source if field in ("last_decision", "next_step") and entry.source else f"focus {field}"
            )
            text = f"{_label(field, entry)}: {quoted(entry.text)}"
            line = Line(id=id, block=block, text=text, sources=(entry.source or "focus",))
            yield replace(line, requires=_conflict_lines(tx, entry, block))


def _conflict_lines(tx: Tx, entry: FocusEntry, block: str) -> tuple[Line, ...]:
    rivals = conflicts_of(tx, list(items.by_ids(tx, [entry.source]).values())).get(entry.source, ())
    return tuple(replace(item_line(rival, block), order=-1) for rival in rivals)


def _label(field: str, entry: FocusEntry) -> str:
    label = f"{field} {stamp(entry.source, entry.at)}" if entry.source else field
    return label + (tr(", from ", ", vindo de ") + safe_name(entry.by) if entry.by else "")


def _project(access: Access) -> str:
    """An end user of a chat assistant knows nothing of the folder that it runs in."""
    return "" if access.user else access.project.name


def _entries(access: Access, tx: Tx) -> tuple[dict[str, FocusEntry], dict[str, FocusEntry]]:
    """What is shown, and what waits for approval."""
    manual, derived = _stored(tx, _MANUAL), dict(_from_items(tx)) | dict(_from_latest_session(tx))
    for field, entry in _stored(tx, _BY_AGENT).items():
        if tx.now - entry.at < _GOES_STALE and (field not in derived or derived[field].at <= entry.at):
            derived[field] = entry
    derived = _fitted(derived, manual)
    if access.settings.section(ContextSettings).focus == "auto":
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
        found = items.where(tx, kinds=[kind], statuses=[Status.VALIDATED], archived=False, limit=_CANDIDATES)
        if item := next(filter(_holds, found), None):
            by = "" if item.origin is Origin.TYPED else item.author
            yield field, FocusEntry(clip(item.text, _LONGEST_DERIVED * 2), item.valid_from, item.id, by)


def _from_latest_session(tx: Tx) -> Iterator[tuple[str, FocusEntry]]:
    """A session that only said hello leaves the focus as it was."""
    for session in turns.latest_sessions(tx, _SESSIONS_TRIED):
        if tx.now - session.recorded_at >= _GOES_STALE:
            return
        desk = SessionView.of(tx, session.id, _TURNS_READ)
        if intent := next(filter(None, (chapter.intent() for chapter in reversed(desk.chapters()))), None):
            yield "focus", _quoting(intent)
            yield from _at_its_end(desk, session.agent)
            return


def _at_its_end(desk: SessionView, agent: str) -> Iterator[tuple[str, FocusEntry]]:
    """The weakest evidence first, since a later entry replaces an earlier one."""
    ran = [action for action in desk.actions if action.call.command and action.result][-_CLOSING_CALLS:]
    if ran and ran[-1].result and not ran[-1].result.ok:
        yield "blockers", FocusEntry(describe_action(ran[-1]), ran[-1].call.at, by=agent)
    if undone := [text for text, done in desk.todos() if not done]:
        yield "next_step", FocusEntry(clip(undone[0], _LONGEST_DERIVED), desk.turns[-1].at, by=agent)
    spoken = [
        turn for turn in desk.turns if turn.form is Form.SPEECH and turn.role in (Role.USER, Role.ASSISTANT)
    ]
    for turn in sorted(spoken[-_CLOSING_TURNS:], key=lambda turn: turn.role is Role.USER):
        for said in desk.sentences(turn):
            for field, cue in (("blockers", "blocked"), ("next_step", "comes_next")):
                if says(cue, said.text) and not said.text.endswith(("?", ":")):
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
            yield Line(id=name, block=block, text=f"{name}: {quoted(text)}", sources=("identity",))
