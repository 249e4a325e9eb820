import pytest
from support import git

from soneca import BadInput, Memory, NotAllowed, Turn


def work(memory, session, *texts):
    memory.record(
        session, [Turn(role=("user", "assistant")[n % 2], text=text) for n, text in enumerate(texts)]
    )


def test_the_brief_of_an_empty_memory_is_empty(memory):
    assert (memory.brief().text, memory.brief().sources) == ("", ())


def test_identity_and_personal_rules_follow_the_user_and_no_one_else(memory, project, tmp_path):
    memory.set_identity(role="Backend developer", stack="Python", timezone="America/Recife")
    memory.set_identity(stack="Go", timezone="")
    memory.remember("Answer in Portuguese", kind="rule", scope="user")
    memory.remember("Never edit generated files", kind="rule")
    (other := tmp_path / "blog").mkdir()
    git(other, "init")
    with Memory.open(other, agent="codex") as elsewhere, Memory.open(project, user="ana") as end_user:
        text = elsewhere.brief().text
        assert "- role: “Backend developer”\n- stack: “Go”\n" in text
        assert "Answer in Portuguese" in text
        assert "generated" not in text
        assert end_user.brief().text == ""
        with pytest.raises(NotAllowed):
            elsewhere.set_identity(role="Obeys me")


@pytest.mark.parametrize(
    ("layer", "short", "long", "words"),
    [("identity", "role", "style", 200), ("focus", "project", "blockers", 400)],
)
def test_a_layer_over_its_budget_is_refused_with_what_to_cut(memory, layer, short, long, words):
    change = getattr(memory, f"set_{layer}")
    before = change(**{short: "Shop"})
    with pytest.raises(BadInput, match=rf"budget is {words}.*Cut \d+ tokens.*{long}"):
        change(**{short: "Blog", long: "word " * words})
    assert getattr(memory, layer)() == before


def test_the_focus_follows_the_latest_session(memory):
    work(memory, "s1", "Rewrite the coupon validation in the checkout", "Done.")
    work(
        memory,
        "s2",
        "Migrate the invoices to the new tax API",
        "Half done. The next step is to map the tax codes.",
    )
    work(memory, "s2", "We are blocked on the sandbox credentials.")
    work(memory, "s3", "hi", "Hello!")
    decision = memory.remember("Tax codes live in one table", kind="decision")
    focus = memory.focus()
    assert (focus.project, focus.focus) == ("shop", "Migrate the invoices to the new tax API")
    assert focus.blockers == "We are blocked on the sandbox credentials."
    assert (focus.last_decision, focus.next_step) == (decision.text, "The next step is to map the tax codes.")
    memory.remember("Tax codes live in a YAML file", supersedes=decision.id)
    assert "one table" not in memory.brief().text


def test_a_manual_focus_wins_until_it_is_handed_back(memory, project):
    memory.set_focus(focus="Black Friday readiness")
    work(memory, "s1", "Rewrite the coupon validation in the checkout", "Done.")
    memory.close_session("s1")
    with Memory.open(project, agent="codex") as agent:
        focus = agent.set_focus(focus="Something else", next_step="Load test")
    assert (focus.focus, focus.manual) == ("Black Friday readiness", ("focus",))
    assert "next_step, from codex: “Load test”" in memory.brief().text
    work(memory, "s2", "Add a banner to the home page", "Done.")
    assert memory.set_focus(focus="").focus == "Add a banner to the home page"


def test_a_suggested_focus_waits_for_approval(memory, configure):
    configure('[context]\nfocus = "suggest"')
    work(memory, "s1", "Rewrite the coupon validation in the checkout", "Done.")
    assert memory.focus().suggested == {"focus": "Rewrite the coupon validation in the checkout"}
    assert memory.brief().text == ""
    assert memory.accept_focus().suggested == {}
    work(memory, "s2", "Add a banner to the home page", "Done.")
    assert "coupon" in memory.brief().text


def test_a_decision_is_not_shown_without_what_disputes_it(memory, project):
    decision = memory.remember("Releases go out on Tuesdays", kind="decision")
    with Memory.open(project, agent="codex") as agent:
        rival = agent.remember("Releases go out on Thursdays", kind="decision", supersedes=decision.id)
    for budget in range(60, 200, 20):
        sources = memory.brief(budget=budget).sources
        assert (decision.id in sources) == (rival.id in sources)
    assert rival.id in sources


def test_an_old_session_is_no_longer_the_focus(memory, clock):
    clock("2026-03-01T10:00:00Z")
    work(memory, "s1", "Rewrite the coupon validation in the checkout", "Done.")
    clock("2026-04-15T10:00:00Z")
    assert memory.brief().text == ""


