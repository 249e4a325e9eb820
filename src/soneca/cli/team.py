"""The audit trail, and what a project shares with its team and org."""

from typing import Any

import click

from soneca.cli import output
from soneca.cli.app import Call, command
from soneca.cli.hosted import memory_in, project_option
from soneca.host.locale import tr

_DEEDS = ("read", "wrote", "validated", "erased")


@command("audit", tr("Show who did what through a server.", "Mostra quem fez o quê por um servidor."))
@project_option
@click.option("--who", metavar="NAME", help=tr("Only this token's name.", "Só o token deste nome."))
@click.option("--deed", type=click.Choice(_DEEDS), help=tr("Only this.", "Só isto."))
@click.option("--id", metavar="ID", help=tr("Only what touched this item.", "Só o que tocou este item."))
@click.option(
    "--limit",
    type=click.IntRange(1),
    default=50,
    show_default=True,
    metavar="N",
    help=tr("At most so many.", "No máximo tantos."),
)
def audit(call: Call, project: str | None, **filters: Any) -> None:
    with memory_in(call, project) as memory:
        found = memory.audit(**filters)
    rows = [
        (f"{e.at.astimezone():%Y-%m-%d %H:%M:%S}", e.who, e.deed, e.call, e.outcome, " ".join(e.ids))
        for e in found
    ]
    call.show(
        found, (lambda: output.table((), rows)) if found else tr("Nothing was found.", "Nada foi encontrado.")
    )


@command("join", tr("Put the project in a team or an org.", "Põe o projeto em uma equipe ou organização."))
@project_option
@click.option("--org", metavar="NAME", help=tr('The org; "" leaves it.', 'A organização; "" sai dela.'))
@click.option("--team", metavar="NAME", help=tr('The team; "" leaves it.', 'A equipe; "" sai dela.'))
@click.option(
    "--reviewed/--unreviewed",
    default=None,
    help=tr(
        "Whether sharing with those named needs a reviewer.",
        "Se compartilhar com as indicadas exige um revisor.",
    ),
)
def join(call: Call, project: str | None, org: str | None, team: str | None, reviewed: bool | None) -> None:
    with memory_in(call, project, create=project is not None) as memory:
        tenant = memory.join(org=org, team=team, reviewed=reviewed)
    org, team = tenant.org or "-", tenant.team or "-"
    call.show(
        tenant,
        tr(f"{tenant.name}: org {org}, team {team}", f"{tenant.name}: organização {org}, equipe {team}"),
    )


@command(
    "share",
    tr("Share an item with the team or the org.", "Compartilha um item com a equipe ou a organização."),
    more=tr("With no ID, list what waits for a reviewer.", "Sem ID, lista o que aguarda um revisor."),
)
@click.argument("id", required=False)
@project_option
@click.option(
    "--to",
    type=click.Choice(("team", "org")),
    default="team",
    show_default=True,
    help=tr("With whom.", "Com quem."),
)
@click.option("--accept/--decline", default=None, help=tr("Review one that waits.", "Revisa um que aguarda."))
@click.option("--withdraw", is_flag=True, help=tr("Retire a shared item.", "Retira um item compartilhado."))
def share(
    call: Call, id: str | None, project: str | None, to: Any, accept: bool | None, withdraw: bool
) -> None:
    with memory_in(call, project) as memory:
        if id and withdraw:
            item = memory.unshare(id)
            return call.show(item, f"{item.id}  {item.status}  {item.text}")
        if id is None:
            found = memory.shares()
        else:
            found = [memory.share(id, to) if accept is None else memory.settle_share(id, accept)]
    rows = [(each.item.id, each.scope, each.state, each.by, each.item.text) for each in found]
    nothing = tr("Nothing waits for a reviewer.", "Nada aguarda um revisor.")
    return call.show(found[0] if id else found, (lambda: output.table((), rows)) if found else nothing)
