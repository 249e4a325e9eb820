"""Fits when `context` speaks, and writes src/soneca/judges/relevance.json. Run it after fit_recall.

It asks memories of three sizes, since a match that means much among five notes means little among thousands.
"""

import random
from itertools import chain, product

import numpy as np
from common import CASES, data, jsonl, scratch
from fit_depth import fit_head, write

from soneca import Memory, Turn
from soneca.context.retrieve import query_for
from soneca.judges.prompts import evidence, threshold_to_speak
from soneca.judges.signals import read_grammar, read_signals
from soneca.language.models import DEFAULT_EMBEDDER, load_embedder
from soneca.search.engine import search

FOLDS = 4


def transcripts(folder):
    questions = jsonl(CASES / "coding_questions.jsonl")
    for fold, name in enumerate(sorted({question["project"] for question in questions})):
        with Memory.open(folder, user=name) as memory:
            memory.ingest(data(f"coding/{name}"))
            asked = [(q["text"], bool(q["evidence"])) for q in questions if q["project"] == name]
            yield "transcripts before a sleep", fold, memory, asked
            memory.sleep()
            yield "transcripts", fold, memory, asked


def notes(folder):
    """Each memory is also asked about other memories' subjects, and general questions."""
    chance = random.Random(0)
    tasks = [(c["statement"], c["kind"], c["task"], c["unrelated"]) for c in jsonl(CASES / "prompts.jsonl")]
    general = [case["prompt"] for case in jsonl(CASES / "depth.jsonl") if case["depth"] == 0]
    facts = [
        (c["second"], "fact", c["question"], chance.choice(general))
        for c in jsonl(CASES / "updates.jsonl")
        if "question" in c
    ]
    chance.shuffle(tasks)
    chance.shuffle(facts)
    # A task is asked of a tiny and of a larger memory, and both must fall in one fold.
    groups = [
        ("tasks", start // 14, tasks[start : start + size])
        for size in (2, 14)
        for start in range(0, len(tasks), size)
    ]
    groups += [("few notes", start // 3, facts[start : start + 3]) for start in range(0, 90, 3)]
    groups += [("many notes", start // 90, facts[start : start + 100]) for start in (90, 190)]
    for number, (name, fold, group) in enumerate(groups):
        with Memory.open(folder, user=f"notes {number}") as memory:
            for place, (statement, kind, _, _) in enumerate(group):
                if name == "tasks" or number % 2:
                    memory.remember(statement, kind=kind)
                else:
                    memory.record(f"s{place}", [Turn(role="user", text=statement)])
            asked = [(case[2], True) for case in group] + [(case[3], False) for case in group]
            if len(group) <= 3:
                asked += [(case[2], False) for case in chance.sample(facts[-100:], 2)]
            yield name, fold % FOLDS, memory, asked


def examples():
    found = {"words": [], DEFAULT_EMBEDDER: []}
    with scratch() as folder:
        for name, fold, memory, asked in chain(transcripts(folder), notes(folder)):
            memory.index()
            for (prompt, helps), (head, rows) in product(asked, found.items()):
                if hits := search(memory._access, query_for(prompt, keywords_only=head == "words")):
                    rows.append((prompt, hits, helps, name, fold))
    return found


def main():
    heads = {}
    for head, found in examples().items():
        prompts, hits, *columns = zip(*found, strict=True)
        helps, names, folds = map(np.array, columns)
        rows = [
            evidence(p, read_signals(p, []), h) | read_grammar(p) for p, h in zip(prompts, hits, strict=True)
        ]
        vectors = None if head == "words" else load_embedder().embed(prompts, query=True)
        heads[head], unseen = fit_head(rows, vectors, helps.astype(int), folds)
        speaks = unseen[:, 1] >= np.array([threshold_to_speak(each) for each in hits])
        for name in sorted(set(names)):
            wanted, unwanted = speaks[(names == name) & helps], speaks[(names == name) & ~helps]
            print(
                f"{head}, {name}: speaks for {wanted.mean():.0%} of {len(wanted)},",
                f"silent for {1 - unwanted.mean():.0%} of {len(unwanted)} that found something",
            )
    write("relevance", heads)


if __name__ == "__main__":
    main()
