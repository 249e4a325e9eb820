"""Do the worksheet's checks let good items through, and on whose word?

Each model-labelled memory is checked as a model would send it: quoting from each turn the closest sentence.
As a control it is also handed in with the quotes of another label of the project.
"""

import random
from collections import Counter

from common import data, jsonl, scratch, table

from soneca import Memory
from soneca.judges.drafting import related, sentences_of
from soneca.knowledge import understanding
from soneca.knowledge.worksheet.evidence import Checker, Claim, Fault
from soneca.language.terms import terms
from soneca.model.item import Kind
from soneca.model.worksheet import Citation, Proposal


def main():
    labels = jsonl(data("coding/memories.jsonl"))
    outcomes = Counter()
    for name in sorted({label["project"] for label in labels}):
        with scratch() as project, Memory.open(project) as memory:
            memory.ingest(data("coding") / name)
            judges = understanding.load_judges(memory._access)
            said = {turn.id: turn for session in memory.sessions() for turn in memory.turns(session.id)}
            own = [label for label in labels if label["project"] == name]
            for label in own:
                others = [other for other in own if set(other["sources"]).isdisjoint(label["sources"])]
                outcomes["its own", outcome(label, label, said, judges)] += 1
                other = random.Random(label["text"]).choice(others)
                outcomes["another's", outcome(label, other, said, judges)] += 1
    table(["Quotes", "Outcome", "Labels"], [(*key, count) for key, count in sorted(outcomes.items())])


def outcome(label, quoted, said, judges):
    sessions = {said[id].session for id in quoted["sources"] if id in said}
    passages = dict(enumerate(turn for turn in said.values() if turn.session in sessions))
    about = frozenset(terms(quoted["text"]))
    evidence = [
        Citation(number, turn.text[sentence.start : sentence.end])
        for number, turn in passages.items()
        if turn.id in quoted["sources"]
        for sentence in related(about, sentences_of(turn))
    ]
    checker = Checker(passages, entailment=judges and judges.entailment)
    try:
        claim = Claim(Kind(label["kind"]), label["text"], checker.quoted(evidence))
        draft = checker.draft_of(Proposal(evidence, label["kind"], label["text"]), claim)
    except Fault as fault:
        return f"refused: {fault}"
    return f"{label['form']}: taken, on the word of the {draft.authority}"


if __name__ == "__main__":
    main()
