import json
import os
import random
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest
from support import claude_record, write_jsonl

from soneca import Memory, Turn, Unavailable

PAGE = 4096
not_on_windows = pytest.mark.skipif(sys.platform == "win32", reason="it changes files that are open")


def sql(database, *statements):
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        return [connection.execute(statement).fetchall() for statement in statements][-1]


def overwrite(database, offset, data):
    with database.open("r+b") as stream:
        stream.seek(offset)
        stream.write(data)


def spoil(database, *pages):
    for page in pages:
        overwrite(database, (page - 1) * PAGE, random.Random(page).randbytes(PAGE))


def root_of(database, name):
    return sql(database, f"SELECT rootpage FROM sqlite_master WHERE name = '{name}'")[0][0]


def page_with(database, text):
    """The page of the log that holds a turn."""
    return database.read_bytes().index(b'"text":"' + text.encode()) // PAGE + 1


def repaired(cli):
    """`doctor` must fail first, and pass once it has repaired."""
    found = cli("doctor", "--json")
    assert found.code == 1
    assert any("doctor --rebuild" in check["remedy"] for check in json.loads(found.out)["checks"])
    mended = cli("doctor", "--rebuild", "--json")
    assert mended.code == 0, mended.out
    return mended.json["repair"]


def holders_of(home, word):
    return [file.name for file in home.rglob("*") if file.is_file() and word in file.read_bytes().lower()]


HARMLESS = {
    "a zeroed header": lambda db: overwrite(db, 0, bytes(100)),
    "the first page": lambda db: spoil(db, 1),
    "the first twelve pages": lambda db: spoil(db, *range(1, 13)),
    "the root of the log": lambda db: spoil(db, root_of(db, "events")),
    "a page of the log that the backup has": lambda db: spoil(db, page_with(db, "parcel 7 ")),
    "a page of the state": lambda db: spoil(db, root_of(db, "items")),
    "a page of the keyword index": lambda db: spoil(db, root_of(db, "postings_data")),
    "a page of the vectors": lambda db: spoil(db, root_of(db, "vectors")),
    "a dropped index": lambda db: sql(db, "DROP INDEX events_by_id"),
    "a dropped table": lambda db: sql(db, "DROP TABLE items"),
    "a dropped keyword index": lambda db: sql(db, "DROP TABLE postings"),
    "an emptied keyword index": lambda db: sql(db, "DELETE FROM postings"),
    "emptied keyword segments": lambda db: sql(db, "DELETE FROM postings_data WHERE id > 10"),
    "changed keywords": lambda db: sql(db, "UPDATE postings_content SET c0 = 'other' WHERE rowid % 2"),
    "deleted passages": lambda db: sql(db, "DELETE FROM passages WHERE n = 3"),
    "deleted links": lambda db: sql(db, "DELETE FROM links"),
    "deleted sessions": lambda db: sql(db, "DELETE FROM sessions"),
    "a revived item": lambda db: sql(db, "UPDATE items SET status = 'validated'"),
    "an unreadable item": lambda db: sql(db, "UPDATE items SET body = x'7b00'"),
    "an unreadable payload": lambda db: sql(db, "UPDATE events SET payload = x'01ff' WHERE seq = 2"),
    "deleted events": lambda db: sql(db, "DELETE FROM events WHERE seq < 5"),
}


@pytest.mark.parametrize("harm", HARMLESS.values(), ids=HARMLESS)
def test_doctor_finds_damage_and_repairs_it_with_no_loss(lived_in, database, project, cli, harm):
    harm(database)
    if (run := cli("search", "overdue")).code:
        assert "doctor --rebuild" in run.err.splitlines()[-1]
    report = repaired(cli)
    assert report is None or not report["lost"]
    with Memory.open(project) as memory:
        assert list(memory.export()) == lived_in
        assert "overdue" in memory.search("overdue invoice")[0].text
        assert [item.text for item in memory.items("validated", "decision")] == ["Deploys happen on Tuesdays"]


def test_a_damaged_vector_is_found_and_made_again(memory, models, database, cli):
    memory.record("s1", [Turn(role="user", text=text) for text in ("The dog barked", "Taxes are due")])
    memory.index()
    memory.close()
    sql(database, "UPDATE vectors SET vector = substr(vector, 3) WHERE n = 1")
    assert "doctor --rebuild" in cli("search", "puppy").refusal
    assert repaired(cli)["lost"] == []
    assert cli("index", "--json").json["embedded"] == 2
    assert "dog" in cli("search", "puppy", "--json").json[0]["text"]


