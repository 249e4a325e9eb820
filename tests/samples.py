"""One conversation in every format that can be imported, for the tests and as the fuzzer's seeds."""

import csv
import io
import json
from datetime import datetime

from support import claude_record

SAID = [
    (
        "user",
        "Decisão: “É” sempre o pnpm, não o npm.\nVeja https://example.invalid/a; é “isso”",
        "2026-03-02T10:00:00.000Z",
    ),
    ("assistant", "Certo, a configuração está feita.", "2026-03-04T10:01:05.000Z"),
    ("user", "Ótimo, até AMANHÃ…", "2026-03-25T18:01:05.000Z"),
]
_TURNS = [(f"t{n}", *said, datetime.fromisoformat(said[2]).timestamp()) for n, said in enumerate(SAID)]
_RUN = {"command": "pnpm test"}


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def table(rows, separator=","):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, lineterminator="\n").writerows([rows[0], *map(dict.values, rows)])
    return stream.getvalue()


PLAIN = [
    {"id": id, "session": "s1", "role": role, "content": text, "at": at} for id, role, text, at, _ in _TURNS
]
CLAUDE_CODE = [
    *(claude_record(id, role, [{"type": "text", "text": text}], at=at) for id, role, text, at, _ in _TURNS),
    claude_record("t4", "assistant", [{"type": "tool_use", "id": "c1", "name": "Bash", "input": _RUN}]),
    claude_record(
        "t5", "user", [{"type": "tool_result", "tool_use_id": "c1", "is_error": True, "content": "no"}]
    ),
]
CODEX = [
    {"type": "session_meta", "payload": {"id": "s1", "cwd": "/srv/shop", "git": {"branch": "main"}}},
    *(
        {
            "timestamp": at,
            "type": "event_msg",
            "payload": {"type": "user_message" if role == "user" else "agent_message", "message": text},
        }
        for _, role, text, at, _ in _TURNS
    ),
    {
        "type": "response_item",
        "payload": {"type": "function_call", "call_id": "c1", "arguments": json.dumps(_RUN)},
    },
    {
        "type": "response_item",
        "payload": {"type": "function_call_output", "call_id": "c1", "output": "Exit code: 1"},
    },
    {
        "type": "event_msg",
        "payload": {
            "type": "item_completed",
            "item": {"type": "CommandExecution", "status": "failed", **_RUN},
        },
    },
]
GEMINI_CLI = [
    {"sessionId": "s1", "projectHash": "0"},
    *(
        {"id": id, "timestamp": at, "type": role.replace("assistant", "gemini"), "content": [{"text": text}]}
        for id, role, text, at, _ in _TURNS
    ),
    {
        "type": "gemini",
        "toolCalls": [{"id": "c1", "name": "run_shell_command", "args": _RUN, "status": "error"}],
    },
]
OPENCODE = {
    "info": {"id": "s1", "directory": "/srv/shop"},
    "messages": [
        {
            "info": {"id": id, "role": role, "finish": "stop", "time": {"created": int(seconds * 1000)}},
            "parts": [
                {"type": "text", "text": text},
                {"type": "tool", "tool": "bash", "callID": id, "state": {"status": "error", "input": _RUN}},
            ],
        }
        for id, role, text, _, seconds in _TURNS
    ],
}
CHATGPT = {
    "title": "Pacotes",
    "id": "s1",
    "current_node": "t2",
    "mapping": {
        id: {
            "parent": f"t{n - 1}" if n else None,
            "message": {
                "id": id,
                "author": {"role": role},
                "create_time": seconds,
                "content": {"content_type": "text", "parts": [text]},
            },
        }
        for n, (id, role, text, _, seconds) in enumerate(_TURNS)
    },
}
CLAUDE_AI = {
    "uuid": "s1",
    "name": "Pacotes",
    "chat_messages": [
        {"uuid": id, "sender": role.replace("user", "human"), "text": text, "created_at": at}
        for id, role, text, at, _ in _TURNS
    ],
}
EPISODES = [{"name": "Pacotes", "text": text, "source": "agent-CODE", "at": at} for _, text, at in SAID]

RECORDS = {
    "claude-code": CLAUDE_CODE,
    "codex": CODEX,
    "gemini-cli": GEMINI_CLI,
    "opencode": [OPENCODE],
    "chatgpt": [CHATGPT],
    "claude-ai": [CLAUDE_AI],
    "plain": PLAIN,
    "episodes": EPISODES,
}
TEXTS = {name: lines(records) for name, records in RECORDS.items()} | {
    "opencode": json.dumps(OPENCODE, ensure_ascii=False, indent=2) + "\n",
    "chatgpt": json.dumps([CHATGPT], ensure_ascii=False) + "\n",
    "csv": table(PLAIN),
    "markdown": "".join(f"# Reunião {at[:10]}\n\n{text}\n\n" for _, text, at in SAID),
}
