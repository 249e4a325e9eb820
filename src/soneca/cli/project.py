"""Commands on the project itself."""

from pathlib import Path

import click

from soneca.cli import output
from soneca.cli.app import Call, command
from soneca.cli.sync import rows_of
from soneca.host.locale import tr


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
def link(call: Call, other: str | None) -> None:
    from soneca.capture.linking import key_to_join
    from soneca.store.database import Database

    # Asked first, so that a link that fails does not leave a new project behind.
    database = Database.open()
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
def status(call: Call) -> None:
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
    if llm := now.llm:
        spent = f"{llm.tokens_today}/{llm.daily_tokens} " + tr("tokens today", "tokens hoje")
        rows.append(("LLM", f"{llm.model}: {spent}. {llm.notice}"))
    rows += [row for remote in now.remotes for row in rows_of(remote)]
    call.show(now, lambda: output.table((), rows))
