"""The compiler's precision and recall, on real transcripts and on single statements, and its cost."""

import re
import time
from functools import cache

from common import CASES, data, jsonl, scratch, table

from soneca import Memory, Turn
from soneca.capture import claude_code
from soneca.capture.source import SourceFile
from soneca.judges.compiler import compile_session
from soneca.judges.compiler.at_once import explicit
from soneca.language.models import load_embedder
from soneca.language.passages import passages
from soneca.language.terms import STOP_WORDS, fold
from soneca.model.turn import Action, Message, ToolCall, ToolResult

UNSCORED = {"session", "checkpoint", "codeindex", "handoff", "milestone", "reflection"}
ENOUGH = 0.25  # of a label's terms


def projects():
    return sorted(folder for folder in data("coding").iterdir() if folder.is_dir())


def labels_of(folder):
    return [label for label in jsonl(data("coding/memories.jsonl")) if label["project"] == folder.name]


def sessions_of(folder):
    """The messages and the actions of each transcript."""
    for path in sorted(folder.glob("*.jsonl")):
        read = list(claude_code.read(SourceFile(path)))
        results = {entry.call: entry for entry in read if isinstance(entry, ToolResult)}
        actions = [Action(entry, results.get(entry.key)) for entry in read if isinstance(entry, ToolCall)]
        yield [entry for entry in read if isinstance(entry, Message)], actions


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


def row(name, items, labels, matched):
    return name, items, labels, matched / max(1, items), matched / labels


def transcripts():
    """For each project: its name, and how many items, labels and matches there are."""
    for folder in projects():
        with scratch() as project, Memory.open(project) as memory:
            memory.ingest(folder)
            memory.sleep()
            items = [(item.text, item.sources) for item in memory.items() if item.kind not in UNSCORED]
        labels = labels_of(folder)
        yield folder.name, len(items), len(labels), len(matches(items, labels))


def statements():
    """An item is right if it holds every word of an expected gist. Each case has a user of its own."""
    made = expected = right = 0
    with scratch() as project:
        for number, case in enumerate(jsonl(CASES / "statements.jsonl")):
            with Memory.open(project, user=f"case-{number}") as memory:
                memory.record("s1", [Turn(**turn) for turn in case["turns"]])
                memory.sleep()
                items = [item for item in memory.items() if item.kind not in ("session", "checkpoint")]
            gists = [fold(wanted["gist"]).split() for wanted in case["expect"]]
            found = sum(
                any(all(word in fold(item.text) for word in gist) for item in items) for gist in gists
            )
            made, expected, right = made + len(items), expected + len(gists), right + min(found, len(items))
    return made, expected, right


def cost():
    sessions = [session for folder in projects() for session in sessions_of(folder)]
    texts = [
        turn.text[start:end] for turns, _ in sessions for turn in turns for start, end in passages(turn.text)
    ]
    embedder = load_embedder()
    steps = {
        "explicit statements, at import": lambda: [explicit(turns, 0) for turns, _ in sessions],
        "whole sessions, in sleep": lambda: [
            compile_session(turns, actions, 0) for turns, actions in sessions
        ],
        "embedding the same turns": lambda: embedder.embed(texts),
    }
    seconds = {}
    for name, step in steps.items():
        started = time.process_time()
        step()
        seconds[name] = time.process_time() - started
    return [(name, spent, spent / seconds["embedding the same turns"]) for name, spent in seconds.items()]


def run():
    table(["Step", "CPU seconds", "Share of embedding"], cost())
    counted = list(transcripts())
    total = [sum(column) for column in list(zip(*counted, strict=True))[1:]]
    rows = [row(*counts) for counts in [*counted, ("both projects", *total), ("statements", *statements())]]
    table(["Compiled", "Items", "Labels", "Precision", "Recall"], rows)
    print("Scorers and cues were fitted on these cases. `fit_compiler` scores sessions left out.\n")


def main():
    run()


if __name__ == "__main__":
    main()
