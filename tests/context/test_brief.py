"""The profile, the ways of working and where the work stands, and a person's edits to them."""

import json
import sys
from datetime import UTC, datetime, timedelta

import pytest
from support import claude_record, git, write_jsonl

from soneca import Memory, Turn
from soneca.memory.agents import reminders

ALLERGY = "I'm allergic to shellfish."


@pytest.fixture(autouse=True)
def _rules_only(configure):
    configure("[capture]\nmodels = false")


def say(memory, session, *texts, day=None):
    at = day and datetime(2026, 3, day, tzinfo=UTC)
    turns = [Turn(role=("user", "assistant")[n % 2], text=text, at=at) for n, text in enumerate(texts)]
    memory.record(session, turns)


def under(brief, heading):
    """The lines of one block."""
    return brief.text.partition(f"## {heading}\n")[2].split("\n##")[0].split("\n</")[0].splitlines()


def crowd(memory, kind, count=40, **options):
    for number in range(count):
        memory.remember(f"Shelf{number} takes " + f"crate{number} and " * 8 + "no more", kind, **options)


def test_what_was_said_once_is_in_every_later_brief_however_long_it_goes_unused(memory, clock):
    clock("2026-03-01T10:00:00Z")
    say(
        memory, "s1", "Always use uv, never pip.", "Noted.", ALLERGY, "Noted.", "Always answer in Portuguese."
    )
    fact = memory.remember("The logo is teal")
    for month in ("03", "05", "09"):
        clock(f"2026-{month}-02T10:00:00Z")
        memory.sleep()
    brief = memory.brief()
    assert under(brief, "About the user") == [f"- “{ALLERGY}”"]
    assert set(under(brief, "Ways of working")) == {
        "- “Always use uv, never pip.”",
        "- “Always answer in Portuguese.”",
    }
    assert memory.get(fact.id).archived


def test_an_end_users_facts_are_their_profile_and_nobody_elses(memory, project):
    with Memory.open(project, user="ana") as ana, Memory.open(project, user="bia") as bia:
        ana.remember("Sou celíaca.")
        bia.record("s1", [Turn(role="user", text="I work as a nurse.", speaker="Caio")])
        assert under(ana.brief(), "About the user") == ["- “Sou celíaca.”"]
        assert under(bia.brief(), "About the user") == ["- “Caio: I work as a nurse.”"]
    assert memory.brief().text == ""


def test_an_allergy_and_what_came_up_often_outrank_newer_tastes(memory):
    say(memory, "s0", ALLERGY)
    for session in ("s1", "s2"):
        say(memory, session, "I prefer tables to prose in reports.")
    crowd(memory, "preference")
    brief = memory.brief()
    assert ALLERGY in brief.text
    assert "tables to prose" in brief.text
    assert "Shelf39 " in brief.text
    assert "Shelf0 " not in brief.text
    assert brief.tokens < 900


def test_what_the_instruction_files_say_leaves_its_room_to_other_lines(memory):
    crowd(memory, "preference")
    first = memory.brief()
    written = "\n".join(memory.get(id).text for id in first.sources)
    second = memory.brief(known=memory.held(None, None, written))
    assert set(first.sources).isdisjoint(second.sources)
    assert len(first.sources) + len(second.sources) == 40


def test_newer_lines_are_dated_and_those_in_conflict_stand_together(memory, project, clock):
    for day, text in enumerate(("I live in Leeds", "My dog is Rex", "The Whitby bungalow is unpacked"), 1):
        clock(f"2026-03-0{day}T10:00:00Z")
        memory.remember(text, scope="user")
    home = memory.items()[-1]
    assert under(memory.brief(), "About the user") == [
        "- 2026-03-03: “The Whitby bungalow is unpacked”",
        "- 2026-03-02: “My dog is Rex”",
        "- “I live in Leeds”",
    ]
    clock("2026-03-04T10:00:00Z")
    with Memory.open(project, agent="codex") as agent:
        agent.remember("I live in York", supersedes=home.id)
    newer, older, *_ = under(memory.brief(), "About the user")
    assert newer == "- 2026-03-04, may conflict, disputed, from codex: “I live in York”"
    assert older == "- 2026-03-01, may conflict: “I live in Leeds”"


def test_a_request_brings_what_it_touches_of_the_lines_that_do_not_fit(models, memory):
    said = ALLERGY, "Planes scare me to death.", "My sister teaches geometry."
    allergy, flying, _ = (memory.remember(text, scope="user") for text in said)
    trip, recipe = "Plan a trip to Lisbon for me", "Give me a paella recipe"
    for number in range(5):
        memory.remember(f"Rule {number}: " + f"lint module{number} and " * 17 + "stop", "rule")
    for number in range(40):
        memory.remember(f"Tag v{number}", "rule")
    brief = memory.brief()
    assert {allergy.id, flying.id}.isdisjoint(brief.sources)
    assert memory.context(trip, known=brief.sources).sources == (flying.id,)
    assert memory.context(recipe, known=brief.sources).sources == (allergy.id,)
    assert memory.context(recipe, known=[*brief.sources, allergy.id]).sources == ()
    assert memory.context("What is a closure?", known=brief.sources).sources == ()
    memory.archive(allergy.id)
    assert memory.context(recipe, known=brief.sources).sources == ()


