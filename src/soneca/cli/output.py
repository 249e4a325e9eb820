"""Printing. Stored text stays text: it is never read as markup, and cannot steer the terminal."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def make_streams_safe() -> None:
    """A stream that was closed, as a scheduler or pythonw may leave it, becomes the null device.

    On a cp1252 console or pipe, what has no byte is written as its escape.
    """
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: PTH123, SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def say(text: str = "") -> None:
    print(_CONTROLS.sub("", text))


def warn(text: str) -> None:
    print(_CONTROLS.sub("", text), file=sys.stderr)


def print_json(value: object) -> None:
    import json

    import msgspec

    plain = msgspec.to_builtins(value, str_keys=True, enc_hook=str)
    print(json.dumps(plain, indent=2, ensure_ascii=not (sys.stdout.encoding or "").lower().startswith("utf")))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table. The last column wraps on a terminal. In a pipe each row is one line, for grep's sake."""
    cells = [[_CONTROLS.sub("", " ".join(str(cell).split())) for cell in row] for row in rows]
    if not cells:
        return
    if not sys.stdout.isatty():
        cells = [list(headings), *cells] if headings else cells
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        for row in cells:
            print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
        return
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    drawn = Table(box=None, pad_edge=False, show_header=bool(headings))
    for position in range(len(cells[0])):
        last = position == len(cells[0]) - 1
        heading = headings[position] if headings else ""
        drawn.add_column(heading, style="" if last else "dim", no_wrap=not last, overflow="fold")
    for row in cells:
        drawn.add_row(*map(Text, row))
    Console().print(drawn)


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on standard error, if that is a terminal. Call what it yields with the work done and in all."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
