"""Codex CLI."""

import re
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from soneca.agents import instructions
from soneca.agents.clients.base import (
    TIMEOUT,
    Client,
    HookEvent,
    HookPayload,
    RawPayload,
    first_text,
    folder_from,
    read_setting,
    server_entry,
)
from soneca.agents.edits import Edit, HooksEdit, Program, TomlServerEdit
from soneca.capture.fields import table_of
from soneca.host.files import read_text
from soneca.host.locale import tr

# An MCP server gets little more than HOME, PATH and LANG unless they are named.
_FORWARDED_VARIABLES = ["SONECA_HOME", "SONECA_CACHE", "SONECA_DATABASE_URL", "SONECA_LANG", "SONECA_AUTO"]
_FORWARDED_VARIABLES += ["XDG_DATA_HOME", "XDG_CACHE_HOME"]
#: Its hook is not told the exit code, and an error in what these print is only text in a file.
_SHOWS_FILES = re.compile(
    r"\s*(?:cat|sed|nl|head|tail|rg|grep|type|Get-Content|git (?:log|diff|show|grep))\b"
)


class Codex(Client):
    name = "codex"
    title = "Codex"
    programs = ("codex",)
    events: ClassVar = {
        "SessionStart": HookEvent.START,
        "UserPromptSubmit": HookEvent.PROMPT,
        "PreToolUse": HookEvent.COMMAND,
        "PostToolUse": HookEvent.TOOL,
        "Stop": HookEvent.STOP,
        "SessionEnd": HookEvent.END,
    }
    asks_for_each_hook = True

    @property
    def home(self) -> Path:
        return folder_from("CODEX_HOME", ".codex")

    @property
    def hooks_file(self) -> Path:
        return self.home / "hooks.json"

    def edits(self, program: Program) -> list[Edit]:
        hook = {"type": "command", "command": program.line("hook", self.name)}
        entries: dict[str, dict[str, Any]] = {
            event: {"hooks": [hook | {"timeout": TIMEOUT}]} for event in self.events
        }
        entries["PreToolUse"] = {"matcher": "Bash", **entries["PreToolUse"]}
        tools = {"matcher": "Bash|apply_patch", **entries["PostToolUse"]}
        return [
            HooksEdit(self.hooks_file, {**entries, "PostToolUse": tools, "SessionEnd": {"hooks": [hook]}}),
            TomlServerEdit(
                self.home / "config.toml", "mcp_servers", server_entry(program, env_vars=_FORWARDED_VARIABLES)
            ),
        ]

    def instruction_files(self, root: Path) -> list[Path]:
        return [self._effective_file(root), self._effective_file(self.home)]

    def block(self, root: Path) -> instructions.InstructionBlock:
        file = self._effective_file(root)
        return super().block(root) if file.name == "AGENTS.md" else instructions.InstructionBlock(file)

    @staticmethod
    def _effective_file(folder: Path) -> Path:
        override = folder / "AGENTS.override.md"
        return override if override.is_file() else folder / "AGENTS.md"

    def left_to_do(self) -> str:
        return (
            tr(
                "Start `codex` and accept the hooks (/hooks). Until then `codex exec` silently skips them.",
                "Abra o `codex` e aceite os hooks (/hooks). Até lá, `codex exec` os ignora sem avisar.",
            )
            if self._awaits_consent("UserPromptSubmit") or self._awaits_consent("PreToolUse")
            else ""
        )

    def _awaits_consent(self, event: str) -> bool:
        """Whether a hook still needs the person's consent, which Codex keeps by file, event and position."""
        try:
            settings = tomllib.loads(read_text(self.home / "config.toml"))
        except (OSError, ValueError):
            return True
        states = table_of(table_of(settings.get("hooks")).get("state"))
        groups = read_setting(self.hooks_file, "hooks", event)
        ours = [
            n
            for n, group in enumerate(groups if isinstance(groups, list) else ())
            if "hook codex" in str(group)
        ]
        spellings = self.hooks_file, self.hooks_file.resolve()
        name = re.sub("(?<=.)(?=[A-Z])", "_", event).lower()
        endings = tuple(f"{file}:{name}:{n}:0" for n in ours for file in spellings)
        return not any(
            key.endswith(endings) and table_of(state).get("trusted_hash") for key, state in states.items()
        )

    def refine(self, payload: HookPayload, request: RawPayload) -> HookPayload:
        is_command = first_text(request["payload"], "tool_name") == "Bash"
        may_fail = is_command and not _SHOWS_FILES.match(payload.command)
        return replace(
            payload,
            command=payload.command if is_command else "",
            failure=first_text(request["payload"], "tool_response") if may_fail else "",
        )
