"""The part of a hook that needs no database: noting on disk what happened, for whoever goes on."""

import time
from pathlib import Path
from typing import Any

from soneca.agents.moment import Event
from soneca.agents.occasion import Occasion
from soneca.host import hooklog, outbox
from soneca.host.caller import PERSON
from soneca.language.faults import fault_lines


def prepare(call: Occasion) -> bool:
    """Put on disk all that must not be lost if the time runs out. Returns whether the memory is needed."""
    payload = call.payload
    hooklog.ran(call.project.key, payload.agent, payload.name)
    if payload.event is Event.TOOL:
        return bool(_notice_compaction(call) or fault_lines(payload.failure) or call.files())
    if payload.event is Event.START:
        if payload.source == "compact":
            call.receipts.note_compaction()
        elif payload.source != "fork":  # A fork's history holds its parent's brief.
            call.receipts.note(owed=True, started=time.time())
    elif payload.event is Event.PROMPT:
        _notice_compaction(call)
    if payload.event is not Event.START or payload.source == "compact":
        _leave_in_outbox(call)
    return payload.event is not Event.PROMPT or bool(payload.prompt)


def _notice_compaction(call: Occasion) -> bool:
    """Look for a new compaction in the transcript, for a client with no event for it. It may be mid-turn."""
    if not (mark := call.client.compaction_mark):
        return False
    receipts = call.receipts
    offset = receipts.read().offset
    try:
        with Path(call.payload.transcript).open("rb") as stream:
            stream.seek(offset)
            whole_lines = stream.read().rpartition(b"\n")[0]
    except (OSError, ValueError):
        return False
    if found := mark.search(whole_lines):
        receipts.note_compaction()
    receipts.note(offset=offset + len(whole_lines))
    return bool(found)


def _leave_in_outbox(call: Occasion) -> None:
    payload, key, root = call.payload, call.project.key, str(call.project.root)
    entry = outbox.Entry("capture", root, payload.agent, payload.session)
    if call.asks_for_sleep():
        outbox.put(key, entry._replace(task="sleep", agent=payload.agent if payload.headless else PERSON))
    # A session in which nothing was said has no transcript.
    points = payload.event is Event.STOP or (
        payload.event is not Event.PROMPT and Path(payload.transcript).is_file()
    )
    if payload.handed_over:
        outbox.put(key, entry, _redacted(payload.handed_over))
    elif points and payload.transcript:
        outbox.put(key, entry._replace(transcript=payload.transcript))
    if payload.event is Event.END:
        outbox.put(key, entry._replace(task="close"))


def _redacted(value: Any) -> Any:
    from soneca.language.secrets import redact

    if isinstance(value, dict):
        return {name: _redacted(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_redacted(inner) for inner in value]
    return redact(value) if isinstance(value, str) else value
