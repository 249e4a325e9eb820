"""The formats that can be imported. Each is recognised by its content, never by a file's name."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from soneca.capture import claude_code
from soneca.capture.source import Source
from soneca.host.project import Project
from soneca.model.turn import Message, ToolCall, ToolResult


class Reader(Protocol):
    def recognises(self, source: Source) -> bool: ...

    def read(self, source: Source) -> Iterator[Message | ToolCall | ToolResult]:
        """What the file holds, in order. Reading something twice is harmless, since keys are stable."""


READERS: tuple[Reader, ...] = (claude_code,)


def reader_for(source: Source) -> Reader | None:
    return next((reader for reader in READERS if reader.recognises(source)), None)


def history_of(project: Project) -> list[Path]:
    """The transcripts that the clients on this machine keep of a project, in any of its worktrees."""
    listing = project.checkout.run("worktree", "list", "--porcelain") if project.checkout else None
    trees = [
        line.removeprefix("worktree ")
        for line in (listing or "").splitlines()
        if line.startswith("worktree ")
    ]
    return claude_code.history_of(list({project.root, *(Path(tree).resolve() for tree in trees)}))
