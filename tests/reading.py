"""Looking at what a reader stored."""

from soneca.store import turns


def said(memory):
    """Role, origin and text of every turn, oldest session first."""
    stored = [turn for session in reversed(memory.sessions()) for turn in memory.turns(session.id)]
    return [(turn.role.value, turn.origin.value, turn.text) for turn in stored]


def texts(memory, role=None):
    return [text for by, _, text in said(memory) if role in (None, by)]


def actions(memory):
    with memory._access.read() as tx:
        return [action for session in memory.sessions() for action in turns.actions(tx, session.id)]
