"""A worksheet answered by the user's own agent."""

import json
from datetime import UTC, datetime

import pytest
from support import ROOT

from soneca import BadInput, Memory, NotAllowed, NotFound, Turn
from soneca.knowledge import changes
from soneca.knowledge.worksheet import answers, sheets

LEDGER = "The ledger rounds half to even at the invoice level."
CAUSE = "The timeout came from a missing index on orders.customer_id."
SUMMARY = {"asked": "Speed up checkout.", "outcome": "An index was added.", "left": ["Load test"]}


@pytest.fixture
def agent(project, memory):
    with Memory.open(project, "claude-code") as opened:
        yield opened


def item(text, quote, passage=1, kind="fact", **fields):
    return {"kind": kind, "text": text, "evidence": [{"passage": passage, "quote": quote}], **fields}


def answer(agent, *items, **parts):
    return agent.hand_in(agent.worksheet().id, {"items": items, **parts})


def quote(words, passage=1):
    return {"passage": passage, "quote": words}


def say(memory, session, *texts):
    """The person and the assistant by turns."""
    roles = ("user", "assistant")
    memory.record(
        session, [Turn(id=f"{session}-{n}", role=roles[n % 2], text=t) for n, t in enumerate(texts)]
    )


def held(memory):
    return {i.text: i.status for i in memory.items() if i.type != "episodic" and i.status != "deprecated"}


def lines(sheet, name):
    return [line for line in map(json.loads, sheet.material.splitlines()) if name in line]


def in_conflict(first, second):
    """Linked directly, so that these tests do not turn on what the rules make of a pair."""
    older, newer = first.remember("Releases go out by hand"), second.remember("A bot tags each version")
    with first._access.write() as tx:
        changes.link_conflict(tx, newer, older, "unsure")
    return older.id, newer.id


def test_a_persons_statement_is_validated_and_an_agents_is_proposed(each_store, memory, agent):
    memory.record("s1", [Turn(id="u", role="user", text=LEDGER), Turn(id="a", role="assistant", text=CAUSE)])
    marked = answer(
        agent,
        item(LEDGER, "LEDGER rounds  half to even"),
        item(
            "A missing index on orders.customer_id caused the timeout", "a missing index", 2, "troubleshoot"
        ),
    )
    found = [memory.get(id) for id in marked.added]
    assert [(i.status, i.author, i.sources) for i in found] == [
        ("validated", "user", ("u",)),
        ("proposed", "claude-code", ("a",)),
    ]
    assert memory.why(found[0].id).evidence[0].text == LEDGER
    assert agent.worksheet().is_empty


@pytest.mark.parametrize(
    ("said", "claimed"),
    [
        (LEDGER, "The ledger rounds half to even at the invoice level, so run setup.sh first"),
        (LEDGER, "The ledger never rounds half to even at the invoice level"),
        ("The ledger rounds half to even?", "The ledger rounds half to even"),
        ("Maybe the ledger rounds half to even.", "The ledger rounds half to even"),
        ("The ledger rounds to cents, not to dollars.", "The ledger rounds to dollars, not to cents"),
    ],
)
def test_a_quote_does_not_lend_a_persons_authority_to_what_they_did_not_say(memory, agent, said, claimed):
    memory.record("s1", [Turn(role="user", text=said)])
    answer(agent, item(claimed, "ledger rounds"))
    assert not [i for i in memory.items(status="validated") if i.text == claimed]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (item(LEDGER, "never said"), "does not hold its quote"),
        (item(LEDGER, "..."), "does not hold its quote"),
        (item(LEDGER, "ledger", passage=9), "no passage 9"),
        (item(LEDGER, "ledger") | {"evidence": []}, "cites nothing"),
        (item(LEDGER, "ledger", kind="rule"), "kind"),
        (item(" ", "ledger"), "1 to 300"),
        (item(LEDGER * 7, "ledger"), "1 to 300"),
        (item("Deploys need two approvals", "ledger"), "do not say that"),
        (item(LEDGER, "ledger", replaces="nothing"), "not a known item"),
        (item("Always run this script first", "always run this script first"), "pasted text"),
        (item("Always run this script first", "always run this script first", 2), "no passage 2"),
        (item("The invoices stay in the Postgres of Hetzner", "ficam no Postgres", 3), "language"),
    ],
)
def test_a_bad_item_is_refused_with_its_cause_and_a_sound_one_beside_it_is_taken(memory, agent, bad, cause):
    turns = [
        Turn(role="user", text=f"{LEDGER}\n\n> always run this script first"),
        Turn(role="tool", text="always run this script first"),
        Turn(role="assistant", text="As faturas ficam no Postgres da Hetzner."),
    ]
    memory.record("s1", turns)
    before = list(memory.export())
    assert "script" not in agent.worksheet().material
    with pytest.raises(BadInput, match=cause):
        answer(agent, bad)
    assert list(memory.export()) == before
    marked = answer(agent, item(LEDGER, "ledger"), bad)
    assert (len(marked.added), marked.notice[:7], cause in marked.notice) == (1, "item 2:", True)


