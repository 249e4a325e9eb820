import pytest
from bedtime import claim, current, cycle, day, done, drop_line, files, names, read, say, write

from soneca import BadInput, Memory, NotFound

NOTE = "2026-03-02_10-00.md"
DECISION = "We decided to use PostgreSQL for the orders database."
CHAT = ("Could you explain how tides work on the northern coast?", "The moon pulls the water along.")


@pytest.fixture
def sleep_on(memory, clock):
    clock(day(0))

    def sleep(number):
        clock(day(number))
        return memory.sleep()

    return sleep


def test_a_note_shrinks_on_days_7_30_and_90(project, memory, sleep_on):
    say(memory, "s", DECISION, "Noted.")
    sleep_on(6)
    whole = read(project, f"sessoes/{NOTE}")
    assert [change.id for change in done(sleep_on(7), "shortened")] == [NOTE]
    summary = read(project, f"sessoes/{NOTE}")
    sleep_on(30)
    line = read(project, f"sessoes/{NOTE}")
    assert ["## Interações" in text for text in (whole, summary, line)] == [True, False, False]
    assert ["## Para Consolidação" in text for text in (whole, summary, line)] == [True, True, False]
    sleep_on(89)
    assert names(project, "sessoes") == [NOTE]
    sleep_on(90)
    assert (names(project, "sessoes"), names(project, "arquivo/sessoes")) == ([], [NOTE])
    sleep_on(800)
    assert names(project, "arquivo/sessoes") == [NOTE]
    assert current(memory) == [DECISION]


def test_use_slows_the_decay(project, memory, sleep_on, clock):
    say(memory, "s", DECISION)
    for number in (1, 2, 3):
        clock(day(number))
        memory.show(memory.items(kind="decision")[0].id)
    sleep_on(20)
    assert "## Interações" in read(project, f"sessoes/{NOTE}")
    sleep_on(21)
    assert "## Interações" not in read(project, f"sessoes/{NOTE}")


def test_an_unused_item_is_archived_still_found_and_back_by_use(memory, sleep_on):
    item = memory.remember(DECISION, "decision")
    pinned = memory.remember("The logo is teal", "fact", pinned=True)
    rule = memory.remember("Sign every release", "rule")
    assert not done(sleep_on(29), "archived")
    assert [change.id for change in done(sleep_on(30), "archived")] == [item.id]
    assert set(memory.brief().sources) == {pinned.id, rule.id}
    assert memory.search("orders database")[0].id == item.id
    memory.remember(DECISION, "decision")
    sleep_on(31)
    assert not memory.get(item.id).archived


def test_forgetting_takes_all_four_conditions(project, memory, sleep_on, clock):
    idle = claim(project, "The office plant is watered on Mondays")
    used = claim(project, "The printer is on the second floor")
    referenced = claim(project, "The RabbitMQ queue holds thumbnails")
    (project / "taxes.py").touch()
    important = claim(project, "Rates live in taxes.py", "decision")
    clock(day(20))
    young = claim(project, "Lunch arrives at noon")
    memory.show(used.id)
    memory.remember("Purge the RabbitMQ queue before load tests", "procedure")
    assert not done(sleep_on(30), "forgotten")
    assert [change.id for change in done(sleep_on(31), "forgotten")] == [idle.id]
    assert {item.text for item in (used, referenced, important, young)} < set(current(memory))
    assert idle.text in read(project, f"arquivo/esquecidas/memoria_{idle.id}.md")
    assert idle.text not in read(project, "consolidado/CONTEXTO.md")
    assert idle.id not in [hit.id for hit in memory.search("office plant")]
    assert [change.id for change in done(sleep_on(35), "forgotten")] == [used.id]


def test_what_was_forgotten_can_be_restored_for_60_days(project, memory, sleep_on, cli):
    item = claim(project, "The office plant is watered on Mondays")
    say(memory, "chat", *CHAT)
    sleep_on(31)
    assert names(project, "arquivo/esquecidas") == [NOTE, f"memoria_{item.id}.md"]
    assert cycle(project, "METRICAS")["sessoes"]["esquecidas"] == 1
    sleep_on(90)
    assert {item.id, NOTE} < {each["name"] for each in cli("restore", "--json").json}
    assert item.text in cli("restore", item.id).out
    memory.restore(f".memoria/arquivo/esquecidas/{NOTE}")
    sleep_on(92)
    assert memory.get(item.id).status == "proposed"
    assert (names(project, "arquivo/esquecidas"), names(project, "sessoes")) == ([], [NOTE])
    assert "tides" in read(project, f"sessoes/{NOTE}")
    assert "not forgotten" in cli("restore", item.id).refusal
    assert "soneca restore" in cli("restore", "nonesuch").refusal


