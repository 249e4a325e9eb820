"""The formats that can be imported. Each is recognised by its content."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from soneca.capture import (
    chat_exports,
    claude_code,
    codex,
    episodes,
    export,
    gemini_cli,
    markdown,
    opencode,
    plain,
)
from soneca.capture.claims import Claim
from soneca.capture.places import roots_of
from soneca.capture.source import Source
from soneca.host.project import Project
from soneca.model.turn import Message, ToolCall, ToolResult


class Reader(Protocol):
    def recognises(self, source: Source) -> bool: ...

    def read(self, source: Source) -> Iterator[Claim | Message | ToolCall | ToolResult | export.Entry]:
        """What the file holds, in order. Reading something twice is harmless, since keys are stable."""


#: Markdown first, since a note may quote lines of any other format. Then the particular before the general.
READERS: tuple[Reader, ...] = (
    markdown,
    export,
    opencode,
    codex,
    gemini_cli,
    claude_code,
    chat_exports,
    plain,
    episodes,
)


def reader_for(source: Source) -> Reader | None:
    return next((reader for reader in READERS if reader.recognises(source)), None)


def history_of(project: Project) -> list[Path]:
    """The transcripts and memory files that this machine's clients keep of a project and its worktrees."""
    roots = roots_of(project)
    clients = (claude_code, codex, gemini_cli, opencode, markdown)
    return [file for client in clients for file in client.history_of(roots)]
