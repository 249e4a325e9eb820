"""The commands as a person at a shell meets them: mistakes, odd streams, and files that must survive."""

import os
import subprocess
import sys

import pytest
from support import claude_record, write_jsonl

from soneca import Memory, Turn
from soneca.cli import app


def test_help_lists_each_command_once_and_starts_with_init(cli):
    listed = cli("--help").out.partition("Start:")[2].splitlines()
    names = [line.split()[0] for line in listed if line.startswith("  ") and line[2] != " "]
    assert names[0] == "init"
    assert sorted(names) == sorted(app.commands().commands)
    assert cli("help", "erase").out == cli("erase", "--help").out


@pytest.mark.parametrize(
    ("line", "english", "portuguese"),
    [
        ("serach x", "Did you mean `search`?", "Quis dizer `search`?"),
        ("forget x", "Did you mean `erase`?", "Quis dizer `erase`?"),
        ("list --knd x", "Did you mean `--kind`?", "Não há a opção '--knd'."),
        ("remember we use pnpm", "Put quotes around", "Ponha entre aspas"),
        ("correct abc", "TEXT is missing.", "Falta TEXT."),
        ("token", "A command is missing. See `soneca token --help`.", "Falta um comando."),
    ],
)
def test_a_wrong_command_line_is_told_how_to_go_on(memory, cli, monkeypatch, line, english, portuguese):
    assert english in cli(*line.split()).refusal
    monkeypatch.setenv("SONECA_LANG", "pt")
    assert portuguese in cli(*line.split()).refusal
    assert not memory.items()


@pytest.mark.parametrize("command", ["import", "export", "link"])
def test_an_error_does_not_repeat_a_huge_argument(memory, cli, command):
    assert len(cli(command, "word " * 20_000).refusal) < 500


def test_an_unset_variable_does_not_import_the_whole_project(memory, cli, project):
    write_jsonl(project / "fixture.jsonl", [claude_record("u1", "user", "Test data")])
    assert "Name a file or a folder" in cli("import", "").refusal
    assert memory.status().turns == 0
    assert "`soneca sleep`" in cli("import", "fixture.jsonl").out


def test_export_replaces_an_empty_file_or_an_export_without_a_word(memory, cli, project):
    target = project / "out.jsonl"
    target.touch()
    assert cli("export", target).err == ""
    target.write_text(target.read_text(), encoding="utf-16")  # As PowerShell's > saves one.
    memory.remember("Invoices are kept in cents")
    assert cli("export", target).err == ""
    assert "cents" in target.read_text()
    assert list(project.glob("out.*")) == [target]


def test_export_destroys_no_other_file(memory, cli, project):
    memory.remember("Ovens heat at five")
    target = project / "notes.md"
    for text, kept in (("The only copy", "notes.md.old"), ("Another", "notes.md.old1")):
        target.write_text(text)
        run = cli("export", target)
        assert (run.code, kept in run.err, (project / kept).read_text()) == (0, True, text)
        assert "Ovens" in target.read_text()
    for end in ("", "-wal"):
        assert "own database" in cli("export", memory.status().database + end).refusal
    assert len(memory.items()) == 1


@pytest.mark.skipif(os.name == "nt", reason="links and closed streams are POSIX's")
class TestOnPosix:
    def test_export_writes_through_a_link(self, memory, cli, project):
        (project / "latest").symlink_to("backup.jsonl")
        assert cli("export", "latest").code == 0
        assert (project / "latest").is_symlink()
        assert "soneca_export" in (project / "backup.jsonl").read_text()

    def test_a_command_works_with_its_streams_closed(self, memory, project):
        line = ['"$0" -m soneca remember "Ovens heat at five" <&- >&- 2>&-', sys.executable]
        assert subprocess.run(["sh", "-c", *line], cwd=project).returncode == 0
        assert [item.text for item in memory.items()] == ["Ovens heat at five"]


def failing_with(error):
    def fail(*_):
        raise error

    return fail


def test_an_interrupt_while_starting_is_one_line(cli, monkeypatch):
    monkeypatch.setattr(app, "commands", failing_with(KeyboardInterrupt()))
    run = cli("status")
    assert (run.code, run.refusal.strip()) == (130, "soneca: Interrupted. What was finished is saved.")


def test_a_defect_is_one_line_that_quotes_nobody(memory, cli, monkeypatch):
    monkeypatch.setattr(Memory, "status", failing_with(KeyError("private words")))
    with pytest.raises(KeyError):
        cli("status")
    monkeypatch.delenv("SONECA_DEBUG")
    run = cli("status")
    assert run.code == 70
    assert "KeyError" in run.refusal
    assert "private" not in run.err


def test_last_gives_each_item_one_short_line(memory, cli):
    memory.record("s1", [Turn(role="user", text="Hello")])
    item = memory.remember("The checklist is " + ", ".join(f"step {n}" for n in range(200)))
    (line,) = (line for line in cli("last").out.splitlines() if item.id in line)
    assert len(line) < 220
    assert item.text in cli("list").out