def test_after_60_days_it_is_deleted_and_the_state_is_what_a_rebuild_gives(each_store, project, clock):
    with Memory.open(project) as memory:
        clock(day(0))
        item = claim(project, "The office plant is watered on Mondays")
        say(memory, "chat", *CHAT)
        kept = memory.remember("The office opens at nine", "fact")
        clock(day(31))
        memory.sleep()
        clock(day(91))
        assert {item.id, NOTE} < {change.id for change in done(memory.sleep(), "deleted")}
        assert names(project, "arquivo/esquecidas") == []
        assert not any("watered" in line for line in memory.export())
        with pytest.raises(NotFound):
            memory.restore(item.id)
        found = [(hit.id, hit.score) for query in ("office", "tides") for hit in memory.search(query)]
        assert found[0][0] == kept.id
        assert all(check.ok for check in memory.doctor() if check.name in ("database", "state"))
        memory.rebuild()
        assert found == [(hit.id, hit.score) for query in ("office", "tides") for hit in memory.search(query)]


def test_undone_forgetting_is_not_redone_the_next_day(project, memory, sleep_on):
    item = claim(project, "The office plant is watered on Mondays")
    decision = memory.remember(DECISION, "decision")
    say(memory, "chat", *CHAT)
    sleep_on(0)
    sleep_on(31)
    memory.undo_sleep()
    assert sleep_on(32).changes == ()
    assert (memory.get(item.id).status, memory.get(decision.id).archived) == ("proposed", False)
    assert (names(project, "sessoes"), names(project, "arquivo/esquecidas")) == ([NOTE], [])


def test_cold_turns_are_still_found_exported_and_replayed(memory, sleep_on):
    say(memory, "chat", *CHAT)
    before = list(memory.export())
    assert sleep_on(89).compressed == 0
    assert sleep_on(90).compressed == 2
    memory.rebuild()
    assert memory.search("tides coast", only="turns")[0].text == CHAT[0]
    assert list(memory.export())[: len(before)] == before


def test_turns_expire_only_under_a_retention_that_the_user_set(project, memory, sleep_on, configure):
    say(memory, "s", DECISION, CHAT[1])
    write(project, "config.toml", "[sleep]\nretention_days = 5")
    assert sleep_on(10).expired == 0
    configure("[sleep]\nretention_days = 5")
    assert sleep_on(11).expired == 2
    assert (memory.status().turns, memory.search("moon"), names(project, "sessoes")) == (0, [], [])
    assert current(memory) == [DECISION]


def test_backups_are_rotated_and_idle_sleeps_take_none(project, memory, sleep_on, configure):
    configure("[sleep]\nbackups = 3")
    for number, subject in enumerate(("logo", "footer", "banner", "menu", "cart")):
        memory.remember(f"The {subject} belongs to the design team", "fact")
        sleep_on(number)
    assert sleep_on(5).backup == "arquivo/consolidacoes/2026-03-06_1000.zip"
    assert names(project, "arquivo/consolidacoes") == [f"2026-03-0{n}_1000.zip" for n in (4, 5, 6)]
    named = [entry["backup"] for entry in cycle(project, "HISTORICO")["consolidacoes"]]
    assert named[:2] == [None, None]
    assert all((project / ".memoria" / name).is_file() for name in named[2:])


def test_a_backup_brings_back_what_was_lost_but_not_what_was_replaced(project, memory, sleep_on):
    lost = memory.remember(DECISION, "decision")
    old = memory.remember("Deploy on Fridays", "decision")
    backup = sleep_on(0).backup
    new = memory.remember("Deploy on Tuesdays", supersedes=old.id)
    drop_line(project, "consolidado/DECISOES.md", "PostgreSQL")
    sleep_on(1)
    assert [change.id for change in memory.restore(backup)] == [lost.id]
    assert current(memory) == sorted([lost.text, new.text])
    assert DECISION in read(project, "consolidado/DECISOES.md")


def test_a_backup_alone_restores_a_memory_elsewhere(project, memory, sleep_on, tmp_path):
    say(memory, "s", DECISION)
    backup = sleep_on(0).backup
    write(elsewhere := tmp_path / "elsewhere", backup, files(project / ".memoria")[backup])
    write(elsewhere, "arquivo/consolidacoes/2026-01-01_0000.zip", b"PK, but no more")
    with Memory.open(elsewhere) as fresh:
        fresh.restore(backup)
        fresh.sleep()
        assert [item.id for item in fresh.items(kind="decision")] == [memory.items(kind="decision")[0].id]
        assert names(elsewhere, "sessoes") == [NOTE]
        with pytest.raises(BadInput, match="damaged"):
            fresh.restore("2026-01-01_0000.zip")
