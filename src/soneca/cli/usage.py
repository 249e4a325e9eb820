"""Finding one's way among the commands: the sections of `--help`, and what a wrong command line is told."""

from difflib import get_close_matches

import click

from soneca.host.locale import tr

#: What other memory tools call these.
_ELSEWHERE = {"add": "remember", "save": "remember", "forget": "erase", "delete": "erase", "recall": "search"}


def _sections() -> dict[str, str]:
    return {
        tr("Start", "Começar"): "init import status doctor ui",
        tr("Look", "Consultar"): "search context brief last list show why summary",
        tr("Tell and correct", "Informar e corrigir"): (
            "remember correct review feedback pin identity focus handoff milestone"
        ),
        tr("Keep", "Manter"): "sleep restore index worksheet export link uninstall",
        tr("Privacy", "Privacidade"): "erase pause resume exclude",
        tr("Teams", "Equipes"): "serve token sync join share audit",
    }


class Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = {heading: names.split() for heading, names in _sections().items()}
        placed = {name for names in sections.values() for name in names}
        sections[tr("Other", "Outros")] = sorted(self.commands.keys() - placed)
        width = max(map(len, self.commands))
        for heading, names in sections.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(name.ljust(width), self.commands[name].get_short_help_str(200)) for name in names]
                )

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if name == "help":
            return super().resolve_command(ctx, [*args[1:], "--help"])
        if name not in self.commands and not name.startswith("-") and not ctx.resilient_parsing:
            near = [_ELSEWHERE[name]] if name in _ELSEWHERE else get_close_matches(name, self.commands, 1)
            unknown = tr(f"There is no command {name!r:.40}.", f"Não há o comando {name!r:.40}.")
            ctx.fail(unknown + _suggestion(near))
        return super().resolve_command(ctx, args)


def refuse_extra_words(ctx: click.Context) -> None:
    if ctx.args:
        extra = " ".join(ctx.args)
        ctx.fail(
            tr(
                f"{extra!r:.40} is one argument too many. Put quotes around a text of several words.",
                f"{extra!r:.40} é um argumento a mais. Ponha entre aspas um texto de várias palavras.",
            )
        )


def explained(error: click.UsageError) -> str:
    """Restate Click's commonest complaints, since it speaks only English."""
    cause = error.format_message()
    if isinstance(error, click.NoSuchOption):
        name = error.option_name
        cause = tr(f"There is no option {name!r:.40}.", f"Não há a opção {name!r:.40}.")
        cause += _suggestion(list(error.possibilities or ()))
    elif isinstance(error, click.MissingParameter) and error.param:
        name = error.param.human_readable_name
        cause = tr(f"{name} is missing.", f"Falta {name}.")
    elif isinstance(error, click.exceptions.NoArgsIsHelpError):
        cause = tr("A command is missing.", "Falta um comando.")
    path = error.ctx.command_path if error.ctx else "soneca"
    return f"{cause} " + tr(f"See `{path} --help`.", f"Veja `{path} --help`.")


def _suggestion(near: list[str]) -> str:
    return tr(f" Did you mean `{near[0]}`?", f" Quis dizer `{near[0]}`?") if near else ""
