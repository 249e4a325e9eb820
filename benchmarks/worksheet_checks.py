"""Do the worksheet's checks let good items through, and what does reading a history cost?

Each model-labelled memory is checked as a model would send it: quoting from each turn the closest sentence.
As a control it is also handed in with the quotes of another label of the project.
"""

import json
import random
from collections import Counter

from common import data, jsonl, scratch, table

from soneca import Memory
from soneca.judges.drafting import related, sentences_of
from soneca.knowledge.worksheet import answers
from soneca.language.terms import terms
from soneca.language.text import count_tokens
from soneca.model.worksheet import Citation, Proposal


def main():
    labels = jsonl(data("coding/memories.jsonl"))
    outcomes, costs = Counter(), []
    for name in sorted({label["project"] for label in labels}):
        with scratch() as project, Memory.open(project) as memory:
            turns = memory.ingest(data("coding") / name).turns
            said = {turn.id: turn for session in memory.sessions() for turn in memory.turns(session.id)}
            own = [label for label in labels if label["project"] == name]
            for label in own:
                others = [other for other in own if set(other["sources"]).isdisjoint(label["sources"])]
                outcomes["its own", outcome(label, label, said)] += 1
                outcomes["another's", outcome(label, random.Random(label["text"]).choice(others), said)] += 1
            costs.append((name, turns, *cost_of_reading(memory)))
    table(["Quotes", "Outcome", "Labels"], [(*key, count) for key, count in sorted(outcomes.items())])
    table(["Project", "Turns", "Sheets", "Tokens sent"], costs)


def outcome(label, quoted, said):
    sessions = {said[id].session for id in quoted["sources"] if id in said}
    passages = dict(enumerate(turn for turn in said.values() if turn.session in sessions))
    about = frozenset(terms(quoted["text"]))
    evidence = [
        Citation(number, turn.text[sentence.start : sentence.end])
        for number, turn in passages.items()
        if turn.id in quoted["sources"]
        for sentence in related(about, sentences_of(turn))
    ]
    try:
        draft = answers.draft_of(Proposal(evidence, "fact", label["text"]), passages)
    except answers.Fault as fault:
        return f"refused: {fault}"
    return f"taken, on the word of the {draft.authority}"


def cost_of_reading(memory):
    sheets = tokens = 0
    while not (sheet := memory.worksheet(3000)).is_empty:
        sheets, tokens = sheets + 1, tokens + count_tokens(sheet.instructions + sheet.material)
        shown = [
            line["conflict"] for line in map(json.loads, sheet.material.splitlines()) if "conflict" in line
        ]
        verdicts = [{side: pair[side]["id"] for side in pair} | {"verdict": "unsure"} for pair in shown]
        memory.hand_in(sheet.id, {"items": [], "verdicts": verdicts})
    return sheets, tokens


if __name__ == "__main__":
    main()
