"""How good is the memory once a language model has answered every worksheet?

    ./dev bench reader sheets [SET...]   print the sheets that have no answer yet, then stop
    ./dev bench reader [SET...]          replay the answers, and score the memory
    ./dev bench reader cost              tokens sent for each session of coding/, with empty answers

The sets are coding, history and changes. SONECA_READER_ANSWERS names a folder outside the repository. A sheet
is printed to `SET/NAME.sheet.txt` there, its instructions once beside it, and its answer is read from
`SET/NAME.answer.json`. The first round prints every session at once, so those sheets show no item that the
reader wrote for an earlier session. Later rounds print the conflicts and the closing pass. Run `sheets` again
until it prints none. It keeps each slept-on memory for the next round; scoring builds them anew.

Ids are random, so a printed sheet numbers its items. `SET/NAME.texts` keeps the text that each number stood
for, and the replay looks the item up by it. A number whose item is not there any more is left out.
"""

import json
import os
import random
import re
import shutil
import sys
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import labelled
from common import ROOT, data, jsonl, scratch, table
from labelled import UNSCORED, WAYS

from soneca import BadInput, Memory, Turn
from soneca.knowledge.worksheet import closing_pass, sheets
from soneca.language.text import count_tokens
from soneca.store import turns

BUDGET = 4000
CASES_IN_A_MEMORY = 8
GRADED = 60
NOTHING = {"items": []}
ID = re.compile(r'("(?:draft|known|id|request|retired_by)":")(\w+)"')


class Replay:
    """Hands in the answers of one memory that are on disk, and prints the sheets that lack one."""

    def __init__(self, folder, name, memory, counts):
        self.folder, self.name, self.memory, self.counts = folder, name, memory, counts

    def read_all(self):
        """Whether every sheet had its answer."""
        missing = 0
        while not (sheet := self.memory.worksheet(BUDGET)).is_empty:
            is_a_session = sheet.id != sheets.ONLY_CONFLICTS and not sheet.id.startswith(closing_pass.SHEET)
            if is_a_session:
                with self.memory._access.read() as tx:
                    session = turns.by_keys(tx, [sheet.id])[sheet.id].session
                sheet = sheets.hand_out(self.memory._access, BUDGET, session=session)
            elif missing:
                break
            kind = "session" if is_a_session else sheet.id.split("-")[0]
            self.counts[self.name, kind] += 1
            name = f"{self.name}-{kind}-{self.counts[self.name, kind]:03}"
            self.counts["sheets"] += 1
            self.counts["tokens"] += count_tokens(f"{sheet.instructions}\n{sheet.material}")
            if (self.folder / f"{name}.answer.json").exists():
                self.hand_in(sheet, name)
            else:
                missing += 1
                self.print(sheet, name)
                self.memory.hand_in(sheet.id, NOTHING)
        self.counts["unanswered"] += missing
        return not missing

    def texts(self):
        """What each id stands for. A request's id is the same in every run."""
        found = {item.id: item for item in self.memory.items()}
        found |= {item.id: item for item in self.memory.items(status="deprecated")}
        return {id: [item.text, list(item.sources[:1])] for id, item in found.items()}, found

    def print(self, sheet, name):
        numbers, (texts, _) = {}, self.texts()
        material = ID.sub(
            lambda m: f'{m[1]}{numbers.setdefault(m[2], f"n{len(numbers) + 1}")}"', sheet.material
        )
        stood_for = {number: texts.get(id, id) for id, number in numbers.items()}
        (self.folder / f"{name}.sheet.txt").write_text(f"{material}\n", "utf-8")
        kind = "closing" if "-closing-" in name else "session"
        (self.folder / f"instructions-{kind}.txt").write_text(f"{sheet.instructions}\n", "utf-8")
        (self.folder / f"{name}.texts").write_text(json.dumps({"sheet": sheet.id, **stood_for}), "utf-8")

    def hand_in(self, sheet, name):
        stood_for = json.loads((self.folder / f"{name}.texts").read_text("utf-8"))
        if stood_for.pop("sheet") != sheet.id and "-closing-" not in name:
            sys.exit(f"{name} answers other turns than today's sheet. Use a new folder of answers.")
        texts, found = self.texts()
        current_last = sorted(texts, key=lambda id: found[id].status != "deprecated")
        by_text = {json.dumps(texts[id]): id for id in current_last}
        ids = {
            n: was if isinstance(was, str) else by_text.get(json.dumps(was)) for n, was in stood_for.items()
        }
        self.counts["items not found again"] += sum(id is None for id in ids.values())
        try:
            answer = json.loads((self.folder / f"{name}.answer.json").read_text("utf-8"))
            notice = self.memory.hand_in(sheet.id, with_ids(answer, ids)).notice
        except (BadInput, ValueError, AttributeError) as error:
            notice = str(error)
            self.memory.hand_in(sheet.id, NOTHING)
        self.counts["entries refused"] += len(re.findall(r"\b[a-z]+ \d+: ", notice)) or bool(notice)
        if notice:
            print(f"{name}: {notice}", file=sys.stderr)


