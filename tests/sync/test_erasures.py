"""Erasures go both ways, and nothing that was offline brings the erased back."""

import pytest
from syncing import files_with, settle, texts

from soneca import Memory, Turn

KEPT = "Staging is rebuilt nightly"
DECIDED = "We decided to use PostgreSQL for billing."


def holds(memory, word):
    return any(word.lower() in line.lower() for line in memory.export())


def test_an_erasure_reaches_the_server_at_once_and_a_teammates_own_turns_at_their_sync(
    each_store, team, tmp_path
):
    first, second = team.laptop("first", "administer"), team.laptop("second")
    first.remember("Zanzibar Ltd pays by invoice")
    first.remember(KEPT)
    second.record("s1", [Turn(role="user", text="Is ZanzibarClient still failing?")])
    settle(first, second)
    second.set_up_folder()
    second.sleep()
    assert files_with(tmp_path / "second", "Zanzibar")
    team.memory.remember("Zanzibar has two warehouses")
    team.bodies.clear()

    assert first.erase("Zanzibar").complete

    assert not holds(team.memory, "Zanzibar")
    assert texts(team.memory) == [KEPT]
    assert "zanzibar" not in team.heard.lower()
    second.remember("I owe Zanzibar a postcard", scope="user")
    assert second.sync().erased == 1
    assert second.status().turns == 0
    assert [item.scope for item in second.items() if "Zanzibar" in item.text] == ["user"]
    assert not files_with(tmp_path / "second", "Zanzibar")
    settle(first, second)
    assert texts(team.memory) == [KEPT]


def test_what_was_said_offline_before_an_erasure_goes_and_what_is_said_after_it_stays(team):
    first = team.laptop("first")
    old = first.remember("Zanzibar Ltd pays by invoice")
    first.sync()
    first.pin(old.id)
    first.remember("Zanzibar has two warehouses")
    team.memory.erase("Zanzibar")
    first.remember("The meeting room is now called Zanzibar")
    settle(first)

    assert texts(first) == texts(team.memory) == ["The meeting room is now called Zanzibar"]


def test_an_erasure_made_offline_empties_the_fallback_and_is_owed(team, home):
    first = team.laptop("first", "administer")
    first.remember("Zanzibar Ltd pays by invoice")
    first.sync()
    team.stop()
    first.remember("Zanzibar has two warehouses")
    first.remember(KEPT)
    first.sync()
    assert files_with(home, "Zanzibar")

    receipt = first.erase("Zanzibar")

    assert not receipt.complete
    assert team.url in receipt.remaining[0]
    assert not files_with(home, "Zanzibar")
    assert first.status().remotes[0].erasures == 1
    team.start()
    settle(first)
    assert texts(team.memory) == [KEPT]
    assert "warehouses" not in team.heard


def test_a_writer_takes_back_its_own_items_and_is_told_of_the_rest(team):
    first, second = team.laptop("first"), team.laptop("second")
    own = first.remember("The first warehouse is in Recife")
    first.remember("Zanzibar Ltd pays by invoice")
    theirs = second.remember("Zanzibar has a new logo")
    settle(first, second)

    assert first.erase(id=own.id).complete
    receipt = first.erase("Zanzibar")

    assert "administer" in receipt.remaining[0]
    settle(first, second)
    assert texts(team.memory) == texts(second) == [theirs.text]
    assert texts(first) == []

    first.use_server(team.url, team.token("root", "administer"))
    settle(first, second)
    assert texts(second) == []


@pytest.mark.parametrize("token", [{"role": "propose"}, {"is_agent": True}])
def test_a_weak_token_erases_nothing_of_others(team, token):
    weak = team.laptop("weak", **token)
    item = team.memory.remember("Zanzibar Ltd pays by invoice")
    weak.sync()

    assert not weak.erase("Zanzibar").complete
    assert texts(team.memory) == [item.text]


def test_erasing_what_was_never_shared_tells_the_server_nothing(team, tmp_path):
    first = team.laptop("first", "administer")
    first.record("s1", [Turn(role="user", text="My divorce is on Monday.")])
    with Memory.open(tmp_path / "first", user="customer") as customer:
        customer.remember("The divorce papers came")

    assert first.erase("divorce").complete
    first.sync()

    assert "erasure" not in team.heard


