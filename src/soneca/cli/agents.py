"""Commands that set a project up and check it."""

import sys

import click

from soneca.cli import output
from soneca.cli.app import Call, command
from soneca.host.locale import tr


@command("init", tr("Give this project a memory.", "Dá uma memória a este projeto."))
def init(call: Call) -> None:
    with call.memory(create=True) as memory:
        overview = memory.status()
    call.show(
        overview,
        tr(
            f"{overview.project} has a memory, kept in {overview.database}.\nNext: `soneca import`.",
            f"{overview.project} tem uma memória, guardada em {overview.database}.\nAgora: `soneca import`.",
        ),
    )


@command(
    "doctor", tr("Check the memory, and say how to mend it.", "Examina a memória e diz como consertá-la.")
)
@click.option(
    "--rebuild",
    is_flag=True,
    help=tr("First compile the state again from the log.", "Antes, recompila o estado a partir do log."),
)
def doctor(call: Call, rebuild: bool) -> None:
    with call.memory() as memory:
        with output.progress(tr("Checking", "Examinando")):
            replayed = memory.rebuild() if rebuild else None
            checks = memory.doctor()
        if rebuild and not call.json:
            output.say(
                tr(f"Rebuilt from {replayed} events.", f"Reconstruído a partir de {replayed} eventos.")
            )
    rows = [("ok" if c.ok else tr("FAIL", "FALHA"), c.name, f"{c.detail} {c.remedy}") for c in checks]
    healthy = all(check.ok for check in checks)
    call.show({"ok": healthy, "checks": checks, "replayed": replayed}, lambda: output.table((), rows))
    if not healthy:
        sys.exit(1)
