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
    moment: Moment
    project: projects.Project

    @property
    def receipts(self) -> Receipts:
        return Receipts(self.project.key, f"{self.moment.session} {self.moment.subagent}")

    def files(self) -> list[str]:
        """The project's files that a tool touched. Codex reads them with shell commands."""
        moment, root = self.moment, self.project.root
        found = []
        for name in [*moment.files, *_SHELL_WORD.findall(moment.command)][:_MOST_FILES]:
            try:
                path = Path(moment.cwd, name).resolve()
                if name in moment.files or path.is_file():
                    found.append(path.relative_to(root).as_posix())
            except (OSError, ValueError):
                continue
        return found

    def asks_for_sleep(self) -> bool:
        from soneca.sleep.asking import asks_for_sleep

        return bool(self.moment.prompt) and asks_for_sleep(self.moment.prompt)


def occasion_of(call: dict[str, Any]) -> Occasion | None:
    """None outside a project, in one that was uninstalled, and for what needs no answer."""
    client = clients.caller(call["client"], call["payload"])
    moment = client.read(call) if client else None
    project = _project_of(moment) if moment else None
    if not (client and moment and project) or switch_of(project).exists():
        return None
    return Occasion(client, moment, project)


def _project_of(moment: Moment) -> projects.Project | None:
    """A session that steps into a submodule or another project still belongs where it started."""
    here = projects.find(Path(moment.cwd))
    own = projects.find(Path(moment.started_in)) if moment.started_in not in ("", moment.cwd) else None
    return own if own and not (here and here.key == own.key) else here


def switch_of(project: projects.Project) -> Path:
    """While this file exists the hooks leave the project alone. They are the user's, and serve others."""
    return hooklog.folder_of(project.key) / "off"