def test_with_no_backup_a_file_that_sqlite_refuses_still_gives_every_event(lived_in, database, cli):
    shutil.rmtree(database.with_name("backups"))
    spoil(database, 1, root_of(database, "spaces"), root_of(database, "events"))
    before = database.read_bytes()
    report = repaired(cli)
    assert cli("export").out.splitlines() == lived_in
    assert database.with_name("backups").joinpath(report["set_aside"]).read_bytes() == before


def test_what_is_lost_is_counted_and_can_be_imported_again(project, database, cli, tmp_path):
    said = [claude_record(f"u{n}", "user", f"ticket {n} " + "is open " * 60) for n in range(30)]
    with Memory.open(project) as memory:
        memory.sleep()
        memory.ingest(file := write_jsonl(tmp_path / "talk.jsonl", said))
    shutil.rmtree(database.with_name("backups"))
    spoil(database, page_with(database, "ticket 15 "))
    (gap,) = repaired(cli)["lost"]
    assert 0 < gap["events"] == 30 - cli("status", "--json").json["turns"] < 8
    assert gap["project"] == str(project)
    assert cli("import", file, "--json").json["turns"] == gap["events"]


def test_a_truncated_file_loses_only_what_was_in_its_tail_and_in_no_backup(lived_in, database, cli):
    os.truncate(database, (page_with(database, "invoice 20 ") - 1) * PAGE + 100)
    assert "doctor --rebuild" in cli("status").refusal
    lost = sum(gap["events"] for gap in repaired(cli)["lost"])
    kept = set(cli("export").out.splitlines())
    assert 0 < lost == len(set(lived_in) - kept) < 30


@pytest.mark.parametrize("harm", [os.remove, lambda file: os.truncate(file, 0)], ids=["deleted", "emptied"])
def test_a_lost_file_is_not_taken_for_a_new_memory(lived_in, database, cli, harm):
    harm(database)
    assert "doctor --rebuild" in cli("remember", "anything").refusal
    assert "the newest may be missing" in cli("doctor", "--rebuild").out
    assert cli("status", "--json").json["turns"] == 30


def test_events_whose_project_is_lost_can_be_linked_again(lived_in, database, cli):
    shutil.rmtree(database.with_name("backups"))
    spoil(database, root_of(database, "spaces"), root_of(database, "spaces_by_name"))
    (name,) = repaired(cli)["unnamed"]
    assert cli("link", name, "--json").json["turns"] == 60


def test_a_damaged_file_never_pushes_a_good_backup_out(lived_in, database, project, cli):
    sql(database, "UPDATE events SET payload = x'01ff' WHERE seq = 2")
    before = list(database.with_name("backups").iterdir())
    with Memory.open(project) as memory:
        memory.set_up_folder()
    assert list(database.with_name("backups").iterdir()) == before


def test_backups_rotate_and_a_damaged_one_is_made_up_for_by_the_other(memory, database, cli):
    for n in range(4):
        memory.remember(f"Warehouse {n} ships on day {n}")
        memory.sleep()
    memory.close()
    _, newest = sorted(database.with_name("backups").iterdir())
    newest.write_bytes(b"gone")
    database.unlink()
    repaired(cli)
    assert cli("status", "--json").json["items"] == 3


@not_on_windows
@pytest.mark.parametrize("spoiled", [None, "soneca.db", "soneca.db-wal"])
def test_after_a_crash_the_write_ahead_log_counts_even_if_the_file_is_emptied(
    lived_in, project, database, cli, tmp_path, spoiled
):
    with Memory.open(project) as memory:
        memory.remember("The last word was walrus")
        shutil.copytree(database.parent, tmp_path / "crash")
    shutil.copytree(tmp_path / "crash", database.parent, dirs_exist_ok=True)
    if spoiled:
        database.with_name(spoiled).write_bytes(b"" if spoiled == "soneca.db" else b"garbage" * 9000)
    assert cli("doctor", "--rebuild").code == 0
    assert ("walrus" in cli("list").out) == (spoiled != "soneca.db-wal")


@not_on_windows
def test_a_process_that_has_the_file_open_goes_on_after_a_repair(lived_in, project, database, soneca):
    spoil(database, root_of(database, "links"))
    with Memory.open(project) as running:
        running.record("late", [Turn(role="user", text="the heron landed")])
        assert soneca("doctor", "--rebuild", "--json").json["repair"]["lost"] == []
        running.record("late", [Turn(role="user", text="the heron left")])
        assert len(running.search("heron")) == 2
        assert all(check.ok for check in running.doctor())


