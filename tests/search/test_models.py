"""Search by meaning, with the real models."""

import json
import sqlite3
import threading
from contextlib import closing

import pytest

from soneca import Memory, Turn

SUBJECTS = ("The invoice", "A fatura", "The logo", "O menu", "The newsletter", "O cadastro", "The report")
REMARKS = (
    "is due soon",
    "mudou de cor",
    "needs a review",
    "ficou pronto",
    "has a typo",
    "está lento",
    "was moved",
)
NOTES = {
    "pgvector": "Vamos usar pgvector para a busca semântica",
    "peanuts": "My youngest breaks out in hives whenever she has peanuts",
    "chuva": "O telhado pinga toda vez que chove forte",
}


@pytest.fixture
def notes(models, memory):
    others = {f"{subject} {remark}": f"{subject} {remark}" for subject in SUBJECTS for remark in REMARKS}
    for id, text in (others | NOTES).items():
        memory.record(id, [Turn(id=id, role="assistant", text=text)])
    return memory


@pytest.fixture
def large(monkeypatch):
    """Makes the notes count as a large memory, since a real one would take many seconds to embed."""
    monkeypatch.setattr("soneca.search.indexing._SMALL_MEMORY", 20)
    monkeypatch.setattr("soneca.search.indexing._LAST_LINES", 10)


def test_meaning_is_found_across_languages_once_indexed(notes):
    assert notes.search("amendoim faz mal pra caçula?", keywords_only=True) == []
    report = notes.index()
    assert (report.embedded, report.pending, report.notice) == (52, 0, "")
    expected = {
        "amendoim faz mal pra caçula?": "peanuts",
        "leaking roof": "chuva",
        "banco vetorial": "pgvector",
    }
    assert {query: notes.search(query)[0].id for query in expected} == expected
    assert notes.index().embedded == 0


def test_scores_tell_an_answer_from_the_best_of_nothing(notes):
    notes.index()
    answer, nothing = (
        notes.search("why does the roof drip when it rains?")[0],
        notes.search("What is a closure?")[0],
    )
    assert 0 < nothing.score < 0.2 < answer.score < 1
    assert answer.signals.cosine > nothing.signals.cosine


def test_a_memory_of_one_note_does_not_vouch_for_it_whatever_is_asked(models, memory):
    memory.remember("Deploys happen on Tuesdays, after the standup", kind="decision")
    memory.index()
    assert memory.search("When do we deploy?")[0].score > 0.4
    assert memory.search("What is the capital of Mongolia?")[0].score < 0.2


def test_a_small_memory_is_searched_by_meaning_with_no_call_to_index(notes):
    assert notes.search("amendoim faz mal pra caçula?")[0].id == "peanuts"
    notes.record("later", [Turn(id="bike", role="user", text="Roubaram minha bicicleta na estação")])
    assert "bike" in notes.context("was my bike stolen?").sources
    assert notes.index().embedded == 0


def test_a_backlog_holds_up_no_search_and_a_last_line_is_not_left_behind(notes, large):
    assert notes.search("the invoice typo")[0].signals.cosine is None
    assert notes.index().embedded == 52
    notes.record("later", [Turn(id="bike", role="user", text="Roubaram minha bicicleta na estação")])
    assert notes.search("stolen bike")[0].id == "bike"


def test_a_busy_store_is_searched_by_keywords(notes, home):
    with closing(sqlite3.connect(home / "soneca/soneca.db")) as writer:
        writer.execute("BEGIN IMMEDIATE")
        hit = notes.search("pgvector")[0]
    assert (hit.id, hit.signals.cosine) == ("pgvector", None)


def test_indexing_takes_the_newest_first_and_resumes(notes, large, project):
    assert (notes.index(most=3).pending, notes.search("leaking roof")[0].id) == (49, "chuva")
    assert notes.search("the invoice typo")[0].id == "The invoice has a typo"
    assert notes.search("the invoice typo")[0].signals.cosine is None
    notes.close()
    steps = []
    with Memory.open(project) as again:
        assert again.index(progress=lambda *step: steps.append(step)).embedded == 49
    assert steps[-1] == (49, 49)


def test_a_search_sets_off_the_embedding_of_new_turns(notes, large, monkeypatch):
    monkeypatch.delenv("SONECA_AUTO")
    notes.search("anything")
    for thread in threading.enumerate():
        if thread.name == "soneca-index":
            thread.join()
    assert notes.search("leaking roof")[0].id == "chuva"


def test_deep_search_reranks_and_keeps_scores_in_order(notes):
    notes.index()
    plain, deep = (notes.search("What is my daughter allergic to?", 30, deep=deep) for deep in (False, True))
    assert deep[0].id == "peanuts"
    assert [hit.score for hit in deep] == sorted((hit.score for hit in deep), reverse=True)
    assert {hit.id for hit in deep} == {hit.id for hit in plain}
    assert deep[0].score != plain[0].score


def test_the_download_is_announced_with_its_size(memory, configure):
    plan = memory.download_plan()
    assert plan.needed
    assert f"{plan.download_mb} MB" in plan.description
    assert f"{plan.memory_mb} MB" in plan.description
    configure('[search]\nembedder = "none"')
    memory.remember("Deploy on Tuesdays", kind="decision")
    assert not memory.download_plan().needed
    assert (memory.index().pending, len(memory.search("deploy"))) == (0, 1)


def test_real_transcripts_answer_real_questions(shared, models, memory):
    lines = (shared / "data/coding/questions.jsonl").read_text(encoding="utf-8").splitlines()
    questions = [q for q in map(json.loads, lines) if q["project"] == "reef-coder" and q["evidence"]]
    memory.ingest(shared / "data/coding/reef-coder")
    memory.index()
    shares = [
        len({hit.id for hit in memory.search(q["text"], only="turns")} & set(q["evidence"]))
        / len(q["evidence"])
        for q in questions
    ]
    assert sum(shares) / len(shares) > 0.5
