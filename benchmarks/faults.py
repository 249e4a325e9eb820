"""Eight processes write, import, search and sleep on one memory, and are killed at random.

    ./dev bench faults [KILLS] [SEED]

Search is by keywords. Each worker is forked from this process, so that it starts at once.
"""

import json
import logging
import os
import random
import signal
import sys
import time
import traceback
from collections import Counter
from itertools import count
from pathlib import Path

from soneca import Memory, Turn
from soneca.model.errors import Locked

WORKERS = 8
_MOST_BETWEEN_KILLS = 800  # Bytes of the journal, or about eight calls.
# Rushes and lulls take turns: beside seven writers that never pause, a sleep would hardly ever end.
_SPELL, _PAUSE = 10_000, 0.6  # bytes of the journal, and seconds between a worker's calls in a lull
#: Often, and then the long writers, beside which the others must wait and not fail.
ODDS = {
    "record": 30,
    "remember": 15,
    "ingest": 8,
    "search": 15,
    "context": 12,
    "sleep": 12,
    "rebuild": 1,
    "erase": 1,
}
WORDS = ("invoice", "parcel", "depot", "ledger", "courier", "pallet", "tariff", "refund", "voucher")
_WITHOUT_MODELS = ("keywords", "Learning by rules only")  # The workers are given none, and rightly say so.


class Worker:
    """It notes each call in the journal once that has returned: the acknowledgement."""

    def __init__(self, project, journal, name):
        self.project, self.name, self.random = project, name, random.Random(name)
        self.journal = os.open(journal, os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def note(self, *entry):
        os.write(self.journal, f"\n{json.dumps([self.name, *entry])}".encode())

    def work(self, deeds, times=None):
        handler = logging.Handler()
        handler.emit = lambda record: self.note("warned", record.getMessage())
        logging.getLogger("soneca").addHandler(handler)
        try:
            for step in range(times) if times else count():
                (deed,) = deeds[step : step + 1] or self.random.choices(list(ODDS), list(ODDS.values()))
                self.note("began", deed)
                try:
                    with Memory.open(self.project) as memory:
                        self.note("done", deed, getattr(self, deed)(memory, f"{self.name}x{step}"))
                except Locked:  # One sleep or erasure at a time is the rule, and no fault.
                    self.note("refused", deed)
                except Exception:
                    self.note("failed", traceback.format_exc())
                if os.fstat(self.journal).st_size // _SPELL % 2:
                    time.sleep(_PAUSE)
        finally:
            logging.getLogger("soneca").removeHandler(handler)

    def text(self, mark):
        return f"We decided that the {' '.join(self.random.sample(WORDS, 2))} goes to {mark}."

    def record(self, memory, mark):
        turns = [
            Turn(id=f"{mark}-{n}", role=role, text=self.text(mark)) for n, role in enumerate(("user", "ai"))
        ]
        memory.record(self.name, turns)
        return {"session": self.name, "turns": [turn.id for turn in turns]}

    def remember(self, memory, mark):
        return {"item": memory.remember(self.text(mark), kind="decision").id}

    def ingest(self, memory, mark):
        ids, file = [f"{mark}-{n}" for n in range(10)], self.project.parent / f"{mark}.jsonl"
        said = {"type": "assistant", "sessionId": mark, "timestamp": "2026-03-02T10:00:00Z"}
        lines = (
            {**said, "uuid": id, "message": {"role": "assistant", "content": f"Read {id}."}} for id in ids
        )
        file.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
        memory.ingest(file)
        return {"session": mark, "turns": ids}

    def search(self, memory, _):
        memory.search(self.random.choice(WORDS))

    def context(self, memory, _):
        memory.context(f"Where does the {self.random.choice(WORDS)} go?", session=self.name)

    def sleep(self, memory, _):
        memory.sleep()

    def rebuild(self, memory, _):
        memory.rebuild()

    def erase(self, memory, _):
        memory.record(f"{self.name}-private", [Turn(role="user", text="My cat is called Zanzibar")])
        memory.erase("Zanzibar")


def storm(project, kills, seed=0):
    """What the workers did, and every fault that is found afterwards."""
    journal, chance, names = project.parent / "journal", random.Random(seed), (f"w{n}" for n in count())
    Worker(project, journal, "warm").work(list(ODDS), len(ODDS))  # It imports all that a worker needs.

    def start():
        name = next(names)
        if (pid := os.fork()) == 0:
            try:
                Worker(project, journal, name).work([])
            finally:
                os._exit(1)
        return name, pid

    def kill(pid):
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)

    running = dict(start() for _ in range(WORKERS))
    try:
        for _ in range(kills - WORKERS):
            # By the work done and not by the clock, so that a slow machine tries as much.
            grown = journal.stat().st_size + chance.randrange(_MOST_BETWEEN_KILLS)
            while journal.stat().st_size < grown:
                time.sleep(0.005)
            time.sleep(chance.uniform(0, 0.02))
            busy_with = under_way(entries_of(journal))
            # With even odds, no sleep would live to be killed in its later phases.
            odds = [0.1 if busy_with.get(name) in ("sleep", "erase") else 1 for name in running]
            kill(running.pop(*chance.choices(list(running), odds)))
            running.update([start()])
    finally:
        for pid in running.values():
            kill(pid)
    return (entries := entries_of(journal)), list(faults_in(project, entries))


