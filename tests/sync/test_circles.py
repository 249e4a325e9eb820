"""A laptop reads what its project's team and org share, offline too, and keeps up with what becomes of it."""

from pathlib import Path

import pytest
from syncing import texts

from soneca import Memory, NotFound, Turn

PNPM, LOGS = "Use pnpm as the package manager", "Zanzibar Ltd wants its logs in JSON"
PROMPT = "Which package manager should I use to install the dependencies?"


@pytest.fixture
def blog(team):
    """Another project of the same team, which has shared two items."""
    other = team.hosted("blog")
    for project in (team.memory, other):
        project.join(org="acme", team="web")
    other.remember(PNPM, "rule", scope="team")
    other.remember(LOGS, "decision", scope="org")
    return other


def scopes(memory):
    return {item.text: item.scope for item in memory.items(status="validated")}


def test_shared_items_are_pulled_and_served_to_a_memory_that_was_already_open(team, blog, tmp_path):
    laptop = team.laptop("ana")
    with (
        Memory.open(tmp_path / "ana", "codex") as agent,
        Memory.open(tmp_path / "ana", user="u-17") as end_user,
    ):
        assert laptop.sync().received == 2
        assert scopes(agent) == {PNPM: "team", LOGS: "org"}
        assert PNPM in agent.context(PROMPT).text
        assert [hit.text for hit in agent.search("logs")] == [LOGS]
        assert end_user.items() == []
    again = laptop.sync()
    assert (again.sent, again.received, laptop.shareable()) == (0, 0, [])
    assert team.laptop("stranger", join=False).items() == []


def test_they_are_read_only_and_the_projects_own_way_wins(team, blog):
    laptop = team.laptop("ana")
    laptop.sync()
    with pytest.raises(NotFound):
        laptop.correct(laptop.items(kind="rule")[0].id, "Use npm")
    laptop.remember("Use yarn as the package manager", "rule")
    laptop.sleep()
    assert ["yarn" in (pack := laptop.context(PROMPT).text), "pnpm" in pack] == [True, False]


def test_a_successor_and_a_withdrawal_arrive(team, blog):
    laptop = team.laptop("ana")
    laptop.sync()
    held = {(item.text, item.scope): item.id for item in blog.items()}
    blog.remember("Use bun as the package manager", "rule", supersedes=held[PNPM, "project"], scope="team")
    blog.unshare(held[LOGS, "org"])
    laptop.sync()
    assert scopes(laptop) == {"Use bun as the package manager": "team"}


def test_they_follow_the_projects_membership_and_go_with_the_server(team, blog):
    laptop = team.laptop("ana")
    laptop.sync()
    for name, expected in (("data", [LOGS]), ("web", [PNPM, LOGS]), ("", [LOGS])):
        team.memory.join(team=name)
        laptop.use_server(team.url, team.token("ana"))
        laptop.sync()
        assert texts(laptop) == expected
    laptop.use_server(None)
    assert laptop.items() == []


def test_another_projects_erasure_takes_the_copy_and_nothing_else(team, blog):
    laptop = team.laptop("ana")
    laptop.record("s1", [Turn(role="user", text="Is Zanzibar on holiday?")])
    laptop.sync()
    blog.erase("Zanzibar")
    assert laptop.sync().erased == 1
    assert (texts(laptop), laptop.status().turns) == ([PNPM], 1)
    assert b"wants its logs" not in Path(laptop.status().database).read_bytes()


@pytest.mark.parametrize(("role", "is_gone_for_all"), [("write", False), ("administer", True)])
def test_an_erasure_on_the_laptop_takes_its_copy_for_good(team, blog, role, is_gone_for_all):
    laptop = team.laptop("ana", role)
    laptop.sync()
    assert laptop.erase("Zanzibar").complete is is_gone_for_all
    assert (LOGS not in texts(team.memory)) is is_gone_for_all
    for url in (None, team.url):
        laptop.use_server(url, team.token("ana", "read"))
    laptop.sync()
    assert texts(laptop) == [PNPM]
