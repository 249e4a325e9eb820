"""The labelled corpora, each loaded into a memory of its own, and plain BM25 to compare with."""

import json
import os
import re
import sqlite3
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from common import CASES, data, jsonl, scratch

from soneca import Memory, Turn
from soneca.language.terms import STOP_WORDS, fold

FOLDS = 3
_PROJECTS = ("entire-cli", "reef-coder")


@dataclass
class Corpus:
    name: str
    family: str
    fold: int  # It is scored by a ranker that was fitted on the other folds.
    turns: list  # Empty for transcripts, which are ingested.
    questions: list  # Each has text, evidence, and the `set` that it is reported under.


def corpora():
    found = []
    own = jsonl(CASES / "coding_questions.jsonl")
    for number, name in enumerate(_PROJECTS):
        questions = [
            question | {"set": label}
            for label, questions in (
                ("coding", jsonl(data("coding/questions.jsonl"))),
                ("coding, more questions", own),
            )
            for question in questions
            if question["project"] == name
        ]
        found.append(Corpus(name, "coding", number, [], questions))
    for family, label in (("locomo", "LoCoMo"), ("beam", "BEAM"), ("pira", "Pirá")):
        for number, file in enumerate(sorted(data("retrieval").glob(f"{family}-*.json"))):
            corpus = json.loads(file.read_bytes())
            shown = {"pira-pt": "Pirá, Portuguese", "pira-en": "Pirá, across languages"}.get(file.stem, label)
            questions = [question | {"set": shown} for question in corpus["questions"]]
            # Pirá's two files share their questions, so neither may be fitted on when the other is scored.
            part = FOLDS - 1 if family == "pira" else number % FOLDS
            found.append(Corpus(file.stem, family, part, corpus["turns"], questions))
    return found


def add_keep_option(parser):
    parser.add_argument(
        "--keep", type=Path, help="keep the embedded corpora in this folder, for the next run"
    )


@contextmanager
def workplace(keep):
    with scratch() as folder:
        if keep:
            os.environ["SONECA_HOME"] = str(keep.absolute() / "home")
        yield keep.absolute() if keep else folder


def opened(folder, name):
    (folder / name).mkdir(parents=True, exist_ok=True)
    return Memory.open(folder / name)


def load(corpus, folder, *, name=None):
    """A memory that holds the corpus, embedded."""
    memory = opened(folder, name or corpus.name)
    if corpus.turns:
        record(memory, corpus.turns)
    else:
        memory.ingest(data("coding") / corpus.name)
    embed(memory)
    return memory


def embed(memory):
    if notice := memory.index().notice:
        raise SystemExit(notice)


def record(memory, turns):
    sessions = {}
    for turn in turns:
        at = datetime.fromisoformat(turn["at"])
        made = Turn(id=turn["id"], role=turn["role"], text=turn["text"], at=at, speaker=turn["speaker"])
        sessions.setdefault(turn["session"], []).append(made)
    for session, made in sessions.items():
        memory.record(session, made)


def stored_turns(memory):
    return [turn for session in reversed(memory.sessions(limit=10**6)) for turn in memory.turns(session.id)]


def share_found(question, ids):
    return len(set(question["evidence"]) & set(ids)) / len(set(question["evidence"]))


class PlainBm25:
    """SQLite's own BM25 over whole turns with their speakers: Porter stems, stop words left out."""

    def __init__(self, turns, path=":memory:"):
        self._connection = sqlite3.connect(path)
        tokenizer = "porter unicode61 remove_diacritics 2"
        self._connection.execute(
            f"CREATE VIRTUAL TABLE turns USING fts5(id UNINDEXED, text, tokenize='{tokenizer}')"
        )
        rows = ((id, f"{speaker}: {text}" if speaker else text) for id, speaker, text in turns)
        with self._connection:
            self._connection.executemany("INSERT INTO turns VALUES (?, ?)", rows)

    def search(self, text, limit):
        words = dict.fromkeys(word for word in re.findall(r"\w+", fold(text)) if word not in STOP_WORDS)
        query = "SELECT id FROM turns WHERE turns MATCH ? ORDER BY rank LIMIT ?"
        return [
            id
            for (id,) in self._connection.execute(
                query, (" OR ".join(f'"{w}"' for w in words) or '""', limit)
            )
        ]
