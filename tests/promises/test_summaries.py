"""A summary's text never changes, so a claim in it that has since been replaced needs a note."""

from soneca import Turn


def test_a_summary_whose_goal_was_replaced_is_found_with_the_correction(memory):
    said = ["The API runs on port 8080.", "Noted.", "We decided to deploy on Tuesdays."]
    memory.remember(said[0])  # So it is not among the session's own items.
    memory.record("s1", [Turn(role="assistant" if text == "Noted." else "user", text=text) for text in said])
    memory.close_session("s1")
    memory.handoff(f"{said[0]} Check the proxy next.", to="codex")
    new = memory.remember("The API now runs on port 9090.")

    hits = [hit for hit in memory.search("API port", only="items") if "8080" in hit.text]
    assert {hit.kind for hit in hits} == {"session", "handoff"}
    assert all(hit.replaced_by == (new.id,) and "9090" in hit.text for hit in hits)


def test_a_summary_stays_short_however_long_a_typed_decision_is(memory, project):
    memory.set_up_folder()
    line = "Use " + " ".join(f"shelf{n}" for n in range(1500))
    note = project / ".memoria/sessoes/2026-03-02_10-00.md"
    note.write_text(f"# Sessão\n\n## Decisões Tomadas\n- {line}\n", encoding="utf-8")
    memory.sleep()
    (summary,), (decision,) = memory.items(kind="session"), memory.items(kind="decision")
    assert decision.text == line
    assert "Use shelf0 shelf1" in summary.text
    assert len(summary.text) < 2000
