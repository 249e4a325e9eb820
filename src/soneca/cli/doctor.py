"""The command that checks a project."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from soneca.cli import output
from soneca.cli.app import Call, command
from soneca.host.locale import tr
from soneca.model.errors import SonecaError

if TYPE_CHECKING:
    from soneca.model.reports import Check


@command(
    "doctor",
    tr(
        "Check the memory and each link to the agents, and say how to mend them.",
        "Examina a memória e cada ligação com os agentes, e diz como consertá-las.",
    ),
)
@click.option(
    "--rebuild",
    is_flag=True,
    help=tr("First compile the state again from the log.", "Antes, recompila o estado a partir do log."),
)
def doctor(call: Call, rebuild: bool) -> None:
    from soneca.agents.setup.checks import checks as client_checks
    from soneca.host.project import require
    from soneca.model.reports import Check

    project, replayed, failure = require(Path.cwd()), None, None
    with output.progress(tr("Checking", "Examinando")):
        try:
            with call.memory() as memory:
                replayed = memory.rebuild() if rebuild else None
                checks = memory.doctor()
        except SonecaError as error:  # What the hooks logged matters most when the memory cannot be opened.
            checks, failure = [Check("database", False, error.cause, error.remedy)], error
        checks += client_checks(project)
    if replayed is not None and not call.json:
        output.say(tr(f"Rebuilt from {replayed} events.", f"Reconstruído a partir de {replayed} eventos."))
    rows = [(_verdict(c), c.name, f"{c.detail} {c.remedy}") for c in checks]
    healthy = all(check.ok for check in checks)
    call.show({"ok": healthy, "checks": checks, "replayed": replayed}, lambda: output.table((), rows))
    if failure:
        raise failure
    if not healthy:
        sys.exit(1)


def _verdict(check: "Check") -> str:
    if not check.ok:
        return tr("FAIL", "FALHA")
    return tr("note", "nota") if check.is_note else "ok"
