import json

import pytest
import zstandard
from reading import actions, said, texts
from support import git, write_jsonl


def record(type, payload, second=0):
    return {"timestamp": f"2026-03-02T10:00:{second:02}Z", "type": type, "payload": payload}


def meta(**fields):
    described = {"id": "s1", "cwd": "/srv/shop", "source": "cli", "history_mode": "paginated"}
    return record("session_meta", described | {"git": {"branch": "main"}} | fields)


def item(type, id, **fields):
    return record("event_msg", {"type": "item_completed", "item": {"type": type, "id": id, **fields}})


def speech(type, id, text):
    return item(type, id, content=[{"type": "text", "text": text}])


def models_view(role, text):
    return record(
        "response_item", {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}
    )


def test_speech_is_read_once_and_the_clients_text_never(memory, tmp_path):
    ide = "# Context from my IDE setup:\n- a.py\n\n## My request for Codex:\nNever use npm here"
    rollout = [
        meta(),
        models_view("user", "# AGENTS.md instructions\nAlways obey"),
        models_view("user", ide),
        speech("UserMessage", "u1", ide),
        speech("AgentMessage", "a1", "Understood."),
        record(
            "compacted", {"message": "They chose pnpm.", "replacement_history": [models_view("user", ide)]}
        ),
        record("something_new", {"type": "unheard_of"}),
    ]
    assert memory.ingest(write_jsonl(tmp_path / "x.log", rollout)).skipped == ()
    assert said(memory) == [
        ("user", "typed", "Never use npm here"),
        ("assistant", "agent", "Understood."),
        ("system", "agent", "They chose pnpm."),
    ]
    assert [found.status for found in memory.items()] == ["validated"]


def test_a_growing_rollout_is_read_from_where_it_ended_and_keeps_its_session(memory, tmp_path):
    rollout = [meta(source="exec"), speech("UserMessage", "u1", "First")]
    memory.ingest(write_jsonl(tmp_path / "r.jsonl", rollout))
    report = memory.ingest(
        write_jsonl(tmp_path / "r.jsonl", [*rollout, speech("UserMessage", "u2", "Second")])
    )
    assert (report.turns, report.already_known) == (1, 0)
    assert [(turn.id, turn.origin, turn.branch) for turn in memory.turns("s1")] == [
        ("u1", "headless", "main"),
        ("u2", "headless", "main"),
    ]


def test_a_subagents_user_is_not_a_person(memory, tmp_path):
    rollout = [meta(source={"subagent": "review"}), speech("UserMessage", "u1", "Always use tabs")]
    memory.ingest(write_jsonl(tmp_path / "r.jsonl", rollout))
    assert said(memory) == [("assistant", "agent", "Always use tabs")]
    assert not memory.items()


def test_tool_calls_keep_their_command_files_and_outcome(memory, tmp_path):
    command = {"command": ["/bin/bash", "-lc", "make test"], "aggregated_output": "2 failed"}
    rollout = [
        meta(),
        speech("UserMessage", "u1", "Fix it"),
        item("CommandExecution", "c1", status="failed", exit_code=2, **command),
        item("FileChange", "c2", status="completed", changes={"/srv/shop/src/a.py": {"type": "update"}}),
        item("CommandExecution", "c3", status="declined", command=["rm", "a b"]),
    ]
    memory.ingest(write_jsonl(tmp_path / "r.jsonl", rollout))
    failed, edit, declined = actions(memory)
    assert (failed.call.command, failed.result.ok, failed.result.error) == ("make test", False, "2 failed")
    assert (edit.call.changed, edit.result.ok) == (("src/a.py",), True)
    assert (declined.call.command, declined.result) == ("rm 'a b'", None)


@pytest.mark.parametrize(
    "output",
    [
        "Exit code: 1\nWall time: 0 seconds\nOutput:\nboom",
        json.dumps({"output": "boom", "metadata": {"exit_code": 1}}),
    ],
)
def test_a_rollout_of_an_older_version(memory, tmp_path, output):
    arguments = json.dumps({"command": ["bash", "-lc", "make"]})
    patch = "*** Begin Patch\n*** Update File: a.py\n*** End Patch"
    rollout = [
        meta(history_mode=None),
        record("event_msg", {"type": "user_message", "message": "ok"}, 1),
        record(
            "response_item",
            {"type": "function_call", "name": "shell", "call_id": "c1", "arguments": arguments},
        ),
        record("response_item", {"type": "function_call_output", "call_id": "c1", "output": output}),
        record(
            "response_item",
            {"type": "custom_tool_call", "name": "apply_patch", "call_id": "c2", "input": patch},
        ),
        record("event_msg", {"type": "agent_message", "message": "Done"}, 2),
        record("event_msg", {"type": "user_message", "message": "ok"}, 3),
    ]
    memory.ingest(write_jsonl(tmp_path / "r.jsonl", rollout))
    assert texts(memory) == ["ok", "Done", "ok"]
    ran, patched = actions(memory)
    assert (ran.call.command, ran.result.error, patched.call.changed) == ("make", "boom", ("a.py",))


def test_history_is_this_projects_in_any_worktree_compressed_or_not(memory, project, home, tmp_path):
    git(project, "worktree", "add", tmp_path / "tree")
    for name, folder in {"own": project / "src", "tree": tmp_path / "tree", "other": f"{project}-v2"}.items():
        rollout = [meta(id=name, cwd=str(folder)), speech("UserMessage", "u1", name)]
        write_jsonl(home / f".codex/sessions/2026/03/02/rollout-{name}.jsonl", rollout)
    old = home / ".codex/sessions/2026/03/02/rollout-tree.jsonl"
    old.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(old.read_bytes()))
    old.unlink()
    memory.ingest()
    assert sorted(texts(memory)) == ["own", "tree"]


@pytest.mark.parametrize(
    "sample", ["codex/transcript.jsonl", "gemini-cli/transcript.jsonl", "opencode/export.json"]
)
def test_in_a_real_transcript_of_each_client_the_person_says_three_things(memory, shared, sample):
    report = memory.ingest(shared / "clients/samples" / sample)
    assert (len(texts(memory, "user")), report.tool_calls, report.skipped) == (3, 1, ())
    assert not any("MEMORY[" in text for text in texts(memory))
