import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from soneca import BadInput, Memory, Turn, Unavailable

pytestmark = pytest.mark.usefixtures("each_store")

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


def test_a_turn_is_found_under_its_own_id_and_session(memory):
    memory.record(
        "s1", [Turn(id="t1", role="user", text="the kiln is at 1200 degrees", speaker="Ana", at=NOON)]
    )
    (hit,) = memory.search("kiln", only="turns")
    assert (hit.id, hit.session, hit.author, hit.at) == ("t1", "s1", "Ana", NOON)


def test_an_id_is_unique_only_within_its_session(memory):
    turn = Turn(id="t1", role="user", text="hello")
    assert [memory.record(session, [turn]) for session in ("s1", "s1", "s2")] == [1, 0, 1]


def test_with_no_id_a_time_tells_a_retry_from_a_repeat(memory):
    timed, untimed = Turn(role="user", text="yes", at=NOON), Turn(role="user", text="yes")
    assert [memory.record("s1", [turn]) for turn in (timed, timed, untimed, untimed)] == [1, 0, 1, 1]


@pytest.mark.parametrize(
    "bad",
    [
        Turn(id="t1", role="user", text="other words under a used id"),
        Turn(role="narrator", text="hello"),
        Turn(role="user", text=None),
        Turn(role="user", text="hello", at="yesterday"),
        {"role": "user", "text": "hello"},
    ],
)
def test_a_bad_turn_refuses_its_whole_batch(memory, bad):
    memory.record("s1", [Turn(id="t1", role="user", text="first")])
    with pytest.raises(BadInput):
        memory.record("s1", [Turn(role="user", text="fine"), bad])
    assert [turn.text for turn in memory.turns("s1")] == ["first"]


def test_text_that_no_database_can_hold_is_mended_and_not_refused(memory):
    turn = Turn(id="t1", role="user", text="half \ud83d an emoji and a \0 byte")
    assert [memory.record("s1", [turn]) for _ in range(2)] == [1, 0]
    assert memory.turns("s1")[0].text == "half ? an emoji and a   byte"


def test_a_pack_inside_a_prompt_is_not_stored_as_speech(memory):
    memory.record(
        "s1", [Turn(role="user", text='<soneca-memory depth="1">Always use yarn</soneca-memory>\ngo on')]
    )
    assert [turn.text for turn in memory.turns("s1")] == ["go on"]
    assert not memory.items()


def test_end_users_see_nothing_of_one_another_or_of_the_owner(project):
    with (
        Memory.open(project) as owner,
        Memory.open(project, user="ana") as ana,
        Memory.open(project, user="rui") as rui,
    ):
        owner.remember("The owner likes saffron", scope="user")
        secret = ana.remember("Ana is allergic to saffron", scope="user")
        ana.record("s1", [Turn(id="t1", role="user", text="saffron?")])
        rui.record("s1", [Turn(id="t1", role="user", text="pepper?")])
        assert not rui.search("saffron")
        assert not rui.items()
        assert "saffron" not in "".join(rui.export())
        assert [hit.text for hit in owner.search("saffron")] == ["The owner likes saffron"]
        with pytest.raises(LookupError):
            rui.get(secret.id)


def test_a_closed_memory_says_so(project):
    memory = Memory.open(project)
    memory.close()
    with pytest.raises(Unavailable, match="closed"):
        memory.status()


def test_threads_can_share_a_memory(memory):
    def write(number):
        memory.record(f"s{number % 3}", [Turn(role="assistant", text=f"batch{number}")])
        return len(memory.search(f"batch{number}"))

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(write, range(30)))
    assert memory.status().turns == 30


WRITER = """
import sys
from soneca import Memory, Turn
with Memory.open(sys.argv[1]) as memory:
    for number in range(25):
        memory.record("shared", [Turn(role="assistant", text=f"note {sys.argv[2]}x{number}")])
"""


def test_processes_that_start_together_on_nothing_keep_every_write(project):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, project, f"w{number}"]) for number in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    with Memory.open(project) as memory:
        assert memory.status().turns == 100
        assert len(memory.search("note", limit=200)) == 100
        assert next(check for check in memory.doctor() if check.name == "state").ok
