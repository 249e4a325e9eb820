"""Who is running a command."""

import os

PERSON = "user"
SYSTEM = "soneca"

# Each client sets its variable in the shell that it gives its model.
_AGENT_SHELLS = {
    "CLAUDECODE": "claude-code",
    "CODEX_THREAD_ID": "codex",
    "CODEX_SANDBOX": "codex",
    "GEMINI_CLI": "gemini-cli",
    "OPENCODE": "opencode",
    "CURSOR_AGENT": "cursor",
}


def at_the_shell() -> str:
    """The agent whose shell this is, or else the person."""
    return next((agent for variable, agent in _AGENT_SHELLS.items() if os.environ.get(variable)), PERSON)
