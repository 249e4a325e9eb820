"""What the local judges get right, and cost: `./dev bench knowledge [PART ...]`.

The parts are coding, ways, pairs, changes, chat, cost and growth. With SONECA_BENCH_ITEMS set to a folder,
the items of each memory are written there, to be read or graded.
"""

import json
import os
import random
import resource
import statistics
import sys
import time
from collections import Counter
from contextlib import contextmanager
from datetime import datetime
from itertools import groupby
from pathlib import Path

import labelled
from common import CASES, data, jsonl, scratch, table

from soneca import Memory, Turn

SIZES, PROBES = (500, 2000, 5000), 100
CHATS = ("locomo-30", "locomo-26")


@contextmanager
def learning(name):
    """An empty memory, whose items are written out at the end if that was asked for."""
    with scratch() as project, Memory.open(project) as memory:
        yield memory
        if folder := os.environ.get("SONECA_BENCH_ITEMS"):
            fields = ("id", "kind", "status", "text", "sources", "conflicts", "superseded_by", "details")
            lines = ({f: getattr(item, f) for f in fields} for item in labelled.statements_of(memory))
            text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
            Path(folder, f"{name}.jsonl").write_text(text, encoding="utf-8")


def slept(memory):
    memory.index()
    memory.sleep()
    return labelled.statements_of(memory)


def share(count, total):
    return f"{count / max(1, total):.2f} ({count}/{total})"


def coding():
    rows = []
    for folder in labelled.projects():
        with learning(folder.name) as memory:
            memory.ingest(folder)
            items = [(item.text, item.sources) for item in slept(memory)]
        labels = labelled.labels_of(folder)
        rows.append((folder.name, len(items), len(labels), len(labelled.matches(items, labels))))
    rows.append(("both", *(sum(row[n] for row in rows) for n in (1, 2, 3))))
    table(
        ["Transcripts", "Precision", "Recall"], [(n, share(m, i), share(m, total)) for n, i, total, m in rows]
    )


def ways():
    standing = jsonl(data("history/standing.jsonl"))
    with learning("history") as memory:
        memory.ingest(*labelled.history(Path(os.environ["HOME"]), "earlier"))
        items = [item for item in slept(memory) if item.kind in labelled.WAYS and item.status != "deprecated"]
    held = sum(any(labelled.holds(item, way) for item in items) for way in standing)
    right = sum(any(labelled.holds(item, way) for way in standing) for item in items)
    table(
        ["Ways of working held", "Their precision"], [(share(held, len(standing)), share(right, len(items)))]
    )


def outcome_of(case):
    """Remember two statements, sleep, and see what became of them."""
    with scratch() as project, Memory.open(project) as memory:
        ids = [memory.remember(case[side], kind="fact").id for side in ("first", "second")]
        slept(memory)
        first, second = map(memory.get, ids)
    if first.id == second.id or any("merged_into" in item.details for item in (first, second)):
        return "joined"
    return "retired" if first.status == "deprecated" else "linked" if first.conflicts else "apart"


def pairs():
    figures = {
        "Announced change retired": ("cued", {"retired"}),
        "Any change retired or linked": ("replaces", {"retired", "linked"}),
        "Change taken for a repeat": ("replaces", {"joined"}),
        "Independent, harmed": ("independent", {"retired", "joined"}),
        "Independent, flagged": ("independent", {"linked"}),
        "Repeat joined": ("same", {"joined"}),
    }
    columns = {}
    for name, file in {
        "updates": data("cases/updates.jsonl"),
        "unseen_updates": CASES / "unseen_updates.jsonl",
    }.items():
        counts = {group: Counter() for group in ("cued", "replaces", "independent", "same")}
        for case in jsonl(file):
            outcome = outcome_of(case)
            counts[case["relation"]][outcome] += 1
            counts["cued"][outcome] += case["relation"] == "replaces" and case["cue"]
        columns[name] = [
            share(sum(counts[g][o] for o in wanted), counts[g].total()) for g, wanted in figures.values()
        ]
    table(["Statement pairs", *columns], zip(figures, *columns.values(), strict=True))


def changes():
    cases, counts = jsonl(data("cases/changes.jsonl")), Counter()
    random.Random(0).shuffle(cases)
    for start in range(0, len(cases), 8):
        with learning(f"changes-{start:03}") as memory:
            turns = labelled.record_changes(memory, cases[start : start + 8])
            items = slept(memory)
        for case, (old, new) in zip(cases[start : start + 8], turns, strict=True):
            facts = [item for item in items if old in item.sources]
            newer = {item.id for item in items if new in item.sources}
            retired = any(item.status == "deprecated" for item in facts)
            counts[case["relation"]] += 1
            counts["item"] += bool(facts)
            if case["relation"] == "changes":
                counts["noticed"] += retired or any(newer.intersection(item.conflicts) for item in facts)
            else:
                counts["harmed"] += retired
    row = (
        share(counts["item"], len(cases)),
        share(counts["noticed"], counts["changes"]),
        share(counts["harmed"], counts["stays"]),
    )
    table(["The fact becomes an item", "A change retires or links it", "A true fact is retired"], [row])


def chat():
    """Every retirement is counted, and printed so that the right ones can be told from the wrong."""
    for name in CHATS:
        said = json.loads(data(f"retrieval/{name}.json").read_text("utf-8"))["turns"]
        with learning(name) as memory:
            for session, turns in groupby(said, lambda turn: turn.pop("session")):
                memory.record(
                    session, [Turn(**turn | {"at": datetime.fromisoformat(turn["at"])}) for turn in turns]
                )
            items = slept(memory)
            retired = [i for i in items if i.status == "deprecated" and "merged_into" not in i.details]
            for item in retired:
                print(f"{item.text}\n  -> {item.superseded_by and memory.get(item.superseded_by).text}")
        table(["Chat", "Items retired"], [(name, share(len(retired), len(items)))])


def cost():
    """Run it alone, or the peak of memory is that of the other parts."""
    seconds = Counter()
    for folder in labelled.projects():
        with scratch() as project, Memory.open(project) as memory:
            memory.ingest(folder)
            for step in (memory.index, memory.sleep):
                started = time.process_time()
                step()
                seconds[step.__name__] += time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    row = seconds["index"], seconds["sleep"], seconds["sleep"] / seconds["index"], peak
    table(["Embedding, CPU s", "Sleep with judging, CPU s", "Ratio", "Peak MB"], [row])


def growth():
    """Real statements, each told apart by a made-up service name, so that common words pile up."""
    statements = [case["first"] for case in jsonl(CASES / "unseen_updates.jsonl")]
    chance, rows = random.Random(0), []
    with scratch() as project, Memory.open(project) as memory:

        def remember():
            name = "".join(chance.choices("bcdfglmprst", k=4)) + "-service"
            start = time.process_time()
            memory.remember(f"{name}: {chance.choice(statements)}")
            return time.process_time() - start

        for size in SIZES:
            while (count := memory.status().items) < size:
                for _ in range(size - count):
                    remember()
            rows.append((size, 1000 * statistics.median(remember() for _ in range(PROBES))))
    table(("Items", "`remember`, CPU ms", "Ratio"), [(size, took, took / rows[0][1]) for size, took in rows])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cost, coding, ways, pairs, changes, chat, growth)}
    for name in sys.argv[1:] or parts:
        parts[name]()
