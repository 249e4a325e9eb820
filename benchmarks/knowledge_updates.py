"""Reconciling, through the facade: remember two statements, sleep, and see what became of the first."""

import random
from collections import Counter
from dataclasses import dataclass

from common import CASES, data, jsonl, scratch, table

from soneca import Memory

# What is counted, among which cases, and its target.
ROWS = (
    ("replaced with a cue, and retired", "cued", {"retired"}, "at least 60%"),
    ("replaced, and retired or linked", "replaces", {"retired", "linked"}, "at least 75%"),
    ("independent, yet retired or merged", "independent", {"retired", "merged"}, "at most 5%"),
    ("independent, yet flagged", "independent", {"linked"}, "at most 35%"),
    ("said again, and merged or linked", "same", {"merged", "linked"}, "at least 70%"),
    ("replaced, yet merged", "replaces", {"merged"}, "none"),
)


@dataclass(frozen=True)
class Result:
    case: dict
    outcome: str

    def is_among(self, group):
        relation = self.case["relation"]
        return relation == group or (group == "cued" and relation == "replaces" and self.case["cue"])


def shared_cases():
    """The two thirds that the classifier is fitted on, and the third that it never sees."""
    cases = jsonl(data("cases/updates.jsonl"))
    random.Random(0).shuffle(cases)
    cut = len(cases) * 2 // 3
    return cases[:cut], cases[cut:]


def outcome(memory, first, second):
    if first == second:
        return "merged"
    old = memory.get(first)
    if old.status == "deprecated":
        return "retired"
    return "linked" if second in old.conflicts else "apart"


def alone(case):
    with scratch() as project, Memory.open(project) as memory:
        first, second = (memory.remember(case[side], kind="fact").id for side in ("first", "second"))
        memory.sleep()
        return Result(case, outcome(memory, first, second))


def together(cases):
    """Every first statement, then every second, in one memory. Also counts what cases did to one another."""
    with scratch() as project, Memory.open(project) as memory:
        firsts, seconds = (
            [memory.remember(case[side], kind="fact").id for case in cases] for side in ("first", "second")
        )
        memory.sleep()
        pairs = list(zip(firsts, seconds, strict=True))
        own = {frozenset(pair) for pair in pairs}
        items = [memory.get(id) for id in {*firsts, *seconds}]
        links = {frozenset((item.id, other)) for item in items for other in item.conflicts}
        strays = Counter(
            retired=sum(frozenset((i.id, i.superseded_by)) not in own for i in items if i.superseded_by),
            merged=2 * len(cases) - len(items) - sum(first == second for first, second in pairs),
            linked=len(links - own),
        )
        return [Result(case, outcome(memory, *pair)) for case, pair in zip(cases, pairs, strict=True)], strays


def share(results, group, outcomes):
    among = [result for result in results if result.is_among(group)]
    count = sum(result.outcome in outcomes for result in among)
    return f"{count / len(among):.0%} ({count}/{len(among)})"


def run():
    fitted, held_out = shared_cases()
    columns = {"Held-out third": [alone(case) for case in held_out]}
    columns["All"] = columns["Held-out third"] + [alone(case) for case in fitted]
    columns["All, in one memory"], strays = together(fitted + held_out)
    columns["Own, never fitted on"] = [alone(case) for case in jsonl(CASES / "unseen_updates.jsonl")]
    table(
        ["Update cases", "Target", *columns],
        [
            [name, target, *(share(results, group, outcomes) for results in columns.values())]
            for name, group, outcomes, target in ROWS
        ],
    )
    done = ", ".join(f"{count} {name}" for name, count in strays.items())
    print(f"Across cases, among the {2 * len(fitted + held_out)} statements in one memory: {done}.\n")


def main():
    run()


if __name__ == "__main__":
    main()
