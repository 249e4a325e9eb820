"""CSV, as programs write it and as spreadsheets save it."""

import csv
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from soneca.capture import limits
from soneca.capture.fields import Record
from soneca.capture.source import Source
from soneca.host.locale import tr

_SEPARATORS = ",;\t"
_LINES_ABOVE = 10  # A title, or Excel's `sep=;`.
_FIRST_ROWS = 20
_LONGEST_HEADER = 10_000
_PADDING = "\ufeff\0\x1a \t\n"


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def header_of(source: Source, fits: Callable[[list[str]], bool]) -> Header | None:
    """The first line whose cells are the columns that are wanted."""
    lines = source.head_text.split("\n", _LINES_ABOVE)[:_LINES_ABOVE]
    for number, line in enumerate(lines, 1):
        if line.lstrip().startswith(("{", "[")) or len(line) > _LONGEST_HEADER:
            return None
        for separator in _SEPARATORS:
            names = _names(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
            if fits(names):
                return Header(number, separator, names)
    return None


def rows(source: Source, header: Header) -> Iterator[Record]:
    return source.usable(_rows(source, header))


def first_rows(source: Source, header: Header) -> list[Record]:
    return list(islice(rows(Source(source.path, packed=source.packed), header), _FIRST_ROWS))


def _rows(source: Source, header: Header) -> Iterator[Record | str]:
    # It can only be set for the whole process.
    csv.field_size_limit(max(csv.field_size_limit(), limits.TURN))
    lines = _bounded(islice(source.lines(), header.line, None), header, source)
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    while True:
        first = max(source.line, header.line) + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            yield _unclosed(first)
            continue
        if any(cell.strip(_PADDING) for cell in cells[len(header.names) :]):
            yield _too_wide()
        elif "".join(cells).strip(_PADDING) not in ("", "```") and _names(cells) != header.names:
            yield dict(zip(header.names, cells, strict=False))


def _bounded(lines: Iterable[str], header: Header, source: Source) -> Iterator[str]:
    for line in lines:
        if line.count(header.separator) > limits.VALUES:
            source.skip(limits.too_many_values())
        else:
            yield line.lstrip("\ufeff").rstrip("\0\x1a")


def _names(cells: list[str]) -> list[str]:
    names = [cell.strip(_PADDING) for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def _unclosed(first: int) -> str:
    return tr(
        f"from line {first} on, a quote is not closed or not doubled, or a cell is too long",
        f"a partir da linha {first}, há aspas não fechadas ou não duplicadas, ou uma célula longa demais",
    )


def _too_wide() -> str:
    return tr(
        "the row has more cells than the header; put its text in quotes",
        "a linha tem mais células que o cabeçalho; ponha o texto entre aspas",
    )