def with_ids(answer, ids):
    def named(value):
        return [ids[n] for n in ([value] if isinstance(value, str) else value or ()) if ids.get(n)]

    def resolved(part, *fields):
        whole = (entry for entry in answer.get(part) or () if all(ids.get(entry.get(f)) for f in fields))
        return [entry | {field: ids[entry[field]] for field in fields} for entry in whole]

    lists = ("cites", "merges", "replaces")
    return answer | {
        "items": [
            item | {name: named(item.get(name)) for name in lists} for item in answer.get("items") or ()
        ],
        "reviews": resolved("reviews", "item"),
        "verdicts": resolved("verdicts", "older", "newer"),
    }


@contextmanager
def slept_on(fill, kept=None):
    """A memory after its first sleep. `kept` is a folder that holds a copy of it, or is to."""
    with scratch() as project:
        if kept and kept.exists():
            shutil.copytree(kept, project.parent, dirs_exist_ok=True)
        else:
            with Memory.open(project) as memory:
                fill(memory, project.parent)
                memory.index()
                memory.sleep()
            if kept:
                shutil.copytree(project.parent, kept)
        with Memory.open(project) as memory:
            yield memory


@contextmanager
def read_by_the_model(folder, name, fill, counts):
    is_printing = "sheets" in sys.argv
    with slept_on(fill, folder.parent / ".memories" / name if is_printing else None) as memory:
        if Replay(folder, name, memory, counts).read_all() and not is_printing:
            memory.index()
            memory.sleep()
        yield memory


def live(memory):
    return [item for item in memory.items() if item.status != "deprecated" and item.kind not in UNSCORED]


def ingest(project, memory, _):
    memory.ingest(project)


def coding(folder, counts):
    labels, every, hits, sessions = jsonl(data("coding/memories.jsonl")), [], 0, 0
    for project in labelled.projects():
        with read_by_the_model(folder, project.name, partial(ingest, project), counts) as memory:
            items, sessions = live(memory), sessions + memory.status().sessions
            hits += len(labelled.matches([(i.text, i.sources) for i in items], labelled.labels_of(project)))
            every += [(item, [said.text for said in memory.why(item.id).evidence]) for item in items]
    drawn = random.Random(0).sample(sorted(every, key=lambda each: each[0].text), min(GRADED, len(every)))
    lines = (
        json.dumps({"text": item.text, "evidence": quotes}, ensure_ascii=False) for item, quotes in drawn
    )
    (folder / "to-grade.jsonl").write_text("\n".join(lines) + "\n", "utf-8")
    return {
        "items": len(every),
        "validated": sum(item.status == "validated" for item, _ in every) / max(1, len(every)),
        "precision": hits / max(1, len(every)),
        "recall": hits / len(labels),
        "tokens for each session": counts["tokens"] // sessions,
    }


