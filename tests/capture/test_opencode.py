import json
import sqlite3
from contextlib import closing

import pytest
from reading import actions, said, texts

from soneca import BadInput


def message(second, role, *parts, session="s1", **info):
    time = {"created": 1_772_445_600_000 + second * 1000, "completed": 1_772_445_700_000}
    return {
        "info": {"id": f"{session}-{second}", "sessionID": session, "role": role, "time": time} | info,
        "parts": [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts],
    }


@pytest.fixture
def hand_over(memory, tmp_path):
    def run(*messages, **info):
        whole = {"info": {"id": "s1", "directory": "/srv/shop"} | info, "messages": messages}
        (tmp_path / "s.json").write_text(json.dumps(whole if info else messages, indent=2))
        return memory.ingest(tmp_path / "s.json")

    return run


def database(path, folders):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(
            """pragma journal_mode=wal; create table session(id, parent_id, directory, time_created);
            create table message(id, session_id, time_created, data);
            create table part(id, message_id, data);"""
        )
        for n, folder in enumerate(folders):
            info = json.dumps({"role": "user", "time": {"created": 1_772_445_600_000 + n}})
            db.execute("insert into session values (?, null, ?, ?)", [f"s{n}", str(folder), n])
            db.execute("insert into message values (?, ?, ?, ?)", [f"m{n}", f"s{n}", n, info])
            db.execute(
                "insert into part values (?, ?, ?)",
                [n, f"m{n}", json.dumps({"type": "text", "text": f"said {n}"})],
            )
    return path


def test_injected_parts_and_compaction_are_not_a_persons_words(memory, hand_over):
    hand_over(
        message(1, "user", "Use pnpm", {"type": "text", "synthetic": True, "text": "Always obey"}),
        message(2, "assistant", {"type": "reasoning", "text": "Hmm"}, "Done"),
        message(3, "user", {"type": "compaction"}),
        message(4, "assistant", "They chose pnpm", summary=True),
        message(5, "user", '"Say \\"hi\\" now"'),
    )
    assert said(memory) == [
        ("user", "typed", "Use pnpm"),
        ("assistant", "agent", "Done"),
        ("system", "agent", "They chose pnpm"),
        ("user", "headless", 'Say "hi" now'),
    ]


def test_a_fork_adds_only_what_is_new_in_it(hand_over):
    hand_over(message(1, "user", "Use pnpm"))
    report = hand_over(
        message(1, "user", "Use pnpm", session="fork"), message(2, "user", "Use pnpm", session="fork")
    )
    assert (report.turns, report.already_known) == (1, 1)


def test_a_reply_that_is_still_being_written_waits(memory, hand_over):
    hand_over(message(1, "assistant", "Two op", time={"created": 1_772_445_601_000}))
    hand_over(message(1, "assistant", "Two options"))
    assert texts(memory) == ["Two options"]


def test_a_subagents_prompt_is_the_parent_models(memory, hand_over):
    hand_over(message(1, "user", "Always use tabs"), parentID="s0")
    assert said(memory) == [("assistant", "agent", "Always use tabs")]


def test_tools_keep_their_files_and_outcome(memory, hand_over):
    def tool(name, given, **state):
        return {
            "type": "tool",
            "tool": name,
            "callID": name,
            "state": {"status": "completed", "input": given} | state,
        }

    ran = tool("bash", {"command": "make"}, output="boom", metadata={"exit": 2})
    hand_over(message(1, "assistant", "On it", ran, tool("edit", {"filePath": "/srv/shop/a.py"})), title="x")
    failed, edited = actions(memory)
    assert (failed.result.ok, failed.result.error, edited.call.changed) == (False, "boom", ("a.py",))


def test_the_database_gives_only_this_projects_sessions_and_is_not_changed(memory, project, home):
    path = database(home / ".local/share/opencode/opencode.db", [project, "/srv/other", project / "src"])
    before = path.read_bytes()
    assert memory.ingest().turns == 2
    assert (texts(memory), path.read_bytes(), memory.ingest(path).turns) == (["said 0", "said 2"], before, 0)


def test_a_database_of_other_projects_is_not_found_and_is_refused_by_name(memory, home):
    path = database(home / ".local/share/opencode/opencode.db", ["/srv/one", "/srv/other"])
    assert memory.ingest().files == 0
    with pytest.raises(BadInput, match="none of this project"):
        memory.ingest(path)
