"""Erasing, pausing and excluding."""

from typing import TYPE_CHECKING, Any

import click

from soneca.cli import output
from soneca.cli.app import Invocation, command
from soneca.host.locale import tr

if TYPE_CHECKING:
    from soneca.memory import Memory
    from soneca.model.privacy import Amounts, Exclusions, Preview, Receipt

_everywhere = click.option(
    "--everywhere", is_flag=True, help=tr("In all your projects.", "Em todos os seus projetos.")
)


@command(
    "erase",
    tr(
        "Remove a topic from every place that Soneca keeps.",
        "Remove um tópico de tudo o que o Soneca guarda.",
    ),
    more=tr(
        "It first shows what would go. There is no undo. --user alone erases that end user whole.",
        "Antes mostra o que sairia. Não há como desfazer. Só --user apaga esse usuário final inteiro.",
    ),
)
@click.argument("topic", required=False)
@click.option("--id", metavar="ID", help=tr("An item or a turn.", "Um item ou um turno."))
@click.option("--session", metavar="ID", help=tr("A whole session.", "Uma sessão inteira."))
@click.option(
    "--user", metavar="ID", help=tr("In this end user's memory.", "Na memória deste usuário final.")
)
@click.option(
    "--also", multiple=True, metavar="TEXT", help=tr("One more topic or id.", "Mais um tópico ou id.")
)
@click.option("--yes", "-y", is_flag=True, help=tr("Erase without asking.", "Apaga sem perguntar."))
@click.option(
    "--force", is_flag=True, help=tr("Even a large part of the memory.", "Mesmo boa parte da memória.")
)
def erase(
    call: Invocation, user: str | None, also: tuple[str, ...], yes: bool, force: bool, **what: Any
) -> None:
    is_whole_user = user is not None and all(value is None for value in what.values())
    with call.memory(user=None if is_whole_user else user) as memory:
        what |= {"user": user if is_whole_user else None, "also": also}
        if not yes:
            preview = memory.preview_erasure(**what)
            call.show(preview, lambda: _show_preview(preview))
            if not call.interactive:
                output.warn(
                    tr("Nothing was erased. Add --yes to erase.", "Nada foi apagado. Use --yes para apagar.")
                )
                return
            if (picked := _ask(memory, preview, what)) is None:
                output.say(tr("Nothing was erased.", "Nada foi apagado."))
                return
            what["also"] = picked
        receipt = memory.erase(**what, force=force)
    call.show(receipt, lambda: _show_receipt(receipt))
    if not receipt.complete:
        from soneca.model.errors import Unavailable

        raise Unavailable(
            tr(f"Not all is gone: {receipt.remaining[0]}.", f"Nem tudo saiu: {receipt.remaining[0]}."),
            tr("Mend that, and erase again.", "Resolva isso e apague de novo."),
        )


@command("pause", tr("Stop capturing, until `resume`.", "Para de capturar, até `resume`."))
@_everywhere
def pause(call: Invocation, everywhere: bool) -> None:
    with call.memory() as memory:
        _show_exclusions(call, memory.pause(everywhere=everywhere))


@command(
    "resume",
    tr(
        "Capture again. What was said meanwhile stays out.",
        "Volta a capturar. O que foi dito na pausa fica fora.",
    ),
)
def resume(call: Invocation) -> None:
    with call.memory() as memory:
        _show_exclusions(call, memory.resume())


@command(
    "exclude",
    tr("Keep paths or sessions out of the memory.", "Mantém caminhos ou sessões fora da memória."),
    more=tr(
        "PATH may be a pattern such as '*.pem'. With no argument, it lists them. What is stored stays.",
        "PATH pode ser um padrão como '*.pem'. Sem argumento, lista. O que já está guardado fica.",
    ),
)
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--session", "sessions", multiple=True, metavar="ID", help=tr("A session.", "Uma sessão."))
@click.option("--remove", is_flag=True, help=tr("Capture them again.", "Volta a capturá-los."))
@_everywhere
def exclude(
    call: Invocation, paths: tuple[str, ...], sessions: tuple[str, ...], remove: bool, everywhere: bool
) -> None:
    with call.memory() as memory:
        if remove:
            memory.include(*paths, sessions=sessions)
        elif paths or sessions:
            memory.exclude(*paths, sessions=sessions, everywhere=everywhere)
        _show_exclusions(call, memory.exclusions())


