import json
import os
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support import ROOT, claude_record, write_jsonl

from soneca import BadInput, Memory, Turn
from soneca.language.text import count_tokens

GOAL = "I need to move the product search to a new engine."
DECISIONS = (
    "We decided to use Meilisearch for product search.",
    "We decided to keep prices in integer cents.",
)
START = datetime(2026, 3, 2, 10, tzinfo=UTC)


def call(number, tool, ok=True, **arguments):
    at = f"2026-03-02T10:{number:02}:00Z"
    result = {"type": "tool_result", "tool_use_id": f"c{number}", "content": "output", "is_error": not ok}
    return [
        claude_record(
            f"a{number}",
            "assistant",
            [{"type": "tool_use", "id": f"c{number}", "name": tool, "input": arguments}],
            at=at,
        ),
        claude_record(f"r{number}", "user", [result], at=at),
    ]


@pytest.fixture
def coded(memory, tmp_path):
    todos = [
        {"content": "Index the catalogue", "status": "completed"},
        {"content": "Tune typos", "status": "pending"},
    ]
    records = [
        claude_record("u1", "user", f"Good morning! {GOAL}"),
        *call(1, "Read", file_path="/srv/shop/README.md"),
        *call(2, "TodoWrite", todos=todos),
        *(record for n in (3, 4, 5) for record in call(n, "Edit", file_path=f"/srv/shop/search{n}.py")),
        *(
            claude_record(f"d{n}", "user", text, at="2026-03-02T10:06:00Z")
            for n, text in enumerate(DECISIONS)
        ),
        *call(7, "Bash", ok=False, command="pytest tests/search"),
    ]
    memory.ingest(write_jsonl(tmp_path / "s1.jsonl", records))
    return memory


def talk(memory, exchanges, first=0, session="s1"):
    for number in range(first, first + exchanges):
        at = START + timedelta(minutes=10 + number)
        question = Turn(role="user", text=f"And how about variant {number} of the ranking?", at=at)
        memory.record(
            session,
            [question, Turn(role="assistant", text=f"Variant {number}: " + "fine so far, " * 60, at=at)],
        )


def size(messages):
    return sum(count_tokens(message["content"]) for message in messages)


def test_working_memory_holds_the_desk(coded, project):
    coded.scratch("s1", "Maybe the tokenizer drops accents")
    (project / "session-scratch.md").write_bytes("# Notes\r\n- hipótese: cache velho\r\n".encode("utf-16"))
    desk = coded.working("s1")
    assert desk.intent == GOAL
    assert desk.files == ("search5.py", "search4.py", "search3.py", "README.md")
    assert (len(desk.tool_calls), desk.tool_calls[-1]) == (5, "Bash pytest tests/search → ✗")
    assert desk.todos == (("Index the catalogue", True), ("Tune typos", False))
    assert desk.scratch == ("hipótese: cache velho", "Maybe the tokenizer drops accents")
    assert all(part in coded.brief(session="s1").text for part in ("search5.py", "drops accents"))
    assert (coded.focus().blockers, coded.focus().next_step) == (desk.tool_calls[-1], "Tune typos")


