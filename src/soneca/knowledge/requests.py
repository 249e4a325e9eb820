"""What the depth controller expects a session's next turns to settle, kept until they are recorded."""

from collections.abc import Collection
from contextlib import suppress

from soneca.model.errors import Unavailable
from soneca.model.event import Noted
from soneca.store import log, notes
from soneca.store.access import Access
from soneca.store.transaction import Tx

_EXPECTED = "expected/"


def expect(access: Access, session: str, kinds: Collection[str]) -> None:
    """The newest prompt's request replaces any earlier one."""
    wanted = sorted(kinds) or None
    with access.read() as tx:
        if notes.get(tx, _EXPECTED + session) == wanted:
            return
    with suppress(Unavailable), access.write(durable=False, patient=False) as tx:
        log.append(tx, Noted(_EXPECTED + session, wanted))


def take(tx: Tx, session: str) -> list[str]:
    """What was expected, which is then no longer."""
    kinds: list[str] = notes.get(tx, _EXPECTED + session) or []
    if kinds:
        log.append(tx, Noted(_EXPECTED + session, None))
    return kinds
