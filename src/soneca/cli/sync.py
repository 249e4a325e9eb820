"""The sync command."""

import sys
from typing import TYPE_CHECKING, Any

import click

from soneca.cli import output
from soneca.cli.app import Invocation, command, project_memory, project_option
from soneca.host import environment
from soneca.host.locale import tr

if TYPE_CHECKING:
    from soneca.memory import Memory
    from soneca.model.sync import Remote, SyncReport


@command(
    "sync",
    tr(
        "Share items with the team server, and mirror them to Graphiti.",
        "Compartilha itens com o servidor da equipe, e os espelha no Graphiti.",
    ),
    more=tr(
        "Addresses are remembered for this project. The token is read from SONECA_TOKEN, or asked for.",
        "Os endereços ficam guardados para este projeto. O token vem de SONECA_TOKEN, ou é perguntado.",
    ),
)
@click.option("--server", metavar="URL", help=tr("The team server.", "O servidor da equipe."))
@click.option(
    "--token", metavar="TOKEN", help=tr("Its token; - reads it from input.", "O token; - o lê da entrada.")
)
@click.option(
    "--turns/--no-turns", default=None, help=tr("Send it raw turns too.", "Envia também os turnos.")
)
@click.option("--graphiti", metavar="URL", help=tr("Graphiti's REST server.", "O servidor REST do Graphiti."))
@click.option(
    "--group",
    "groups",
    multiple=True,
    metavar="ID",
    help=tr("Search this group too.", "Busca também neste grupo."),
)
@click.option(
    "--off", type=click.Choice(["server", "graphiti"]), help=tr("Stop using it.", "Deixa de usá-lo.")
)
@click.option(
    "--wait",
    type=click.FloatRange(0, 86_400),
    default=0,
    metavar="SECONDS",
    help=tr("Wait for Graphiti to confirm.", "Espera o Graphiti confirmar."),
)
@click.option(
    "--dry-run",
    is_flag=True,
    help=tr("Only list the items that are shared.", "Só lista os itens que são enviados."),
)
@project_option
def sync(
    call: Invocation, project: str | None, off: str | None, wait: float, dry_run: bool, **choices: Any
) -> None:
    with project_memory(call, project) as memory:
        if dry_run:
            items = memory.shareable()
            output.warn(
                tr(f"Items that a remote gets: {len(items)}.", f"Itens que são enviados: {len(items)}.")
            )
            call.show(items, lambda: output.table((), [(i.id, i.kind, i.status, i.text) for i in items]))
            return
        if off:
            (memory.use_server if off == "server" else memory.use_graphiti)(None)
            gone = tr(
                "It is off. What it holds stays there, beyond the reach of `soneca erase`.",
                "Desligado. O que ele guarda fica lá, fora do alcance de `soneca erase`.",
            )
            call.show({"off": off}, gone)
            return
        _choose(call, memory, **choices)
        report = memory.sync(wait)
    call.show(report, lambda: _show(report))
    if down := [remote for remote in report.remotes if remote.down_since]:
        from soneca.model.errors import Unavailable

        waiting = sum(remote.waiting for remote in down)
        raise Unavailable(
            down[0].problem, tr(f"Changes that wait: {waiting}.", f"Mudanças à espera: {waiting}.")
        )


def sync_status_rows(remote: "Remote") -> list[tuple[str, str]]:
    """Return the rows that `sync` and `status` print about syncing."""
    if remote.down_since:
        state = tr("DOWN since", "FORA DO AR desde") + f" {remote.down_since:%Y-%m-%d %H:%M}"
    elif remote.reached_at:
        state = tr("last reached", "último contato") + f" {remote.reached_at:%Y-%m-%d %H:%M}"
    else:
        state = tr("not reached yet", "ainda sem contato")
    state += tr(f"; waiting: {remote.waiting}", f"; à espera: {remote.waiting}")
    if remote.erasures:
        state += tr(f" (erasures: {remote.erasures})", f" (apagamentos: {remote.erasures})")
    fallback = [f"Fallback: {remote.fallback}"] if remote.fallback else []
    name = tr("Team server", "Servidor") if remote.name == "server" else "Graphiti"
    more = filter(None, (remote.problem, *fallback, *remote.notices))
    return [(name, f"{remote.url}: {state}"), *(("", line) for line in more)]


def _choose(
    call: Invocation,
    memory: "Memory",
    server: str | None,
    token: str | None,
    turns: bool | None,
    graphiti: str | None,
    groups: tuple[str, ...],
) -> None:
    if server or token or turns is not None:
        url = server or _url_of(memory, "server")
        token = sys.stdin.readline() if token == "-" else token
        # The variable counts only beside the address that it is meant for.
        token = token or (environment.variable("SONECA_TOKEN") if server else None) or None
        if server and not token and call.interactive:
            token = click.prompt("Token", hide_input=True, default="", show_default=False) or None
        memory.use_server(url, token, turns=turns)
        _warn_of_plain_http(url)
    if graphiti or groups:
        memory.use_graphiti(graphiti or _url_of(memory, "graphiti"), groups=groups or None)


def _url_of(memory: "Memory", name: str) -> str:
    if url := next((remote.url for remote in memory.status().remotes if remote.name == name), None):
        return url
    raise click.UsageError(tr(f"Give --{name} URL too.", f"Informe também --{name} URL."))


def _warn_of_plain_http(url: str) -> None:
    from soneca.host.transport import address_of, is_loopback

    if (address := address_of(url)).scheme == "http" and not is_loopback(address.host):
        output.warn(
            tr(
                "Without https, the token and the items cross the network unencrypted.",
                "Sem https, o token e os itens atravessam a rede sem criptografia.",
            )
        )


def _show(report: "SyncReport") -> None:
    counts = {
        tr("Sent", "Enviados"): report.sent,
        tr("Received", "Recebidos"): report.received,
        tr("Mirrored", "Espelhados"): report.mirrored,
        tr("Erasures", "Apagamentos"): report.erased,
    }
    rows = [(name, str(count)) for name, count in counts.items() if count]
    if report.disputed:
        review = tr("see `soneca review`", "veja `soneca review`")
        rows.append((tr("Disputed", "Contestados"), f"{', '.join(report.disputed)}: {review}"))
    output.table((), rows + [row for remote in report.remotes for row in sync_status_rows(remote)])
