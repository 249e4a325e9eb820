"""What follows a turn once the client has its answer: the session's note, its closing, and sleep."""

from collections.abc import Callable
from contextlib import suppress

from soneca.agents import receipts
from soneca.host import environment, outbox
from soneca.host.caller import SYSTEM
from soneca.host.project import Project
from soneca.host.settings import Settings
from soneca.memory import Memory
from soneca.model.errors import Locked, NotAllowed
from soneca.sleep.settings import SleepSettings

Opener = Callable[[Project, str], Memory]


def wrap_up(project: Project, memory_of: Opener) -> None:
    memory = memory_of(project, SYSTEM)
    # Listed first, so that a session is never closed ahead of its last turns.
    orders = [
        (file, entry) for file, entry, _ in outbox.waiting(project.key) if entry.task in ("close", "tend")
    ]
    sessions = memory.catch_up()
    for file, entry in orders:
        if entry.task == "close":
            memory.close_session(entry.session)
            receipts.prune(project.key)
            sessions.append(entry.session)
        file.unlink(missing_ok=True)
    for session in dict.fromkeys(sessions):
        memory.write_note(session)


def sleeper(project: Project, memory_of: Opener) -> str | None:
    """Return the agent to run a sleep as: whoever asked for one, the system when one is due, or None."""
    asked = [(file, entry) for file, entry, _ in outbox.waiting(project.key) if entry.task == "sleep"]
    for file, _ in asked:
        file.unlink(missing_ok=True)
    if asked:
        return asked[-1][1].agent
    return SYSTEM if sleeps_by_itself(project) and memory_of(project, SYSTEM).sleep_due() else None


def sleeps_by_itself(project: Project) -> bool:
    return environment.is_automatic() and Settings(project.folder).section(SleepSettings).auto


def sleep(project: Project, memory_of: Opener, agent: str) -> None:
    with suppress(Locked, NotAllowed):  # Another sleep is at it, or a script asked through a lesser client.
        memory_of(project, agent).sleep()
