"""The clock goes back: by hours, and from ten years ahead."""

from datetime import timedelta

import pytest

from soneca import Memory, Turn

JUMPS = [
    ("2026-06-01T15:00:00Z", "2026-06-01T12:00:00Z"),
    ("2036-06-01T12:00:00Z", "2026-06-01T12:00:00Z"),
]


@pytest.fixture(params=JUMPS, ids=["hours", "ten years"])
def go_back(request, clock):
    before, after = request.param
    clock(before)
    return lambda: clock(after)


def current(memory):
    return [item.text for item in memory.items("validated") if item.kind in ("decision", "fact")]


def test_the_statement_made_last_is_the_current_one(memory, go_back):
    memory.remember("Staging runs on port 8080")
    go_back()
    for port in (9090, 7070, 8080):
        memory.remember(f"Staging now runs on port {port}")
        assert current(memory) == [f"Staging now runs on port {port}"]


@pytest.mark.parametrize("same_session", [True, False])
def test_so_it_is_when_both_wait_for_a_sleep(memory, go_back, same_session):
    memory.record("s1", [Turn(role="user", text="Moro em Recife")])
    go_back()
    memory.record("s1" if same_session else "s2", [Turn(role="user", text="Me mudei para Curitiba")])
    memory.sleep()
    assert current(memory) == ["Me mudei para Curitiba."]


def test_sessions_handoffs_and_the_day_keep_their_order(memory, project, go_back):
    with Memory.open(project, "codex") as codex:
        codex.record("first", [Turn(role="user", text="Please look at the invoices module today")])
        codex.close_session("first")
    memory.handoff("Mend the invoices", to="codex")
    go_back()
    memory.record("second", [Turn(role="user", text="Good morning")])
    memory.handoff("Mend the refunds", to="codex")
    assert [session.id for session in memory.sessions(1)] == ["second"]
    assert [handoff.summary for handoff in memory.routing(1)] == ["Mend the refunds"]
    assert memory.last().learned[-1].text == "Mend the refunds"
    with Memory.open(project, "codex") as codex:
        assert "Mend the refunds" in codex.brief().text


def test_sleep_is_not_jammed_forgets_nothing_and_is_undone_last_first(memory, project, go_back):
    with Memory.open(project, "codex") as codex:
        claim = codex.remember("The cache is warmed at start")
    memory.record("s1", [Turn(role="user", text="Good morning")])
    memory.sleep()
    go_back()
    memory.record("s2", [Turn(role="user", text="Good evening")])
    assert memory.sleep_due()
    second = memory.sleep()
    assert not memory.sleep_due()
    assert memory.get(claim.id).status == "proposed"
    assert memory.undo_sleep().number == second.number == 2


def test_a_page_of_current_items_is_full_though_newer_ones_have_expired(memory, clock):
    clock("2026-06-01T12:00:00Z")
    kept = [memory.remember(text).id for text in ("Invoices are PDF files", "Refunds take a week")]
    for name in ("lobby", "garage", "roof", "attic", "cellar"):
        memory.remember(f"Painters are in the {name}", kind="task", ttl=timedelta(hours=1))
    clock("2026-06-02T12:00:00Z")
    assert [memory.items("validated", limit=1, offset=n)[0].id for n in (1, 0)] == kept
