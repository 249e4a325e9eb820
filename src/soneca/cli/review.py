"""The review queue, at a keypress or by flags."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import click

from soneca.cli import output
from soneca.cli.app import Call, command
from soneca.cli.items import as_json, print_items
from soneca.host.locale import tr
from soneca.model.errors import SonecaError

if TYPE_CHECKING:
    from soneca.memory import Memory
    from soneca.model.knowledge import Question

_KEYS: dict[str, Literal["accept", "reject", "both"]] = {"a": "accept", "r": "reject", "b": "both"}


@command(
    "review",
    tr("Settle proposals and disputes.", "Resolve propostas e disputas."),
    more=tr(
        "On a terminal it asks about each, at a keypress. Otherwise it lists them. Nobody has to do this: "
        "a question lapses after 14 days.",
        "No terminal, pergunta sobre cada uma, com uma tecla. Fora dele, lista-as. Ninguém é obrigado: "
        "uma pergunta caduca em 14 dias.",
    ),
)
@click.option(
    "--accept",
    metavar="ID",
    help=tr(
        "It is true; what conflicts with it is retired.", "É verdade; o que conflita com ele é retirado."
    ),
)
@click.option(
    "--reject", metavar="ID", help=tr("Retire it, or close a task.", "Retira-o, ou fecha uma tarefa.")
)
@click.option(
    "--both",
    metavar="ID",
    help=tr("It and what conflicts with it are true.", "Ele e o que conflita com ele são verdade."),
)
@click.option(
    "--edit",
    nargs=2,
    metavar="ID TEXT",
    help=tr("Accept it in other words.", "Aceita-o com outras palavras."),
)
def review(call: Call, edit: tuple[str, str] | None, **verdicts: str | None) -> None:
    with call.memory() as memory:
        given = [(id, verdict) for verdict in _KEYS.values() if (id := verdicts[verdict]) is not None]
        for id, _ in given:
            memory.get(id)  # So that one wrong id changes nothing.
        settled = [memory.remember(edit[1], supersedes=edit[0])] if edit else []
        settled += [memory.settle(id, verdict) for id, verdict in given]
        if settled:
            call.show([as_json(item) for item in settled], lambda: print_items(settled))
        elif not (questions := memory.review()):
            call.show([], tr("Nothing waits for review.", "Nada aguarda revisão."))
        elif call.interactive:
            _ask_all(memory, questions)
        else:
            call.show(questions, lambda: _print_all(questions))


def _print_all(questions: Sequence["Question"]) -> None:
    for question in questions:
        _print(question)
    output.say(
        tr(
            "\nSettle one with --accept, --reject, --both or --edit.",
            "\nResolva com --accept, --reject, --both ou --edit.",
        )
    )


def _print(question: "Question") -> None:
    output.say(f"\n{question.reason}:")
    print_items([question.item, *question.rivals], headed=False)


def _ask_all(memory: "Memory", questions: Sequence["Question"]) -> None:
    for question in questions:
        if memory.get(question.item.id).status == "deprecated":  # An earlier answer settled it.
            continue
        _print(question)
        both = tr("  [b] both are true", "  [b] ambos valem") if question.rivals else ""
        output.say(
            tr(
                f"{question.item.id}: [a] accept  [r] reject{both}  [e] edit  [s] skip  [q] quit",
                f"{question.item.id}: [a] aceitar  [r] rejeitar{both}  [e] editar  [s] pular  [q] sair",
            )
        )
        while (key := click.getchar().lower()) not in (*_KEYS, "e", "s", "q"):
            pass
        if key == "q":
            return
        try:
            if key == "e":
                memory.remember(click.prompt(tr("New text", "Texto novo")), supersedes=question.item.id)
            elif key in _KEYS:
                memory.settle(question.item.id, _KEYS[key])
        except SonecaError as error:
            output.warn(str(error))
