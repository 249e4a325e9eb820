"""Which client called a hook, at what moment, and in which project."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from soneca.agents import clients
from soneca.agents.clients.base import Client
from soneca.agents.moment import Moment
from soneca.agents.receipts import Receipts
from soneca.host import hooklog
from soneca.host import project as projects

_MOST_FILES = 12
_SHELL_WORD = re.compile(r"[^\s'\"`;|&<>()=]*\.\w{1,8}\b")


@dataclass(frozen=True)
class Occasion:
    client: Client
    payload: Moment
    project: projects.Project

    @property
    def receipts(self) -> Receipts:
        return Receipts(self.project.key, f"{self.payload.session} {self.payload.subagent}")

    def files(self) -> list[str]:
        """The project's files that a tool touched. Codex reads them with shell commands."""
        payload, root = self.payload, self.project.root
        found = []
        for name in [*payload.files, *_SHELL_WORD.findall(payload.command)][:_MOST_FILES]:
            try:
                path = Path(payload.cwd, name).resolve()
                if name in payload.files or path.is_file():
                    found.append(path.relative_to(root).as_posix())
            except (OSError, ValueError):
                continue
        return found

    def asks_for_sleep(self) -> bool:
        from soneca.sleep.asking import asks_for_sleep

        return bool(self.payload.prompt) and asks_for_sleep(self.payload.prompt)


def occasion_of(request: dict[str, Any]) -> Occasion | None:
    """Parse a request. None outside a project, in an uninstalled one, and for what needs no answer."""
    client = clients.caller(request["client"], request["payload"])
    payload = client.read(request) if client else None
    project = _project_of(payload) if payload else None
    if not (client and payload and project) or switch_of(project).exists():
        return None
    return Occasion(client, payload, project)


def _project_of(payload: Moment) -> projects.Project | None:
    """Find the project where the session started, even if it stepped into a submodule or another project."""
    here = projects.find(Path(payload.cwd))
    own = projects.find(Path(payload.started_in)) if payload.started_in not in ("", payload.cwd) else None
    return own if own and not (here and here.key == own.key) else here


def switch_of(project: projects.Project) -> Path:
    """Return the file that turns the user's hooks off for this project alone."""
    return hooklog.folder_of(project.key) / "off"
