"""Commands on what passes between the memory and the coding agents."""

from typing import TYPE_CHECKING, Any

import click

from soneca.cli import output
from soneca.cli.app import Call, command
from soneca.cli.items import SHORT, as_json, print_items
from soneca.host.locale import tr
from soneca.language.cutting import on_one_line

if TYPE_CHECKING:
    from soneca.model.agents import Recent


@command(
    "hook",
    tr("Answer a client's hook.", "Responde ao hook de um cliente."),
    more=tr(
        "The payload comes on standard input. It exits 0 within two seconds, whatever happens; "
        "`soneca doctor` shows any failure.",
        "O payload vem pela entrada padrão. Termina com 0 em até dois segundos, haja o que houver; "
        "`soneca doctor` mostra qualquer falha.",
    ),
)
@click.argument("client", required=False)
@click.argument("event", required=False)
def hook(call: Call, client: str | None, event: str | None) -> None:
    """Run a hook. Reached only with an option in front of the command's name."""
    from soneca.agents.hook import Hook

    Hook([client or "", event or ""]).run()


@command(
    "last", tr("Show what was injected and learned today.", "Mostra o que foi injetado e aprendido hoje.")
)
@click.option(
    "--days",
    type=click.IntRange(1, 36500),
    default=1,
    metavar="N",
    help=tr("Go back this many days, today included.", "Volta este número de dias, contando hoje."),
)
def last(call: Call, days: int) -> None:
    with call.memory() as memory:
        recent = memory.last(days)
    shown: dict[str, Any] = {
        "injected": recent.injected,
        "learned": [as_json(item) for item in recent.learned],
    }
    call.show(shown, lambda: _print(recent, "%H:%M" if days == 1 else "%Y-%m-%d %H:%M"))


def _print(recent: "Recent", stamp: str) -> None:
    from soneca.host.clock import local

    output.say(tr("Injected", "Injetado") + ("" if recent.injected else tr(": nothing.", ": nada.")))
    for injection in recent.injected:
        what = tr("brief", "resumo inicial") if injection.is_brief else tr("pack", "pacote")
        output.say(f"{local(injection.at):{stamp}}  {injection.agent}  {what}, {injection.tokens} tokens")
        for id, text in injection.quoted.items():
            output.say(f"    {id[:8]:8}  {on_one_line(text, SHORT)}")
    output.say(tr("\nLearned", "\nAprendido") + ("" if recent.learned else tr(": nothing.", ": nada.")))
    print_items(recent.learned, headed=False, short=True)
