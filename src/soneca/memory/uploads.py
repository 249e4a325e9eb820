"""The facade: the other end of `ingest` on a server, where the caller has already read the files."""

from collections.abc import Sequence

from soneca.capture import export, importing, recording
from soneca.capture.claims import Claim
from soneca.capture.export import Entry
from soneca.host.locale import tr
from soneca.knowledge import claims as claiming
from soneca.knowledge import learning
from soneca.memory.base import Base
from soneca.memory.rights import Right
from soneca.model.errors import BadInput
from soneca.model.event import PAYLOAD_VERSION
from soneca.model.turn import Message, ToolCall, ToolResult


class Uploads(Base):
    def store_captured(
        self, captured: Sequence[Message | ToolCall | ToolResult], claims: Sequence[Claim] = ()
    ) -> dict[str, int]:
        """Store what a reader made of a transcript, all or none, and count the new events by type."""
        access = self._may(Right.PROPOSE)
        if not all(isinstance(each, ToolResult) or (each.at.tzinfo and each.session) for each in captured):
            raise _unsound()
        signed = [recording.signed(access, each) if isinstance(each, Message) else each for each in captured]
        return dict(
            importing.Store(access, learning.from_new_events, claiming.take).append([*claims, *signed])
        )

    def replay(self, entries: Sequence[Entry]) -> dict[str, int]:
        """Append lines of an export as they are, all or none, and count the new events by type."""
        access = self._may(Right.ADMINISTER)
        if not all(export.is_sound(each.event) and each.event.version <= PAYLOAD_VERSION for each in entries):
            raise _unsound()
        with access.write():
            return dict(importing.counted(export.replay(access, entries)))


def _unsound() -> BadInput:
    return BadInput(
        cause=tr(
            "An event contradicts itself, lacks a session or a time zone, or is of a newer Soneca.",
            "Um evento se contradiz, não tem sessão ou fuso horário, ou é de um Soneca mais novo.",
        ),
        remedy=tr("Send it with `Memory.connect(...).ingest`.", "Envie com `Memory.connect(...).ingest`."),
    )
