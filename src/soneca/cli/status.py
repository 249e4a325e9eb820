"""Commands that report on a project, link it, check it and repair its database."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from soneca.cli import output
from soneca.cli.app import Invocation, command
from soneca.cli.reader import reader_rows
from soneca.cli.sync import sync_status_rows
from soneca.host.locale import tr
from soneca.model.errors import SonecaError


@command(
    "link",
    tr("Share the memory of another checkout.", "Usa a memória de outra cópia do projeto."),
    more=tr(
        "OTHER is its folder or name; without it, the one known checkout of this repository. "
        "What this folder already remembers is added to that memory.",
        "OTHER é a pasta ou o nome dela; sem ele, a única cópia conhecida deste repositório. "
        "O que esta pasta já lembra é somado àquela memória.",
    ),
)
@click.argument("other", required=False)
def link(call: Invocation, other: str | None) -> None:
    from soneca.capture.export import key_to_join
    from soneca.store.access import open_database

    # Asked first, so that a link that fails does not leave a new project behind.
    database = open_database()
    try:
        key_to_join(database, Path.cwd(), other)
    finally:
        database.close()
    with call.memory(create=True) as memory:
        now = memory.link(other)
    call.show(
        now,
        tr(
            f"Linked: {now.turns} turns and {now.items} items are shared.",
            f"Ligado: {now.turns} turnos e {now.items} itens são compartilhados.",
        ),
    )


@command("status", tr("Show what the memory holds.", "Mostra o que a memória guarda."))
def status(call: Invocation) -> None:
    with call.memory() as memory:
        now = memory.status()
    statuses = ", ".join(f"{count} {name}" for name, count in now.statuses.items())
    rows = [
        (tr("Project", "Projeto"), now.root),
        (tr("Database", "Banco de dados"), now.database),
        (tr("Sessions", "Sessões"), now.sessions),
        (tr("Turns", "Turnos"), now.turns),
        (tr("Items", "Itens"), f"{now.items} ({statuses})" if statuses else 0),
    ]
    if now.paused:
        rows.append(
            (tr("Capture", "Captura"), tr("paused until `soneca resume`", "pausada até `soneca resume`"))
        )
    rows += reader_rows(now)
    rows += [row for remote in now.remotes for row in sync_status_rows(remote)]
    call.show(now, lambda: output.table((), rows))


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
def doctor(call: Invocation, rebuild: bool) -> None:
    from soneca.agents.checks import checks as client_checks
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
        for line in _describe_repair(repaired) if repaired else ():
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


def _describe_repair(repair: "Repair") -> Iterator[str]:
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