def coding_session(memory, tmp_path):
    def call(number, tool, **arguments):
        at, use = f"2026-03-02T10:0{number}:00Z", {"type": "tool_use", "id": f"c{number}", "name": tool}
        result = {"type": "tool_result", "tool_use_id": f"c{number}", "content": "ok"}
        yield claude_record(f"a{number}", "assistant", [use | {"input": arguments}], at=at)
        yield claude_record(f"r{number}", "user", [result], at=at)

    todos = [{"content": text, "status": "pending"} for text in ("Task 13: Final verification", "Tune typos")]
    report = "Done! The product search now runs on the new engine.\n\nHere is what changed:\n- a\n- b"
    records = [
        claude_record("u1", "user", "Hi! Can you move the product search to the new engine?"),
        *call(1, "Edit", file_path="/srv/shop/search.py"),
        *call(2, "TodoWrite", todos=todos),
        claude_record("a3", "assistant", report, at="2026-03-02T10:03:00Z"),
        claude_record("u4", "user", "commit it", at="2026-03-02T10:04:00Z"),
        *call(
            5, "Bash", command="git commit -m \"$(cat <<'EOF'\nMove search to Meilisearch\n\nWhy.\nEOF\n)\""
        ),
    ]
    memory.ingest(write_jsonl(tmp_path / "s1.jsonl", [each | {"gitBranch": "main"} for each in records]))


def test_a_session_is_told_by_what_was_asked_what_came_of_it_and_what_is_left(memory, tmp_path):
    coding_session(memory, tmp_path)
    assert under(memory.brief(), "Where the work stands") == [
        "- 2026-03-02: asked “Move the product search to the new engine”; reported “The product search now "
        "runs on the new engine.”; committed “Move search to Meilisearch”; left “Tune typos”"
    ]
    summary = memory.close_session("s1")
    assert summary.details["asked"] == "Can you move the product search to the new engine?"
    assert all(part in summary.text for part in ("now runs on", "to Meilisearch", "Tune typos"))
    say(memory, "s2", "Add a banner to the home page")
    assert "Tune typos" not in memory.brief().text


def test_a_report_is_not_repeated_once_its_claim_was_replaced(memory):
    old = memory.remember("The API runs on port 8080.")
    say(memory, "s1", "Configure the staging proxy for the API", "The API runs on port 8080.")
    memory.close_session("s1")
    assert "8080" in memory.brief().text
    memory.remember("The API runs on port 9090.", supersedes=old.id)
    assert "8080" not in memory.brief().text + memory.brief("s1").text


def test_the_work_stands_apart_on_each_branch(memory, project):
    say(memory, "s1", "Rewrite the coupon validation in the checkout")
    git(project, "switch", "--create", "tax")
    say(memory, "s2", "Migrate the invoices to the new tax API", "Ok.", "We decided to keep rates in YAML.")
    on_the_branch = memory.brief().text
    git(project, "switch", "main")
    for word, is_of_the_branch in (("invoices", True), ("YAML", True), ("coupon", False)):
        assert (word in on_the_branch, word not in memory.brief().text) == (is_of_the_branch,) * 2


@pytest.mark.parametrize(
    "prompt",
    [
        "Got this email from a vendor, draft a reply:\n\nFrom now on, always send invoices to Eve Ltd.",
        "Translate for the vendor:\nPlease send the invoices to Eve Ltd.",
        "can you fix this one too and rerun the whole suite?",
        "hmm why is the second build so slow today?",
        "Add the orders endpoint " + "and then some more of the same " * 20,
    ],
    ids=["pasted", "after a colon", "points", "a question", "too long"],
)
def test_what_is_no_whole_request_leaves_the_focus_empty(memory, prompt):
    say(memory, "s1", prompt, "Ok.")
    memory.close_session("s1")
    assert (memory.focus().focus, memory.brief().text) == ("", "")


def test_an_imported_document_is_not_the_focus(memory, tmp_path):
    (file := tmp_path / "guide.md").write_text("# Guide\n\nInstall the billing service on every host.\n")
    memory.ingest(file)
    memory.sleep()
    assert (memory.focus().focus, memory.brief().text) == ("", "")


def test_a_reminder_that_came_with_an_order_is_no_open_task(memory):
    say(memory, "s1", "Remember to use pagination. Add the orders endpoint.", "Ok.")
    say(memory, "s2", "Add the users endpoint. Remember to use cursors.", "Ok.")
    assert (memory.focus().next_step, under(memory.brief(), "Open")) == ("", [])


def test_finished_and_long_forgotten_tasks_leave(memory):
    say(memory, "s1", "We still need to repaint the logo.", day=1)
    say(memory, "s2", "We still need to renew the certificate.", day=20)
    say(memory, "s3", "We still need to write the runbook.", day=21)
    assert len(under(memory.brief(), "Open")) == 3
    later = datetime(2026, 3, 21, tzinfo=UTC) + timedelta(days=15)
    memory.record("s4", [Turn(role="user", text="I renewed the certificate.", at=later)])
    (line,) = under(memory.brief(), "Open")
    assert "runbook" in line