def test_doctor_finds_no_fault_in_an_index_that_another_connection_has_rewritten(memory, database):
    for n in range(3):
        memory.record("s1", [Turn(role="user", text=f"crate {n} is heavy")])
        assert all(check.ok for check in memory.doctor())
        sql(database, "INSERT INTO postings (postings) VALUES ('rebuild')")
        assert all(check.ok for check in memory.doctor())


@not_on_windows
def test_a_write_to_a_file_that_was_deleted_is_not_acknowledged(memory, database):
    database.unlink()
    with pytest.raises(Unavailable, match="deleted or replaced"):
        memory.remember("Nobody would ever read this")


def test_no_copy_outlives_an_erasure_and_a_repair_does_not_undo_it(lived_in, project, database, home, cli):
    spoil(database, 1)
    repaired(cli)
    assert len(holders_of(home, b"parcel")) > 2
    with Memory.open(project) as memory:
        assert memory.erase("parcel").complete
    assert holders_of(home, b"parcel") == []
    database.unlink()
    repaired(cli)
    assert (holders_of(home, b"parcel"), cli("status", "--json").json["turns"]) == ([], 30)


def test_a_repair_does_not_bring_back_what_expired(lived_in, project, database, cli, configure, clock):
    configure("[sleep]\nretention_days = 30")
    clock("2099-01-01T00:00:00Z")
    with Memory.open(project) as memory:
        assert memory.sleep().expired == 60
    spoil(database, 1, root_of(database, "events"))
    repaired(cli)
    assert cli("status", "--json").json["turns"] == 0


def test_a_backup_does_not_bring_back_a_revoked_token(memory, database, cli):
    cli("token", "create", "laptop")
    memory.sleep()
    memory.close()
    database.unlink()
    assert "tokens" in repaired(cli)["tables"]
    assert cli("token", "list", "--json").json == []


@pytest.mark.parametrize("removal", ["erasure", "expiry"])
def test_no_removal_deletes_the_backups_of_a_log_that_needs_them(
    lived_in, project, database, tmp_path, cli, configure, clock, removal
):
    (other := tmp_path / "other").mkdir()
    with Memory.open(other) as memory:
        memory.record("s1", [Turn(role="user", text="the heron landed")])
    sql(database, "UPDATE events SET payload = x'01ff' WHERE seq = 2")  # Of the first project.
    configure("[sleep]\nretention_days = 30")
    clock("2099-01-01T00:00:00Z")
    command = ("erase", "heron", "--yes") if removal == "erasure" else ("sleep",)
    assert "doctor --rebuild" in cli(*command, cwd=other).refusal
    assert repaired(cli)["lost"] == []
    assert cli(*command, cwd=other).code == 0
    assert cli("status", "--json", cwd=other).json["turns"] == 0
    assert cli("export").out.splitlines()[1:] == lived_in[1:]


def test_an_erasure_leaves_an_operators_own_files_among_the_backups(lived_in, database, cli):
    (weekly := database.with_name("backups") / "weekly").mkdir()
    theirs = [weekly / "site.tar", weekly.with_name("accounts.sql"), weekly.with_name("notes.bak")]
    for file in theirs:
        file.write_text("not Soneca's")
    assert cli("erase", "parcel", "--yes").code == 0
    assert all(file.exists() for file in theirs)
    assert holders_of(database.parent, b"parcel") == []


def test_an_erasure_that_cannot_delete_a_backup_says_so_and_is_finished_later(lived_in, database, cli):
    (stuck := database.with_name("backups") / "000009.damaged").mkdir()  # On Windows, an open file would do.
    assert "Cannot delete the backup" in cli("erase", "parcel", "--yes").refusal
    stuck.rmdir()
    assert cli("status", "--json").json["turns"] == 30
    assert holders_of(database.parent, b"parcel") == []


def test_a_dry_run_that_would_expire_turns_keeps_the_backups(lived_in, database, cli, configure, clock):
    before = list(database.with_name("backups").iterdir())
    configure("[sleep]\nretention_days = 30")
    clock("2099-01-01T00:00:00Z")
    assert cli("sleep", "--dry-run", "--json").json["expired"] == 60
    assert list(database.with_name("backups").iterdir()) == before
