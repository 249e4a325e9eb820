"""The commands that make, list and end a server's tokens."""

from typing import TYPE_CHECKING, Any

import click

from soneca.cli import output
from soneca.cli.app import Call, command, soneca
from soneca.cli.hosted import memory_in, project_option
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
def create(
    call: Call,
    name: str,
    project: str | None,
    for_agent: bool,
    days: int | None,
    mcp_address: bool,
    **choices: Any,
) -> None:
    from datetime import timedelta

    lasts = timedelta(days=days) if days else None
    with memory_in(call, project, create=True) as memory:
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
def list_tokens(call: Call, project: str | None) -> None:
    with memory_in(call, project) as memory:
        found = memory.tokens()
    call.show(found, (lambda: _table(found)) if found else tr("There are no tokens.", "Não há tokens."))


@command(
    "revoke",
    tr("End a token by its id, or all of a name.", "Encerra um token pelo id, ou todos de um nome."),
    group=token,
)
@click.argument("name")
@project_option
def revoke(call: Call, name: str, project: str | None) -> None:
    with memory_in(call, project) as memory:
        ended = memory.revoke_token(name)
    call.show(ended, lambda: _table(ended))


def _table(found: list["Token"]) -> None:
    def standing(token: "Token") -> str:
        if token.revoked_at:
            return tr("revoked", "revogado")
        return tr("until ", "até ") + f"{token.expires_at.astimezone():%Y-%m-%d}" if token.expires_at else ""

    kinds = {True: tr("agent", "agente"), False: tr("person", "pessoa")}
    output.table((), [(t.id, t.name, kinds[t.is_agent], t.role, t.user or "", standing(t)) for t in found])
