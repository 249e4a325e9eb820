"""The compiler: from turns and tool calls to findings, by rules and a small scorer, with no model.

A turn is cut into `sentences`, which are matched against the tables in `cues`, and `drafting` words the item.

- As a turn is recorded, `at_once` reads the person's own words: `statements`, `corrections`, `refusals`,
  `retractions` and `amendments`.
- In sleep, `session` cuts the turns into `episodes` and adds what takes several turns: `agreements`, the
  `outcomes` of tools, and the state of the `work`. An episode that these miss may give one of the `digests`:
  its `remarks`, ranked by `scoring` and put together by `selection`.
"""

from collections.abc import Sequence

from soneca.judges.compiler.amendments import changes_in
from soneca.judges.compiler.at_once import explicit
from soneca.judges.findings import Finding
from soneca.model.turn import Action, Message


def compile_session(messages: Sequence[Message], actions: Sequence[Action], first_new: int) -> list[Finding]:
    """All that a session teaches, `explicit` included, where it involves a turn from `first_new` on."""
    # Recording a turn should not pay for loading what only sleep needs.
    from soneca.judges.compiler.scoring import fitted
    from soneca.judges.compiler.session import findings_of

    return findings_of(messages, actions, first_new, fitted())


__all__ = ["changes_in", "compile_session", "explicit"]
