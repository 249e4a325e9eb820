"""Recording short conversations, and reading the items that they gave."""

from datetime import UTC, datetime, timedelta
from itertools import count

from soneca import Turn

MARCH = datetime(2026, 3, 11, 12, tzinfo=UTC)  # a Wednesday
numbers = count()


def talk(memory, *texts, session="s1", speaker=None):
    """Record turns one by one. They alternate, and the last is the person's."""
    for left, text in zip(range(len(texts), 0, -1), texts, strict=True):
        number = next(numbers)
        at = MARCH + timedelta(seconds=number)
        role = "user" if left % 2 else "assistant"
        memory.record(session, [Turn(id=f"t{number}", role=role, text=text, at=at, speaker=speaker)])


def known(memory, status=None):
    return [item for item in memory.items(status=status) if item.kind not in ("session", "checkpoint")]


def current(memory):
    return [item for item in known(memory) if item.status != "deprecated"]


def slept(memory):
    memory.sleep()
    return current(memory)