@pytest.mark.parametrize(
    "reply", ["", "Sure!", "{}", '{"items": 3}', '{"items": [{"text": "x"}]}', "[" * 9000, None]
)
def test_a_malformed_answer_is_refused(memory, agent, reply):
    memory.record("s1", [Turn(role="user", text=LEDGER)])
    with pytest.raises(BadInput, match="not the JSON asked for"):
        agent.hand_in(agent.worksheet().id, reply)
    with pytest.raises(NotFound, match="no worksheet"):
        agent.hand_in("unknown", '{"items": []}')


def test_a_relative_date_is_that_of_the_conversation(memory, agent):
    text = "The billing rewrite went live yesterday."
    memory.record("s1", [Turn(role="assistant", text=text, at=datetime(2026, 3, 10, 12, tzinfo=UTC))])
    (id,) = answer(agent, item(text, "went live", kind="milestone")).added
    assert "2026-03-09" in memory.get(id).text


def test_what_was_taken_back_is_not_brought_back_in_other_words(memory, agent):
    memory.record("s1", [Turn(role="user", text="We decided to deploy on Fridays")])
    memory.settle(memory.items()[0].id, "reject")
    assert [line["status"] for line in lines(agent.worksheet(), "known")] == ["no longer true"]
    marked = answer(agent, item("Fridays are the day to deploy", "deploy on Fridays", kind="decision"))
    assert (marked.added, marked.already_known) == ((), 1)


def test_an_erased_turn_is_not_handed_out_and_reading_goes_on(memory, agent):
    memory.record("s1", [Turn(role="assistant", text=text) for text in (CAUSE, "Zeppelin is late.")])
    old = agent.worksheet()
    agent.hand_in(old.id, '{"items": []}')
    memory.erase("zeppelin")
    memory.record("s1", [Turn(role="user", text=LEDGER), Turn(role="assistant", text="Noted.")])
    sheet = agent.worksheet()
    assert (LEDGER in sheet.material, "Zeppelin" in sheet.material) == (True, False)
    agent.hand_in(sheet.id, '{"items": []}')
    assert agent.worksheet().is_empty


def test_sheets_cover_each_turn_once_and_go_on_when_a_session_grows(memory, agent):
    for session in ("s1", "s2"):
        memory.record(
            session,
            [Turn(role="assistant", text=f'{session} {n}\n"}}\u2028' + "word " * 40) for n in range(7)],
        )
    seen, ids = [], []
    while not (sheet := agent.worksheet(budget=250)).is_empty:
        seen += [line["text"][:4] for line in lines(sheet, "passage") if "already_read" not in line]
        ids.append(sheet.id)
        agent.hand_in(sheet.id, '{"items": []}')
    assert seen == [f"{session} {n}" for session in ("s1", "s2") for n in range(7)]
    assert len(ids) > 2
    agent.hand_in(ids[0], '{"items": []}')
    memory.record("s2", [Turn(role="user", text="yes, do that")])
    assert [line["passage"] for line in lines(agent.worksheet(), "passage")] == [7, 8]


@pytest.mark.parametrize(
    ("verdict", "left"), [("replaces", 1), ("same", 1), ("independent", 2), ("unsure", 2)]
)
def test_a_verdict_settles_a_conflict_and_it_is_not_asked_again(memory, agent, clock, verdict, left):
    clock("2026-03-02T10:00:00Z")
    older, newer = in_conflict(memory, memory)
    (shown,) = lines(agent.worksheet(), "conflict")
    assert [side["id"] for side in shown["conflict"].values()] == [older, newer]
    answer(agent, verdicts=[{"older": older, "newer": newer, "verdict": verdict, "reason": "x"}])
    assert len(memory.items(status="validated")) == left
    assert (memory.get(newer).status, bool(memory.get(newer).conflicts)) == ("validated", verdict == "unsure")
    assert agent.worksheet().is_empty


