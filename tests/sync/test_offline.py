"""While the server is down."""

from pathlib import Path

import pytest
from syncing import files_with, lines_of, settle, texts

from soneca import BadInput, Memory, Turn, Unavailable

SECRET = "ghp_" + "a1B2" * 9


def test_writes_wait_in_the_fallback_status_says_so_and_they_drain_in_order(team, memory, cli):
    memory.use_server(team.url, team.token("first"))
    team.stop()
    one = memory.remember(f"The deploy key is {SECRET}")
    assert "Changes that wait: 1" in cli("sync").refusal
    two = cli("remember", "Staging is rebuilt nightly", "--json").json
    cli("correct", two["id"], "Staging is rebuilt weekly")

    (remote,) = memory.status().remotes
    assert "DOWN since" in (shown := cli("status").out)
    assert remote.fallback in shown
    assert not {check.name: check.ok for check in memory.doctor()}["server"]
    waiting = [line["item"]["id"] for line in lines_of(remote)]
    assert waiting[:2] == [one.id, two["id"]]
    assert waiting[-1] == two["id"]
    assert remote.waiting == len(waiting)
    assert SECRET not in Path(remote.fallback).read_text()
    assert Path(remote.fallback).stat().st_mode & 0o077 == 0

    team.start()
    assert cli("sync").code == 0
    assert team.heard.index(one.id) < team.heard.index(two["id"])
    assert texts(team.memory, "validated") == texts(memory, "validated")
    assert not Path(remote.fallback).exists()
    assert memory.status().remotes[0].down_since is None


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data[:-20],
        lambda data: b"\xff\x00 junk\n" + data + data,
        lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
    ],
)
def test_a_damaged_fallback_loses_nothing(team, spoil):
    first = team.laptop("first")
    team.stop()
    first.remember("A fila é o RabbitMQ")
    first.remember("Staging is rebuilt nightly")
    file = Path(first.sync().remotes[0].fallback)
    file.write_bytes(spoil(file.read_bytes()))
    team.start()
    settle(first)

    assert texts(team.memory) == texts(first)


def test_the_fallback_is_read_past_the_limit_on_files_that_people_write(team, home):
    first = team.laptop("first")
    team.stop()
    first.remember("Staging is rebuilt nightly")
    first.sync()
    (fallback,) = (home / "soneca/fallback").glob("*.server.jsonl")
    fallback.write_bytes(b" " * (64 << 20) + fallback.read_bytes())
    assert first.status().remotes[0].waiting == 1


def test_an_entry_too_large_for_the_server_does_not_hold_up_the_rest(configure, request):
    configure("[server]\nlargest_body = 3000\n")
    team = request.getfixturevalue("team")
    first = team.laptop("first")
    large = first.remember("word " * 1000)
    first.remember("Staging is rebuilt nightly")

    assert large.id in first.sync().remotes[0].notices[0]
    assert texts(team.memory) == ["Staging is rebuilt nightly"]


def test_background_sync_runs_at_most_once_a_minute_and_can_be_turned_off(team, tmp_path, home, clock):
    clock("2026-03-01T09:00:00Z")
    first = team.laptop("first")
    with Memory.open(tmp_path / "first", "soneca") as system:
        first.remember("Deploys go out on Tuesdays")
        assert not system.sync_if_due()
        first.remember("Staging is rebuilt nightly")
        assert system.sync_if_due()
        assert len(texts(team.memory)) == 1

        clock("2026-03-01T09:02:00Z")
        assert not system.sync_if_due()
        assert len(texts(team.memory)) == 2

        clock("2026-03-01T09:04:00Z")
        settings = home / "soneca/config.toml"
        settings.write_text("[sync]\nauto = false\n" + settings.read_text().replace("[sync]\n", ""))
        first.remember("The queue is RabbitMQ")
        system.sync_if_due()
        assert len(texts(team.memory)) == 2


def test_a_connected_memory_defers_its_writes_and_sends_them_first(team, home):
    with Memory.connect(team.url, team.token("bot"), user="customer", patience=0, fallback=True) as bot:
        team.stop()
        assert bot.record("s1", [Turn(role="user", text=f"My parcel is late. The key is {SECRET}")]) == 1
        item = bot.remember("This customer pays by invoice", kind="preference")
        bot.record("s1", [Turn(role="assistant", text="It ships tomorrow.")])
        with pytest.raises(BadInput):
            bot.remember(" ")
        with pytest.raises(Unavailable):
            bot.remember("This customer pays by card", supersedes=item.id)
        with pytest.raises(Unavailable, match=r"Writes that wait in .*: 3"):
            bot.status()
        assert files_with(home, "parcel")
        assert not files_with(home, SECRET)

        team.start()
        assert [turn["role"] for turn in bot.window("s1")] == ["user", "assistant"]
        assert bot.get(item.id).status == "validated"
        assert not files_with(home, "parcel")
    assert team.memory.status().turns == 0


def test_deferred_writes_meet_the_erasures_and_the_rights_that_they_missed(team, home):
    team.stop()
    with (
        Memory.connect(team.url, team.token("codex"), patience=0, fallback=True) as agent,
        Memory.connect(team.url, team.token("reader", "read"), patience=0, fallback=True) as reader,
    ):
        agent.record("s1", [Turn(role="user", text="Zanzibar called again.")])
        agent.remember("Zanzibar pays by invoice")
        agent.remember("Staging is rebuilt nightly")
        reader.remember("Readers cannot say this")
        team.memory.erase("Zanzibar")
        team.start()

        assert agent.status().turns == 0
        assert [(item.text, item.status) for item in reader.items()] == [
            ("Staging is rebuilt nightly", "proposed")
        ]
        assert [name[-13:] for name in files_with(home, "Readers cannot")] == ["refused.jsonl"]
