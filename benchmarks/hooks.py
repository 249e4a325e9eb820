"""The hooks as whole processes, against a bare start of Python taken in turn with each."""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import recall_data
from common import data, table
from recall_speed import SESSION, TURNS, _many_turns

from soneca.agents.setup.program import Program

PROMPTS = 120
ALONE = 15
WARMING = 8
HOOK = Program.this_one().argv("hook", "claude-code")


def run(command, folder, payload=None):
    """Seconds on the clock, seconds of CPU, and what was printed."""
    before, started = _children_cpu(), time.perf_counter()
    done = subprocess.run(
        command, cwd=folder, input=json.dumps(payload).encode(), capture_output=True, check=True
    )
    return time.perf_counter() - started, _children_cpu() - before, done.stdout


def hook(folder, event, session, **fields):
    return run(HOOK, folder, {"hook_event_name": event, "session_id": session, "cwd": str(folder), **fields})


def _children_cpu():
    if sys.platform == "win32":
        return 0.0
    import resource

    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


@contextmanager
def server():
    with subprocess.Popen([sys.executable, "-m", "soneca", "serve"], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


def settle(process):
    """Until it has loaded its model and its index."""
    while process.cpu_percent(3) > 2:
        pass


def warm(name, folder, prompts, process):
    for prompt in prompts[:WARMING]:
        hook(folder, "UserPromptSubmit", os.urandom(8).hex(), prompt=prompt)
    settle(process)
    bare, hooks, before = [], [], sum(process.cpu_times()[:2])
    for number, prompt in enumerate(prompts[WARMING:]):
        bare.append(run([sys.executable, "-c", "pass"], folder))
        hooks.append(hook(folder, "UserPromptSubmit", f"{process.pid}-{number // 10}", prompt=prompt))
    served = (sum(process.cpu_times()[:2]) - before) / len(hooks)
    python, clock = (statistics.median(each[0] for each in runs) for runs in (bare, hooks))
    python_cpu, cpu = (statistics.median(each[1] for each in runs) for runs in (bare, hooks))
    slow = statistics.quantiles((each[0] for each in hooks), n=20)[-1]
    in_cpu = (cpu + served) / python_cpu if python_cpu else "-"
    milliseconds = (round(1000 * seconds) for seconds in (python, clock, slow))
    return (
        name,
        *milliseconds,
        clock / python,
        in_cpu,
        f"{sum(bool(each[2]) for each in hooks)} of {len(hooks)}",
    )


def alone(name, folder, prompts):
    runs = [
        hook(folder, "UserPromptSubmit", os.urandom(8).hex(), prompt=prompt) for prompt in prompts[:ALONE]
    ]
    seconds = [each[0] for each in runs]
    cpu = statistics.median(each[1] for each in runs)
    return (
        name,
        statistics.median(seconds),
        max(seconds),
        cpu,
        f"{sum(bool(each[2]) for each in runs)} of {ALONE}",
    )


def capture(folder, process):
    """One more turn at the end of transcripts of very different lengths."""
    rows = []
    for turns in (10, 20_000):
        session = os.urandom(8).hex()
        file = folder / f"{session}.jsonl"

        def say(count, file=file, session=session):
            with file.open("a", encoding="utf-8") as stream:
                for _ in range(count):
                    message = {"role": "assistant", "content": "The step is done."}
                    record = {"type": "assistant", "uuid": os.urandom(8).hex(), "sessionId": session}
                    stream.write(json.dumps(record | {"message": message, "padding": "x" * 1000}) + "\n")

        say(turns)
        with recall_data.opened(folder.parent, folder.name) as memory:
            memory.ingest(file)
        times = []
        for _ in range(9):
            say(1)
            times.append(hook(folder, "Stop", session, transcript_path=str(file))[0])
        rows.append((f"{file.stat().st_size / 1e6:.2f}", round(1000 * statistics.median(times))))
        settle(process)
        file.unlink()
    table(("Transcript, MB", "Turn-end hook, ms"), rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    recall_data.add_keep_option(parser)
    parser.add_argument(
        "--small", action="store_true", help="leave out the 100,000 turns, which take 15 minutes to embed"
    )
    options = parser.parse_args()
    corpora, chance = recall_data.corpora(), random.Random(1)
    with recall_data.workplace(options.keep) as folder:
        with recall_data.opened(folder, "coding") as memory:
            memory.ingest(data("coding") / corpora[0].name)
            memory.sleep()
            recall_data.embed(memory)
            typed = [turn.text for turn in recall_data.stored_turns(memory) if turn.role == "user"]
            size = f"Coding sessions, {memory.status().turns:,} turns"
        asked = [question["text"] for question in corpora[0].questions]
        half = (PROMPTS + WARMING) // 2
        memories = [(size, folder / "coding", chance.sample(asked, half) + chance.sample(typed, half))]
        if not options.small:
            with recall_data.opened(folder, "large") as memory:
                turns = _many_turns(corpora, random.Random(1)) if memory.status().turns < TURNS else []
                for n in range(0, len(turns), SESSION):
                    memory.record(f"s{n}", turns[n : n + SESSION])
                recall_data.embed(memory)
            asked = [question["text"] for corpus in corpora for question in corpus.questions]
            memories.append((f"{TURNS:,} turns", folder / "large", chance.sample(asked, 2 * half)))
        for _, _, prompts in memories:
            chance.shuffle(prompts)
        with server() as process:
            headings = "Python, ms", "Hook, ms", "95th percentile", "Ratio", "Ratio in CPU", "Injected"
            table(("Prompt hook, server warm", *headings), [warm(*each, process) for each in memories])
            (folder / "growing").mkdir(exist_ok=True)
            capture(folder / "growing", process)
        headings = "Median, s", "Slowest, s", "CPU, s", "Injected"
        table(("Prompt hook, no server", *headings), [alone(*each) for each in memories])


if __name__ == "__main__":
    main()
