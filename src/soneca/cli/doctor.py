"""The command that checks a project, and repairs the database."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from soneca.cli import output
from soneca.cli.app import Call, command
from soneca.host.locale import tr
from soneca.model.errors import SonecaError

if TYPE_CHECKING:
    from soneca.model.reports import Check, Gap, Repair

_MOST_GAPS = 10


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
    help=tr(
        "First repair the database if it is damaged, and compile the state again from the log.",
        "Antes, conserta o banco se estiver danificado e recompila o estado a partir do log.",
    ),
)
def doctor(call: Call, rebuild: bool) -> None:
    from soneca.agents.setup.checks import checks as client_checks
    from soneca.host import project as projects
    from soneca.model.reports import Check
    from soneca.store.recovery import repair

    project, repaired, replayed, failure = projects.find(Path.cwd()), None, None, None
    checks: list[Check] = []
    with output.progress(tr("Checking", "Examinando")):
        try:
            repaired = repair.if_damaged() if rebuild else None
            if project or not repaired:  # A server's operator may have no project's folder to stand in.
                with call.memory() as memory:
                    replayed = memory.rebuild() if rebuild else None
                    checks = memory.doctor()
        except SonecaError as error:  # What the hooks logged matters most when the memory cannot be opened.
            if project is None:
                raise
            checks, failure = [Check("database", False, error.cause, error.remedy)], error
        checks += client_checks(project) if project else []

    def readable() -> None:
        for line in _account_of(repaired) if repaired else ():
            output.say(line)
        if replayed is not None:
            output.say(
                tr(f"Rebuilt from {replayed} events.", f"Reconstruído a partir de {replayed} eventos.")
            )
        output.table((), [(_verdict(c), c.name, f"{c.detail} {c.remedy}") for c in checks])

    healthy = all(check.ok for check in checks)
    call.show({"ok": healthy, "checks": checks, "replayed": replayed, "repair": repaired}, readable)
    if failure:
        raise failure
    if not healthy:
        sys.exit(1)


def _verdict(check: "Check") -> str:
    if not check.ok:
        return tr("FAIL", "FALHA")
    return tr("note", "nota") if check.is_note else "ok"


def _account_of(repair: "Repair") -> Iterator[str]:
    yield tr(
        f"Repaired the database: {repair.salvaged} events from the file, {repair.restored} from backups.",
        f"Banco consertado: {repair.salvaged} eventos do arquivo, {repair.restored} de backups.",
    )
    if lost := sum(gap.events for gap in repair.lost):
        yield tr(f"Events lost: {lost}.", f"Eventos perdidos: {lost}.")
        yield from map(_described, repair.lost[:_MOST_GAPS])
        yield from ["  ..."] * (len(repair.lost) > _MOST_GAPS)
    if repair.may_lack_newest:
        yield tr(
            "The count of events could not be read, so the newest may be missing. Check your latest work.",
            "A contagem de eventos ficou ilegível, e os mais novos podem faltar. Confira os últimos.",
        )
    if lost or repair.may_lack_newest:
        yield tr(
            "`soneca import` brings back the turns that transcripts still hold.",
            "`soneca import` traz de volta os turnos que as transcrições ainda têm.",
        )
    else:
        yield tr("No event was lost.", "Nenhum evento se perdeu.")
    if tables := ", ".join(repair.tables):
        yield tr(f"Bookkeeping that may be incomplete: {tables}.", f"Controles talvez incompletos: {tables}.")
    for name in repair.unnamed:
        yield tr(
            f"A memory has lost its project's name. In that project, run `soneca link {name}`.",
            f"Uma memória perdeu o nome do seu projeto. Nesse projeto, rode `soneca link {name}`.",
        )
    if copy := repair.set_aside:
        yield tr(f"The damaged file is kept as {copy}.", f"O arquivo danificado ficou em {copy}.")


def _described(gap: "Gap") -> str:
    whose = " ".join(filter(None, (gap.project, gap.user))) or tr("outside projects", "fora de projetos")
    after, before = (f"{at.astimezone():%Y-%m-%d %H:%M}" if at else "?" for at in (gap.after, gap.before))
    return tr(
        f"  {gap.events}, stored between {after} and {before}: {whose}",
        f"  {gap.events}, guardados entre {after} e {before}: {whose}",
    )
