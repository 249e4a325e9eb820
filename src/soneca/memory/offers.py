"""Which of the facade's methods a server offers, and the least role that each takes.

A method may ask for more, as `remember` does with `supersedes`. One that is in no list here fails a test.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from soneca.memory import Memory
from soneca.memory.reflections import Reflections
from soneca.memory.rights import Right
from soneca.memory.wire import Signature
from soneca.model.team import Deed

PREFIX = "/v1/"


class Offer(NamedTuple):
    right: Right
    deed: Deed
    repeatable: bool  # doing it twice is as doing it once, so a lost answer can be asked for again


def _all(names: str, right: Right, deed: Deed = Deed.WROTE, *, repeatable: bool = True) -> dict[str, Offer]:
    return dict.fromkeys(names.split(), Offer(right, deed, repeatable))


OFFERED = {
    **_all(
        "search context brief help held window working summary served last routing", Right.READ, Deed.READ
    ),
    **_all("get show excerpt items why graph review sessions turns identity focus", Right.READ, Deed.READ),
    **_all(
        "status sleeps sleep_due restorable exclusions worksheet index shares whoami", Right.READ, Deed.READ
    ),
    **_all("viewer browse look_up conversation timeline entities surroundings", Right.READ, Deed.READ),
    **_all("activity diary night inspect preview_context", Right.READ, Deed.READ),
    **_all("record remember checkpoint close_session store_captured", Right.PROPOSE),
    **_all("handoff milestone scratch hand_in sleep", Right.PROPOSE, repeatable=False),
    **_all("feedback", Right.PROPOSE, Deed.VALIDATED, repeatable=False),
    **_all("pin archive set_focus set_identity pause exclude share", Right.WRITE),
    **_all("correct restore", Right.WRITE, repeatable=False),
    **_all("undo_sleep", Right.CONSOLIDATE, repeatable=False),
    **_all("rebuild accept_focus resume include replay unshare", Right.ADMINISTER),
    **_all("settle unsettle settle_share", Right.ADMINISTER, Deed.VALIDATED, repeatable=False),
    **_all("preview_erasure audit", Right.ADMINISTER, Deed.READ),
    **_all("erase", Right.ADMINISTER, Deed.ERASED, repeatable=False),
    **_all("reflections/search reflections/all reflections/patterns", Right.READ, Deed.READ),
    **_all("reflections/follow_ups", Right.READ, Deed.READ),
    **_all("reflections/add reflections/take reflections/followed_up", Right.PROPOSE, repeatable=False),
}
#: The client has its own way with these: a stream, or work on the caller's machine.
BY_THE_CLIENT = {"open", "connect", "close", "ingest", "export", "reflections"}
BY_THE_CLIENT |= {"reflections/schema", "reflections/prompt"}
#: They touch a machine's files, settings or addresses, or decide who may come in.
LOCAL = {
    *("link", "doctor", "catch_up", "download_plan", "set_up_folder", "write_note"),
    *("use_server", "use_graphiti", "shareable", "sync", "sync_if_due", "spool"),
    *("hosted", "create_token", "tokens", "revoke_token", "join"),
}


def method_of(name: str) -> Callable[..., Any]:
    area, _, method = name.rpartition("/")
    found: Callable[..., Any] = getattr(Reflections if area else Memory, method)
    return found


@cache
def signature_of(name: str) -> Signature:
    return Signature(name, method_of(name))
