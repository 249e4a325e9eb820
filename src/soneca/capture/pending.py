"""Taking in what the hooks left in the outbox."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from soneca.capture import importing, recording
from soneca.capture.fields import tables_of, text_of
from soneca.host import hooklog, outbox
from soneca.language.times import time_of
from soneca.model.errors import BadInput, NotFound
from soneca.model.turn import Origin, Turn
from soneca.store.access import Access


def catch_up(
    access: Access, listener: importing.Listener, may_record: Callable[[Access], bool], keep: bool
) -> list[str]:
    """Returns the sessions concerned. If the store fails, the entries stay for the next time.

    With `keep` they stay in any case, since a client may write a turn's last lines after its hook has run.
    """
    sessions: dict[str, None] = {}
    # Coding sessions are the owner's, and never an end user's.
    for file, entry, handed_over in (
        () if access.user or access.hosted else outbox.waiting(access.project.key)
    ):
        if entry.task != "capture":
            continue
        try:
            if may_record(client := replace(access, agent=entry.agent, origin=Origin.AGENT)):
                _take(client, file, entry, handed_over, listener)
                sessions[entry.session] = None
        except (BadInput, NotFound) as error:
            if not keep and file.exists():
                hooklog.failed(access.project.key, entry.agent, str(error))
        if not keep:
            file.unlink(missing_ok=True)
    return list(sessions)


def _take(
    access: Access,
    file: Path,
    entry: outbox.OutboxEntry,
    handed_over: dict[str, Any],
    listener: importing.Listener,
) -> None:
    if "turns" not in handed_over:
        importing.ingest(access, [Path(entry.transcript) if entry.transcript else file], listener, None)
        return
    turns = [
        Turn(role=text_of(turn.get("role")), text=text_of(turn.get("text")), at=time_of(turn.get("at")))
        for turn in tables_of(handed_over["turns"])
    ]
    with access.write():
        listener(access, recording.record(access, entry.session, turns))
