"""Commands for a team's server: tokens, the audit trail, and sharing."""

from typing import TYPE_CHECKING, Any

import click

from soneca.cli import output
from soneca.cli.app import Invocation, command, project_memory, project_option, soneca
from soneca.host.locale import tr

if TYPE_CHECKING:
    from soneca.model.team import Token

_ROLES = ("read", "propose", "write", "consolidate", "administer")


@soneca.group(
    help=tr("Create, list and revoke a server's tokens.", "Cria, lista e revoga os tokens de um servidor.")
)
def token() -> None:
    pass


@command(
    "create",
    tr("Make a token, which is shown once.", "Cria um token, que é mostrado uma só vez."),
    more=tr(
        "NAME is a person's, unless it is a known coding agent's or --for-agent is given. A hosted project "
        "is created by its first token.",
        "NAME é de uma pessoa, salvo se for o de um agente de código conhecido ou com --for-agent. Um "
        "projeto hospedado é criado pelo seu primeiro token.",
    ),
    group=token,
)
@click.argument("name")
@project_option
@click.option(
    "--role",
    type=click.Choice(_ROLES),
    default="write",
    show_default=True,
    help=tr("Each includes those before it.", "Cada um inclui os anteriores."),
)
@click.option(
    "--for-agent",
    is_flag=True,
    help=tr("What it states is only proposed.", "O que ele afirma fica só proposto."),
)
@click.option(
    "--person",
    metavar="NAME",
    help=tr("The person whom the agent works for.", "A pessoa para quem o agente trabalha."),
)
@click.option("--user", metavar="ID", help=tr("Confine it to one end user.", "Restringe a um usuário final."))
@click.option(
    "--days",
    type=click.IntRange(1, 36_000),
    metavar="N",
    help=tr("Expire after so many days.", "Expira após tantos dias."),
)
@click.option(
    "--reflective",
    is_flag=True,
    help=tr("It may reach reflective records.", "Pode alcançar registros reflexivos."),
)
@click.option(
    "--mcp-address",
    is_flag=True,
    help=tr("It may stand in the MCP address, for ChatGPT.", "Pode ir no endereço MCP, para o ChatGPT."),
)
def create_token(
    call: Invocation,
    name: str,
    project: str | None,
    for_agent: bool,
    days: int | None,
    mcp_address: bool,
    **choices: Any,
) -> None:
    from datetime import timedelta

    lasts = timedelta(days=days) if days else None
    with project_memory(call, project, create=True) as memory:
        secret, made = memory.create_token(
            name, is_agent=for_agent, lasts=lasts, in_address=mcp_address, **choices
        )
    address = {"mcp_path": f"/mcp/{secret}"} if mcp_address else {}

    def readable() -> None:
        output.say("\n".join([secret, *address.values()]))
        output.warn(tr("Keep it now: it is not shown again.", "Guarde agora: ele não será mostrado de novo."))

    call.show({"token": secret, **address, **vars(made)}, readable)


@command("list", tr("List the project's tokens.", "Lista os tokens do projeto."), group=token)
@project_option
def list_tokens(call: Invocation, project: str | None) -> None:
    with project_memory(call, project) as memory:
        found = memory.tokens()
    call.show(
        found, (lambda: _print_tokens(found)) if found else tr("There are no tokens.", "Não há tokens.")
    )


@command(
    "revoke",
    tr("End a token by its id, or all of a name.", "Encerra um token pelo id, ou todos de um nome."),
    group=token,
)
@click.argument("name")
@project_option
def revoke_token(call: Invocation, name: str, project: str | None) -> None:
    with project_memory(call, project) as memory:
        ended = memory.revoke_token(name)
    call.show(ended, lambda: _print_tokens(ended))


def _print_tokens(found: list["Token"]) -> None:
    def standing(token: "Token") -> str:
        if token.revoked_at:
            return tr("revoked", "revogado")
        return tr("until ", "até ") + f"{token.expires_at.astimezone():%Y-%m-%d}" if token.expires_at else ""

    kinds = {True: tr("agent", "agente"), False: tr("person", "pessoa")}
    output.table((), [(t.id, t.name, kinds[t.is_agent], t.role, t.user or "", standing(t)) for t in found])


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
def audit(call: Invocation, project: str | None, **filters: Any) -> None:
    with project_memory(call, project) as memory:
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
def join(
    call: Invocation, project: str | None, org: str | None, team: str | None, reviewed: bool | None
) -> None:
    with project_memory(call, project, create=project is not None) as memory:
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
    call: Invocation, id: str | None, project: str | None, to: Any, accept: bool | None, withdraw: bool
) -> None:
    with project_memory(call, project) as memory:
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
