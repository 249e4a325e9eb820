"""Writes docs/commands.md from the commands themselves: `./dev docs`."""

import os
import sys
from pathlib import Path

import click

PAGE = Path(__file__).resolve().parent.parent / "docs/commands.md"
_OPENING = """# Commands

Commands work on the project around the current folder. Each takes `--json`, and `--agent NAME` to act as an
[agent](settings.md#agents-rights). On an error each prints one line, the cause and the remedy, and exits
non-zero. With no terminal, none asks a question. `./dev docs` writes this page.
"""


def sections(command, path):
    context = click.Context(command)
    if not isinstance(command, click.Group):
        usage = " ".join(piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]")
        options = [
            p.get_help_record(context)
            for p in command.params
            if isinstance(p, click.Option) and p.name[0] != "_"
        ]
        rows = [f"- `{flags}`" + (f": {text}" if text else "") for flags, text in filter(None, options)]
        yield "\n\n".join(
            filter(None, [f"## `{path} {usage}".strip() + "`", command.help.strip(), "\n".join(rows)])
        )
        return
    for name, inner in sorted(command.commands.items()):
        if not inner.hidden:
            yield from sections(inner, f"{path} {name}")


if __name__ == "__main__":
    os.environ["SONECA_LANG"] = "en"
    from soneca.cli.app import commands

    text = "\n\n".join([_OPENING.strip(), *sections(commands(), "soneca")]) + "\n"
    Path(sys.argv[1] if len(sys.argv) > 1 else PAGE).write_text(text, encoding="utf-8", newline="\n")
