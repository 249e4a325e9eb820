"""The `soneca` command: the options that every command takes, and how an error is shown."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any

import click

from soneca.cli import output, usage
from soneca.host.environment import variable
from soneca.host.locale import tr
from soneca.language.cutting import on_one_line
from soneca.model.errors import NotFound, SonecaError

if TYPE_CHECKING:
    from soneca.memory import Memory

_DEFECT = 70  # EX_SOFTWARE, so that a script can tell a fault of Soneca's from a refusal.
_LONGEST_PATH = 300


class Call:
    """One run of a command, which is the first argument of each."""

    def __init__(self, as_json: bool, agent: str | None) -> None:
        from soneca.host.caller import PERSON, at_the_shell

        self.json = as_json
        self.agent = agent or at_the_shell()
        #: Whether a question can be asked. If not, take the default.
        self.interactive = not as_json and self.agent == PERSON and sys.stdin.isatty() and sys.stdout.isatty()

    @contextmanager
    def memory(self, *, create: bool = False, user: str | None = None) -> Iterator["Memory"]:
        """The memory of the project around the current folder."""
        from soneca.host import project

        if not create:
            project.require(_here())
        from soneca.memory import Memory

        with Memory.open(_here(), self.agent, user=user) as memory:
            with suppress(SonecaError):  # What the hooks could not store stays in the outbox.
                memory.catch_up()
            yield memory
            memory.spool()

    def show(self, value: object, readable: Callable[[], None] | str) -> None:
        """Print the value as JSON if that was asked for, and otherwise for a person."""
        if self.json:
            output.print_json(value)
        elif isinstance(readable, str):
            output.say(readable)
        else:
            readable()


def _common_options(function: Callable[..., Any], *, agent: bool = True) -> Callable[..., Any]:
    if agent:
        text = tr("Act as this agent; `user` is a person.", "Age como este agente; `user` é uma pessoa.")
        function = click.option("--agent", "_agent", metavar="NAME", help=text)(function)
    return click.option("--json", "_json", is_flag=True, help=tr("Print JSON.", "Imprime JSON."))(function)


@click.group(
    cls=usage.Commands,
    help=tr(
        "Memory for AI agents that knows what is still true.",
        "Memória para agentes de IA que sabe o que ainda é verdade.",
    ),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="soneca", message="soneca %(version)s")
@_common_options
def soneca(_json: bool, _agent: str | None) -> None:
    pass


def command(
    name: str, summary: str, *, more: str = "", group: click.Group = soneca, agent_option: bool = True
) -> Callable[[Callable[..., None]], click.Command]:
    """Register a function as a command that takes `--json` and `--agent`, before or after its name."""

    def register(function: Callable[..., None]) -> click.Command:
        @wraps(function)
        def invoke(_json: bool, _agent: str | None = None, **arguments: Any) -> None:
            usage.refuse_extra_words(context := click.get_current_context())
            first = context.find_root().params
            function(Call(_json or first["_json"], _agent or first["_agent"]), **arguments)

        made = click.command(name, help=f"{summary}\n\n{more}", short_help=summary)(invoke)
        made.allow_extra_args = True  # They are refused above, with a remedy.
        _common_options(made, agent=agent_option)
        group.add_command(made)
        return made

    return register


def commands() -> click.Group:
    for module in iter_modules([str(Path(__file__).parent)]):
        import_module(f"soneca.cli.{module.name}")
    return soneca


def run() -> None:
    output.make_streams_safe()
    try:
        status = commands().main(
            sys.argv[1:] or ["--help"], "soneca", standalone_mode=False, windows_expand_args=False
        )
        sys.stdout.flush()
        sys.exit(status if isinstance(status, int) else 0)
    except SonecaError as error:
        _fail(str(error), 1)
    except click.UsageError as error:
        _fail(usage.explained(error), 2)
    except click.Abort as error:
        raise KeyboardInterrupt from error
    except BrokenPipeError:  # As in `soneca list | head`. Python would report it again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        remedy = tr(
            "Check the path, its permissions and the disk.", "Confira o caminho, as permissões e o disco."
        )
        named = f"{on_one_line(str(error.filename), _LONGEST_PATH)}: " if error.filename else ""
        _fail(f"{named}{error.strerror or error}. {remedy}", 1)
    except Exception as error:
        if variable("SONECA_DEBUG") == "1":
            raise
        from soneca.agents.failures import cause_of

        line = tr(
            "Soneca failed: {} Run `soneca doctor`; SONECA_DEBUG=1 gives a traceback to report.",
            "O Soneca falhou: {} Rode `soneca doctor`; SONECA_DEBUG=1 dá um traceback para relatar.",
        )
        _fail(line.format(cause_of(error)), _DEFECT)


def _fail(line: str, status: int) -> None:
    output.warn(f"soneca: {' '.join(line.split())}")
    sys.exit(status)


def _here() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError as error:
        raise NotFound(
            cause=tr("The current folder no longer exists.", "A pasta atual não existe mais."),
            remedy=tr("Change to the project's folder.", "Vá para a pasta do projeto."),
        ) from error
