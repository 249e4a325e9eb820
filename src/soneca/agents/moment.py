"""A hook's payload, in the same terms for every client."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Event(StrEnum):
    START = "start"
    PROMPT = "prompt"
    TOOL = "tool"
    STOP = "stop"  # of a turn
    END = "end"  # of a session


@dataclass(frozen=True, kw_only=True)
class Moment:
    agent: str
    event: Event
    name: str  # the client's own word for the event
    session: str
    cwd: str
    started_in: str = ""  # the session's own folder, if the agent can wander from it
    source: str = ""  # of a start: startup, resume, fork, clear or compact
    subagent: str = ""  # which has a context of its own
    prompt: str = ""  # empty unless someone is asking something
    headless: bool = False
    command: str = ""
    failure: str = ""  # the output of a command that failed
    files: tuple[str, ...] = ()  # as the tool named them
    transcript: str = ""
    handed_over: Mapping[str, Any] = field(default_factory=dict)  # what was said, with no transcript
