"""What each view shows and does, without a browser."""

import re
from datetime import UTC, date, datetime, timedelta

import pytest

from soneca import BadInput, Memory, NotFound, Turn


def ids_in(page):
    return re.findall(r'/items/(\w+)"', page)


def test_every_view_shows_its_part_on_either_store(each_store, owner, lived):
    expected = {
        "": ("codex", "9090", "4 turns", f"<strong>{lived.pack.tokens}</strong>"),
        "search?q=invoices": (lived.cited.id, "conversation?turn="),
        "search?status=disputed": (lived.rival.id,),
        f"items/{lived.cited.id}": ("<mark>", "every browser reads it"),
        f"items/{lived.held.id}": ("What disputes it", "9090"),
        "review": (f"accept {lived.held.id}", f"accept {lived.rival.id}"),
        "graph": ("PostgreSQL",),
        "graph?name=postgres": (f'data-node="{lived.cited.id}"',),
        f"graph?name={lived.held.id}": (f'data-node="{lived.rival.id}"', "CONTRADICTS"),
        "sessions": ("monday", "tuesday", "still need a test", "out of time"),
        "conversation?session=monday": ("WebP or AVIF", lived.cited.id),
        "sleep": ("Undo this sleep",),
        "sleep/1": ("summarised", "session monday"),
        "packs": (lived.prompt, lived.cited.id, "it matched the prompt", "asks a question"),
    }
    for path, words in expected.items():
        page = owner.get(path).raise_for_status().text
        assert [word for word in words if word not in page] == [], path


@pytest.mark.parametrize(("language", "word"), [("en-GB,en", "Sign out"), ("pt-BR,pt;q=0.9", "Sair")])
def test_an_empty_memory_says_what_to_do_in_the_browsers_language(owner, language, word):
    owner.headers["accept-language"] = language
    for path in ("", "search", "review", "graph", "sessions", "sleep", "packs"):
        page = owner.read(path)
        assert f'<html lang="{language[:2]}' in page
        assert word in page
        assert 'class="empty"' in page


def test_each_visitor_gets_their_own_language_whoever_came_first(owner, lived, memory):
    memory.set_focus(focus="Ship the thumbnails")
    memory.brief()
    for language, turn, focus in (("en", "turn", "the focus"), ("pt", "turno", "o foco")):
        owner.headers["accept-language"] = language
        assert f'<span class="tag">{turn}</span>' in owner.read("search", q="invoices")
        assert f": {focus}</p>" in owner.read("packs")


def test_looking_changes_nothing(owner, lived, memory):
    before = list(memory.export())
    for path in lived.paths:
        owner.get(path).raise_for_status()
    tried = owner.send_form("packs", prompt=lived.prompt, budget="500").text
    assert lived.cited.id in tried
    assert "of 500 tokens" in tried
    assert "If it slept now" in owner.send_form("sleep/preview").text
    assert "1 item" in owner.send_form("erase/preview", id=lived.held.id).text
    assert list(memory.export()) == before


def test_pages_hold_each_item_once_though_some_have_expired(each_store, memory, clock):
    clock("2026-03-01T12:00:00Z")
    kept = {
        n: memory.remember(f"Crate{n} belongs to keeper{n}", ttl=None if n % 3 else timedelta(days=1)).id
        for n in range(40)
    }
    clock("2026-03-01T13:00:00Z")
    assert len(memory.browse(["validated"], limit=100)) == 40
    clock("2026-03-05T12:00:00Z")
    current = [id for n, id in reversed(kept.items()) if n % 3]
    pages = [memory.browse("validated", limit=10, offset=start) for start in (0, 10, 20, 30)]
    assert [item.id for page in pages for item in page] == current
    assert len(memory.browse(as_of=date(2026, 3, 1), offset=30)) == 10


