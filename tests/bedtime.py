"""What the tests of sleep and of the folder share."""

import json
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from support import claude_record, write_jsonl

from soneca import Memory, Turn
from soneca.host import clock

START = datetime(2026, 3, 2, 10, tzinfo=UTC)


def day(number, **more):
    return (START + timedelta(days=number, **more)).isoformat()


def say(memory, session, *texts):
    """Record turns that alternate between the person and the assistant."""
    roles = ("user", "assistant")
    memory.record(session, [Turn(role=roles[n % 2], text=text) for n, text in enumerate(texts)])


def approve(memory, session, approach):
    """Import a session with an approved plan, which becomes the person's decision in the next sleep."""
    _import(memory, session, ("user", f"Implement the following plan:\n\n# Plan\n\n{approach}"))


def work_around(memory, session, error="Error: the Stripe checkout key is missing"):
    """Import a session in which a command works only another way, which the next sleep proposes as a fix."""
    steps = [("user", "The Stripe checkout page crashes with a blank screen, please fix it")]
    for id, command, fault in (("a", "pytest", error), ("b", "dotenv run pytest", "")):
        call = {"type": "tool_use", "id": session + id, "name": "Bash", "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": fault, "is_error": bool(fault)}
        steps += [("assistant", [call]), ("user", [result])]
    _import(memory, session, *steps, ("assistant", [{"type": "text", "text": "I fixed the checkout crash."}]))


def _import(memory, session, *steps):
    at = clock.now().isoformat()
    records = [claude_record(f"{session}-{n}", *step, session=session, at=at) for n, step in enumerate(steps)]
    with tempfile.TemporaryDirectory() as folder:
        memory.ingest(write_jsonl(Path(folder) / "session.jsonl", records))


def claim(project, text, kind="fact", agent="opencode"):
    with Memory.open(project, agent) as memory:
        return memory.remember(text, kind)


def current(memory, kind=None):
    """The texts of the statements that hold."""
    found = memory.items(kind=kind)
    return sorted(i.text for i in found if i.status != "deprecated" and (kind or i.type != "episodic"))


def done(report, action):
    return [change for change in report.changes if change.action == action]


def read(project, name):
    return (project / ".memoria" / name).read_text(encoding="utf-8")


def write(project, name, text):
    path = project / ".memoria" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())


def edit(project, name, old, new):
    assert old in read(project, name)
    write(project, name, read(project, name).replace(old, new))


def append(project, name, text):
    write(project, name, read(project, name) + text)


def drop_line(project, name, words):
    lines = read(project, name).splitlines(keepends=True)
    assert any(words in line for line in lines)
    write(project, name, "".join(line for line in lines if words not in line))


def cycle(project, name):
    return json.loads(read(project, f"ciclo/{name}.json"))


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def names(project, place):
    return sorted(path.name for path in (project / ".memoria" / place).glob("*"))
