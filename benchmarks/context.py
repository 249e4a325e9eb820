"""How well `context` chooses: depth, evidence, silence, changes of mind, tokens and time.

`--keywords` runs it with no embedder; `--own` on the model-labelled cases that the weights were fitted on.
`--timing` prints only the tokens and the time.
"""

import random
import sys
import time
from statistics import mean

from common import CASES, data, jsonl, scratch, table

from soneca import Memory, Turn
from soneca.language.text import count_tokens

BUDGET = 1000
WARM_UP = ("why did we change the session tests?", "what did we decide yesterday about Git and Claude?")
ROUTINE = (
    "roda os testes",
    "commit this",
    "push it",
    "faz o commit",
    "run the linter",
    "sobe pro github",
    "go ahead",
    "continua",
    "fix the failing tests",
    "abre o PR",
)


def thirds(cases):
    """No case in the last third of the shuffle was read while building; only its totals were."""
    cases = list(cases)
    random.Random(0).shuffle(cases)
    return [case | {"unseen": 3 * place >= 2 * len(cases)} for place, case in enumerate(cases)]


def share(marks):
    return f"{mean(marks):.0%} of {len(marks)}" if marks else "-"


def row(label, target, results):
    """`results` pairs each case with whether it went right."""
    unseen = [right for case, right in results if case.get("unseen")]
    return label, target, share([right for _, right in results]), share(unseen)


def ready(memory, keywords, *, sleep=True):
    if sleep:
        memory.sleep()
    if not keywords:
        memory.index()


def depth(cases, keywords):
    results = []
    with scratch() as project:
        for number, case in enumerate(cases):
            with Memory.open(project, user=f"case {number}") as memory:
                memory.record("s", [Turn(**turn) for turn in case["history"]])
                pack = memory.context(case["prompt"], session="s", keywords_only=keywords)
            results.append((case, pack.depth == case["depth"]))
    yield row("Depth right", "75%", results)
    yield row("Depth right, D3 cases", "80%", [pair for pair in results if pair[0]["depth"] == 3])


def quotes_evidence(memory, pack, evidence):
    items = {item.id: item.sources for item in memory.items()}
    return any(turn in evidence for source in pack.sources for turn in items.get(source, [source]))


def timed(work, *arguments, **options):
    start = time.process_time()
    return work(*arguments, **options), time.process_time() - start


def coding(questions, keywords, sleep, costs):
    found, silent, routine = [], [], []
    for name in sorted({question["project"] for question in questions}):
        with scratch() as project, Memory.open(project) as memory:
            memory.ingest(data(f"coding/{name}"))
            ready(memory, keywords, sleep=sleep)
            history = sum(
                count_tokens(turn.text) for s in memory.sessions(1000) for turn in memory.turns(s.id)
            )
            asked = [question for question in questions if question["project"] == name]
            for prompt in WARM_UP:
                memory.context(prompt, keywords_only=keywords)
            # Each pass is longer than the cache of query vectors, so both pay for the embedding.
            searches = [timed(memory.search, q["text"], keywords_only=keywords) for q in asked + _padding()]
            for number, (question, (hits, searching)) in enumerate(zip(asked, searches, strict=False)):
                pack, packing = timed(
                    memory.context, question["text"], f"q{number}", BUDGET, keywords_only=keywords
                )
                top = sum(count_tokens(hit.text) for hit in hits)
                costs.append((pack.tokens, top, history, packing, searching))
                if question["evidence"]:
                    found.append((question, quotes_evidence(memory, pack, question["evidence"])))
                else:
                    silent.append((question, not pack.text))
            routine += [
                ({}, not memory.context(order, "r", keywords_only=keywords).text) for order in ROUTINE
            ]
    when = "after a sleep" if sleep else "before any sleep"
    yield row(f"Evidence in the pack, {when}", "60%", found)
    yield row(f"Empty when nothing helps, {when}", "80%", silent)
    yield row(f"Empty for a routine order, {when}", "80%", routine)


def _padding():
    return [{"text": f"filler {number}"} for number in range(32)]


def state(memory, cases, how):
    """Every first statement, then every second. Returns the ids of what each became."""
    ids = {}
    for side in ("first", "second"):
        for number, case in enumerate(cases):
            name = f"{side}{number}"
            if how == "remembered":
                ids[name] = memory.remember(case[side]).id
            else:
                memory.record(name, [Turn(id=name, role="user", text=case[side])])
                ids[name] = name
    return ids


def holds(pack, statement):
    return statement.strip().rstrip(".").lower() in pack.text.lower()


def updates(cases, keywords, how, costs):
    newer, older = [], []
    with scratch() as project, Memory.open(project) as memory:
        ids = state(memory, cases, how)
        ready(memory, keywords, sleep=how == "recorded")
        cited = {item.id: item.sources for item in memory.items()}
        for number, case in enumerate(cases):
            if case["relation"] == "replaces":
                pack = memory.context(case["question"], f"q{number}", BUDGET, keywords_only=keywords)
                quoted = {*pack.sources, *(turn for id in pack.sources for turn in cited.get(id, ()))}
                new, old = (
                    ids[f"{side}{number}"] in quoted or holds(pack, case[side])
                    for side in ("second", "first")
                )
                newer.append((case, new))
                older.append((case, old and not new))
                costs.append(pack.tokens)
    yield row(f"Newer statement in the pack, {how}", "90%", newer)
    yield row(f"Older without the newer, {how}", "at most 3%", older)


def main():
    keywords, own = "--keywords" in sys.argv, "--own" in sys.argv
    depths = jsonl(CASES / "depth.jsonl") if own else thirds(jsonl(data("cases/depth.jsonl")))
    questions = (
        jsonl(CASES / "coding_questions.jsonl") if own else thirds(jsonl(data("coding/questions.jsonl")))
    )
    changes = jsonl(CASES / "updates.jsonl")[:150] if own else thirds(jsonl(data("cases/updates.jsonl")))
    costs, before_sleep, sizes = [], [], []
    rows = list(coding(questions, keywords, True, costs))
    if "--timing" not in sys.argv:
        rows = [*depth(depths, keywords), *rows, *coding(questions, keywords, False, before_sleep)]
        for how in ("remembered", "recorded"):
            rows += updates(changes, keywords, how, sizes)
        over = sum(tokens > BUDGET for tokens in sizes + [cost[0] for cost in costs + before_sleep])
        table(
            ("Measure", "Target", "All cases", "Last third"),
            [*rows, ("Packs over budget", "none", over, "-")],
        )
    pack, top, history, packing, searching = (mean(column) for column in zip(*costs, strict=True))
    table(
        (
            "Tokens in a pack",
            "In a top 10",
            "In the whole history",
            "context, CPU ms",
            "search, CPU ms",
            "Ratio",
        ),
        [(round(pack), round(top), round(history), 1000 * packing, 1000 * searching, packing / searching)],
    )


if __name__ == "__main__":
    main()
