"""What the ranker is fitted on: the candidates of real searches, each marked as evidence or not.

Besides the labelled questions there are searches that users make and the data lacks: on items, on a memory
that is still small, for a bare word, and for something that the memory knows nothing of.
"""

import random
import re
from dataclasses import dataclass

import numpy as np
import recall_data
from common import data, jsonl

from soneca.language.terms import terms
from soneca.model.search import Query
from soneca.search import catalog as search_catalog
from soneca.search.candidates import allowed
from soneca.search.embedding import embedder_of
from soneca.search.engine import candidates
from soneca.search.hits import passages_at
from soneca.search.ranking import features_of

_FEW_ITEMS = (1, 2, 3, 5, 8, 12, 20)
_SMALL_SESSIONS = 3
_LOOKUPS = 20


@dataclass
class Example:
    group: str  # Groups are weighed against one another, whatever their sizes.
    fold: int
    features: dict
    helps: np.ndarray  # for each candidate
    evidence: int  # how many there are to find, candidates or not


def collect(corpora, memories, folder):
    """The examples for the ranker of keywords alone, and those for the hybrid one."""
    chance = random.Random(1)
    examples = {"keywords": [], "hybrid": []}
    for corpus in corpora:
        memory = memories[corpus.name]
        searches = [
            *((corpus.family, memory, q["text"], "turns", set(q["evidence"])) for q in corpus.questions),
            *(("unrelated", memory, text, None, set()) for text in _unrelated(corpus, corpora, chance, 30)),
            *_lookups(
                memory, "turns", {turn.id: turn.text for turn in recall_data.stored_turns(memory)}, chance
            ),
        ]
        if corpus.family == "coding":
            searches += _on_items(corpus, corpora, folder, chance)
        if corpus.family == "locomo":
            searches += _on_small_chats(corpus, corpora, folder, chance)
        for group, *search in searches:
            for kind, found in examples.items():
                if example := _example(*search, keywords_only=kind == "keywords"):
                    found.append(Example(group, corpus.fold, *example))
        for extra in {search[1] for search in searches} - {memory}:
            extra.close()
    return examples


def _example(memory, text, only, evidence, *, keywords_only):
    access, query = memory._access, Query(text=text, only=only)
    embedder = None if keywords_only else embedder_of(access)
    with search_catalog.opened(access) as (tx, catalog):
        found = candidates(access, tx, catalog, query, allowed(tx, catalog, query), embedder)
        if not len(found.entries):
            return None
        helps = [
            passage.source.id in evidence for passage in passages_at(tx, catalog, found.passages).values()
        ]
        return features_of(found), np.array(helps), len(evidence)


def _unrelated(corpus, corpora, chance, count):
    others = [q["text"] for other in corpora if other.family != corpus.family for q in other.questions[:60]]
    return chance.sample(others, count)


def _lookups(memory, only, texts, chance):
    """One or two rare words, for which whatever holds them is right."""
    held = {id: set(terms(text)) for id, text in texts.items()}
    for id in chance.sample(sorted(texts), min(_LOOKUPS, len(texts))):
        words = re.findall(r"\w[\w./-]{3,}\w", texts[id]) or [""]
        text = " ".join(chance.sample(words, min(len(words), chance.choice((1, 1, 2)))))
        wanted = set(terms(text))
        holding = {other for other, own in held.items() if wanted <= own}
        if wanted and 0 < len(holding) <= 4:
            yield "lookups", memory, text, only, holding


def _on_items(corpus, corpora, folder, chance):
    """An item helps if it rests on a turn that does."""
    labels = [label for label in jsonl(data("coding/memories.jsonl")) if label["project"] == corpus.name]
    mixed = recall_data.load(corpus, folder, name=f"{corpus.name}-mixed")
    sources = _remember(mixed, labels)
    for question in corpus.questions:
        helping = {id for id, cited in sources.items() if cited & set(question["evidence"])}
        yield "mixed", mixed, question["text"], None, helping | set(question["evidence"])
    for size in (*_FEW_ITEMS, len(labels)):
        memory = recall_data.opened(folder, f"{corpus.name}-{size}-items")
        sources = _remember(memory, random.Random(size).sample(labels, size))
        texts = {item.id: item.text for item in memory.items() if item.status != "deprecated"}
        yield from _lookups(memory, "items", texts, chance)
        for question in corpus.questions:
            helping = {id for id, cited in sources.items() if cited & set(question["evidence"])}
            if helping or chance.random() < (0.15 if question["evidence"] else 0.25):
                yield "items", memory, question["text"], "items", helping
        yield from (
            ("unrelated", memory, text, None, set()) for text in _unrelated(corpus, corpora, chance, 5)
        )


def _remember(memory, labels):
    sources = {item.id: set(item.sources) for item in memory.items()}
    for label in labels:
        sources.setdefault(memory.remember(label["text"], kind=label["kind"]).id, set()).update(
            label["sources"]
        )
    recall_data.embed(memory)
    return sources


def _on_small_chats(corpus, corpora, folder, chance):
    for session in sorted({turn["session"] for turn in corpus.turns})[:_SMALL_SESSIONS]:
        memory = recall_data.opened(folder, f"{corpus.name}-{session}")
        turns = [turn for turn in corpus.turns if turn["session"] == session]
        recall_data.record(memory, turns)
        recall_data.embed(memory)
        for question in corpus.questions:
            helping = set(question["evidence"]) & {turn["id"] for turn in turns}
            if helping or chance.random() < 0.04:
                yield "small", memory, question["text"], "turns", helping
        yield from (
            ("unrelated", memory, text, None, set()) for text in _unrelated(corpus, corpora, chance, 5)
        )
