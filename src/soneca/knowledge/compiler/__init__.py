"""The compiler: from turns and tool calls to findings, by rules and a small scorer, with no model."""

from collections.abc import Sequence

from soneca.knowledge.compiler.amendments import changes_in
from soneca.knowledge.compiler.at_once import explicit
from soneca.knowledge.findings import Finding
from soneca.model.turn import Action, Message

__all__ = ["changes_in", "compile_session", "explicit"]


def compile_session(messages: Sequence[Message], actions: Sequence[Action], first_new: int) -> list[Finding]:
    """All that a session teaches, `explicit` included, where it involves a turn from `first_new` on."""
    # Recording a turn should not pay for loading what only sleep needs.
    from soneca.knowledge.compiler.scoring import fitted
    from soneca.knowledge.compiler.session import findings_of

    return findings_of(messages, actions, first_new, fitted())
