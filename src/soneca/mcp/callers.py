"""Who is calling a tool, and how a host gives each caller a memory."""

import re
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from soneca.host.caller import PERSON, SYSTEM

if TYPE_CHECKING:
    from soneca.memory import Memory

UNNAMED = "mcp-client"

#: How each client's name for itself starts.
_CLIENTS = {
    "claude-code": "claude-code",
    "codex": "codex",
    "gemini-cli": "gemini-cli",
    "opencode": "opencode",
    "cursor": "cursor",
    "copilot": "copilot",
    "github-copilot": "copilot",
    "visual-studio-code": "copilot",
    "openai-mcp": "chatgpt",
    "chatgpt": "chatgpt",
}
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Caller:
    agent: str  # as it names itself, which on a shared server the token must overrule
    headers: Mapping[str, str]  # of the HTTP request; empty over stdio


#: Entered for each call, in a worker thread. A `SonecaError` from it reaches the model as the tool's error.
MemoryFor = Callable[[Caller], AbstractContextManager["Memory"]]


def agent_named(client: str) -> str:
    """Map a client's name to an agent. Never the person or the system: a tool writes a model's claims."""
    name = re.sub(r"[^a-z0-9]+", "-", client.lower())[:_LONGEST_NAME].strip("-")
    known = next((agent for start, agent in _CLIENTS.items() if name.startswith(start)), name)
    return UNNAMED if known in ("", PERSON, SYSTEM) else known
