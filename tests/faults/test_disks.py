"""A full disk, which a limit on the size of files stands for, and folders that cannot be written."""

import os
import signal
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import claude_record, write_jsonl

from soneca import Memory, Turn, Unavailable

resource = pytest.importorskip("resource")
NOBODY = 65534


@contextmanager
def room_for(size):
    usual, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        signal.signal(signal.SIGXFSZ, handler)


def test_on_a_full_disk_reading_goes_on_and_writing_resumes_once_there_is_room(lived_in, project):
    with room_for(0):
        memory = Memory.open(project)
        assert "Tuesdays" in memory.context("When do deploys happen?").text
        with pytest.raises(Unavailable, match="disk has room"):
            memory.remember("Refunds take a week")
    with memory:
        assert list(memory.export()) == lived_in
        assert memory.remember("Refunds take a week").status == "validated"


@pytest.mark.parametrize("room", [100_000, 600_000])
def test_a_disk_that_fills_midway_loses_nothing_acknowledged(lived_in, project, tmp_path, room):
    said = [claude_record(f"u{n}", "user", f"ticket {n} " + "is open " * 200) for n in range(20)]
    file, acknowledged, refused = write_jsonl(tmp_path / "talk.jsonl", said), 0, 0
    with room_for(room), Memory.open(project) as memory:
        for n in range(3):
            try:
                acknowledged += memory.record("s", [Turn(role="user", text=f"crate {n} " * 900)])
                memory.ingest(file)
                memory.sleep()
            except Unavailable:
                refused += 1
    with Memory.open(project) as memory:
        memory.ingest(file)
        assert not memory.sleep().problems
        assert (len(memory.turns("s")), len(memory.turns("s1"))) == (acknowledged, 20)
        assert refused
        assert all(check.ok for check in memory.doctor())


def test_a_repair_that_runs_out_of_room_can_be_run_again(lived_in, database, cli):
    with database.open("r+b") as stream:
        stream.write(bytes(4096))
    with room_for(database.stat().st_size // 2):
        assert "disk has room" in cli("doctor", "--rebuild").refusal
    assert cli("doctor", "--rebuild").code == 0
    assert cli("export").out.splitlines() == lived_in


@pytest.fixture
def desk(monkeypatch):
    """A folder with a memory and its data, where someone other than root can reach them."""
    with tempfile.TemporaryDirectory() as name:
        monkeypatch.setenv("HOME", name)
        monkeypatch.setenv("SONECA_HOME", f"{name}/data")
        monkeypatch.setenv("SONECA_CACHE", f"{name}/data/cache")
        (project := Path(name, "shop")).mkdir()
        with Memory.open(project) as memory:  # This also imports all that is needed.
            memory.remember("Deploys happen on Tuesdays")
            memory.context("When do deploys happen?")
            memory.sleep()
            memory.sleep()  # Only a second one reads a zip, whose codec Python imports then.
            memory.doctor()
        yield Path(name)


@contextmanager
def read_only(desk, name):
    """Root may write anywhere, so it becomes someone else meanwhile."""
    is_root = os.geteuid() == 0
    for path in (desk, *desk.rglob("*")) if is_root else ():
        os.chown(path, NOBODY, NOBODY)
    modes = {path: path.stat().st_mode for path in (desk / name, *(desk / name).rglob("*"))}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    os.seteuid(NOBODY if is_root else os.geteuid())
    try:
        yield
    finally:
        os.seteuid(os.getuid())
        for path, mode in modes.items():
            path.chmod(mode)


def test_a_read_only_data_folder_is_read_and_refuses_writes_clearly(desk):
    with read_only(desk, "data"), Memory.open(desk / "shop") as memory:
        assert "Tuesdays" in memory.context("When do deploys happen?").text
        for write in (
            lambda: memory.remember("Refunds take a week"),
            memory.sleep,
            lambda: memory.erase("x1"),
        ):
            with pytest.raises(Unavailable, match="writable"):
                write()
        (failed,) = [check for check in memory.doctor() if not check.ok]
        assert "writable" in failed.remedy


def test_in_a_read_only_project_sleep_says_what_it_could_not_write_and_writes_it_later(desk):
    with Memory.open(desk / "shop") as memory:
        with read_only(desk, "shop"):
            memory.remember("Refunds take a week", kind="decision")
            assert any("DECISOES.md" in problem.file for problem in memory.sleep().problems)
        memory.sleep()
    assert "Refunds" in (desk / "shop/.memoria/consolidado/DECISOES.md").read_text(encoding="utf-8")
