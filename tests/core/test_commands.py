import json
import subprocess
import sys

from support import ROOT

import soneca as package


def test_the_public_names_all_load():
    assert {getattr(package, name).__name__ for name in package.__all__} == set(package.__all__)


def test_history_goes_in_and_a_dated_pack_with_sources_comes_out(cli):
    assert cli("init", "--no-agents").code == 0
    assert (
        cli("import", ROOT / "examples/history", "--json").json["turns"]
        == cli("status", "--json").json["turns"]
        > 0
    )
    pack = cli("context", "why did we choose PostgreSQL for orders?", "--json").json
    assert "one transaction" in pack["text"]
    assert "2026-03-02" in pack["text"]
    assert pack["sources"]


def test_show_opens_an_item_or_a_turn_by_the_start_of_its_id(memory, cli):
    memory.ingest(ROOT / "examples/history")
    item = memory.remember("Ovens heat at five")
    hit = memory.search("MongoDB", only="turns")[0]
    assert cli("show", item.id[:5].upper(), "--json").json["text"] == item.text
    assert "Two options" in cli("show", hit.id[:8]).out
    assert "soneca list" in cli("show", "nothing").refusal


def test_a_cp1252_pipe_gets_what_it_can_hold_and_json_gets_everything(memory, soneca):
    memory.remember("decisão ✓")
    narrow = {"PYTHONIOENCODING": "cp1252", "encoding": "cp1252"}
    assert "decisão \\u2713" in soneca("list", **narrow).out
    assert json.loads(soneca("list", "--json", **narrow).out)[0]["text"] == "decisão ✓"


def test_stored_text_cannot_steer_the_terminal(memory, cli):
    memory.remember("[bold red]loud[/] \x1b[2J")
    assert "[bold red]loud[/] [2J" in cli("list").out


def test_messages_follow_the_locale(memory, soneca):
    assert "O texto está vazio" in soneca("remember", " ", LANG="pt_BR.UTF-8").refusal


def test_a_usage_error_is_one_line(memory, cli):
    assert "--help" in cli("remember").refusal
    assert "decision" in cli("remember", "x", "--kind", "rumour").refusal


def test_a_command_from_an_agents_shell_is_the_agents_claim(memory, cli, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    item = cli("remember", "Ovens heat at five", "--json").json
    assert (item["status"], item["author"]) == ("proposed", "claude-code")


def test_broken_settings_are_named(memory, cli, configure):
    configure("[agents]\nrights = 3")
    assert "config.toml" in cli("remember", "x", "--agent", "codex").refusal


def test_help_loads_nothing_heavy():
    code = "import sys; from soneca.cli.app import commands; commands(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"sqlalchemy", "numpy", "rich", "fastapi", "pydantic", "soneca.memory"}.intersection(loaded)


def test_the_demo_runs():
    done = subprocess.run([sys.executable, ROOT / "examples/demo.py"], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert "Valkey" in done.stdout.partition("$ soneca context")[2]
