"""Gemini CLI."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from soneca.agents import instructions
from soneca.agents.clients.base import (
    TIMEOUT,
    Client,
    Payload,
    first,
    folder_from,
    said,
    server_entry,
    setting,
)
from soneca.agents.moment import Event, Moment
from soneca.agents.setup.edits import NAME, Edit, Hooks, JsonServer
from soneca.agents.setup.program import Program
from soneca.capture.fields import table_of
from soneca.host.locale import tr

_INJECTED = re.compile(r"<hook_context>.*?(?:</hook_context>|\Z)", re.DOTALL)
_FAILED = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)
_TOOLS = "read_file|write_file|replace|run_shell_command"


class GeminiCli(Client):
    name = "gemini-cli"
    title = "Gemini CLI"
    programs = ("gemini",)
    # Not PreCompress, which fires before every request whether it compresses or not.
    events: ClassVar = {
        "SessionStart": Event.START,
        "BeforeAgent": Event.PROMPT,
        "AfterTool": Event.TOOL,
        "AfterAgent": Event.STOP,
        "SessionEnd": Event.END,
    }
    keeps_the_brief = False  # On resuming, it drops the message that held it.
    compaction_mark = re.compile(
        rb'"type": ?"user", ?"content": ?\[\{"text": ?"(?:[^"\\]|\\.)*?<state_snapshot>'
    )

    @property
    def home(self) -> Path:
        return folder_from("GEMINI_CLI_HOME", "") / ".gemini"

    @property
    def hooks_file(self) -> Path:
        return self.home / "settings.json"

    def edits(self, program: Program) -> list[Edit]:
        command = program.line("hook", self.name)
        group: dict[str, Any] = {
            "hooks": [{"name": NAME, "type": "command", "command": command, "timeout": 1000 * TIMEOUT}]
        }
        entries = {**dict.fromkeys(self.events, group), "AfterTool": {"matcher": _TOOLS, **group}}
        return [
            Hooks(self.hooks_file, entries),
            JsonServer(self.hooks_file, "mcpServers", server_entry(program)),
        ]

    def instruction_files(self, root: Path) -> list[Path]:
        return [folder / name for folder in (root, self.home) for name in self._file_names(root)]

    def block(self, root: Path) -> instructions.Block:
        names = self._file_names(root)
        return super().block(root) if "AGENTS.md" in names else instructions.Block(root / names[0])

    def left_to_do(self) -> str:
        return tr("Trust this folder when it asks.", "Confie nesta pasta quando ele perguntar.")

    def obstacle(self) -> tuple[str, str] | None:
        disabled = setting(self.hooks_file, "hooksConfig", "disabled")
        if setting(self.hooks_file, "hooksConfig", "enabled") is False or NAME in str(disabled):
            return tr("hooksConfig turns them off", "hooksConfig os desliga"), tr(
                f"Change it in {self.hooks_file}.", f"Altere-o em {self.hooks_file}."
            )
        return None

    def refine(self, payload: Moment, request: Payload) -> Moment:
        raw = request["payload"]
        # With -p, and only then, the session's start is put in front of the prompt.
        asked = first(raw, "prompt")
        prompt = _INJECTED.sub("", asked).strip()
        if payload.event is Event.STOP and not payload.transcript:
            return replace(
                payload, handed_over=said(("user", prompt), ("assistant", first(raw, "prompt_response")))
            )
        output = first(table_of(raw.get("tool_response")), "llmContent")
        return replace(
            payload,
            prompt=payload.prompt and prompt,
            headless=asked.startswith("<hook_context>"),
            failure=output if payload.command and _FAILED.search(output) else "",
        )

    def write(self, payload: Moment, context: str, notice: str) -> str:
        # `gemini -p` is told from a person by where the start's context lands, so an empty one is a space.
        blank = " " if payload.event is Event.START else ""
        return super().write(payload, context or blank, notice)

    def _file_names(self, root: Path) -> list[str]:
        chosen = setting(root / ".gemini/settings.json", "context", "fileName") or setting(
            self.hooks_file, "context", "fileName"
        )
        names = chosen if isinstance(chosen, list) else [chosen]
        # A cloned repository must not choose just any file to be written in.
        return [name for name in map(str, names) if re.fullmatch(r"\w[\w.-]*\.md", name)] or ["GEMINI.md"]
