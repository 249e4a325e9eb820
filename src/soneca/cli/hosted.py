"""The `--project` option of the commands that a server's operator runs without a folder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from soneca.cli.app import Call
from soneca.host.locale import tr

if TYPE_CHECKING:
    from soneca.memory import Memory


def project_option(function: Callable[..., Any]) -> Callable[..., Any]:
    text = tr("A hosted project, in place of the one here.", "Um projeto hospedado, em vez do que está aqui.")
    return click.option("--project", metavar="NAME", help=text)(function)


@contextmanager
def memory_in(call: Call, project: str | None, *, create: bool = False) -> Iterator["Memory"]:
    from soneca.memory import Memory

    with (
        call.memory(create=create)
        if project is None
        else Memory.hosted(project, call.agent, create=create) as memory
    ):
        yield memory
