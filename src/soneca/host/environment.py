"""Reads the environment: variables, the data directory and the caller. Light, since the hook imports it."""

import os
import sys

_NO = ("0", "false", "no", "off", "não", "nao")


def variable(name: str) -> str:
    """Return a variable or "", without the quotes and space that Windows' `set` keeps, or a trailing CR."""
    value = os.environ.get(name, "").strip()
    return value[1:-1].strip() if value[:1] + value[1:][-1:] in ('""', "''", "“”") else value


def is_automatic() -> bool:
    """Whether work may start by itself in the background."""
    return variable("SONECA_AUTO").lower() not in _NO


# ruff: noqa: PTH100, PTH111, PTH117, PTH118


def data_folder() -> str:
    """`SONECA_HOME`, or else the system's place for a user's data."""
    if chosen := variable("SONECA_HOME"):
        return os.path.abspath(os.path.expanduser(chosen))
    if sys.platform == "win32":
        base = os.environ.get("LOCALAPPDATA") or os.path.expanduser(r"~\AppData\Local")
    elif not os.path.isabs(base := os.environ.get("XDG_DATA_HOME", "").strip()):
        base = os.path.expanduser(
            "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
        )
    return os.path.join(base, "soneca")


def in_data_folder(*names: str) -> str:
    return os.path.join(data_folder(), *names)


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


def shell_caller() -> str:
    """The agent whose shell this is, or else the person."""
    return next((agent for variable, agent in _AGENT_SHELLS.items() if os.environ.get(variable)), PERSON)