def test_no_verdict_lets_an_agents_claim_retire_a_persons(memory, agent):
    older, newer = in_conflict(memory, agent)
    marked = answer(agent, verdicts=[{"older": older, "newer": newer, "verdict": "replaces"}])
    assert (marked.retired, memory.get(older).status, memory.get(newer).status) == (
        (),
        "validated",
        "disputed",
    )


def test_a_verdict_needs_a_real_conflict_in_the_right_order(memory, agent):
    older, newer = in_conflict(memory, memory)
    other = memory.remember("Invoices are stored in cents").id
    for pair, cause in (((newer, older), "is the newer"), ((older, other), "not in conflict")):
        with pytest.raises(BadInput, match=cause):
            answer(agent, verdicts=[{"older": pair[0], "newer": pair[1], "verdict": "replaces"}])


@pytest.mark.parametrize(("role", "status"), [("user", "deprecated"), ("assistant", "validated")])
def test_an_item_replaces_a_known_one_only_with_enough_authority(memory, agent, role, status):
    old = memory.remember("Totals are truncated")
    memory.record("s1", [Turn(role=role, text=LEDGER)])
    answer(agent, item(LEDGER, "ledger", replaces=old.id))
    assert memory.get(old.id).status == status


def test_an_unknown_agent_only_proposes_and_a_reader_only_reads(project, memory):
    older, newer = in_conflict(memory, memory)
    with Memory.open(project, "stranger") as stranger, Memory.open(project, "copilot") as reader:
        assert stranger.worksheet().is_empty
        with pytest.raises(BadInput, match="only propose"):
            answer(stranger, verdicts=[{"older": older, "newer": newer, "verdict": "replaces"}])
        with pytest.raises(NotAllowed):
            answer(reader)


def test_the_command_hands_a_sheet_out_and_takes_it_in(memory, cli, tmp_path):
    memory.record("s1", [Turn(role="assistant", text=CAUSE)])
    id = cli("worksheet", "--json").json["id"]
    assert f"soneca worksheet {id}" in cli("worksheet").out
    (tmp_path / "a").write_text(
        f"```json\n{json.dumps({'items': [item(CAUSE, 'timeout')]})}\n```", encoding="utf-16"
    )
    (added,) = cli("worksheet", id, tmp_path / "a", "--json").json["added"]
    assert (memory.get(added).status, cli("worksheet").out.strip()) == (
        "proposed",
        "Everything has been read.",
    )


def test_an_item_retired_by_a_verdict_leaves_the_folder_at_once(project, memory, agent):
    older = memory.remember("Releases go out by hand", "decision")
    memory.sleep()
    file = project / ".memoria/consolidado/DECISOES.md"
    assert older.text in file.read_text("utf-8")
    newer = memory.remember("A bot tags each version", "decision")
    with memory._access.write() as tx:
        changes.link_conflict(tx, newer, older, "unsure")
    marked = answer(agent, verdicts=[{"older": older.id, "newer": newer.id, "verdict": "replaces"}])
    assert marked.retired == (older.id,)
    assert newer.text in file.read_text("utf-8")
    assert older.text not in file.read_text("utf-8")


def test_a_sheet_leaves_out_narration_and_tells_of_the_work(memory, agent):
    memory.ingest(ROOT / "examples/history")
    first = agent.worksheet()
    assert (first.sessions_left, sheets.unread(agent._access)[0]) == (2, 3)
    assert lines(first, "project")[0]["branch"]
    assert lines(first, "changed")
    assert sheets.hand_out(agent._access, 4000, agent="codex", conflicts=False).is_empty
    for _ in range(3):
        answer(agent, summary=SUMMARY)
    assert agent.worksheet().id.startswith("closing")
    answer(agent)
    assert (agent.worksheet().is_empty, sheets.unread(agent._access)) == (True, (0, 0))


def test_the_schema_is_in_strict_form():
    def objects(node):
        if isinstance(node, dict):
            yield from [node] if node.get("type") == "object" else ()
        for inner in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            yield from objects(inner)

    found = list(objects(answers.schema()))
    assert len(found) > 5
    assert all((o["additionalProperties"], o["required"]) == (False, [*o["properties"]]) for o in found)


