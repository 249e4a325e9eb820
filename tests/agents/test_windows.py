"""What Windows needs, as far as it can be checked anywhere."""

import json
import subprocess
import sys
import tomllib

import platformdirs
import pytest

from soneca.agents import checks
from soneca.agents.clients import CLIENTS
from soneca.agents.edits import Program
from soneca.host import resident
from soneca.host.environment import data_folder

SPACED = Program((r"C:\Users\Meu Usuário\.local\bin\soneca.exe",), windows=True)


def set_up(client, program):
    edit = CLIENTS[client].edits(program)[0]
    marks = []
    text = edit.apply("", marks)
    assert edit.apply(text, marks) == text
    assert edit.undo(text, marks) == ""
    return text


@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini-cli", "cursor", "copilot"])
def test_a_plain_path_is_unquoted_with_forward_slashes(client):
    assert f'"C:/tools/soneca.exe hook {client}' in set_up(client, Program((r"C:\tools\soneca.exe",), True))


@pytest.mark.parametrize("client", ["codex", "gemini-cli", "cursor", "copilot"])
def test_powershell_gets_the_call_operator(client):
    wanted = rf"& 'C:\Users\Meu Usuário\.local\bin\soneca.exe' hook {client}"
    assert json.dumps(wanted, ensure_ascii=False)[:-1] in set_up(client, SPACED)


def test_powershell_quotes_are_doubled_and_nothing_is_expanded():
    line = Program((r"C:\Users\D'Ávila’s $x\soneca.exe",), windows=True).line("hook", "codex")
    assert line == r"& 'C:\Users\D''Ávila’’s $x\soneca.exe' hook codex"


def test_claude_code_gets_no_shell_since_it_may_be_either():
    (hook,) = json.loads(set_up("claude-code", SPACED))["hooks"]["Stop"][0]["hooks"]
    assert [hook["command"], *hook["args"]] == SPACED.argv("hook", "claude-code")


def test_the_plugin_and_codex_settings_hold_the_path_as_a_string():
    plugin = set_up("opencode", SPACED)
    assert json.dumps(SPACED.argv("hook", "opencode")) in plugin
    assert "windowsHide: true" in plugin
    settings = tomllib.loads(CLIENTS["codex"].edits(SPACED)[1].apply("", []))
    assert settings["mcp_servers"]["soneca"]["command"] == SPACED.words[0]


@pytest.mark.skipif(sys.platform == "win32", reason="it needs sh")
def test_the_hook_command_runs_from_a_folder_with_spaces_and_quotes(server, project, tmp_path):
    (folder := tmp_path / "Meu Usuário d'x $y").mkdir()
    (folder / "soneca").symlink_to(Program.of_this_process().words[0])
    hooks = json.loads(set_up("codex", Program((str(folder / "soneca"),))))["hooks"]
    payload = json.dumps({"hook_event_name": "SessionStart", "session_id": "s"})
    command = ["sh", "-c", hooks["SessionStart"][0]["hooks"][0]["command"]]
    done = subprocess.run(command, input=payload, cwd=project, capture_output=True, text=True)
    assert "Session started" in done.stdout


def test_the_resident_process_has_no_window_and_holds_no_program_of_the_environment(monkeypatch):
    monkeypatch.setattr(sys, "executable", r"C:\venv\Scripts\python.exe")
    monkeypatch.setattr(sys, "_base_executable", r"C:\Python\python.exe")
    command, variables, flags = resident.launch("win32")
    assert command[0] == r"C:\Python\python.exe"
    assert variables == {"__PYVENV_LAUNCHER__": r"C:\venv\Scripts\python.exe"}
    no_window = 0x08000000
    assert all(attempt & no_window for attempt in flags)


@pytest.mark.parametrize("encoding", ["utf-8", "two marks", "padded", "utf-16", "utf-32-be", "cp1252"])
def test_a_payload_reads_the_same_in_any_encoding_and_the_answer_is_ascii(
    server, hook, memory, project, encoding
):
    memory.remember("A configuração de produção não aceita migração automática", kind="decision")
    prompt = "A configuração de produção aceita migração automática?"
    fields = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(project), "prompt": prompt}
    text = json.dumps(fields, ensure_ascii=False)
    marked = {"two marks": f"\ufeff\ufeff{text}", "padded": f"{text}\r\n\x1a\0"}
    raw = marked[encoding].encode() if encoding in marked else text.encode(encoding)
    answer = hook("codex", None, raw=raw, variables={"PYTHONUTF8": "0", "PYTHONIOENCODING": "cp1252"})
    assert "não aceita migração" in answer.context


def test_doctor_notices_a_second_memory_under_wsl(cli, memory, tmp_path, monkeypatch):
    other = tmp_path / "mnt/c/Users/Meu Usuário/AppData/Local/soneca/soneca.db"
    other.parent.mkdir(parents=True)
    other.touch()
    monkeypatch.setattr(checks, "_WINDOWS_DRIVES", tmp_path / "mnt")
    assert cli("doctor").code == 0
    monkeypatch.setenv("WSL_DISTRO_NAME", "Ubuntu")
    run = cli("doctor")
    assert run.code == 1
    assert str(other) in run.out


@pytest.mark.skipif(sys.platform == "win32", reason="there, platformdirs asks the system for the real home")
def test_the_data_folder_is_the_systems_usual_one(monkeypatch):
    monkeypatch.delenv("SONECA_HOME")
    assert data_folder() == platformdirs.user_data_dir("soneca", appauthor=False)
