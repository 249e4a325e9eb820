"""One sleep, from the lock to the report."""

from dataclasses import replace

from soneca.host.caller import SYSTEM
from soneca.knowledge import learning, upkeep
from soneca.store import turns
from soneca.store.access import Access


def sleep(access: Access) -> None:
    system = replace(access, agent=SYSTEM)
    with access.read() as tx:
        sessions = turns.sessions_after(tx, 0)
    for session in sessions:
        learning.compile_session(system, session.id)
    upkeep.run(system)
