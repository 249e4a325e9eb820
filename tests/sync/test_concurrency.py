"""Changes that were made without knowing of each other."""

import random

import pytest
from syncing import settle, standings, texts

from soneca import BadInput, Memory


@pytest.fixture
def pair(team):
    return team.laptop("first"), team.laptop("second")


def claim(folder, text):
    with Memory.open(folder, "codex") as agent:
        return agent.remember(text)


def assert_disputed(memories, one, other):
    for memory in memories:
        assert [memory.get(item.id).status for item in (one, other)] == ["disputed", "disputed"]
        assert other.id in memory.get(one.id).conflicts
        assert memory.review()[0].matter == "dispute"


def test_two_replacements_of_one_item_are_a_dispute_that_one_review_settles(team):
    first, second = team.laptop("first"), team.laptop("second")
    old = first.remember("Invoices are sent by email", kind="decision")
    settle(first, second)
    one = first.remember("Customers download a PDF", supersedes=old.id)
    other = second.remember("The accountant posts them", supersedes=old.id)

    first.sync()
    assert second.sync().disputed
    settle(first, second)
    assert_disputed((first, second, team.memory), one, other)

    first.settle(other.id, "accept")
    settle(first, second)
    for memory in (first, second, team.memory):
        assert texts(memory, "validated") == [other.text]


def test_two_corrections_of_one_item_ask_one_question(team, pair):
    first, second = pair
    old = first.remember("We deploy on Tuesdays", kind="decision")
    settle(first, second)
    one = first.correct(old.id, "We deploy on Mondays")
    other = second.correct(old.id, "We deploy on Thursdays")
    settle(first, second)

    assert_disputed((first, second, team.memory), one, other)
    assert len(first.review()) == 1
    first.settle(one.id, "accept")
    settle(first, second)
    assert not second.review()
    assert "Thursdays" not in second.context("When do we deploy?").text + second.brief().text
    assert not [hit for hit in second.search("deploy Thursdays") if "Thursdays" in hit.text]


def test_new_items_that_exclude_each_other_are_both_kept(team, pair):
    first, second = pair
    one = first.remember("We use pnpm as the package manager", kind="decision")
    other = second.remember("We now use yarn instead of pnpm as the package manager", kind="decision")
    settle(first, second)

    assert_disputed((first, second, team.memory), one, other)


def test_the_same_thing_said_on_both_is_one_item(team, pair):
    first, second = pair
    kept = first.remember("Deploys go out on Tuesdays")
    second.remember("Deploys go out on Tuesdays.", pinned=True)
    settle(first, second)

    for memory in (first, second, team.memory):
        assert standings(memory) == {kept.id: ("validated", "person", True, ())}


@pytest.mark.parametrize("order", [1, -1])
def test_a_rejection_against_a_validation_is_a_dispute_in_either_order(team, pair, tmp_path, order):
    first, second = pair
    item = claim(tmp_path / "first", "The importer needs Java 17")
    settle(first, second)
    first.settle(item.id, "accept")
    second.settle(item.id, "reject")
    settle(*pair[::order])

    assert {memory.get(item.id).status for memory in (first, second, team.memory)} == {"disputed"}


def test_a_dispute_settled_both_ways_stays_a_dispute(team, pair):
    first, second = pair
    old = first.remember("Invoices are sent by email")
    settle(first, second)
    one = first.remember("Customers download a PDF", supersedes=old.id)
    other = second.remember("The accountant posts them", supersedes=old.id)
    settle(first, second)
    first.settle(one.id, "accept")
    second.settle(other.id, "accept")
    settle(first, second)

    assert_disputed((first, second, team.memory), one, other)


def test_changes_that_do_not_collide_are_both_applied(team, pair, tmp_path):
    first, second = pair
    item = claim(tmp_path / "first", "The importer needs Java 17")
    settle(first, second)
    first.settle(item.id, "accept")
    second.pin(item.id)
    settle(first, second)

    for memory in (first, second, team.memory):
        assert standings(memory) == {item.id: ("validated", "person", True, ())}


def test_a_push_whose_answer_was_lost_is_not_applied_again(team):
    first, second = team.laptop("first"), team.laptop("second")
    item = first.remember("Deploys go out on Tuesdays")
    settle(first, second)
    first.pin(item.id)
    team.loses_answers = True
    assert first.sync().remotes[0].waiting == 1
    team.loses_answers = False
    second.sync()
    assert second.get(item.id).pinned
    second.pin(item.id, False)
    second.sync()

    settle(first, second)

    assert not any(memory.get(item.id).pinned for memory in (first, second, team.memory))


def test_a_server_that_lost_its_log_gets_everything_again(team, pair):
    first, second = pair
    first.remember("Deploys go out on Tuesdays")
    second.remember("Staging is rebuilt nightly")
    settle(first, second)
    empty = team.hosted("restored")

    first.use_server(team.url, empty.create_token("first")[0])
    second.use_server(team.url, empty.create_token("second")[0])
    settle(first, second)

    assert standings(empty) == standings(first) == standings(second)
    assert len(texts(empty, "validated")) == 2


@pytest.mark.parametrize("seed", range(2))
def test_whatever_three_laptops_do_they_end_alike(team, tmp_path, seed):
    rng = random.Random(seed)
    laptops = [team.laptop(name) for name in ("a", "b", "c")]
    for step in range(36):
        number = rng.randrange(3)
        memory, text = laptops[number], f"Service {rng.choice('xyz')} listens on port {8000 + step}"
        held = sorted((item for item in memory.items() if item.status != "deprecated"), key=lambda i: i.text)
        action = rng.choice(
            ["say", "claim", "sync", "sync", "sync"] + ["replace", "judge", "judge", "pin"] * bool(held)
        )
        try:
            if action == "say":
                memory.remember(text)
            elif action == "claim":
                claim(tmp_path / "abc"[number], text)
            elif action == "sync":
                memory.sync()
            elif action == "replace":
                memory.remember(text, supersedes=rng.choice(held).id)
            elif action == "judge":
                memory.settle(rng.choice(held).id, rng.choice(["accept", "reject", "both"]))
            else:
                memory.pin((item := rng.choice(held)).id, not item.pinned)
        except BadInput:  # Such as judging what was just retired.
            continue
    settle(*laptops)

    for memory in laptops:
        assert standings(memory) == standings(team.memory)


def test_what_the_server_forgets_for_lack_of_use_stays_on_a_laptop(team, tmp_path, clock):
    clock("2026-01-01T09:00:00Z")
    first = team.laptop("first")
    item = claim(tmp_path / "first", "The importer needs Java 17")
    first.sync()
    team.memory.sleep()
    clock("2026-05-01T09:00:00Z")
    team.memory.sleep()
    assert team.memory.get(item.id).details.get("forgotten")

    settle(first)
    assert first.get(item.id).status == "proposed"
    first.settle(item.id, "accept")
    settle(first)
    assert team.memory.get(item.id).status == "validated"
