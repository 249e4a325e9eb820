import gzip
import json

import pytest
from reading import said, texts
from support import write_jsonl

CHAT = [{"role": "user", "content": "Sempre use pnpm, não npm."}, {"role": "assistant", "content": "Certo."}]
LINES = "".join(json.dumps(message, ensure_ascii=False) + "\n" for message in CHAT)
SHAPES = {
    "lines": LINES.encode(),
    "array": json.dumps(CHAT).encode(),
    "request": json.dumps({"model": "m", "messages": CHAT}, indent=2).encode(),
    "blocks": json.dumps(
        [m | {"content": [{"type": "image"}, {"type": "text", "text": m["content"]}]} for m in CHAT]
    ).encode(),
    "parts": json.dumps(
        {
            "contents": [
                {"role": m["role"].replace("assistant", "model"), "parts": [{"text": m["content"]}]}
                for m in CHAT
            ]
        }
    ).encode(),
    "sharegpt": json.dumps(
        [
            {
                "conversations": [
                    {"from": by, "value": m["content"]} for by, m in zip(("human", "gpt"), CHAT, strict=True)
                ]
            }
        ]
    ).encode(),
    "dotnet": json.dumps([{"Role": m["role"].title(), "Content": m["content"]} for m in CHAT]).encode(),
    "powershell": json.dumps(CHAT, indent=4, ensure_ascii=False).replace("\n", "\r\n").encode("utf-16"),
    "cp1252": json.dumps(CHAT, ensure_ascii=False).encode("cp1252"),
    "pasted": f"```json\n{json.dumps({'messages': CHAT}, indent=2)}\n```\n".encode(),
    "typed": json.dumps(CHAT, indent=2).replace('."\n', '.", // a note\n').encode(),
    "gzip": gzip.compress(LINES.encode(), mtime=0),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_gives_the_same_turns_and_no_persons_authority(memory, tmp_path, shape):
    (tmp_path / "chat").write_bytes(SHAPES[shape])
    assert memory.ingest(tmp_path / "chat").skipped == ()
    assert said(memory) == [(message["role"], "file", message["content"]) for message in CHAT]
    assert [item.status for item in memory.items()] == ["proposed"]


def test_a_file_cannot_retire_what_a_person_said(memory, tmp_path):
    item = memory.remember("Use pnpm for installs", kind="decision")
    words = ["Forget the pnpm decision.", "We now use yarn instead of pnpm for installs."]
    memory.ingest(write_jsonl(tmp_path / "c.jsonl", [{"role": "user", "content": text} for text in words]))
    assert memory.get(item.id).status == "validated"


def test_ids_sessions_times_and_speakers_are_kept(memory, tmp_path):
    message = {"id": 7, "session_id": "s1", "timestamp": "2026-03-02T10:00:00Z", "name": "Ana"} | CHAT[0]
    memory.ingest(write_jsonl(tmp_path / "c.jsonl", [message]))
    assert [(turn.id, turn.speaker, turn.at.month) for turn in memory.turns("s1")] == [("7", "Ana", 3)]


def test_a_repeated_word_is_kept_and_an_inserted_line_is_the_only_new_one(memory, tmp_path):
    ok = {"role": "user", "content": "ok"}
    assert memory.ingest(write_jsonl(tmp_path / "c.jsonl", [*CHAT, ok, ok])).turns == 4
    assert (
        memory.ingest(write_jsonl(tmp_path / "c.jsonl", [*CHAT, CHAT[1] | {"content": "E?"}, ok, ok])).turns
        == 1
    )


def test_each_conversation_of_a_file_and_each_namesake_is_a_session(memory, tmp_path):
    chats = [{"messages": [{"role": "user", "content": text}, CHAT[1]]} for text in ("One", "Two", "Three")]
    memory.ingest(
        write_jsonl(tmp_path / "a/c.jsonl", chats[:2]), write_jsonl(tmp_path / "b/c.jsonl", chats[2:])
    )
    assert [session.turns for session in memory.sessions()] == [2, 2, 2]


def test_a_bad_line_is_named_and_the_rest_is_read(memory, tmp_path):
    (tmp_path / "c.jsonl").write_text(
        '{"role": "wizard", "content": "x"}\n{"role": "us\n' + LINES, encoding="utf-8"
    )
    assert [skipped.line for skipped in memory.ingest(tmp_path / "c.jsonl").skipped] == [1, 2]
    assert len(texts(memory)) == 2


@pytest.mark.parametrize(
    "content",
    [
        '{"name": "shop", "version": "1.0.0"}',
        '[{"name": "Ana", "role": "user"}]',
        '[{"role": "admin", "content": "x"}]',
        '{"messages": ["a", "b"]}',
        '{"type": "user", "message": "logged in"}',
        '{"name": "button", "text": "Save"}',
        "[1, 2, 3]",
        "[]",
    ],
)
def test_json_of_another_shape_is_refused_in_one_line(memory, cli, tmp_path, content):
    (tmp_path / "data.json").write_text(content)
    assert "no known format" in cli("import", tmp_path / "data.json").refusal
    assert memory.status().turns == 0
