"""How well `context` chooses: depth, evidence, silence, changes of mind, tokens and time.

Name parts to run only those. `--answers` writes questions with their brief and pack, for a model to answer.
"""

import argparse
import json
import os
import random
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import mean

import labelled
import recall_data
from common import CASES, data, jsonl, scratch, table

from soneca import Memory, Turn
from soneca.language.text import count_tokens

BUDGET = 1000
PARTS = ("cases", "changes", "reversals", "chats")
FITTED_CHATS = ("locomo-30", "beam-1")  # as numbers only, by fit_relevance
ANSWERED = 100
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


def given(memory, brief, question, keywords):
    """The pack for a question, and the turns behind it and the brief."""
    pack = memory.context(question, "asking", BUDGET, known=brief.sources, keywords_only=keywords)
    return pack, labelled.behind(memory, [*brief.sources, *pack.sources])


@contextmanager
def slept(folder, name, fill):
    """A memory that `fill` has filled and that has slept, in this run or in one that was kept."""
    os.environ["SONECA_HOME"] = str(folder / f"home-{name}")  # A profile follows its user everywhere.
    with recall_data.opened(folder, name) as memory:
        if not memory.status().turns:
            fill(memory)
            memory.index()
            memory.sleep()
        memory.index()
        yield memory


def changed(name, results, targets):
    """`results` holds for each change whether its old and its new turn were given."""
    yield f"{name}: the new turn given", targets[0], share([new for _, new in results])
    yield f"{name}: the old one alone", targets[1], share([old and not new for old, new in results])


def changes(folder, keywords):
    cases, results, unchanged = jsonl(data("cases/changes.jsonl")), [], []
    random.Random(0).shuffle(cases)
    for start in range(0, len(cases), 8):
        group = cases[start : start + 8]
        with slept(folder, f"changes-{start}", lambda m, g=group: labelled.record_changes(m, g)) as memory:
            brief = memory.brief()
            for number, case in enumerate(group):
                behind = given(memory, brief, case["question"], keywords)[1]
                old, new = (
                    bool(case[side]) and "c{}s{}t{}".format(number, *case[side]) in behind
                    for side in ("old", "new")
                )
                if case["relation"] == "changes":
                    results.append((old, new))
                else:
                    unchanged.append(old)
    yield from changed("Changes", results, ("75%", "at most 7%"))
    yield "Changes: an unchanged fact given", "75%", share(unchanged)


def reversals(folder, keywords):
    def fill(memory):
        memory.ingest(labelled.history(folder / "transcripts", "later")[0].parent)

    results = []
    with slept(folder, "history", fill) as memory:
        brief = memory.brief()
        for case in jsonl(data("history/reversals.jsonl")):
            behind = {id[:8] for id in given(memory, brief, case["question"], keywords)[1]}
            results.append(tuple(not behind.isdisjoint(case[side]) for side in ("old", "new")))
    yield from changed("Reversals", results, ("75%", "at most 8%"))


def ask_chats(folder, names, keywords):
    """Each question of each chat, with what a model would be given for it."""
    for name in names:
        corpus = json.loads(data(f"retrieval/{name}.json").read_bytes())
        with slept(folder, name, lambda m, turns=corpus["turns"]: recall_data.record(m, turns)) as memory:
            brief = memory.brief()
            for question in corpus["questions"]:
                pack, behind = given(memory, brief, question["text"], keywords)
                found = recall_data.share_found(question, behind)
                yield question | {"chat": name, "brief": brief, "pack": pack, "found": found}


def chats(asked):
    for family, label, target in (("locomo", "LoCoMo", "78%"), ("beam", "BEAM", "62%")):
        for note, fitted in (("chats never fitted on", False), ("the fitted chat", True)):
            own = [q for q in asked if q["chat"].startswith(family) and (q["chat"] in FITTED_CHATS) == fitted]
            if own:
                brief, pack = (round(mean(q[part].tokens for q in own)) for part in ("brief", "pack"))
                found = f"{share([q['found'] for q in own])}, in {brief} + {pack} tokens"
                yield f"Evidence behind the brief and the pack: {label}, {note}", target, found
    yield "Empty pack for one of their questions", "at most 3%", share([not q["pack"].text for q in asked])


def write_for_answering(asked, file):
    """Up to half from BEAM. The evidence is for whoever marks the answers, and is in a file of its own."""
    chance = random.Random(0)
    shuffled = chance.sample(asked, len(asked))
    beam = [q for q in shuffled if q["chat"].startswith("beam")][: ANSWERED // 2]
    chosen = beam + [q for q in shuffled if q["chat"].startswith("locomo")][: ANSWERED - len(beam)]
    said = {
        name: {turn["id"]: turn for turn in json.loads(data(f"retrieval/{name}.json").read_bytes())["turns"]}
        for name in {q["chat"] for q in chosen}
    }
    sheets, keys = [], []
    for number, q in enumerate(sorted(chosen, key=lambda q: q["chat"])):
        named = {"number": number, "chat": q["chat"], "question": q["text"]}
        tokens = q["brief"].tokens + q["pack"].tokens
        sheets.append(named | {"brief": q["brief"].text, "pack": q["pack"].text, "tokens": tokens})
        keys.append(named | {"evidence": [said[q["chat"]].get(id) for id in q["evidence"]]})
    for path, lines in ((file, sheets), (file.with_suffix(".evidence.jsonl"), keys)):
        path.write_text("".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines), "utf-8")


def main():
    every_chat = sorted(f.stem for kind in ("locomo", "beam") for f in data("retrieval").glob(f"{kind}-*"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default, all")
    parser.add_argument("--keywords", action="store_true", help="with no embedder")
    parser.add_argument("--own", action="store_true", help="the cases that the weights were fitted on")
    parser.add_argument("--timing", action="store_true", help="only the tokens and the time")
    parser.add_argument("--chats", nargs="+", choices=every_chat, default=every_chat)
    parser.add_argument("--answers", type=Path, metavar="FILE", help="write 100 of the chats' questions")
    recall_data.add_keep_option(parser)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is called {', '.join(sorted(unknown))}")
    parts = options.parts or (["chats"] if options.answers else ["cases"] if options.timing else PARTS)
    if "cases" in parts:
        labelled_cases(options.keywords, options.own, options.timing)
    rows = []
    with recall_data.workplace(options.keep) as folder:
        rows += changes(folder, options.keywords) if "changes" in parts else ()
        rows += reversals(folder, options.keywords) if "reversals" in parts else ()
        if "chats" in parts:
            asked = list(ask_chats(folder, options.chats, options.keywords))
            rows += chats(asked)
            if options.answers:
                write_for_answering(asked, options.answers)
    if rows:
        table(("Measure", "Target", "Result"), rows)


def labelled_cases(keywords, own, only_timing):
    depths = jsonl(CASES / "depth.jsonl") if own else thirds(jsonl(data("cases/depth.jsonl")))
    questions = (
        jsonl(CASES / "coding_questions.jsonl") if own else thirds(jsonl(data("coding/questions.jsonl")))
    )
    updated = jsonl(CASES / "updates.jsonl")[:150] if own else thirds(jsonl(data("cases/updates.jsonl")))
    costs, before_sleep, sizes = [], [], []
    rows = list(coding(questions, keywords, True, costs))
    if not only_timing:
        rows = [*depth(depths, keywords), *rows, *coding(questions, keywords, False, before_sleep)]
        for how in ("remembered", "recorded"):
            rows += updates(updated, keywords, how, sizes)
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