def entries_of(journal):
    return [json.loads(line) for line in journal.read_text().splitlines() if line.endswith("]")]


def under_way(entries):
    """By worker, the call that it began and did not end."""
    last = {name: (what, deed) for name, what, deed, *_ in entries if what != "warned"}
    return {name: deed for name, (what, deed) in last.items() if what == "began"}


def faults_in(project, entries):
    yield from (entry[2] for entry in entries if entry[1] == "failed")
    warnings = (entry[2] for entry in entries if entry[1] == "warned")
    yield from (said for said in warnings if not any(notice in said for notice in _WITHOUT_MODELS))
    with Memory.open(project) as memory:
        yield from (f"doctor: {check.detail}" for check in memory.doctor() if not check.ok)
        items = {item.id for item in memory.items()}
        for written in filter(None, (entry[3] for entry in entries if entry[1] == "done")):
            if "item" in written:
                yield from [f"lost: item {written['item']}"] * (written["item"] not in items)
            else:
                stored = [turn.id for turn in memory.turns(written["session"])]
                yield from (f"lost or doubled: turn {id}" for id in written["turns"] if stored.count(id) != 1)
        for draft in project.rglob("*.tmp"):  # A sleep leaves alone one that may still be being written.
            os.utime(draft, (0, 0))
        yield from (f"sleep: {problem}" for problem in memory.sleep().problems)
        yield from (f"doctor, after a sleep: {check.detail}" for check in memory.doctor() if not check.ok)
        decisions = (project / ".memoria/consolidado/DECISOES.md").read_text(encoding="utf-8")
        yield from (
            f"not drawn: {i.id}" for i in memory.items("validated", "decision") if i.id not in decisions
        )
    for file in (project / ".memoria").rglob("*"):
        if file.suffix == ".json":
            json.loads(file.read_bytes())
        elif file.suffix == ".tmp":
            yield f"left behind: {file.name}"


def main(kills=200, seed=0):
    from common import scratch, table

    with scratch() as project:
        os.environ["SONECA_CACHE"] = str(Path.home() / "no-models")
        entries, faults = storm(project, int(kills), int(seed))
    tally = Counter((entry[1], entry[2]) for entry in entries)
    cut_short = Counter(under_way(entries).values())
    rows = [(deed, tally["done", deed], tally["refused", deed], cut_short[deed]) for deed in ODDS]
    table(("Call", "Acknowledged", "Refused: another held the lock", "Killed midway"), rows)
    print(f"Kills: {kills}. Faults: {len(faults)}.", *faults, sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main(*sys.argv[1:])
