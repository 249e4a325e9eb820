"""The part of a hook that needs no database: noting on disk what happened, for whoever goes on."""

import time
from pathlib import Path
from typing import Any

from soneca.agents.moment import Event
from soneca.agents.occasion import Occasion
from soneca.host import hooklog, outbox
from soneca.host.caller import PERSON
from soneca.language.faults import fault_lines


def prepare(occasion: Occasion) -> bool:
    """Put on disk all that must not be lost if the time runs out. Returns whether the memory is needed."""
    moment = occasion.moment
    hooklog.ran(occasion.project.key, moment.agent, moment.name)
    if moment.event is Event.TOOL:
        return bool(_notice_compaction(occasion) or fault_lines(moment.failure) or occasion.files())
    if moment.event is Event.START:
        if moment.source == "compact":
            occasion.receipts.note_compaction()
        elif moment.source != "fork":  # A fork's history holds its parent's brief.
            occasion.receipts.note(owed=True, started=time.time())
    elif moment.event is Event.PROMPT:
        _notice_compaction(occasion)
    if moment.event is not Event.START or moment.source == "compact":
        _leave_in_outbox(occasion)
    return moment.event is not Event.PROMPT or bool(moment.prompt)


def _notice_compaction(occasion: Occasion) -> bool:
    """For a client that has no event for it. It may come in the middle of a turn."""
    if not (mark := occasion.client.compaction_mark):
        return False
    receipts = occasion.receipts
    offset = receipts.read().offset
    try:
        with Path(occasion.moment.transcript).open("rb") as stream:
            stream.seek(offset)
            whole_lines = stream.read().rpartition(b"\n")[0]
    except (OSError, ValueError):
        return False
    if found := mark.search(whole_lines):
        receipts.note_compaction()
    receipts.note(offset=offset + len(whole_lines))
    return bool(found)


def _leave_in_outbox(occasion: Occasion) -> None:
    moment, key, root = occasion.moment, occasion.project.key, str(occasion.project.root)
    entry = outbox.Entry("capture", root, moment.agent, moment.session)
    if occasion.asks_for_sleep():
        outbox.put(key, entry._replace(task="sleep", agent=moment.agent if moment.headless else PERSON))
    # A session in which nothing was said has no transcript.
    points = moment.event is Event.STOP or (
        moment.event is not Event.PROMPT and Path(moment.transcript).is_file()
    )
    if moment.handed_over:
        outbox.put(key, entry, _redacted(moment.handed_over))
    elif points and moment.transcript:
        outbox.put(key, entry._replace(transcript=moment.transcript))
    if moment.event is Event.END:
        outbox.put(key, entry._replace(task="close"))


def _redacted(value: Any) -> Any:
    from soneca.language.secrets import redact

    if isinstance(value, dict):
        return {name: _redacted(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_redacted(inner) for inner in value]
    return redact(value) if isinstance(value, str) else value
