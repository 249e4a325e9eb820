"""Scores a memory's items against the labels of the benchmark data, as its README defines the figures."""

import re
import tarfile
from datetime import UTC, datetime, timedelta
from functools import cache

from common import data, jsonl

from soneca import BadInput, NotFound, Turn
from soneca.language.terms import STOP_WORDS, fold

UNSCORED = {"session", "checkpoint", "codeindex", "handoff", "milestone", "reflection"}
WAYS = {"preference", "pattern", "procedure", "rule", "correction"}
ENOUGH = 0.25  # of a label's terms


def projects():
    return sorted(folder for folder in data("coding").iterdir() if folder.is_dir())


def labels_of(folder):
    return [label for label in jsonl(data("coding/memories.jsonl")) if label["project"] == folder.name]


def statements_of(memory):
    """Of any status."""
    return [item for item in memory.items() if item.kind not in UNSCORED]


@cache
def stems(text):
    return {word[:5] for word in re.findall(r"[a-z0-9]{4,}", fold(text)) if word not in STOP_WORDS}


def coverage(text, sources, label):
    """The share of the label's terms that an item holds, if it is short and shares a source with it."""
    if len(text) > 300 or len(sources) > 6 or set(sources).isdisjoint(label["sources"]):
        return 0.0
    return len(stems(text) & stems(label["text"])) / len(stems(label["text"]))


def matches(items, labels):
    """Item to label, by position, each used once and the closest pairs first. An item is (text, sources)."""
    pairs = [(coverage(*item, label), i, j) for i, item in enumerate(items) for j, label in enumerate(labels)]
    matched = {}
    for share, i, j in sorted(pairs, reverse=True):
        if share >= ENOUGH and i not in matched and j not in matched.values():
            matched[i] = j
    return matched


def history(folder, part):
    """Unpack the history into a folder. Returns dev1's transcripts of the "earlier" or "later" part."""
    with tarfile.open(data("history/sessions.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    order = jsonl(data("history/order.jsonl"))
    return [folder / "dev1" / f"{line['session']}.jsonl" for line in order if line["part"] == part]


def holds(item, way):
    """Whether an item shares a source and a term with a labelled way of working."""
    shares_a_source = not {source[:8] for source in item.sources}.isdisjoint(way["sources"])
    return item.kind in WAYS and shares_a_source and bool(stems(item.text) & stems(way["text"]))


def record_changes(memory, cases):
    """Record cases of changes.jsonl days apart. Returns for each the ids of its old and its new turn."""
    start = datetime.now(UTC) - timedelta(days=60)
    for day in range(max(len(case["sessions"]) for case in cases)):
        for number, case in enumerate(cases):
            at = start + timedelta(days=10 * day + number)
            for turns in case["sessions"][day : day + 1]:
                said = [
                    Turn(id=f"c{number}s{day}t{n}", at=at + timedelta(minutes=n), **turn)
                    for n, turn in enumerate(turns)
                ]
                memory.record(f"c{number}s{day}", said)
    return [
        [case[side] and "c{}s{}t{}".format(number, *case[side]) for side in ("old", "new")]
        for number, case in enumerate(cases)
    ]


def behind(memory, sources):
    """The turns that a pack quotes, and those that its items cite. An item with over twelve cites none."""
    turns = set()
    for source in sources:
        try:
            item = memory.get(source)
            cited = item.sources if item.id == source else [source]
        except (NotFound, BadInput):
            cited = [source]
        turns.update(cited if len(cited) <= 12 else ())
    return turns
