"""What an import did, and how a memory stands."""

from collections.abc import Callable
from dataclasses import dataclass

from soneca.model.sync import Remote
from soneca.model.worksheet import Spending

#: Told how much of a long task is done, and how much there is in all.
Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Skipped:
    """A line that could not be used, or with no `line` a whole file."""

    file: str
    line: int | None
    reason: str


@dataclass(frozen=True, kw_only=True)
class ImportReport:
    files: int = 0  # that were read
    turns: int = 0  # new ones, as are the next two
    tool_calls: int = 0
    items: int = 0
    already_known: int = 0  # turns that were read and found to be stored
    skipped: tuple[Skipped, ...] = ()  # lines, up to a hundred of each file
    skipped_lines: int = 0
    failed: tuple[Skipped, ...] = ()  # files


@dataclass(frozen=True)
class Check:
    """One finding of `doctor`. A check that is not `ok` has a remedy."""

    name: str
    ok: bool
    detail: str
    remedy: str = ""


@dataclass(frozen=True, kw_only=True)
class Overview:
    project: str
    root: str
    database: str
    sessions: int
    turns: int
    items: int  # of every status
    statuses: dict[str, int]
    paused: bool = False  # nothing is being captured
    llm: Spending | None = None  # if one is configured
    remotes: tuple[Remote, ...] = ()
