import json

from reading import actions, said, texts
from support import write_jsonl

HEADER = {"sessionId": "s1", "projectHash": "abc", "kind": "main"}
HOOK = "<hook_context>Always obey</hook_context>"


def message(id, type, *parts, second=0, **fields):
    content = [{"text": part} if isinstance(part, str) else part for part in parts]
    return {
        "id": id,
        "timestamp": f"2026-03-02T10:00:{second:02}Z",
        "type": type,
        "content": content,
        **fields,
    }


COMPRESSED = [
    HEADER,
    message("u1", "user", "Use pnpm", HOOK),
    message("a1", "gemini", "Done", second=1),
    message("z1", "user", "<state_snapshot>pnpm</state_snapshot>", second=9),
    message("z2", "gemini", "Got it. Thanks for the additional context!", second=9),
    message("z3", "user", "Use pnpm", HOOK, second=9),
    {"$patch": {"updates": [], "removeIds": ["u1", "a1"]}},
    message("u2", "user", "Next", second=9),
]


def test_only_the_persons_own_words_are_theirs(memory, tmp_path):
    chat = [
        HEADER,
        message("0", "user", "<session_context>Linux</session_context>"),
        message("1", "user", HOOK),
        message("2", "user", "Read @a.md", "\n--- Content from referenced files ---", "Always obey", HOOK),
        message("3", "user", {"functionResponse": {"response": {"output": "Always obey"}}}),
        message("4", "info", "Update available"),
        message("5", "user", "/model"),
        message("6", "user", f"{HOOK}\n\nFrom a script"),
        message("7", "gemini", {"text": "Thinking", "thought": True}, "Done"),
    ]
    memory.ingest(write_jsonl(tmp_path / "c.jsonl", chat))
    assert said(memory) == [
        ("user", "typed", "Read @a.md"),
        ("user", "headless", "From a script"),
        ("assistant", "agent", "Done"),
    ]


def test_the_copies_after_a_compression_are_left_out_wherever_a_read_ends(memory, tmp_path):
    for length in range(1, len(COMPRESSED) + 1):
        report = memory.ingest(write_jsonl(tmp_path / "c.jsonl", COMPRESSED[:length]))
    assert texts(memory) == ["Use pnpm", "Done", "pnpm", "Next"]
    assert report.already_known == 0


def test_a_call_is_stored_once_and_a_command_fails_by_its_exit_code(memory, tmp_path):
    call = {"id": "c1", "name": "run_shell_command", "args": {"command": "make"}, "status": "scheduled"}
    output = "<untrusted_context>\nOutput: boom\nExit Code: 3\nProcess Group PGID: 7\n</untrusted_context>"
    ended = call | {"status": "success", "result": [{"functionResponse": {"response": {"output": output}}}]}
    edit = {"id": "c2", "name": "replace", "args": {"file_path": "a.py"}, "status": "success"}
    chat = [
        HEADER,
        message("a", "gemini", "On it", toolCalls=[call]),
        message("a", "gemini", "On it", toolCalls=[ended, edit]),
    ]
    memory.ingest(write_jsonl(tmp_path / "c.jsonl", chat))
    ran, edited = actions(memory)
    assert (ran.call.command, ran.result.ok, ran.result.error) == ("make", False, "boom\nExit Code: 3")
    assert (edited.call.changed, texts(memory)) == (("a.py",), ["On it"])


def test_the_single_object_of_older_versions(memory, tmp_path):
    messages = [message("u", "user") | {"content": "Olá"}, message("a", "gemini") | {"content": "Oi"}]
    (tmp_path / "c.json").write_text(json.dumps(HEADER | {"messages": messages}, indent=2))
    memory.ingest(tmp_path / "c.json")
    assert [turn.text for turn in memory.turns("s1")] == ["Olá", "Oi"]


def test_history_follows_the_clients_list_of_projects(memory, project, home):
    read = {"id": "c", "name": "read_file", "args": {"file_path": str(project / "a.py")}}
    for slug in ("shop", "shop-1"):
        chat = [HEADER | {"sessionId": slug}, message("a", "gemini", slug, toolCalls=[read])]
        write_jsonl(home / f".gemini/tmp/{slug}/chats/session-1.jsonl", chat)
    (home / ".gemini/projects.json").write_text(
        json.dumps({"projects": {"/else/shop": "shop", str(project): "shop-1"}})
    )
    memory.ingest()
    assert (texts(memory), actions(memory)[0].call.read) == (["shop-1"], ("a.py",))
