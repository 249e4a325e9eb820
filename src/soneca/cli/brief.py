"""The command that shows the brief, and lets a person edit it as one text."""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from soneca.cli import output
from soneca.cli.app import Invocation, command
from soneca.host.locale import tr
from soneca.model.errors import BadInput, SonecaError

if TYPE_CHECKING:
    from soneca.memory import Memory
    from soneca.model.layers import BriefEntry

_LINE = re.compile(r"(?:[-*] +)?(?:\[(\w+)\] *)?(.*)")
_FIELD = re.compile(r"(\w+): *(.*)")


@command(
    "brief",
    tr("Show or edit what every session starts with.", "Mostra ou edita com o que toda sessão começa."),
)
@click.option("--session", metavar="ID", help=tr("The session in question.", "A sessão em questão."))
@click.option(
    "--budget",
    default=2400,
    show_default=True,
    help=tr("The most tokens to use.", "O máximo de tokens."),
)
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help=tr("With ids, and with what does not fit.", "Com os ids, e com o que não cabe."),
)
@click.option("--edit", is_flag=True, help=tr("Open all of it in your editor.", "Abre tudo no seu editor."))
def brief(call: Invocation, session: str | None, budget: int, everything: bool, edit: bool) -> None:
    with call.memory() as memory:
        if edit:
            _edit(memory)
        if everything:
            entries = memory.brief_entries()
            call.show(entries, "\n".join(_as_text(entries, _fields_of(memory))))
            return
        pack = memory.brief(session, budget)
    hint = tr(
        "The brief is empty. It fills as you work, or with `soneca brief --edit`.",
        "O resumo está vazio. Ele se enche com o uso, ou com `soneca brief --edit`.",
    )
    call.show(pack, lambda: output.say(pack.text) if pack.text else output.warn(hint))


def _fields_of(memory: "Memory") -> dict[str, dict[str, str]]:
    """By block, what a person has set."""
    from soneca.context.focus import FIELDS

    focus = memory.focus()
    manual = {name: getattr(focus, name) if name in focus.manual else "" for name in FIELDS}
    return {"user": asdict(memory.identity()), "work": manual}


def _on_one_line(text: str) -> str:
    return " ".join(text.split())


def _as_text(entries: Sequence["BriefEntry"], fields: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
    from soneca.context.brief import NEW_LINES, headings

    no_room = tr("# No room in the brief for these:", "# Sem espaço no resumo para estas:")
    for block, heading in headings().items():
        own = [entry for entry in entries if entry.block == block]
        if own or block in NEW_LINES or block in fields:
            yield f"## {heading}"
            yield from (
                f"{name}: {_on_one_line(text)}".strip() for name, text in fields.get(block, {}).items()
            )
            for shown in (True, False):
                some = [entry for entry in own if entry.shown is shown]
                yield from [no_room] if some and not shown else []
                for entry in some:
                    yield f"- [{entry.id}] {_on_one_line(entry.text)}" if entry.id else f"# {entry.text}"
            yield ""


def _edit(memory: "Memory") -> None:
    if not (sys.stdin.isatty() or os.environ.get("VISUAL") or os.environ.get("EDITOR")):
        raise BadInput(
            cause=tr("There is no terminal to open an editor in.", "Não há terminal para abrir um editor."),
            remedy=tr("Set EDITOR, or use the page: `soneca ui`.", "Defina EDITOR, ou use `soneca ui`."),
        )
    entries, fields = memory.brief_entries(), _fields_of(memory)
    advice = tr(
        "# Reword, delete or add lines. Move one under Pinned to keep it in. An empty file changes nothing.",
        "# Reescreva, apague ou acrescente linhas. Em Fixado, uma linha fica sempre. Vazio, nada muda.",
    )
    edited = click.edit(
        "\n".join([advice, "", *_as_text(entries, fields)]), extension=".md", require_save=False
    )
    if not edited or not edited.strip():
        return
    try:
        _apply(memory, edited, {entry.id: entry for entry in entries if entry.id}, fields)
    except SonecaError:
        output.warn(edited)  # The editor's file is gone, and this is the only copy of what was typed.
        raise


def _apply(
    memory: "Memory",
    edited: str,
    entries: Mapping[str, "BriefEntry"],
    fields: Mapping[str, Mapping[str, str]],
) -> None:
    """All of it is read before anything is changed."""
    from soneca.context.brief import NEW_LINES, headings

    blocks, block = {f"## {heading}": name for name, heading in headings().items()}, ""
    kept: dict[str, tuple[str, str]] = {}
    added: list[tuple[str, str]] = []
    typed = {name: dict.fromkeys(own, "") for name, own in fields.items()}
    for row in map(str.strip, edited.splitlines()):
        block = blocks.get(row, block)
        field, line = _FIELD.fullmatch(row), _LINE.fullmatch(row)
        if not (line and line[2].strip("-* ")) or row.startswith("#"):
            continue
        if field and field[1] in typed.get(block, ()):
            typed[block][field[1]] = field[2]
        elif line[1] in entries and line[1] not in kept:
            kept[line[1]] = block, line[2]
        elif block in NEW_LINES:
            added.append(
                (block, line[2] if line[1] in entries else row.removeprefix("- ").removeprefix("* "))
            )
        else:
            raise BadInput(
                cause=tr(
                    f"No line can be added there: {row!r:.60}.", f"Não cabe linha nova ali: {row!r:.60}."
                ),
                remedy=tr(
                    "Put it under another heading, such as Pinned.", "Ponha-a sob outro título, como Fixado."
                ),
            )
    for name, change in (("user", memory.set_identity), ("work", memory.set_focus)):
        if changed := {
            key: text for key, text in typed[name].items() if text != _on_one_line(fields[name][key])
        }:
            change(**changed)
    for id, (block, text) in kept.items():
        is_reworded = _on_one_line(text) != _on_one_line(entries[id].text)
        current = memory.remember(text, supersedes=id).id if is_reworded else id
        if (block == "pinned") != (entries[id].block == "pinned"):
            memory.pin(current, block == "pinned")
    for id in entries.keys() - kept.keys():
        memory.archive(id)
    for block, text in added:
        kind, scope = NEW_LINES[block]
        memory.remember(text, kind, scope=scope, pinned=block == "pinned")
