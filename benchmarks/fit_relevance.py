"""Fits when a pack speaks. Run it after fit_recall and fit_depth. It writes three models in judges/:

purpose.json    what a prompt is for, from its wording. Fitted on this project's cases and dev1's prompts.
relevance.json  whether the matches answer a prompt that was put to the memory.
unasked.json    whether they help with an order to an agent, who has its own session and tools.

The last two see only a few numbers. Of LoCoMo and BEAM, only such numbers are used, from `FITTED_CHATS`.
dev2 and dev3 are never fitted on. Memories are of several sizes, since a match that means much among five
notes means little among thousands.
"""

import json
import random
from dataclasses import dataclass
from itertools import chain

import labelled
import numpy as np
import recall_data
import replay
from common import CASES, data, jsonl, scratch, table
from context import FITTED_CHATS
from fit_depth import fit_head, write
from sklearn.linear_model import LogisticRegression

from soneca import Memory, Turn
from soneca.context.retrieve import Retriever
from soneca.judges import prompts, signals
from soneca.language.models import DEFAULT_EMBEDDER, load_embedder
from soneca.language.terms import terms

FOLDS = 5
HEADS = ("words", DEFAULT_EMBEDDER)
PENALTY = 0.3  # scikit-learn's C, on standardised figures
IN_A_REMARK = 10  # lines
SHORT_ORDER = 60  # characters
SHORT_QUESTIONS = ("{}", "what about the {}?", "what do we have on {}?", "o que temos sobre {}?")
UNASKED_FIGURES = ("best_score", "known_share", "shared_terms", "for_anyone", "long", "long shared_terms")
# The weight of a case that needs nothing and of one that is helped, by family. A short note is cheap to
# serve, and so dearer to miss.
ASKED_WEIGHTS = {
    "coding": (4, 2),
    "short": (0, 1),
    "chats": (1, 2),
    "tasks": (1, 2),
    "notes": (1, 3),
    "remarks": (1, 3),
    "follow-ups": (2, 0),
    "short orders": (1, 0),
}
UNASKED_WEIGHTS = {"orders": (1, 1), "short orders": (1, 1), "tasks": (0.25, 0.5)}


@dataclass
class Case:
    family: str
    fold: int
    prompt: str
    purpose: int | None  # None if its wording is not to be learned from
    helps: bool | None  # None if that is unsure, or if the evidence was not found
    recent: list
    matches: dict  # by head


def case(memory, family, fold, prompt, purpose, helps, session=None):
    prompt = signals.truncate_prompt(prompt)
    recent = [(turn.role, turn.text) for turn in memory.turns(session)[-4:]] if session else []
    known = set(memory.held(session))
    with memory._access.read() as tx:
        found = {
            head: Retriever(memory._access, tx, known, head == "words").matches(prompt) for head in HEADS
        }
    return Case(family, fold, prompt, purpose, helps, recent, found)


def fold_of(prompt):
    return sum(prompt.encode()) % FOLDS


def real_prompts():
    """dev1's, each with the memory as it then was. A fold is a run of whole sessions."""
    cases, starts = [], {}

    def note(memory, session, prompt, label):
        first = starts.setdefault(session, len(cases))
        helps = {"helps": True, "nothing": False}.get(label["label"])
        made = case(memory, "orders", first, prompt, prompts.WORK, helps, session)
        best = [hit.id for hit in made.matches[DEFAULT_EMBEDDER].new[:IN_A_REMARK]]
        if helps and {id[:8] for id in labelled.behind(memory, best)}.isdisjoint(label["evidence"]):
            made.helps = None
        if made.recent and len(prompt) < SHORT_ORDER:
            made.family = "short orders"
        cases.append(made)

    replay.replay("dev1", before_prompt=note)
    for each in cases:
        each.fold = FOLDS * each.fold // len(cases)
    return cases


