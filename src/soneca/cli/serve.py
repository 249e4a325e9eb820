"""The resident process, from the command line."""

import sys

import click

from soneca.cli.app import Call, command
from soneca.host.locale import tr


@command(
    "serve",
    tr("Run the server in the foreground.", "Roda o servidor em primeiro plano."),
    more=tr(
        "Hooks start it by themselves when they need it, and that one ends when idle.",
        "Os hooks o iniciam sozinhos quando precisam, e esse termina quando fica ocioso.",
    ),
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help=tr("Listen on this port; by default, on a free one.", "Usa esta porta; por padrão, uma livre."),
)
@click.option("--stop", is_flag=True, help=tr("End the one that is running.", "Encerra o que está rodando."))
@click.option("--on-demand", is_flag=True, hidden=True)
def serve(call: Call, port: int, stop: bool, on_demand: bool) -> None:
    from soneca.host.resident import Resident
    from soneca.server import resident

    def started(address: Resident) -> None:
        call.show({"url": address.url}, tr(f"Serving at {address.url}", f"Atendendo em {address.url}"))
        sys.stdout.flush()

    if not stop:
        resident.serve(port, on_demand=on_demand, started=started)
    elif resident.stop():
        call.show({"stopped": True}, tr("Stopped.", "Encerrado."))
    else:
        call.show({"stopped": False}, tr("It was not running.", "Não estava rodando."))