def test_a_linked_scratch_file_is_not_read(coded, project, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    (project / "session-scratch.md").symlink_to(tmp_path / "private.txt")
    assert coded.working("s1").scratch == ()


def test_scratch_keeps_to_its_budget(memory):
    for number in range(40):
        memory.scratch("s1", f"attempt {number} " + "failed again " * 20)
    kept = memory.working("s1").scratch
    assert kept[-1].startswith("attempt 39")
    assert sum(map(count_tokens, kept)) <= 2000
    with pytest.raises(BadInput, match="Cut"):
        memory.scratch("s1", "word " * 3000)


def test_closing_cuts_the_desk_to_three_lines_that_keep_each_decision(coded, project):
    (project / "session-scratch.md").write_text("We decided to reindex every night.\n")
    summary = coded.close_session("s1")
    assert (summary.kind, len(summary.text.splitlines())) == ("session", 3)
    assert all(
        part in summary.text for part in (GOAL, "Meilisearch", "integer cents", "search5.py", "Tune typos")
    )
    desk = coded.working("s1")
    assert (desk.summary, desk.files, desk.scratch) == (summary.text, (), ())
    assert [item.origin for item in coded.items("proposed", "decision")] == ["file"]
    assert (project / "session-scratch.md").read_text()


def test_closing_twice_changes_nothing_and_going_on_replaces_the_summary(coded):
    coded.scratch("s1", "Maybe the tokenizer drops accents")
    first, log = coded.close_session("s1"), list(coded.export())
    assert coded.close_session("s1") == first
    assert list(coded.export())[1:] == log[1:]
    coded.record(
        "s1",
        [Turn(role="user", text="We decided to drop the fuzzy matching.", at=START + timedelta(minutes=9))],
    )
    assert coded.working("s1").intent == GOAL
    second = coded.close_session("s1")
    assert "fuzzy" in second.text
    assert coded.get(first.id).superseded_by == second.id


def test_a_session_with_nothing_in_it_leaves_no_summary(memory):
    memory.record(
        "s1", [Turn(role="user", text="ok, thanks"), Turn(role="assistant", text="You are welcome!")]
    )
    assert memory.close_session("s1") is memory.close_session("never seen") is memory.checkpoint("s1") is None
    assert memory.items() == []


def test_a_summary_is_never_served_with_a_decision_that_was_replaced(memory):
    memory.record("s1", [Turn(role="user", text=DECISIONS[0]), Turn(role="user", text=DECISIONS[1])])
    memory.close_session("s1")
    (old,) = [item for item in memory.items(kind="decision") if "Meilisearch" in item.text]
    memory.remember("Product search runs on Typesense", supersedes=old.id)
    for text in (
        memory.context("where did we leave off?", session="s2").text,
        memory.brief(session="s1").text,
    ):
        assert "integer cents" in text
        assert "Meilisearch" not in text


def test_each_chapter_gets_a_checkpoint(memory):
    memory.record("s1", [Turn(role="user", text=text, at=START) for text in (GOAL, DECISIONS[0])])
    talk(memory, 2)
    later = START + timedelta(hours=3)
    memory.record("s1", [Turn(role="user", text="Write the privacy policy for the mobile app", at=later)])
    newest = memory.checkpoint("s1")
    assert memory.checkpoint("s1") == newest
    second, first = (item.text for item in memory.items(kind="checkpoint"))
    assert "Meilisearch" in first
    assert second == newest.text == "Goal: Write the privacy policy for the mobile app"


def test_the_structured_summary_sorts_current_items(memory):
    kinds = ("fact", "decision", "task", "correction", "preference", "definition")
    texts = (
        "Logo is teal",
        "Deploy weekly",
        "Renew domain",
        "VAT is not optional",
        "Short answers",
        "SKU means article",
    )
    made = [memory.remember(text, kind=kind) for kind, text in zip(kinds, texts, strict=True)]
    memory.archive(memory.remember("Office has a hammock").id)
    found = memory.summary()
    sections = (
        found.facts,
        found.decisions,
        found.open_tasks,
        found.corrections,
        found.preferences,
        found.glossary,
    )
    assert [[item.id for item in section] for section in sections] == [[item.id] for item in made]
    assert found.text.count("## ") == 6


def test_a_short_session_is_its_own_window(memory):
    memory.record(
        "s1",
        [Turn(role="system", text="Be brief."), Turn(role="user", text="Hi"), Turn(role="tool", text="42")],
    )
    assert [tuple(message.values()) for message in memory.window("s1")] == [
        ("system", "Be brief."), ("user", "Hi"), ("user", "[tool] 42"),
    ]  # fmt: skip
    assert memory.window("never seen") == []


def test_the_window_compresses_at_four_fifths_and_the_log_keeps_everything(coded):
    openings = []
    for number in range(50):
        talk(coded, 1, number)
        window, turns = coded.window("s1"), coded.turns("s1")
        assert size(window) <= 6400
        assert window[-1]["content"] == turns[-1].text
        if sum(count_tokens(turn.text) + 4 for turn in turns) <= 6400:
            assert len(window) == len(turns)
        else:
            assert [message["role"] for message in window[:2]] == ["system", "user"]
            openings.append(window[1]["content"])
    assert 1 < len(set(openings)) <= len(openings) / 4
    assert all(
        part in window[0]["content"] for part in (GOAL, *DECISIONS, "search5.py", "pytest tests/search")
    )
    assert len(turns) == 103
    assert coded.items(kind="checkpoint")


def test_the_builders_instructions_outlive_compression(memory):
    memory.record("s1", [Turn(role="system", text="Be brief.", at=START)])
    talk(memory, 10)
    assert memory.window("s1", budget=1000)[0] == {"role": "system", "content": "Be brief."}


@pytest.mark.parametrize("budget", [0, 10, 300, 8000])
def test_one_huge_turn_keeps_its_ends(memory, budget):
    talk(memory, 1)
    memory.record("s1", [Turn(role="user", text="Look: " + "trace " * 30_000 + "so what failed?")])
    window = memory.window("s1", budget)
    assert size(window) <= budget
    assert budget < 300 or window[-1]["content"].endswith("so what failed?")


def run_example(folder, lines, **variables):
    command = [sys.executable, ROOT / "examples/chat_assistant.py", folder]
    done = subprocess.run(command, input=lines, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_example_assistant_remembers_each_user_apart(tmp_path):
    heard = []

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"choices": [{"message": {"content": "Sure."}}]}')

    run_example(
        tmp_path / "bot",
        "a: Remember that I am allergic to peanuts.\nb: Remember that my cat is called Miso.\n",
    )
    with HTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        lines = "a: what am I allergic to?\nb: what am I allergic to?\nb: thanks\n"
        printed = run_example(
            tmp_path / "bot", lines, CHAT_URL=f"http://127.0.0.1:{server.server_port}", no_proxy="127.0.0.1"
        )
        server.shutdown()
    assert printed.splitlines() == ["to a: Sure.", "to b: Sure.", "to b: Sure."]
    assert ["peanuts" in str(messages) for messages in heard] == [True, False, False]
    assert "Miso" not in str(heard[0])
    assert [message["role"] for message in heard[2]] == ["system", "user", "assistant", "user"]
    with Memory.open(tmp_path / "bot") as owner:
        assert owner.items() == []


def test_the_items_of_a_summary_name_their_turns(memory):
    memory.record("s1", [Turn(id="t7", role="user", text="We decided to use Redis for the cache.")])
    for summary in (memory.summary("s1"), memory.summary()):
        assert [item.sources for item in summary.decisions] == [("t7",)]