def test_lists_are_paged(owner, memory):
    start = datetime(2026, 3, 1, tzinfo=UTC)
    for n in range(25):
        memory.remember(f"Crate{n} belongs to keeper{n}")
        memory.record(f"s{n}", [Turn(role="user", text=f"Topic {n}", at=start + timedelta(hours=n))])
        memory.record("long", [Turn(id=f"t{n}", role="user", text=f"Line {n}.")])
        memory.context(f"Who keeps Crate{n}?")
    for path in ("search", "search?q=belongs", "sessions", "conversation?session=long", "packs"):
        first = owner.get(path).text
        (following,) = re.findall(r'rel="next" href="([^"]+)"', first)
        assert 'rel="prev"' in owner.get(owner.base_url.join(following.replace("&amp;", "&"))).text
    assert len({*ids_in(owner.read("search")), *ids_in(owner.read("search", page=2))}) == 25
    page = owner.read("conversation", turn=memory.turns("long")[22].key)
    assert "Line 22." in page
    assert "Line 19." not in page


def test_the_pages_of_a_sleep_hold_all_of_its_report(each_store, memory, clock):
    clock("2026-03-01T12:00:00Z")
    for n in range(105):
        memory.remember(f"Crate{n} belongs to keeper{n}", "fact")
    clock("2026-05-01T12:00:00Z")
    report = memory.sleep()
    (night,) = memory.diary()
    paged = {change for page in range(night.pages) for change in memory.night(1, page).changes}
    assert night.pages > 1
    assert paged == set(report.changes)


def test_as_of_shows_what_was_held_then(site, visitor, memory, clock):
    clock("2026-03-01T12:00:00Z")
    old = memory.remember("Deploys happen on Fridays", "decision")
    clock("2026-04-01T12:00:00Z")
    new = memory.remember("Deploys happen on Tuesdays", "decision", supersedes=old.id)
    owner = visitor()
    owner.arrive(owner.get(site.link(memory)))
    for query in ("", "deploys"):
        assert ids_in(owner.read("search", q=query, as_of="2026-03-15")) == [old.id]
        assert ids_in(owner.read("search", q=query, as_of="2026-04-15")) == [new.id]
    assert "See what replaced it" in owner.read(f"items/{old.id}")


def test_a_stale_turn_carries_its_correction(owner, lived, memory):
    memory.correct(lived.cited.id, "The invoices are stored in SQLite")
    for path in ("conversation?session=monday", "search?q=invoices&only=turns"):
        assert re.search(r'class="stale"[^<]*SQLite', owner.get(path).text)


def test_pin_and_archive(owner, lived, memory):
    for action, field in (("pin", "pinned"), ("archive", "archived")):
        for on in (1, 0):
            owner.send_form(f"items/{lived.cited.id}/{action}", on=on).raise_for_status()
            assert getattr(memory.get(lived.cited.id), field) == on
            assert ids_in(owner.read("search", status=field)) == [lived.cited.id] * on


@pytest.mark.parametrize("verdict", ["accept", "reject", "both"])
def test_a_verdict_is_undone_for_both_sides(memory, lived, verdict):
    def state():
        sides = map(memory.get, (lived.held.id, lived.rival.id))
        return [
            (i.status, i.authority, i.conflicts, i.superseded_by, i.valid_until, i.details) for i in sides
        ]

    before = state()
    for _ in range(2):
        memory.settle(lived.rival.id, verdict)
        assert state() != before
        memory.unsettle(lived.rival.id)
        assert state() == before
    with pytest.raises(NotFound):
        memory.unsettle(lived.rival.id)


def test_an_accepted_rule_that_is_undone_gives_back_its_observations(memory):
    for n in range(3):
        memory.record("s1", [Turn(id=f"t{n}", role="user", text="Never add a co-author line to commits")])
    memory.sleep()
    before = {item.id: item.status for item in memory.items()}
    (question,) = (each for each in memory.review() if each.item.kind == "rule")
    memory.settle(question.item.id, "accept")
    memory.unsettle(question.item.id)
    assert {item.id: item.status for item in memory.items()} == before
    assert question.item.id in [each.item.id for each in memory.review()]