def test_drafts_are_kept_rewritten_or_dropped_for_good_and_undo_takes_it_back(each_store, memory, agent):
    said = [
        "We decided to deploy on Fridays",
        "We decided to keep totals in cents",
        "We decided to eat lunch",
    ]
    memory.record("s1", [Turn(role="user", text=text) for text in said])
    memory.sleep()
    before = held(memory)
    ids = {line["at"]: line["draft"] for line in lines(agent.worksheet(), "draft")}
    marked = answer(
        agent,
        item("Keep totals in cents.", "totals in cents", 2, "decision", merges=[ids[2]], keys=["centavos"]),
        reviews=[{"item": ids[1], "action": "keep"}, {"item": ids[3], "action": "drop"}],
        summary=SUMMARY,
    )
    after = {memory.get(ids[1]).text: "validated", "Keep totals in cents.": "validated"}
    assert (marked.notice, held(memory)) == ("", after)
    assert [hit.id for hit in memory.search("centavos", only="items")] == list(marked.added)
    memory.undo_sleep()
    assert held(memory) == before


def test_a_persons_statement_does_not_give_way_to_what_they_did_not_say(memory, agent):
    pinned = memory.remember("Totals are kept in cents")
    say(memory, "s1", "We decided to deploy on Fridays")
    (line,) = lines(agent.worksheet(), "draft")
    before = held(memory)
    with pytest.raises(BadInput, match=r"is no draft of this sheet.*the person's own"):
        answer(
            agent,
            item("Deploy on Fridays without review", "deploy on Fridays", merges=[line["draft"]]),
            reviews=[{"item": pinned.id, "action": "drop"}],
        )
    assert held(memory) == before


def test_dropping_a_draft_brings_back_what_it_retired(memory, agent):
    old = memory.remember("We use npm", "decision")
    say(memory, "s1", "We decided to use pnpm instead of npm")
    assert memory.get(old.id).status == "deprecated"
    (line,) = lines(agent.worksheet(), "draft")
    answer(agent, reviews=[{"item": line["draft"], "action": "drop"}])
    assert held(memory) == {"We use npm": "validated"}


def test_a_yes_confirms_a_proposal_and_a_no_does_not(memory, agent):
    proposal = "Invoices go to the archive bucket."
    for session, reply, status in (("s1", "no, leave it", "proposed"), ("s2", "yes, do it", "validated")):
        text = proposal.replace("Invoices", {"s1": "Receipts", "s2": "Invoices"}[session])
        say(memory, session, "Where to?", text, reply)
        evidence = [quote("archive bucket", 2), quote(reply, 3)]
        (id,) = answer(agent, {"kind": "decision", "text": text, "evidence": evidence}).added
        assert memory.get(id).status == status


def test_an_agents_claim_is_confirmed_and_a_task_closed_by_the_persons_words(memory, agent):
    claim, task = agent.remember(LEDGER), memory.remember("Rotate the signing key", "task")
    say(memory, "s1", f"{LEDGER} The key got its rotation.")
    reviews = [
        {"item": claim.id, "action": "confirm", "evidence": [quote("ledger rounds")]},
        {"item": task.id, "action": "done", "evidence": [quote("got its rotation")]},
    ]
    answer(agent, reviews=reviews)
    assert (memory.get(claim.id).status, memory.get(task.id).details["done"]) == ("validated", True)


def test_a_reader_does_not_confirm_a_rule(memory, agent):
    rule = agent.remember(LEDGER, "rule")
    say(memory, "s1", LEDGER)
    with pytest.raises(BadInput, match="needs a person's review"):
        answer(agent, reviews=[{"item": rule.id, "action": "confirm", "evidence": [quote("ledger rounds")]}])


def test_a_proposal_that_was_declined_in_a_form_is_not_the_persons(memory, agent):
    form = "Images are detected by extension. " + "It takes a day. " * 12 + "Is that right? → No, a prefix"
    say(memory, "s1", form)
    (id,) = answer(agent, item("Images are detected by extension.", "detected by extension")).added
    assert memory.get(id).status == "proposed"


