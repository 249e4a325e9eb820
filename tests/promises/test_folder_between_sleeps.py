"""Agents read `.memoria/` as current, so what is retired leaves it at once, whatever retired it."""

import pytest
from support import claude_record, write_jsonl

from soneca import Memory, Turn

OLD, NEW = "The API runs on port 8080.", "The API now runs on port 9090."


def shown(project):
    folder = project / ".memoria"
    files = [folder / "INDEX.md", *folder.glob("consolidado/*.md")]
    return "".join(file.read_text(encoding="utf-8") for file in files)


@pytest.mark.parametrize("door", ["record", "ingest", "feedback"])
def test_what_is_retired_leaves_the_files(memory, project, tmp_path, clock, door):
    clock("2026-03-01T10:00:00Z")
    with Memory.open(project, agent="claude-code") as agent:
        item = agent.remember(OLD)
    memory.set_up_folder()
    assert OLD in shown(project)
    clock("2026-03-03T10:00:00Z")
    if door == "record":
        memory.record("s1", [Turn(role="user", text=f"Remember that {NEW}")])
    elif door == "ingest":
        memory.ingest(
            write_jsonl(tmp_path / "session.jsonl", [claude_record("a", "user", f"Remember that {NEW}")])
        )
    else:
        memory.feedback(item.id, False)
    assert OLD not in shown(project)


def test_the_index_drops_an_item_that_came_and_went_between_sleeps(memory, project):
    decision = memory.remember("Deploy on Fridays", kind="decision")
    memory.set_up_folder()
    memory.remember(OLD)
    memory.remember("Deploy on Tuesdays", supersedes=decision.id)
    assert OLD in shown(project)
    memory.remember(NEW)
    assert OLD not in shown(project)