def coding(folder):
    """After a sleep, half are asked amid a related session that lacks the answer, and all in brief too."""
    questions, chance = jsonl(CASES / "coding_questions.jsonl"), random.Random(0)
    for name in sorted({question["project"] for question in questions}):
        with Memory.open(folder, user=name) as memory:
            memory.ingest(data(f"coding/{name}"))
            said = {s.id: {turn.id for turn in memory.turns(s.id)} for s in memory.sessions(1000)}
            for has_slept in (False, True):
                if has_slept:
                    memory.sleep()
                memory.index()
                for question in (question for question in questions if question["project"] == name):
                    text, evidence = question["text"], question["evidence"]
                    near = (hit.session for hit in memory.search(text, only="turns"))
                    others = [id for id in near if said[id].isdisjoint(evidence)]
                    is_amid = has_slept and others and chance.random() < 1 / 2
                    session = chance.choice(others) if is_amid else None
                    purpose = prompts.WORK if question["category"] == "task" else prompts.QUESTION
                    purpose = purpose if evidence else prompts.GENERAL
                    yield case(memory, "coding", fold_of(text), text, purpose, bool(evidence), session)
                    if has_slept and evidence:
                        subject = " ".join(sorted(text.strip("?").split(), key=len)[-2:])
                        asked = chance.choice(SHORT_QUESTIONS).format(subject)
                        found = {hit.id for hit in memory.search(asked, only="turns")}
                        if not found.isdisjoint(evidence):
                            yield case(memory, "short", fold_of(text), asked, None, True, session)
            for text in (CASES / "follow_ups.txt").read_text("utf-8").splitlines():
                session = chance.choice(sorted(said))
                yield case(memory, "follow-ups", fold_of(text), text, prompts.WORK, False, session)


def chats(folder):
    for name in FITTED_CHATS:
        corpus = json.loads(data(f"retrieval/{name}.json").read_bytes())
        with Memory.open(folder, user=name) as memory:
            recall_data.record(memory, corpus["turns"])
            memory.sleep()
            memory.index()
            for question in corpus["questions"]:
                yield case(memory, "chats", fold_of(question["text"]), question["text"], None, True)


def notes(folder):
    """Each memory is also asked in bare keywords, about other memories' subjects, and general questions."""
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
    groups = [("tasks", tasks[at : at + size]) for size in (2, 14) for at in range(0, len(tasks), size)]
    groups += [("notes", facts[at : at + 3]) for at in range(0, 90, 3)]
    groups += [("notes", facts[at : at + 100]) for at in (90, 190)]
    for number, (family, group) in enumerate(groups):
        with Memory.open(folder, user=f"notes {number}") as memory:
            for place, (statement, kind, _, _) in enumerate(group):
                if family == "tasks" or number % 2:
                    memory.remember(statement, kind=kind)
                else:
                    memory.record(f"s{place}", [Turn(role="user", text=statement)])
            memory.index()
            purpose = prompts.WORK if family == "tasks" else prompts.QUESTION
            asked = [(family, each[2], purpose, True) for each in group]
            asked += [(family, each[3], prompts.GENERAL, False) for each in group]
            if len(group) <= 3:
                words = [word for word in group[0][0].split() if terms(word)]
                asked.append(("notes", " ".join(words[: chance.randint(1, 3)]), None, True))
                asked += [("notes", each[2], None, False) for each in chance.sample(facts[-100:], 2)]
            for name, prompt, purpose, helps in asked:
                yield case(memory, name, fold_of(prompt), prompt, purpose, helps)


def remarks(folder):
    """Facts that were said in passing, and questions that depend on them in other words."""
    chance, told = random.Random(0), jsonl(CASES / "oblique_questions.jsonl")
    general = [case["prompt"] for case in jsonl(CASES / "depth.jsonl") if case["depth"] == 0]
    for size in (9, 27):
        chance.shuffle(told)
        for start in range(0, len(told), size):
            with Memory.open(folder, user=f"remarks {size} {start}") as memory:
                group = told[start : start + size]
                for place, each in enumerate(group):
                    memory.record(f"s{place}", [Turn(role="user", text=each["said"])])
                memory.index()
                for text in (each["question"] for each in group):
                    yield case(memory, "remarks", fold_of(text), text, prompts.QUESTION, True)
                for text in chance.sample(general, len(group)):
                    yield case(memory, "remarks", fold_of(text), text, prompts.GENERAL, False)


def collect():
    cases = real_prompts()
    with scratch() as folder:
        return [*cases, *chain(coding(folder), chats(folder), notes(folder), remarks(folder))]


