"""OpenCode's sessions: from its database, from `opencode export`, or as its plugins are given them."""

import os
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from soneca.capture.fields import (
    Captured,
    Record,
    call_of,
    keyword_of,
    result_of,
    table_of,
    tables_of,
    text_of,
)
from soneca.capture.messages import build_message, role_named
from soneca.capture.source import DateReader, SourceFile, is_within
from soneca.host.files import compose_accents
from soneca.host.locale import tr
from soneca.model.errors import BadInput
from soneca.model.turn import Form, Message, Origin, Role, key_of
from soneca.store import opencode as database

AGENT = "opencode"

_SQLITE = b"SQLite format 3\0"
#: `opencode run` puts quotes around an argument that has a space.
_QUOTED_ARGUMENT = re.compile(r'"((?=[^ ]* )(?:[^"\\]++|\\.)*+)"', re.DOTALL)
_REFUSED = ("The user rejected permission", "The user dismissed", "Tool execution aborted")


def recognises(source: SourceFile) -> bool:
    if source.head.startswith(_SQLITE):
        return not source.packed and database.is_database(source.path)
    return any(
        "role" in table_of(record.get("info")) if "parts" in record else _is_session(record)
        for record in source.sample
    )


def history_of(roots: Sequence[Path]) -> list[Path]:
    home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "opencode"
    return [file for file in sorted(home.glob("opencode*.db")) if _may_hold(file, roots)]


def read(source: SourceFile) -> Iterator[Captured]:
    dating = DateReader(source)
    if source.head.startswith(_SQLITE):
        for session in _sessions_to_import(source):
            for message in database.messages(source.path, session["id"]):
                yield from _captured(message, session, source, dating)
        return
    for record in source.from_the_start():
        session = table_of(record.get("info")) if _is_session(record) else {}
        for message in tables_of(record["messages"]) if _is_session(record) else [record]:
            yield from _captured(message, session, source, dating)


def _is_session(record: Record) -> bool:
    return isinstance(record.get("info"), dict) and (
        record.get("messages") == []
        or any("parts" in message for message in tables_of(record.get("messages")))
    )


def _may_hold(file: Path, roots: Sequence[Path]) -> bool:
    try:
        return any(is_within(text_of(session.get("directory")), roots) for session in database.sessions(file))
    except BadInput:
        return True  # The import will name it, with the cause.


def _sessions_to_import(source: SourceFile) -> list[Record]:
    """Return this project's sessions, or all if the database holds only a single folder's."""
    sessions, roots = database.sessions(source.path), source.roots()
    own = [session for session in sessions if is_within(text_of(session.get("directory")), roots)]
    if not own and len({session.get("directory") for session in sessions}) > 1:
        raise BadInput(
            cause=tr(
                "It has OpenCode sessions of several folders, but none of this project.",
                "Ele tem sessões do OpenCode de várias pastas, mas nenhuma deste projeto.",
            ),
            remedy=tr(
                "Import the output of `opencode export SESSION`.",
                "Importe a saída de `opencode export SESSÃO`.",
            ),
        )
    return own or sessions


def _captured(message: Record, session: Record, source: SourceFile, dating: DateReader) -> Iterator[Captured]:
    info, parts = table_of(message.get("info")), tables_of(message.get("parts"))
    info = info | {"role": role_named(info.get("role"))}
    if info["role"] not in (Role.USER, Role.ASSISTANT):
        source.skip(tr("the message has no role", "a mensagem não tem papel"))
        return
    name = text_of(info.get("sessionID") or session.get("id")) or Path(source.name).stem
    created = table_of(info.get("time")).get("created")
    written = dating.time_of(created)
    at = written or source.modified
    # A fork copies everything under new ids, but keeps the times. The client writes them in milliseconds.
    stamp = str(
        round(written.timestamp() * 1000) if written and written.year > 1970 else created or info.get("id")
    )
    if said := _speech(info, parts, session, name, at, stamp, source):
        yield said
    folder = text_of(session.get("directory") or table_of(info.get("path")).get("cwd"))
    for part in parts:
        if keyword_of(part.get("type")) == "tool":
            yield from _tool(
                part, key_of(AGENT, stamp, "call", text_of(part.get("callID"))), name, at, folder
            )


def _speech(
    info: Record,
    parts: list[Record],
    session: Record,
    name: str,
    at: datetime,
    stamp: str,
    source: SourceFile,
) -> Message | None:
    own = [
        part
        for part in parts
        if keyword_of(part.get("type")) == "text" and not (part.get("synthetic") or part.get("ignored"))
    ]
    text = "\n\n".join(text_of(part.get("text")) for part in own).strip()
    role, form, origin = info["role"], Form.SPEECH, Origin.AGENT
    if role is Role.USER:
        quoted = _QUOTED_ARGUMENT.fullmatch(text)
        text = quoted[1].replace('\\"', '"') if quoted else text
        origin = Origin.HEADLESS if quoted or _cannot_ask(session) else Origin.TYPED
    elif not (table_of(info.get("time")).get("completed") or info.get("finish") or info.get("error")):
        return None  # It is still being written, and comes whole next time.
    elif info.get("summary") is True:
        role, form = Role.SYSTEM, Form.SUMMARY
    key = source.key_of(AGENT, stamp, info["role"], text)
    if session.get("parentID"):
        role, form, origin = Role.ASSISTANT, Form.SUBAGENT, Origin.AGENT
    id = text_of(info.get("id")) or key
    return build_message(
        key=key,
        id=id,
        session=name,
        role=role,
        text=compose_accents(text),
        at=at,
        origin=origin,
        agent=AGENT,
        form=form,
    )


def _cannot_ask(session: Record) -> bool:
    """Whether the session forbids questions, as `opencode run` does."""
    rules = tables_of(session.get("permission"))
    return any(rule.get("permission") == "question" and rule.get("action") == "deny" for rule in rules)


def _tool(part: dict[str, Any], key: str, session: str, at: datetime, folder: str) -> Iterator[Captured]:
    state = table_of(part.get("state"))
    if state.get("status") not in ("completed", "error"):  # Its arguments may still be arriving.
        return
    yield call_of(key, session, at, text_of(part.get("tool")), table_of(state.get("input")), folder)
    output = text_of(state.get("error") or state.get("output"))
    if not output.startswith(_REFUSED):
        failed = state["status"] == "error" or table_of(state.get("metadata")).get("exit")
        yield result_of(key, not failed, output)
