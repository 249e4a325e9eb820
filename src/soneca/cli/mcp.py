"""The command that a client starts to get Soneca's tools."""

import gc
from pathlib import Path

import click

from soneca.cli.app import Call, command
from soneca.host.locale import tr


@command(
    "mcp",
    tr("Serve the memory to an agent over MCP.", "Serve a memória a um agente por MCP."),
    more=tr(
        "It speaks on standard input and output, and exits with its client. `soneca init` sets it up.",
        "Fala pela entrada e saída padrão, e termina junto com o cliente. `soneca init` o configura.",
    ),
    agent_option=False,
)
@click.option(
    "--project",
    metavar="FOLDER",
    default=".",
    help=tr(
        "For a client that starts its servers elsewhere.",
        "Para um cliente que inicia servidores em outra pasta.",
    ),
)
@click.option(
    "--agent",
    metavar="NAME",
    help=tr(
        "The agent, in place of the client's name for itself.",
        "O agente, no lugar do nome que o cliente se dá.",
    ),
)
def mcp(call: Call, project: str, agent: str | None) -> None:
    # Clients wait about a second for a server, and collecting during the SDK's import takes a fifth of that.
    gc.disable()
    from soneca.mcp.callers import agent_named
    from soneca.mcp.local import Local
    from soneca.mcp.server import build

    agent = agent or click.get_current_context().find_root().params["_agent"]
    local = Local(Path(project).expanduser().absolute(), agent and agent_named(agent))
    server = build(local.memory_for, local.search_for)
    gc.freeze()
    gc.enable()
    try:
        server.run()
    finally:
        local.close()
