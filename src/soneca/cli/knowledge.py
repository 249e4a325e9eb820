"""Commands that state, list and explain items."""

from contextlib import suppress
from typing import Any

import click

from soneca.cli.app import Call, command
from soneca.cli.items import as_json, print_item, print_items, print_outcome, print_why
from soneca.host.clock import day, now
from soneca.host.locale import tr
from soneca.model.errors import NotAllowed, NotFound

_KINDS = "fact, decision, preference, pattern, procedure, definition, troubleshoot, task, rule"


@command("remember", tr("Keep a statement.", "Guarda uma afirmação."))
@click.argument("text")
@click.option("--kind", help=f"{_KINDS}...")
@click.option(
    "--supersedes", metavar="ID", help=tr("The item that it replaces.", "O item que ela substitui.")
)
@click.option(
    "--scope",
    help=tr("project, or user to hold in every project.", "project, ou user para valer em todo projeto."),
)
@click.option("--pin", is_flag=True, help=tr("Always in the brief.", "Sempre no resumo inicial."))
@click.option(
    "--ttl",
    type=click.FloatRange(0, 300_000, min_open=True),
    metavar="DAYS",
    help=tr("Retire it after so many days.", "Retira-a depois de tantos dias."),
)
def remember(
    call: Call,
    text: str,
    kind: str | None,
    supersedes: str | None,
    scope: str | None,
    pin: bool,
    ttl: float | None,
) -> None:
    from datetime import timedelta

    with call.memory() as memory:
        lasts = timedelta(days=ttl) if ttl and ttl > 0 else None
        item = memory.remember(text, kind, supersedes=supersedes, scope=scope, pinned=pin, ttl=lasts)
        call.show(as_json(item), lambda: print_outcome(memory, item))


@command("list", tr("List the items that hold now.", "Lista os itens que valem agora."))
@click.option("--kind", help=f"{_KINDS}...")
@click.option("--status", help="proposed, validated, disputed, deprecated.")
@click.option(
    "--all", "everything", is_flag=True, help=tr("Retired items too.", "Também os itens retirados.")
)
@click.option(
    "--as-of",
    metavar="DATE",
    help=tr("Those that held at the end of that day.", "Os que valiam no fim daquele dia."),
)
def list_(call: Call, kind: str | None, status: str | None, everything: bool, as_of: str | None) -> None:
    from datetime import timedelta

    from soneca.language.dates import parse_day

    moment = None if as_of is None else parse_day(as_of, now()).until - timedelta.resolution
    with call.memory() as memory:
        found = [
            i
            for i in memory.items(status, kind, as_of=moment)
            if everything or status or i.status != "deprecated"
        ]
    nothing = tr("No items. Add one with `soneca remember`.", "Nenhum item. Crie um com `soneca remember`.")
    if status or kind or moment:
        nothing = tr("No item matches.", "Nenhum item corresponde.")
    call.show([as_json(item) for item in found], (lambda: print_items(found)) if found else nothing)


@command("show", tr("Show an item, or a whole turn.", "Mostra um item, ou um turno inteiro."))
@click.argument("id")
def show(call: Call, id: str) -> None:
    from msgspec.structs import replace

    from soneca.model.item import Item

    with call.memory() as memory:
        found = memory.show(id)
        if not isinstance(found, Item):
            # A sensitive turn has no excerpt, but its owner may read it.
            with suppress(NotAllowed, NotFound):
                found = replace(found, text=memory.excerpt(found.key, 0, len(found.text)).text)
    if isinstance(found, Item):
        call.show(as_json(found), lambda: print_item(found))
    else:
        session = tr("session", "sessão")
        heading = f"{found.id}  {day(found.at)}  {found.speaker or found.role}  {session} {found.session}"
        call.show(found, f"{heading}\n\n{found.text}")


@command("why", tr("Show an item's evidence and history.", "Mostra a evidência e a história de um item."))
@click.argument("id")
def why(call: Call, id: str) -> None:
    with call.memory() as memory:
        found = memory.why(id)
    call.show(found, lambda: print_why(found))


@command("correct", tr("Replace an item that was wrong.", "Substitui um item que estava errado."))
@click.argument("id")
@click.argument("text")
@click.option("--reason", default="", help=tr("How the mistake came to light.", "Como o erro apareceu."))
@click.option("--severity", type=click.Choice(["low", "medium", "high"]), default="medium", show_default=True)
def correct(call: Call, id: str, text: str, reason: str, severity: Any) -> None:
    with call.memory() as memory:
        item = memory.correct(id, text, reason=reason, severity=severity)
        call.show(as_json(item), lambda: print_outcome(memory, item))


@command("feedback", tr("Give an item a thumbs up or down.", "Diz se um item ajudou ou não."))
@click.argument("id")
@click.argument("thumb", type=click.Choice(["up", "down"]))
@click.option("--reason", default="", help=tr("Why.", "Por quê."))
@click.option(
    "--check", default="", help=tr("The test or command that showed it.", "O teste ou comando que o mostrou.")
)
def feedback(call: Call, id: str, thumb: str, reason: str, check: str) -> None:
    with call.memory() as memory:
        item = memory.feedback(id, thumb == "up", reason=reason, check=check)
    call.show(as_json(item), lambda: print_items([item]))


@command("pin", tr("Keep an item in the brief.", "Mantém um item no resumo inicial."))
@click.argument("id")
@click.option("--off", is_flag=True, help=tr("Unpin it.", "Desafixa-o."))
def pin(call: Call, id: str, off: bool) -> None:
    with call.memory() as memory:
        item = memory.pin(id, not off)
    call.show(as_json(item), lambda: print_items([item]))