def test_a_verdict_is_not_undone_under_a_later_correction(memory, lived):
    memory.settle(lived.rival.id, "accept")
    memory.correct(lived.rival.id, "The staging server listens on port 7070")
    with pytest.raises(BadInput, match="changed since"):
        memory.unsettle(lived.rival.id)
    assert memory.get(lived.held.id).status == "deprecated"


def test_summaries_do_not_crowd_proposals_out_of_the_review(memory, project):
    with Memory.open(project, "codex") as codex:
        claim = codex.remember("The mailer retries three times", "fact")
        for n in range(100):
            codex.handoff(f"Part {n} is done", to="cursor")
    assert [question.item.id for question in memory.review()] == [claim.id]


def test_an_undo_sent_twice_takes_back_one_sleep(owner, lived, memory):
    owner.send_form("sleep").raise_for_status()
    assert [owner.send_form("sleep/2/undo").status_code for _ in range(2)] == [200, 400]
    assert [night.undone for night in memory.diary()] == [True, False]


def test_an_erased_prompt_leaves_the_inspector(owner, lived, memory):
    memory.erase("invoices")
    assert "invoices" not in owner.read("packs")


def test_the_inspector_shows_the_very_excerpt_that_was_sent(memory):
    filler = "The weather was mild and nobody had much to say about it. " * 40
    answer = "The zeppelin hangar was painted teal because of the glare."
    memory.record("old", [Turn(id="t1", role="assistant", text=f"{filler}\n\n{answer}")])
    memory.record("other", [Turn(id="t1", role="user", text="Good morning to all")])
    pack = memory.context("Why did we paint the zeppelin hangar teal last time?", "new")
    (quoted,) = (hit for hit in memory.inspect()[0].named if hit.id in pack.sources)
    assert answer in quoted.text
    assert " ".join(quoted.text.split()) in pack.text


def test_the_real_transcripts_render(models, shared, owner, memory):
    memory.ingest(*sorted((shared / "data/coding/reef-coder").glob("*.jsonl"))[:3])
    memory.sleep()
    cited = [item for item in memory.browse() if item.spans]
    assert cited
    for item in cited:
        assert "<mark>" in owner.read(f"items/{item.id}")
        assert len(memory.surroundings(item.id).nodes) < 20


def test_an_item_is_shared_after_a_second_persons_review(member):
    with Memory.hosted("shop", create=True) as shop:
        shop.join(team="web", reviewed=True)
        item = shop.remember("Releases are signed", "decision")
        ana, bo = member(shop, "write"), member(shop, "administer", "bo")
        assert "Share with the team" in ana.read(f"items/{item.id}")
        assert "waits for a reviewer" in ana.send_form(f"items/{item.id}/share", scope="team").text
        assert "offers this to the team" in bo.read("review")
        bo.send_form("review/share", id=item.id, verdict="accept").raise_for_status()
        (copy,) = (each for each in shop.items() if each.scope == "team")
        assert "Releases are signed" in ana.read(f"items/{copy.id}")


def test_the_brief_is_seen_and_edited_on_one_page(owner, memory):
    kept, dropped = (memory.remember(text, "preference") for text in ("Use <b>tabs</b>", "Squash commits"))
    assert "Use &lt;b&gt;tabs" in owner.read("brief")
    owner.send_form("brief/line", id=kept.id, text="Use spaces")
    owner.send_form("brief/line", block="user", text="I am allergic to shellfish")
    owner.send_form("brief/identity", role="Baker")
    owner.send_form("brief/focus", next_step="Ship it")
    page = owner.send_form(f"items/{dropped.id}/archive", on="1", **{"from": "brief"}).text
    for text in (page, memory.brief().text):
        assert all(words in text for words in ("Use spaces", "shellfish", "Baker", "Ship it"))
        assert not any(words in text for words in ("tabs", "Squash"))
    assert owner.send_form("brief/line", block="ways", text=" ").status_code in (400, 422)
