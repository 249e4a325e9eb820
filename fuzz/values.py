"""Each field of each format and of a hook's payload, in turn, with each odd value: `python fuzz/values.py`.

Changed bytes seldom get past a JSON parser, and these always do. Exports go into a real memory, which is then
read back. Each place that crashes is printed once. Name formats to try only those.
"""

import json
import sys
import traceback
from contextlib import suppress
from itertools import count
from tempfile import TemporaryDirectory

import harness
import readers
import samples

from soneca import Memory, SonecaError
from soneca.agents import hook_call

HOOK = {
    "session_id": "s1",
    "cwd": ".",
    "transcript_path": "t.jsonl",
    "prompt": "Use pnpm",
    "source": "startup",
}
HOOK |= {"tool_name": "Bash", "tool_input": {"command": "ls", "file_path": "a"}, "workspace_roots": ["."]}
EVENTS = {"claude-code": "PreToolUse", "codex": "Stop", "gemini-cli": "BeforeAgent", "cursor": "sessionStart"}
users = count()


def swapped(records):
    for holder, key in list(readers.places(records)):
        kept = holder[key]
        for odd in readers.ODD:
            holder[key] = odd
            yield records, f"{key}={odd!r:.40}"
        holder[key] = kept


def as_file(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def replay(project, records):
    if not readers.read(as_file(records)):
        return
    with Memory.open(project, user=f"u{next(users)}") as memory:
        with suppress(SonecaError):
            memory.ingest(readers.FILE)
        memory.sessions()
        memory.items()
        memory.brief()


def export_of(project):
    with Memory.open(project, user="seed") as memory:
        readers.FILE.write_bytes(as_file(samples.CLAUDE_CODE[2:4]))
        memory.ingest(readers.FILE)
        memory.remember("Deploy on Tuesdays", supersedes=memory.remember("Deploy on Fridays").id)
        header, *entries = map(json.loads, memory.export())
    return [header, *{entry["event"]["type"]: entry for entry in entries}.values()]


def hook(calls):
    for client, event in EVENTS.items():
        with suppress(SonecaError, OSError):  # The hook logs a folder that cannot be read.
            hook_call.parse_hook_call(
                {
                    "client": client,
                    "event": event,
                    "payload": calls[0],
                    "cwd": str(harness.HOME),
                    "variables": {},
                }
            )


def main(project):
    trials = {
        name: (records, lambda each: readers.read(as_file(each))) for name, records in samples.RECORDS.items()
    }
    trials["export"] = export_of(project), lambda each: replay(project, each)
    trials["hook"] = [HOOK], lambda each: isinstance(each[0], dict) and hook(each)
    tried, crashes = 0, set()
    for name in sys.argv[1:] or trials:
        records, attempt = trials[name]
        for changed, change in swapped(records):
            tried += 1
            try:
                attempt(changed)
            except Exception as error:
                frames = traceback.extract_tb(error.__traceback__)
                place = [(frame.filename, frame.lineno) for frame in frames if "soneca" in frame.filename][
                    -1:
                ]
                if str(place) not in crashes:
                    crashes.add(str(place))
                    print(f"{name}, {change}: {error!r:.100} at {place}", flush=True)
    print(f"{tried} inputs, {len(crashes)} crashes")
    return bool(crashes)


with TemporaryDirectory() as folder:
    sys.exit(main(folder))
