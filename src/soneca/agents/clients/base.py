"""What clients have in common. Most copied Claude Code's hooks, so its dialect is the default."""

import json
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from soneca.agents import instructions
from soneca.agents.moment import Event, Moment
from soneca.agents.setup.edits import Edit
from soneca.agents.setup.program import Program
from soneca.capture.calls import call_of
from soneca.capture.fields import table_of, text_of
from soneca.host import clock, jsonc
from soneca.host.files import read_text
from soneca.host.locale import tr
from soneca.model.errors import BadInput

Payload = Mapping[str, Any]

TIMEOUT = 5  # Seconds. The hook keeps a deadline of its own; this is for a machine that cannot start it.

#: An editor starts a user's MCP server outside the project.
IN_THE_WORKSPACE = ("--project", "${workspaceFolder}")

_LONGEST_PROMPT = 20_000
_LONGEST_SESSION = 200


class Client(ABC):
    name: ClassVar[str]
    title: ClassVar[str]
    programs: ClassVar[tuple[str, ...]]
    events: ClassVar[Mapping[str, Event]]
    #: Whether an injected brief stays in the history, so that a resumed session still has it.
    keeps_the_brief: ClassVar[bool] = True
    #: What a compaction leaves in the transcript, for a client that has no event for it.
    compaction_mark: ClassVar[re.Pattern[bytes] | None] = None

    @property
    @abstractmethod
    def home(self) -> Path:
        """The folder of the user's settings."""

    @property
    @abstractmethod
    def hooks_file(self) -> Path: ...

    @abstractmethod
    def edits(self, program: Program) -> list[Edit]:
        """Return the edits for hooks and MCP. All are in the user's own files, so they affect no teammate."""

    def is_installed(self) -> bool:
        return self.home.is_dir() or any(map(shutil.which, self.programs))

    def has_own_hooks(self) -> bool:
        try:
            return f"hook {self.name}" in read_text(self.hooks_file)
        except OSError:
            return False

    def instruction_files(self, root: Path) -> list[Path]:
        """Return the instruction files that the client gives its model."""
        return [root / "AGENTS.md"]

    def block(self, root: Path) -> instructions.Block:
        # OpenCode reads CLAUDE.md only while there is no AGENTS.md, which is about to appear.
        hides = instructions.has_own_text(root / "CLAUDE.md") and not instructions.has_own_text(
            root / "AGENTS.md"
        )
        pointer = "Read `CLAUDE.md` for this project's instructions.\n\n" if hides else ""
        return instructions.Block(root / "AGENTS.md", pointer + instructions.GUARDIAN)

    def left_to_do(self) -> str:
        """Return the setup step that only the person can take, if any."""
        return ""

    def obstacle(self) -> tuple[str, str] | None:
        """Why its hooks cannot run although they are set up, and the remedy."""
        return None

    def read(self, request: Payload) -> Moment | None:
        """Parse a request's payload. None for an event that Soneca has no use for."""
        raw = request["payload"]
        name = first(raw, "hook_event_name", "hookEventName") or request["event"]
        if not name:
            raise _lacks("hook_event_name")
        if name not in self.events:
            return None
        session = first(raw, "session_id", "sessionId", "conversation_id").strip()[:_LONGEST_SESSION]
        if not session:
            raise _lacks("session_id")
        payload = Moment(
            agent=self.name,
            event=self.events[name],
            name=name,
            session=session,
            cwd=str(Path(request["cwd"], first(raw, "cwd"))),
            source=first(raw, "source") if self.events[name] is Event.START else "",
            subagent=first(raw, "agent_id"),
            prompt=first(raw, "prompt") if self.events[name] is Event.PROMPT else "",
            transcript=first(raw, "transcript_path"),
        )
        if payload.transcript:
            payload = replace(payload, transcript=str(Path(payload.cwd, payload.transcript)))
        if payload.event is Event.TOOL:
            given = table_of(raw.get("tool_input"))
            tool = call_of("", session, clock.now(), first(raw, "tool_name").lower(), given, "")
            command = tool.command if "command" in given else ""
            payload = replace(payload, command=command, files=tool.changed + tool.read)
        payload = self.refine(payload, request)
        return replace(payload, prompt=_ends_of(payload.prompt.strip()))

    def refine(self, payload: Moment, request: Payload) -> Moment:
        """Add what is particular to the client."""
        return payload

    def write(self, payload: Moment, context: str, notice: str) -> str:
        """Format the hook's output, in ASCII so that it reads the same in any code page."""
        answer: dict[str, object] = {"systemMessage": notice} if notice else {}
        if context:
            answer["hookSpecificOutput"] = {"hookEventName": payload.name, "additionalContext": context}
        return json.dumps(answer) if answer else ""


def first(raw: Payload, *names: str) -> str:
    """Return the first non-empty field, without NULs or lone surrogates, which no path or store can hold."""
    found = next((text for name in names if (text := text_of(raw.get(name)))), "")
    return found.encode(errors="replace").decode().replace("\0", " ")


def folder_from(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).expanduser().absolute()


def setting(file: Path, *names: str) -> object:
    """A value of a client's JSON settings, or None."""
    try:
        value = jsonc.loads(read_text(file))
    except (OSError, ValueError):
        return None
    for name in names:
        value = table_of(value).get(name)
    return value


def said(*turns: tuple[str, str]) -> dict[str, Any]:
    """Roles and texts, to hand over when there is no transcript to point at."""
    at = clock.now().isoformat()
    kept = [{"role": role, "text": text, "at": at} for role, text in turns if text.strip()]
    return {"turns": kept} if kept else {}


def server_entry(program: Program, *options: str, **more: object) -> dict[str, Any]:
    command, *arguments = program.argv("mcp", *options)
    return {"command": command, "args": arguments, **more}


def _ends_of(prompt: str) -> str:
    half = _LONGEST_PROMPT // 2
    return prompt if len(prompt) <= _LONGEST_PROMPT else f"{prompt[:half]}\n{prompt[-half:]}"


def _lacks(field: str) -> BadInput:
    return BadInput(
        cause=tr(f"The hook's payload has no {field}.", f"O payload do hook não tem {field}."),
        remedy=tr("If it goes on, upgrade Soneca.", "Se continuar, atualize o Soneca."),
    )
