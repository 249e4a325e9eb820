"""The server, from the command line."""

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
@click.option(
    "--host",
    metavar="ADDRESS",
    help=tr(
        "Serve a team on this address. Such a server takes no hooks, and several may run.",
        "Atende uma equipe neste endereço. Esse servidor não recebe hooks, e vários podem rodar.",
    ),
)
@click.option(
    "--allow-host",
    "hosts",
    multiple=True,
    metavar="NAME",
    help=tr("A name that clients reach it by.", "Um nome pelo qual os clientes o alcançam."),
)
@click.option("--stop", is_flag=True, help=tr("End the one that is running.", "Encerra o que está rodando."))
@click.option("--on-demand", is_flag=True, hidden=True)
def serve(
    call: Call, port: int, host: str | None, hosts: tuple[str, ...], stop: bool, on_demand: bool
) -> None:
    from soneca.server import resident

    def started(url: str) -> None:
        call.show({"url": url}, tr(f"Serving at {url}", f"Atendendo em {url}"))
        sys.stdout.flush()

    if host and not stop:
        from soneca.server import stateless

        _log_each_request()
        stateless.serve(host, port, (host, *hosts), started)
    elif not stop:
        resident.serve(port, on_demand=on_demand, hosts=hosts, started=lambda address: started(address.url))
    elif resident.stop():
        call.show({"stopped": True}, tr("Stopped.", "Encerrado."))
    else:
        call.show({"stopped": False}, tr("It was not running.", "Não estava rodando."))


def _log_each_request() -> None:
    import logging

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("soneca.server").setLevel(logging.INFO)