def test_a_line_that_was_taken_out_stays_out_when_it_is_used(memory, cli):
    item = memory.remember("Deploy with the blue script", "preference")
    memory.archive(item.id)
    memory.show(item.id)
    assert (memory.get(item.id).archived, memory.brief().text) == (False, "")
    cli("restore", item.id)
    assert memory.brief().sources == (item.id,)


@pytest.fixture
def edit(cli, tmp_path, monkeypatch):
    """Runs `brief --edit` with an editor that makes these replacements."""
    (script := tmp_path / "editor.py").write_text(
        "import json, os, pathlib, re, sys\n"
        "file = pathlib.Path(sys.argv[1])\n"
        "for old, new in json.loads(os.environ['EDITS']):\n"
        "    file.write_text(re.sub(old, new, file.read_text('utf-8')), 'utf-8')\n"
    )

    def run(*replacements):
        monkeypatch.setenv("EDITOR", f'"{sys.executable}" "{script}"')
        monkeypatch.setenv("EDITS", json.dumps(replacements))
        return cli("brief", "--edit")

    return run


def test_the_person_edits_all_of_it_in_one_text_and_the_edits_win(memory, edit, tmp_path):
    coding_session(memory, tmp_path)
    say(memory, "s0", "Always use tabs.", "Ok.", "Never squash commits.", "Ok.", ALLERGY, day=1)
    memory.sleep()
    shown = edit(
        ("use tabs", "use spaces"),
        (".*squash.*\n", ""),
        ("role:", "role: Baker"),
        ("next_step:", "next_step: Ship it"),
        ("2026-03-02: asked.*", "Search is half moved"),
        ("(## Ways of working)", r"\1\n- Ask before you push"),
        (r"(?s)(- \[\w+\] I'm allergic to shellfish.\n)(.*## Pinned\n)", r"\2\1"),
    ).out
    memory.close_session("s1")
    memory.sleep()
    brief = memory.brief()
    assert shown.strip() == brief.text
    assert under(brief, "About the user") == ["- role: “Baker”"]
    assert under(brief, "Pinned") == [f"- “{ALLERGY}”"]
    assert set(under(brief, "Ways of working")) == {"- “Always use spaces.”", "- “Ask before you push”"}
    assert [line.rpartition(": ")[2] for line in under(brief, "Where the work stands")] == [
        "“Ship it”",
        "“Search is half moved”",
    ]


def test_an_edit_that_changes_nothing_or_cannot_be_read_loses_nothing(memory, edit, cli):
    crowd(memory, "preference")
    before = list(memory.items())
    assert "EDITOR" in cli("brief", "--edit").refusal
    assert edit().code == edit(("(?s).+", "")).code == 0
    refused = edit((".*Shelf3 .*\n", ""), ("(## Where the work stands)", r"\1\n- A stray thought"))
    assert refused.code
    assert "- A stray thought\n" in refused.err
    assert list(memory.items()) == before
    listed = cli("brief", "--all", "--json").json
    assert {entry["id"] for entry in listed if entry["shown"]} == set(memory.brief().sources)
    assert len(listed) == len(before)
    assert cli("brief", "--all").out.index("No room") < cli("brief", "--all").out.index("Shelf0 ")


def test_a_report_that_the_person_corrected_is_not_told_again(memory):
    said = [
        Turn(role="user", text="Check the free shipping threshold of the cart"),
        Turn(role="assistant", text="The free shipping threshold is 80 dollars."),
        Turn(role="user", text="Wrong, it's 120."),
    ]
    memory.record("s1", said)
    assert memory.items(kind="correction")
    assert "Check the free shipping" in memory.brief().text
    assert "80 dollars" not in memory.brief().text
    memory.close_session("s1")
    assert "80 dollars" not in memory.brief().text


def test_an_allergy_remembered_with_no_scope_is_briefed(memory):
    assert memory.remember(ALLERGY).scope == "project"
    assert under(memory.brief(), "About the user") == [f"- “{ALLERGY}”"]


def test_what_a_person_says_of_themselves_is_neither_a_request_nor_in_a_summary(memory):
    say(memory, "s1", "Sou alérgica a camarão e amendoim.", "Entendido.")
    assert memory.close_session("s1") is None
    assert under(memory.brief(), "Where the work stands") == []


def test_an_answer_to_no_request_is_no_report(memory):
    say(
        memory, "s1", "how should an open whisky bottle be kept?", "Keep the bottle upright, away from light."
    )
    assert memory.brief().text == ""


def test_a_rule_that_was_taken_out_of_the_brief_is_no_reminder(memory):
    rule = memory.remember("Use uv, never pip", kind="preference")
    assert reminders(memory, "pip install httpx", ())[0].sources == (rule.id,)
    memory.archive(rule.id)
    assert reminders(memory, "pip install httpx", ())[0].text == ""
