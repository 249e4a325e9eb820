"""A year of daily use, with decisions that change: the store, the brief, and what is still found."""

import argparse
import time
from contextlib import closing
from pathlib import Path
from sqlite3 import connect

from common import scratch, table
from diary import SUBJECTS, Diary

from soneca import Memory

_BARS = " ▁▂▃▄▅▆▇█"
_SESSIONS_A_DAY = 3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    diary, weeks, validated, spent = Diary(options.seed), [], set(), []
    with scratch() as project, Memory.open(project) as memory:
        for day in range(options.days):
            diary.work(memory, day, _SESSIONS_A_DAY)
            started = time.process_time()
            memory.sleep()
            spent.append(time.process_time() - started)
            if day % 7 == 6 or day == options.days - 1:
                validated |= {item.id for item in memory.items(status="validated")}
                weeks.append(
                    {
                        "Day": day + 1,
                        **measure(memory, project, diary),
                        "Sleep, CPU ms": round(1000 * sum(spent) / len(spent)),
                    }
                )
                spent = []
        kept = {item.id: item for item in memory.items()}
    table(list(weeks[0]), [list(week.values()) for week in [*weeks[3:-1:8], weeks[-1]]])
    for name in ("Store, MB", "Brief, tokens", "Current found"):
        plot(name, [week[name] for week in weeks])
    lost = [
        id
        for id in validated
        if id not in kept or (kept[id].status == "deprecated" and not kept[id].superseded_by)
    ]
    print(f"\nDecisions changed: {diary.changes}. Items ever validated: {len(validated)}. Lost: {len(lost)}.")
    for name in ("Current found", "Current first", "Stale served"):
        print(f"{name}, mean of all weeks: {sum(week[name] for week in weeks) / len(weeks):.3f}")


def measure(memory, project, diary):
    """Searching is not a use, so measuring keeps nothing out of the archive."""
    found = first = stale = 0
    asked = [subject for subject in SUBJECTS if subject[0] in diary.choices]
    for what, question, _ in asked:
        hits = memory.search(question, limit=5, only="items", keywords_only=True)
        decisions = [hit for hit in hits if hit.kind != "session" and what in hit.text]
        right = [hit.text in diary.wordings[what, diary.choices[what]] for hit in decisions]
        found, first, stale = found + any(right), first + (right[:1] == [True]), stale + (not all(right))
    with closing(connect(memory.status().database)) as database:
        pages, free, size = (
            database.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
    return {
        "Store, MB": (pages - free) * size / 1e6,
        "Folder, MB": sum(file.stat().st_size for file in Path(project).rglob("*") if file.is_file()) / 1e6,
        "Brief, tokens": memory.brief().tokens,
        "Current found": found / len(asked),
        "Current first": first / len(asked),
        "Stale served": stale / len(asked),
    }


def plot(name, values):
    """A bar for each week, from zero to the highest."""
    top = max(values) or 1
    bars = "".join(_BARS[round(8 * value / top)] for value in values)
    print(f"{name:<14}{bars}  {min(values):.3g} to {max(values):.3g}")


if __name__ == "__main__":
    main()
