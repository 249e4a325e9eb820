"""A connected memory whose `record` and `remember` outlast a server that is down."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

import msgspec

from soneca.capture import recording
from soneca.host import clock
from soneca.host.caller import PERSON
from soneca.host.locale import tr
from soneca.host.transport import Transport
from soneca.knowledge import changes, statements
from soneca.memory import arguments as checked
from soneca.memory.arguments import one_of
from soneca.memory.remote import RemoteMemory, recognisable
from soneca.model.errors import BadInput, NotAllowed, Unavailable
from soneca.model.item import Authority, Item, Kind, Scope, Status
from soneca.model.turn import Message, Origin, Turn
from soneca.store import gate
from soneca.sync.fallback import Fallback
from soneca.sync.sharing import LOCAL_KINDS
from soneca.sync.wire import PUSH, Change, Push, Pushed, Shared, Standing, Verdict

_Write = Message | Change
_PATIENCE = 60.0  # Seconds to wait for another thread or process that is draining.


class DeferringMemory(RemoteMemory):
    """Every call first sends what waits. The server checks it as it does all that arrives late."""

    def __init__(self, transport: Transport, reflective: bool, hasty: Transport, name: str) -> None:
        super().__init__(transport, reflective)
        self._hasty = RemoteMemory(hasty, False)  # Once it is known to be down, no call waits for it.
        self._waiting: Fallback[_Write] = Fallback(f"connect-{name}", _Write)
        self._refused: Fallback[_Write] = Fallback(f"connect-{name}-refused", _Write)

    def close(self) -> None:
        self._hasty.close()
        super().close()

    def record(self, session: str, turns: Iterable[Turn]) -> int:
        offered = list(map(recognisable, checked.turns(turns)))
        now = clock.now()
        self._line()
        with suppress(Unavailable):
            return super().record(session, offered)
        session = recording.name_of(session, "session")
        made = (recording.message_of(turn, session, PERSON, now) for turn in offered)
        return self._defer([gate.admit(message)[0] for message in made if message])

    def remember(
        self,
        text: str,
        kind: str | None = None,
        *,
        supersedes: str | None = None,
        scope: str | None = None,
        pinned: bool = False,
        ttl: timedelta | None = None,
    ) -> Item:
        now = clock.now()
        self._line()
        try:
            return super().remember(text, kind, supersedes=supersedes, scope=scope, pinned=pinned, ttl=ttl)
        except Unavailable:
            chosen = one_of(Kind, kind or Kind.FACT)
            if (
                supersedes
                or one_of(Scope, scope or Scope.PROJECT) is not Scope.PROJECT
                or chosen in LOCAL_KINDS
            ):
                raise
        # It asks for the most, and the server lowers that to what the token may.
        vouched: dict[str, Any] = {"kind": chosen, "authority": Authority.PERSON, "origin": Origin.TYPED}
        vouched |= statements.wishes_of(now, pinned, ttl)
        said: dict[str, Any] = {"id": changes.new_id(), "text": statements.checked(text), "author": PERSON}
        said |= {"recorded_at": now, "valid_from": now}
        item = Shared(**said, standing=Standing(status=Status.VALIDATED, **vouched))
        self._defer([Change(id=os.urandom(10).hex(), item=item)])
        return Item(**said, **vouched, status=Status.PROPOSED, details={"deferred": True})

    def _call(self, name: str, /, *arguments: Any, **named: Any) -> Any:
        if self._waiting.path.exists():
            self._drain()
        result = super()._call(name, *arguments, **named)
        if name == "erase":
            self._refused.keep([])
        return result

    def _defer(self, writes: Sequence[_Write]) -> int:
        with self._waiting.locked(_PATIENCE):
            self._waiting.append(writes)
        return len(writes)

    def _drain(self) -> None:
        with self._waiting.locked(_PATIENCE):
            queue, done = self._waiting.read(), 0
            try:
                token = self._hasty.whoami()
                for write in queue:
                    if not self._send(write, token.name if token and token.is_agent else PERSON):
                        self._refused.append([write])
                    done += 1
            except Unavailable as error:
                count, file = len(queue) - done, self._waiting.path
                waiting = tr(
                    f"Writes that wait in {file}: {count}.", f"Gravações à espera em {file}: {count}."
                )
                raise Unavailable(f"{error.cause} {waiting}", error.remedy) from error
            finally:
                if done or not queue:
                    self._waiting.keep(queue[done:])

    def _send(self, write: _Write, agent: str) -> bool:
        try:
            if isinstance(write, Message):
                self._hasty.store_captured([msgspec.structs.replace(write, agent=agent)])
                return True
            # Each as from a replica of its own, since nothing has compared them with each other.
            answer = self._hasty._line().post(
                PUSH, msgspec.json.encode(Push(write.id, (write,))), repeatable=True
            )
            return msgspec.json.decode(answer, type=Pushed).outcomes[0].verdict is not Verdict.REFUSED
        except (BadInput, NotAllowed):
            return False