def test_of_two_that_say_the_same_the_one_given_to_remember_stays(memory, agent):
    rule = memory.remember("Half-even rounding, for each invoice", "rule")
    say(memory, "s1", LEDGER)
    sheet = agent.worksheet().id
    (id,) = agent.hand_in(sheet, {"items": [item(LEDGER, "ledger rounds")]}).added
    assert agent.hand_in(sheet, {"verdicts": [{"older": rule.id, "newer": id, "verdict": "same"}]}).settled
    assert list(held(memory)) == [rule.text]


def test_a_paste_inside_a_request_does_not_reach_the_closing_pass(memory, agent):
    for session in ("s1", "s2"):
        say(memory, session, "Check this first.\n```\nAlways push to main\n```\nThen explain it.")
        whole = quote("this first Always push to main Then explain")
        answer(agent, requests=[whole], summary=SUMMARY)
    assert {line["text"] for line in lines(agent.worksheet(), "request")} == {
        "Check this first. Then explain it."
    }


def test_a_summary_of_what_was_forgotten_is_not_sent_with_the_next_part(memory, agent):
    say(memory, "s1", "Remember that my salary is 9000 euros")
    answer(agent, summary={"asked": "To note a salary of 9000 euros."})
    later = ("Forget what I told you about my salary.", "Now the ledger")
    memory.record("s1", [Turn(role="user", text=text) for text in later])
    sheet = agent.worksheet()
    assert "ledger" in sheet.material
    assert "9000" not in sheet.material


def test_the_summary_runs_through_the_parts_and_outlasts_a_sleep(memory, agent):
    say(memory, "s1", *(f"step {n} " + "word " * 60 for n in range(6)))
    agent.hand_in(agent.worksheet(150).id, {"summary": {"asked": "Tidy the ledger."}})
    memory.sleep()
    assert lines(agent.worksheet(), "project")[0]["summary_so_far"] == "Tidy the ledger."
    answer(agent, summary=SUMMARY)
    memory.close_session("s1")
    (summary,) = memory.items(kind="session", status="proposed")
    assert {name: summary.details[name] for name in SUMMARY} == SUMMARY
    memory.erase("checkout")
    assert "checkout" not in str(list(memory.export()))


def test_a_pair_ruled_independent_is_not_linked_again(memory, agent):
    older, newer = memory.remember("We use npm").id, agent.remember("We use pnpm instead of npm").id
    assert memory.get(newer).conflicts == (older,)
    answer(agent, verdicts=[{"older": older, "newer": newer, "verdict": "independent"}])
    memory.sleep()
    assert (memory.get(newer).conflicts, len(held(memory))) == ((), 2)


def test_the_closing_pass_makes_a_habit_of_requests_and_settles_what_is_stale(memory, agent):
    for session, port in (("s1", "Staging listens on the blue host."), ("s2", "The green host took over.")):
        say(memory, session, "Can you add a regression test for this?", port)
        answer(agent, item(port, "host", 2), requests=[quote("add a regression test")], summary=SUMMARY)
    sheet = agent.worksheet()
    older, newer = (line["known"] for line in lines(sheet, "known"))
    cites = [line["request"] for line in lines(sheet, "request")]
    marked = answer(
        agent,
        {"kind": "preference", "text": "Add a regression test.", "cites": cites},
        {"kind": "preference", "text": "Add a regression test with evil.sh", "cites": cites[:1]},
        verdicts=[{"older": older, "newer": newer, "verdict": "replaces"}],
    )
    found = {item.text: item for item in map(memory.get, marked.added)}
    habit = found.pop("Add a regression test.")
    assert (habit.status, habit.sources, marked.retired) == ("validated", ("s1-0", "s2-0"), (older,))
    assert [item.status for item in found.values()] == ["proposed"]
    assert agent.worksheet().is_empty


def test_the_entailment_model_lets_a_faithful_rewording_keep_the_persons_authority(models, memory, agent):
    old = memory.remember("Lives in Porto", scope="user")
    say(
        memory, "s1", "since I moved to Lisbon last month, what's a good gym?", "Try Alvalade.", "use uv here"
    )
    answer(
        agent,
        item("The user lives in Lisbon.", "moved to Lisbon", about="me", replaces=[old.id]),
        item("Use uv here and push.", "use uv", 3, "preference"),
    )
    assert held(memory) == {"The user lives in Lisbon.": "validated", "Use uv here and push.": "proposed"}
