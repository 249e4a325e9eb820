"""A tool call in brief, from the arguments that the clients give their tools under much the same names."""

import re
import shlex
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from soneca.capture.fields import brief_command, brief_error, relative, tables_of, text_of
from soneca.model.turn import Message, ToolCall, ToolResult

#: What a coding client's transcript gives.
Captured = Message | ToolCall | ToolResult

_CHANGING_TOOLS = frozenset({"edit", "multiedit", "notebookedit", "write", "write_file", "replace"})
_ASKING = ("command", "cmd", "url", "query", "pattern", "description", "prompt")
_PATHS = ("file_path", "filePath", "absolute_path", "notebook_path")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)", re.MULTILINE)
_SHELL_FLAGS = frozenset({"-c", "-lc", "/c", "-Command"})


def call_of(
    key: str,
    session: str,
    at: datetime,
    tool: str,
    given: dict[str, Any],
    folder: str,
    *,
    branch: str | None = None,
    read: Sequence[str] = (),
    changed: Sequence[str] = (),
) -> ToolCall:
    """Summarise a tool call. `read` and `changed` are for a client that lists the files itself."""
    asked = _as_typed(next((given[name] for name in _ASKING if given.get(name)), ""))
    named = [path for name in _PATHS if (path := text_of(given.get(name)))]
    patch = text_of(given.get("patchText") or given.get("input")) or asked
    changed = [*changed, *_PATCHED.findall(patch), *(named if tool.lower() in _CHANGING_TOOLS else ())]
    read = [*read, *(() if tool.lower() in _CHANGING_TOOLS else named)]
    return ToolCall(
        key=key,
        session=session,
        at=at,
        tool=tool,
        command=brief_command(asked),
        read=tuple(dict.fromkeys(relative(path, folder) for path in read if path)),
        changed=tuple(dict.fromkeys(relative(path, folder) for path in changed)),
        todos=tuple(_todos(given)),
        branch=branch,
    )


def result_of(key: str, ok: bool, output: str) -> ToolResult:
    return ToolResult(call=key, ok=ok, error="" if ok else brief_error(output))


def _as_typed(command: Any) -> str:
    """`["bash", "-lc", "make"]` is `make`."""
    if not isinstance(command, list):
        return text_of(command)
    words = [text_of(word) for word in command]
    return words[-1] if len(words) > 2 and words[-2] in _SHELL_FLAGS else shlex.join(words)


def _todos(given: dict[str, Any]) -> Iterator[tuple[str, bool]]:
    for todo in tables_of(given.get("todos") or given.get("plan")):
        text = text_of(todo.get("content") or todo.get("description") or todo.get("step"))
        if text and todo.get("status") != "cancelled":
            yield text, todo.get("status") == "completed"
