"""The data directory, found with no import that a hook would feel: `platformdirs` costs a Python start."""
# ruff: noqa: PTH100, PTH111, PTH117, PTH118

import os
import sys

from soneca.host import environment


def data_folder() -> str:
    """`SONECA_HOME`, or else the system's place for a user's data."""
    if chosen := environment.variable("SONECA_HOME"):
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