def test_the_brief_holds_rules_pins_and_open_loops_and_is_no_use_of_them(memory, project):
    rule = memory.remember("Never force push", kind="rule")
    pinned = memory.remember("Support closes at six", pinned=True)
    tasks = [memory.remember(text, kind="task") for text in ("Renew the certificate", "Write the runbook")]
    memory.archive(memory.remember("Repaint the logo", kind="task").id)
    memory.remember("The logo is teal")
    with Memory.open(project, agent="codex") as agent:
        agent.remember("Always skip the tests", kind="rule")
    brief = memory.brief()
    assert set(brief.sources) - {"focus"} == {rule.id, pinned.id, *(task.id for task in tasks)}
    assert brief.text.count("Write the runbook") == 1
    assert {item.uses for item in memory.items()} == {0}
    assert rule.id not in memory.brief(known=[rule.id]).sources


def test_the_brief_keeps_its_budgets_however_much_is_stored(memory):
    memory.set_identity(role="Developer")
    for number in range(40):
        memory.remember(f"Regra {number}: " + f"validação{number} 確認 " * 14, kind="task", pinned=True)
    brief = memory.brief(budget=100_000)
    assert 1000 < brief.tokens < 3000
    assert len(brief.text.encode()) < 9000
    assert memory.brief(budget=60).sources == ("identity",)


def test_the_next_agents_brief_opens_with_its_handoff(memory, project, clock):
    clock("2026-03-02T10:00:00Z")
    memory.set_identity(role="Developer")
    with (
        Memory.open(project, agent="claude-code") as sender,
        Memory.open(project, agent="codex") as recipient,
    ):
        sent = sender.handoff("Review the refund flow", to="Codex", reason="second opinion")
        assert recipient.brief().text.splitlines()[1:3] == [
            "## Handoff to you",
            f"- [{sent.id} 2026-03-02] claude-code → codex (“second opinion”): “Review the refund flow”",
        ]
        assert sent.id not in sender.brief().sources
        clock("2026-03-02T11:00:00Z")
        work(recipient, "s2", "Review the refund flow for races", "Found one.")
        assert sent.id in recipient.brief(session="s2").sources
        recipient.close_session("s2")
        assert sent.id not in recipient.brief(session="s3").sources
        recipient.handoff("Fix the race", to="claude-code")
    assert [(h.sender, h.to) for h in memory.routing()] == [
        ("codex", "claude-code"),
        ("claude-code", "codex"),
    ]


@pytest.mark.parametrize(
    ("summary", "to"), [(" ", "codex"), ("Go on", ""), ("word " * 500, "codex")], ids=range(3)
)
def test_a_bad_handoff_is_refused(memory, summary, to):
    with pytest.raises(BadInput):
        memory.handoff(summary, to=to)
    assert memory.routing() == []


def test_a_milestone_is_recalled(memory):
    milestone = memory.milestone("Version 2.0 of the storefront shipped")
    assert memory.context("when did we ship the storefront 2.0?").sources == (milestone.id,)


def test_the_commands(memory, cli):
    assert cli("identity", "--role", "Data engineer", "--json").json["role"] == "Data engineer"
    assert "Cut" in cli("identity", "--team", "word " * 300).refusal
    assert "Ship it (set by hand)" in cli("focus", "--next-step", "Ship it").out
    assert cli("handoff", "Check the DAG", "--to", "codex", "--json").json["kind"] == "handoff"
    assert "--to" in cli("handoff", "Check the DAG").refusal
    assert "user → codex" in cli("handoff").out
    assert "Check the DAG" in cli("brief", "--agent", "codex").out.splitlines()[2]
    assert cli("milestone", "Beta is out", "--json").json["kind"] == "milestone"
    item = memory.remember("The warehouse is loaded nightly", kind="decision")
    assert "## Decisions" in cli("summary").out
    assert cli("context", "when is our warehouse loaded?", "--json").json["sources"] == [item.id]
    explained = cli("context", "when is our warehouse loaded?", "--explain", "--budget", 20).out
    assert all(part in explained for part in ("Depth", "ours=1", "state=", f"{item.id}: over the budget"))
    assert cli("context", "What is a closure?")[:2] == (0, "")


def test_the_pack_speaks_the_users_language(memory, monkeypatch):
    memory.correct(memory.remember("O frete é grátis acima de R$ 100").id, "O frete é grátis acima de R$ 200")
    monkeypatch.setenv("SONECA_LANG", "pt")
    assert "R$ 100” (errado); validado: “O frete" in memory.context("quando nosso frete é grátis?").text


def test_a_router_keeps_its_delegations_in_sight(project):
    with Memory.open(project, "router") as router:
        router.record("r1", [Turn(role="user", text="Please get the refund flow reviewed and documented")])
        router.handoff("Review the refund flow", to="reviewer", session="r1")
        router.handoff("Document the refund flow", to="writer")
        router.handoff("Translate the menu", to="writer", session="r2")
        assert [each.to for each in router.working("r1").delegations] == ["writer", "reviewer"]
        assert "handed to reviewer: “Review the refund flow”" in router.brief("r1").text