def _choices(preview: "Preview") -> list[tuple[str, str]]:
    """What to pass as `also`, and what to show for it."""
    return [(word, "") for word in preview.near_words] + [(each.id, each.text) for each in preview.near]


def _ask(memory: "Memory", preview: "Preview", what: dict[str, Any]) -> list[str] | None:
    picked = list(what["also"])
    if choices := _choices(preview):
        numbers: click.ParamType[Any] = click.IntRange(1, len(choices))
        chosen = click.prompt(
            tr("Numbers to erase too (Enter for none)", "Números a apagar também (Enter para nenhum)"),
            default="",
            show_default=False,
            value_proc=lambda typed: [
                numbers.convert(n, None, None) for n in typed.replace(",", " ").split()
            ],
        )
        picked += [choices[number - 1][0] for number in chosen]
        if chosen:
            what["also"] = picked
            _show_what_goes(memory.preview_erasure(**what))
    return picked if click.confirm(tr("Erase for good?", "Apagar para sempre?")) else None


def _show_preview(preview: "Preview") -> None:
    _show_what_goes(preview)
    if choices := _choices(preview):
        output.say(
            tr(
                "\nNear matches, kept unless picked (--also):",
                "\nParecidos, que ficam se não escolhidos (--also):",
            )
        )
        output.table((), [(number, *choice) for number, choice in enumerate(choices, 1)])


def _show_what_goes(preview: "Preview") -> None:
    output.say(tr("Would erase ", "Apagaria ") + _counted(preview.amounts))
    output.table((), [(each.id, each.kind, each.text) for each in preview.examples])
    if preview.needs_force:
        output.say(
            tr(
                "That is over a fifth of the memory: it needs --force.",
                "É mais de um quinto da memória: exige --force.",
            )
        )


def _show_receipt(receipt: "Receipt") -> None:
    output.say(tr("Receipt", "Recibo") + f" {receipt.id}, {receipt.at:%Y-%m-%d %H:%M %Z}")
    output.say(tr("Erased ", "Apagados ") + _counted(receipt.amounts))
    verdict = tr("nothing is left.", "nada restou.") if receipt.complete else tr("see below.", "veja abaixo.")
    output.say(
        tr(f"Scanned {receipt.scanned_bytes} bytes: ", f"{receipt.scanned_bytes} bytes examinados: ")
        + verdict
    )
    if count := receipt.elsewhere:
        output.say(
            tr(
                f"The same letters stand {count} times in other memories, words or field names.",
                f"As mesmas letras aparecem {count} vezes em outras memórias, palavras ou nomes de campos.",
            )
        )
    for heading, lines in (
        (tr("Files changed:", "Arquivos alterados:"), receipt.files),
        (tr("Not removed:", "Não removido:"), receipt.remaining),
        (tr("Out of Soneca's reach:", "Fora do alcance do Soneca:"), receipt.out_of_reach),
    ):
        if lines:
            output.say("\n  ".join([heading, *lines]))


def _counted(amounts: "Amounts") -> str:
    return tr(
        f"turns: {amounts.turns}, items: {amounts.items}, tool calls: {amounts.tool_calls}"
        f" (and parts of other entries: {amounts.trimmed}).",
        f"turnos: {amounts.turns}, itens: {amounts.items}, chamadas de ferramenta: {amounts.tool_calls}"
        f" (e partes de outros registros: {amounts.trimmed}).",
    )


def _show_exclusions(call: Invocation, exclusions: "Exclusions") -> None:
    state = tr("Capture is on.", "A captura está ligada.")
    if exclusions.paused:
        state = tr("Capture is paused until `soneca resume`.", "A captura está pausada até `soneca resume`.")
    paths = [tr("Excluded path: ", "Caminho excluído: ") + path for path in exclusions.paths]
    sessions = [tr("Excluded session: ", "Sessão excluída: ") + session for session in exclusions.sessions]
    call.show(exclusions, "\n".join([state, *paths, *sessions]))
