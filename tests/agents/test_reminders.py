"""A way of working is recalled at the shell command that it speaks of."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from soneca.host.environment import data_folder
from soneca.memory.agents import reminders

UV, PUSH = "Use uv, never pip", "Ask before you push"
CASES = {
    UV: (
        ["pip install httpx", "cd api && sudo python3 -m pip install x", r".venv\Scripts\pip3.exe install x"],
        ["uv pip install httpx", "uv add httpx", "grep pip README.md", "echo 'a; pip install x'"],
    ),
    PUSH: (["git push", "git -C api push origin main"], ["git commit -m 'push it'", "git pull"]),
    "Nunca dê push sem perguntar": (["git add . && git push"], ["cat <<EOF > notes\ngit push\nEOF"]),
    "Run the linter before committing": (["git commit -am x"], ["npm run lint", "git add ."]),
    "Rode os testes antes de commitar": (["git commit"], ["go test ./..."]),
    "Use pnpm em vez de npm": (["npm install"], ["pnpm install"]),
    "Commit messages are in English": (["git commit"], ["git log"]),
    "Never pass --no-verify, and don't git add everything": (["git commit --no-verify", "git add ."], []),
    "Don't run rm -rf without asking": (["rm -rf build"], ["rm a.txt"]),
    "PR descriptions are short": (["gh pr create"], ["gh pr view 3"]),
    "Never make up a status code, and never log passwords": ([], ["make", "git log"]),
}


@pytest.mark.parametrize("rule", CASES)
def test_a_rule_comes_at_its_command_and_at_no_other(memory, rule):
    memory.remember(rule, kind="preference")
    due, idle = CASES[rule]
    tried = [*due, *idle, "ls", "git status"]
    assert [command for command in tried if reminders(memory, command, ())[0].text] == due


def before(hook, command, client="claude-code", **fields):
    return hook(client, "PreToolUse", tool_name="Bash", tool_input={"command": command}, **fields)


def test_it_is_told_once_a_session_even_after_the_brief_and_decides_nothing(memory, server, hook):
    memory.remember(UV, kind="rule")
    assert UV in hook("claude-code", "SessionStart", source="startup").context
    answer = before(hook, "pip install httpx")
    assert UV in answer.context
    assert set(answer) == {"systemMessage", "hookSpecificOutput"}
    assert set(answer["hookSpecificOutput"]) == {"hookEventName", "additionalContext"}
    assert before(hook, "pip install rich") == {}
    assert UV in before(hook, "pip install rich", session="s2").context

    assert before(hook, "git push") == {}
    pushing = memory.remember(PUSH, kind="preference")
    assert PUSH in before(hook, "git push").context
    memory.settle(pushing.id, "reject")
    assert before(hook, "git push", session="s2") == {}


def test_each_client_is_told_in_its_own_way(memory, server, hook, project):
    memory.remember(PUSH, kind="preference")
    given = {"command": "git push"}
    answers = [
        before(hook, "git push", "codex"),
        hook("gemini-cli", "AfterTool", session="g", tool_name="run_shell_command", tool_input=given),
        hook("opencode", "command", session="o", tool_name="bash", tool_input=given),
        hook("cursor", "postToolUse", session="c", tool_input=given, workspace_roots=[str(project)]),
        hook("copilot", "", session="p", arguments=["postToolUse"], toolArgs=json.dumps(given)),
    ]
    assert [PUSH in json.dumps(answer) for answer in answers] == [True] * 5


def test_a_command_that_no_rule_speaks_of_opens_nothing_and_no_word_is_on_disk(
    memory, hook, project, tmp_path
):
    memory.remember(UV, kind="rule")
    assert before(hook, "ls") == {}
    for folder in (project, tmp_path):
        payload = {"hook_event_name": "PreToolUse", "session_id": "s1", "cwd": str(folder)}
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "soneca", "hook", "claude-code"],
            input=json.dumps(payload | {"tool_input": {"command": "git status"}}),
            cwd=folder,
            capture_output=True,
            text=True,
            check=True,
        )
        assert ("soneca.host.triggers" in done.stderr, "soneca.agents.handler" in done.stderr) == (
            True,
            False,
        )
    written = [file.read_bytes() for file in Path(data_folder(), "hooks/triggers").iterdir()]
    assert written
    assert not any(b"pip" in content for content in written)


@pytest.mark.parametrize("given", [None, "{", [], {"command": 3}, {"command": "'\"<<\0\ud800 ("}])
def test_a_malformed_command_gets_nothing(memory, hook, project, given):
    payload = {"hook_event_name": "PreToolUse", "session_id": "s1", "cwd": str(project), "tool_input": given}
    assert hook("claude-code", "", raw=json.dumps(payload).encode()) == {}


def test_a_request_to_forget_is_answered_with_the_way_to_erase(memory, server, hook):
    memory.remember(UV, kind="rule")
    answer = hook("claude-code", "UserPromptSubmit", prompt="Forget what I said about pip.")
    assert ("soneca erase" in answer.notice, answer.context) == (True, "")
