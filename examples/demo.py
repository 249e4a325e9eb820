"""A tour of the real commands, in a home that is thrown away. Run it as `./dev demo [PATH]`."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

SAMPLE = Path(__file__).with_name("history")
PROMPTS = (
    "Add a Redis client for the session cache",
    "qual banco de dados a gente escolheu para os pedidos, e por quê?",
    "What is a closure?",
)
AGENT_VARIABLES = ("CLAUDE", "CODEX_", "GEMINI_", "OPENCODE", "CURSOR_", "XDG_")


def tour(history: Path, home: Path) -> None:
    project = home / "demo"
    project.mkdir()
    variables = {name: value for name, value in os.environ.items() if not name.startswith(AGENT_VARIABLES)}
    variables |= {
        "HOME": str(home),
        "USERPROFILE": str(home),
        "SONECA_HOME": str(home / "soneca"),
        "SONECA_AUTO": "0",
    }

    def soneca(*arguments: str, quiet: bool = False) -> bytes:
        if not quiet:
            print(f"\n$ soneca {shlex.join(arguments)}", flush=True)
        command = [sys.executable, "-m", "soneca", *arguments]
        done = subprocess.run(
            command,
            cwd=project,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if quiet else None,
        )
        if done.returncode:
            sys.exit(done.returncode)
        return done.stdout

    soneca("init", "--no-agents")
    soneca("import", str(history))
    soneca("sleep")
    soneca("list", "--all")
    listed = json.loads(soneca("list", "--json", quiet=True))
    found = [item for item in listed if item["sources"] and item["type"] != "episodic"]
    for item in found[:1]:
        soneca("why", item["id"])
    soneca("brief")
    for prompt in PROMPTS if history == SAMPLE else [item["text"][:80] for item in found[:2]]:
        soneca("context", "--", prompt)
    soneca("status")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="soneca-demo-") as scratch:
        tour(Path(sys.argv[1]).absolute() if len(sys.argv) > 1 else SAMPLE, Path(scratch))
