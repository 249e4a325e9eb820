"""The real Claude Code, Codex, Gemini CLI and OpenCode, set up by `soneca init`, against a mock model."""

import os
import shutil
import subprocess
import sys
import uuid

import pytest
from agents import real_clients
from agents.mock_model import MockModel
from support import commit

REQUIRED = os.environ.get("SONECA_CI") == "1"
RULE = "Never deploy on a Friday"
FIX = "stop the old preview"
DECISION = "In billing.py amounts are whole cents"
FAILS = "sh start.sh"


@pytest.fixture(scope="module")
def installed():
    if sys.platform == "win32":
        pytest.skip("the real clients are run on Linux and macOS only")
    if not (shutil.which("node") and shutil.which("npm")):
        assert not REQUIRED, "node and npm are needed for the real clients"
        pytest.skip("the real clients were not run, since there is no node")
    real_clients.install()


@pytest.fixture
def clients(installed, home, project, memory, server):
    commit(project, "billing.py", "total = 1\n")
    commit(
        project, "start.sh", "echo 'Error: listen EADDRINUSE: address already in use :::3000' >&2; exit 1\n"
    )
    memory.remember(RULE, kind="rule")
    memory.remember(DECISION, kind="decision")
    memory.remember("The logo stays green", kind="decision")  # The last decision is in the brief.
    memory.remember(f"EADDRINUSE, address already in use on 3000: {FIX}", kind="troubleshoot")
    model = MockModel()
    made = real_clients.Clients(home, project, model)
    names = [
        word for name in ("claude-code", "codex", "gemini-cli", "opencode") for word in ("--client", name)
    ]
    command = [sys.executable, "-m", "soneca", "init", *names]
    subprocess.run(command, cwd=project, env=made.environment, check=True, capture_output=True)
    yield made
    model.close()


def test_what_is_said_in_each_client_reaches_the_next_with_the_brief_and_help(clients, memory, project, cli):
    file = str(project / "billing.py")
    calls = {
        clients.claude: [("Read", {"file_path": file}), ("Bash", {"command": FAILS})],
        clients.codex: [("exec_command", {"cmd": "cat billing.py"}), ("exec_command", {"cmd": FAILS})],
        clients.gemini: [("read_file", {"file_path": file}), ("run_shell_command", {"command": FAILS})],
        clients.opencode: [("read", {"filePath": file}), ("bash", {"command": FAILS, "description": "Go"})],
    }
    facts = [("invoices", "RabbitMQ"), ("refunds", "Celery"), ("coupons", "Sidekiq"), ("parcels", "NATS")]
    before = None
    for run, (subject, tool) in zip(calls, facts, strict=True):
        clients.model.calls = calls[run]
        asked = f"What does the {before[0]} queue run on? " if before else ""
        first, opened, failed = run(f"{asked}Remember this: the {subject} queue runs on {tool}.")[:3]
        assert first.count(RULE) == 1, run
        assert first.count("guardian of this project's memory") == 1, run
        assert not before or before[1] in first, run
        assert (DECISION in first, opened.count(DECISION)) == (False, 1), run
        assert (FIX in opened, failed.count(FIX)) == (False, 1), run
        before = subject, tool
    assert before[1] in clients.claude(f"What does the {before[0]} queue run on?")[0]
    said = [turn for session in memory.sessions() for turn in memory.turns(session.id)]
    assert {turn.agent for turn in said} == {"claude-code", "codex", "gemini-cli", "opencode"}
    assert sum(turn.role == "user" for turn in said) == 5
    assert not any(RULE in turn.text for turn in said)
    assert cli("doctor").code == 0


def test_the_brief_returns_after_compaction(clients, memory):
    session = str(uuid.uuid4())
    clients.claude("Good morning", "--session-id", session)
    clients.claude("/compact", "--resume", session)
    after = clients.claude("Go on", "--resume", session)[-1]
    assert "being continued from a previous conversation" in after
    assert after.count(RULE) == 1