def fit_purpose(cases, vectors):
    """The model, and for each case its chances from a fit that has not seen the prompt."""
    places = list({case.prompt: at for at, case in enumerate(cases) if case.purpose is not None}.values())
    labels, folds = (np.array([getattr(cases[at], name) for at in places]) for name in ("purpose", "fold"))
    rows = [prompts.wording(cases[at].prompt) for at in places]
    head, unseen = fit_head(rows, None if vectors is None else vectors[places], labels, folds)
    known = {cases[at].prompt: chances for at, chances in zip(places, unseen.tolist(), strict=True)}
    return head, [
        known.get(case.prompt)
        or signals.chances_by(head, prompts.wording(case.prompt), None if vectors is None else vectors[at])
        for at, case in enumerate(cases)
    ]


def fit_figures(cases, rows, names, weights_by_family):
    """The model, and for each case its chance from a fit that left its fold out."""
    matrix = np.array([[row[name] for name in names] for row in rows])
    helps, folds = np.array([bool(case.helps) for case in cases]), np.array([case.fold for case in cases])
    weights = np.array(
        [0 if c.helps is None else weights_by_family.get(c.family, (0, 0))[c.helps] for c in cases], float
    )
    used = weights > 0
    mean, spread = matrix[used].mean(axis=0), matrix[used].std(axis=0) + 1e-9
    standard, unseen = (matrix - mean) / spread, np.zeros(len(cases))
    model = LogisticRegression(C=PENALTY, max_iter=1000)
    for fold in range(FOLDS):
        seen = used & (folds != fold)
        model.fit(standard[seen], helps[seen], weights[seen])
        unseen[folds == fold] = model.predict_proba(standard[folds == fold])[:, 1]
    slopes = model.fit(standard[used], helps[used], weights[used]).coef_[0] / spread
    head = {
        "bias": [0, round(model.intercept_[0] - slopes @ mean, 3)],
        "signals": {name: [0, round(slope, 3)] for name, slope in zip(names, slopes, strict=True)},
    }
    return head, unseen


def report(name, cases, purposes, asked, unasked):
    """How often each door speaks, by models that left the case's fold out."""
    judged = list(zip(cases, purposes, asked, unasked, strict=True))
    rows = []
    for family in dict.fromkeys(case.family for case in cases):
        row = [family]
        for earlier, helps in ((door, helps) for door in (None, []) for helps in (True, False)):
            chosen = [rest for case, *rest in judged if case.family == family and case.helps is helps]
            speaks = [prompts.verdict_of(*chances, earlier).speaks for chances in chosen]
            row.append(f"{np.mean(speaks):.2f} of {len(speaks)}" if speaks else "-")
        rows.append(row)
    table((name, "Asked, helps", "Asked, nothing", "Hook, helps", "Hook, nothing"), rows)


def fit(everything):
    models = {"purpose": {}, "relevance": {}, "unasked": {}}
    for name in HEADS:
        vectors = (
            None if name == "words" else load_embedder().embed([c.prompt for c in everything], query=True)
        )
        models["purpose"][name], all_purposes = fit_purpose(everything, vectors)
        cases, purposes, rows = [], [], []
        for at, (case, purpose) in enumerate(zip(everything, all_purposes, strict=True)):
            cues = signals.read_signals(case.prompt, case.recent)
            if case.matches[name].new and not cues["routine"]:
                meaning = None if vectors is None else signals.PromptEmbedding(name, vectors[at].tolist())
                follows_up = prompts.chance_of_following_up(case.prompt, cues, meaning)
                rows.append(prompts.evidence(case.prompt, cues, case.matches[name], purpose, follows_up))
                cases.append(case)
                purposes.append(purpose)
        models["relevance"][name], asked = fit_figures(cases, rows, list(rows[0]), ASKED_WEIGHTS)
        models["unasked"][name], unasked = fit_figures(cases, rows, UNASKED_FIGURES, UNASKED_WEIGHTS)
        report(name, cases, purposes, asked, unasked)
    for question, heads in models.items():
        write(question, heads)


if __name__ == "__main__":
    fit(collect())