def test_unless_the_server_turns_out_to_hold_it(team):
    first = team.laptop("first", "administer")
    team.memory.remember("Zanzibar Ltd pays by invoice")
    first.erase("Zanzibar")
    first.sync()

    assert texts(first) == texts(team.memory) == []


def test_erasures_from_before_joining_reach_neither_way(team):
    first = team.laptop("first", join=False)
    first.record("s1", [Turn(role="user", text="Zanzibar called again.")])
    kept = team.memory.remember("Timbuktu is the name of the build server")
    first.erase("Timbuktu")
    team.memory.erase("Zanzibar")

    first.use_server(team.url, team.token("first", "administer"))
    settle(first)

    assert first.status().turns == 1
    assert texts(team.memory) == [kept.text]


def test_a_shared_turn_is_erased_on_both_sides(team):
    first = team.laptop("first", turns=True)
    first.record(
        "s1", [Turn(role="user", text="The door code changed."), Turn(role="user", text="Lunch is late.")]
    )
    first.sync()

    team.memory.erase(id=team.memory.search("door code")[0].key)
    first.sync()
    assert not holds(first, "door code")

    assert first.erase(session="s1").complete
    assert team.memory.status().turns == 0


def says_it_too(memory):
    memory.record("theirs", [Turn(role="user", text=f"{DECIDED} Lunch is on me.")])
    (item,) = memory.items(kind="decision")
    assert memory.turns("theirs")[0].key in {span.turn for span in item.spans}


def decides(laptop):
    laptop.record("mine", [Turn(role="user", text=DECIDED)])
    laptop.sync()
    return laptop.items(kind="decision")[0]


def test_taking_back_an_item_leaves_what_a_teammate_said_on_their_laptop(team):
    first, second = team.laptop("first", turns=True), team.laptop("second")
    item = decides(first)
    second.sync()
    says_it_too(second)

    assert first.erase(id=item.id).complete
    settle(first, second)

    assert not holds(team.memory, "PostgreSQL")
    assert item.id not in {each.id for each in second.items()}
    assert "Lunch" in second.turns("theirs")[0].text


def test_taking_back_an_item_leaves_what_a_teammate_said_on_the_server(team):
    first = team.laptop("first", turns=True)
    item = decides(first)
    with Memory.connect(team.url, team.token("second")) as second:
        says_it_too(second)

        assert "administer" in first.erase(id=item.id).remaining[0]

        assert "Lunch" in second.turns("theirs")[0].text
        assert team.memory.status().turns == 1


def test_an_administrators_erasure_of_an_item_takes_every_turn_that_it_cites(team):
    first, second = team.laptop("first", "administer"), team.laptop("second")
    item = decides(first)
    second.sync()
    says_it_too(second)

    first.erase(id=item.id)
    second.sync()

    assert not holds(second, "PostgreSQL")


@pytest.mark.parametrize("role", ["administer", "write"])
@pytest.mark.parametrize("by_id", [True, False])
def test_a_copy_that_the_team_has_is_erased_too_or_the_receipt_says_that_it_stays(team, role, by_id):
    team.memory.join(team="web")
    first = team.laptop("first", role)
    item, kept = first.remember("Zanzibar Ltd pays by invoice"), first.remember(KEPT)
    first.sync()
    team.memory.share(item.id, "team")
    team.memory.share(kept.id, "team")

    receipt = first.erase(id=item.id) if by_id else first.erase("Zanzibar")

    shared = [each.text for each in team.memory.items() if each.scope == "team"]
    assert KEPT in shared
    assert receipt.complete == (item.text not in shared) == (role == "administer")


@pytest.mark.parametrize("name", ["user", "codex"])
def test_a_token_takes_back_nothing_that_a_namesake_wrote_on_the_servers_machine(team, name):
    with Memory.hosted("hosted", name) as namesake:
        theirs = namesake.remember("Zanzibar Ltd pays by invoice")
    laptop = team.laptop(name)
    laptop.remember("Madagascar has two warehouses")
    laptop.sync()

    assert not laptop.erase("Zanzibar").complete
    assert laptop.erase("Madagascar").complete
    assert [item.id for item in team.memory.items()] == [theirs.id]