def history(folder, counts):
    def fill(memory, home):
        memory.ingest(*labelled.history(home, "earlier"))

    with read_by_the_model(folder, "dev1", fill, counts) as memory:
        items, briefed = [item for item in live(memory) if item.kind in WAYS], set(memory.brief().sources)
    ways = jsonl(data("history/standing.jsonl"))
    holders = [[item for item in items if labelled.holds(item, way)] for way in ways]
    return {
        "ways of working held": sum(map(bool, holders)) / len(ways),
        "in the brief": sum(any(item.id in briefed for item in found) for found in holders) / len(ways),
        "precision": len({item.id for found in holders for item in found}) / max(1, len(items)),
    }


def changes(folder, counts):
    """A statement is retired if an item that cites its turn was replaced, and no current one cites it."""
    cases, tally = list(enumerate(jsonl(data("cases/changes.jsonl")))), Counter()
    random.Random(0).shuffle(cases)
    for start in range(0, len(cases), CASES_IN_A_MEMORY):
        group = cases[start : start + CASES_IN_A_MEMORY]
        name = f"person{start // CASES_IN_A_MEMORY:02}"
        with read_by_the_model(folder, name, partial(record_cases, group), counts) as memory:
            ended = [item for item in memory.items(status="deprecated") if item.details.get("replaced")]
            retired = {id for item in ended if not item.details.get("merged_into") for id in item.sources}
            held = {id for item in live(memory) for id in item.sources}
        for number, case in group:
            old = "c{}-{}-{}".format(number, *case["old"])
            tally[case["relation"]] += 1
            tally[case["relation"], "retired"] += old in retired - held
    return {
        "old value retired": tally["changes", "retired"] / tally["changes"],
        "true fact retired": tally["stays", "retired"] / tally["stays"],
    }


def record_cases(group, memory, _):
    """Every case's first session, then every second one, a day apart."""
    sessions = sorted(
        (place, order, number, said)
        for order, (number, case) in enumerate(group)
        for place, said in enumerate(case["sessions"])
    )
    for day, (place, _, number, said) in enumerate(sessions):
        at = datetime(2026, 1, 5, 12, tzinfo=UTC) + timedelta(days=day)
        memory.record(
            f"c{number}-{place}",
            [
                Turn(id=f"c{number}-{place}-{n}", at=at + timedelta(minutes=n), **turn)
                for n, turn in enumerate(said)
            ],
        )


def cost():
    rows = []
    for project in labelled.projects():
        with slept_on(partial(ingest, project)) as memory:
            (sessions, estimate), sent = sheets.unread(memory._access), []
            while not (sheet := memory.worksheet(BUDGET)).is_empty:
                sent.append(count_tokens(f"{sheet.instructions}\n{sheet.material}"))
                memory.hand_in(sheet.id, NOTHING)
            rows.append((project.name, sessions, len(sent), sum(sent) // sessions, estimate // sessions))
    table(["Project", "Sessions", "Sheets", "Tokens for each session", "As estimated"], rows)


def main(arguments):
    sets = {measure.__name__: measure for measure in (coding, history, changes)}
    if arguments == ["cost"]:
        return cost()
    answers = Path(os.environ.get("SONECA_READER_ANSWERS", ROOT)).resolve()
    if answers.is_relative_to(ROOT) or not set(arguments) <= {"sheets", *sets}:
        sys.exit(__doc__)
    rows = []
    for name in [name for name in sets if name in arguments] or sets:
        (folder := answers / name).mkdir(parents=True, exist_ok=True)
        figures = sets[name](folder, counts := Counter())
        if counts["unanswered"] or "sheets" in arguments:
            print(f"{name}: {counts['unanswered']} sheets wait for an answer in {folder}", flush=True)
        else:
            figures |= {key: counts[key] for key in ("sheets", "entries refused", "items not found again")}
            rows += [(name, *figure) for figure in figures.items()]
    return table(["Set", "Figure", "Measured"], rows) if rows else None


if __name__ == "__main__":
    main(sys.argv[1:])
