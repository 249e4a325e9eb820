"""The command through which an agent without MCP, or a script, answers worksheets."""

import sys

import click

from soneca.cli import output
from soneca.cli.app import Call, command
from soneca.host.locale import tr


@command(
    "worksheet",
    tr("Give a model unread passages to distil.", "Dá a um modelo trechos não lidos para destilar."),
    more=tr(
        "Alone, prints the next worksheet. With its ID, takes the answer from FILE or standard input.",
        "Sem argumentos, imprime a próxima folha. Com o ID dela, lê a resposta de FILE ou da entrada padrão.",
    ),
)
@click.argument("id", required=False)
@click.argument("file", required=False)
@click.option(
    "--budget", default=4000, help=tr("Tokens of passages.", "Tokens de trechos."), show_default=True
)
def worksheet(call: Call, id: str | None, file: str | None, budget: int) -> None:
    from soneca.host.files import decode
    from soneca.memory import arguments

    with call.memory() as memory:
        if id is None:
            sheet = memory.worksheet(budget)
            how = f"Hand it in with `soneca worksheet {sheet.id} FILE`, then ask for the next worksheet."
            done = tr("Everything has been read.", "Tudo já foi lido.")
            call.show(sheet, done if sheet.is_empty else f"{sheet.instructions}\n{how}\n\n{sheet.material}")
            return
        answer = sys.stdin.buffer.read() if file in (None, "-") else arguments.path(file).read_bytes()
        marked = memory.hand_in(id, decode(answer))
    rows = [
        (tr("New items", "Itens novos"), " ".join(marked.added) or 0),
        (tr("Already known", "Já conhecidos"), marked.already_known),
        (tr("Retired", "Retirados"), " ".join(marked.retired) or 0),
        (tr("Conflicts settled", "Conflitos resolvidos"), marked.settled),
    ]
    call.show(marked, lambda: output.table((), rows))
