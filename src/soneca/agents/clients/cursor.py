"""Cursor. Its transcripts have no ids or times, so what is said is taken from the hooks' payloads."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from soneca.agents.clients.base import IN_THE_WORKSPACE, Client, Payload, first, said, server_entry
from soneca.agents.moment import Event, Moment
from soneca.agents.setup.edits import Edit, Hooks, JsonServer
from soneca.agents.setup.program import Program


class CursorClient(Client):
    name = "cursor"
    title = "Cursor"
    programs = ("cursor", "cursor-agent")
    events: ClassVar = {
        "sessionStart": Event.START,
        "beforeSubmitPrompt": Event.PROMPT,
        "afterAgentResponse": Event.STOP,
        "sessionEnd": Event.END,
    }

    @property
    def home(self) -> Path:
        return Path.home() / ".cursor"

    @property
    def hooks_file(self) -> Path:
        return self.home / "hooks.json"

    def edits(self, program: Program) -> list[Edit]:
        entries = {event: {"command": program.line("hook", self.name)} for event in self.events}
        return [
            Hooks(self.hooks_file, entries, version=1),
            JsonServer(self.home / "mcp.json", "mcpServers", server_entry(program, *IN_THE_WORKSPACE)),
        ]

    def refine(self, payload: Moment, request: Payload) -> Moment:
        raw = request["payload"]
        roots = raw.get("workspace_roots")
        # A user's hook runs in ~/.cursor, and on Windows a root reads /c:/Users/...
        named = first({"root": roots[0]}, "root") if isinstance(roots, list) and roots else ""
        root = re.sub("^/(?=[A-Za-z]:)", "", named) or payload.cwd
        reply = first(raw, "text") if payload.event is Event.STOP else ""
        return replace(
            payload, cwd=root, transcript="", handed_over=said(("user", payload.prompt), ("assistant", reply))
        )

    def write(self, payload: Moment, context: str, notice: str) -> str:
        goes_on = {"continue": True} if payload.event is Event.PROMPT else {}
        return json.dumps({**goes_on, "additional_context": context}) if context else ""
