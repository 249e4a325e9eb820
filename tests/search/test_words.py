"""Search by keywords, as it works before any model is there."""

import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from soneca import BadInput, Turn
from soneca.language.passages import LONGEST_PASSAGE, passages

NOTES = {
    "service": "The user-service restarts every night",
    "cpp": "The engine is written in C++",
    "c": "The driver is written in C and assembly",
    "rm": "Never run rm -rf on the uploads volume",
    "env": "Secrets are read from .env at start",
    "environment": "The env of the staging box is shared",
    "version": "The regression came with v2.1.0",
    "other version": "Billing is still on v2.0.1",
    "camel": "parseUserId rejects negative numbers",
    "path": "The pool is created in src/app/db.py",
    "accents": "As configurações ficam no painel",
    "verb": "Decidimos migrar os relatórios amanhã",
    "chinese": "我们决定使用数据库保存订单",
    "russian": "Сервер перезапускается ночью",
    "star": "Avoid SELECT * in reports",
    "pgvector": "Vamos usar pgvector para a busca semântica",
    "password": "Rotate the password every quarter",
    "alias": "We upgraded PostgreSQL on Monday",
}


@pytest.fixture
def notes(memory):
    for id, text in NOTES.items():
        memory.record(id, [Turn(id=id, role="assistant", text=text)])
    return memory


def test_each_spelling_finds_the_note_that_holds_the_term(notes):
    expected = {
        "user-service": "service",
        "userService": "service",
        "C++": "cpp",
        "rm -rf": "rm",
        ".env": "env",
        "2.1.0": "version",
        "parseUserId": "camel",
        "parse_user_id": "camel",
        "db.py": "path",
        r"src\app\db.py": "path",
        "configuracao": "accents",
        "CONFIGURAÇÃO": "accents",
        "migração do relatorio": "verb",
        "数据库": "chinese",
        "сервер": "russian",
        "*": "star",
        "banco vetorial": "pgvector",
        "senha": "password",
        "postgres": "alias",
    }
    assert {query: notes.search(query, only="turns")[0].id for query in expected} == expected


@pytest.mark.parametrize(
    "query", ["", "  ", "?!...", "what's \"this", "a OR", "NEAR(a b)", "x:y^", "\0\ud800"]
)
def test_a_query_with_nothing_to_match_finds_nothing(notes, query):
    assert notes.search(query) == []


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(query=st.text() | st.text("\"'*-+:()/.0123456789 OR in March"))
def test_no_query_is_syntax(notes, query):
    assert "rm" in [hit.id for hit in notes.search(f"uploads volume {query}", limit=20)]


def test_a_huge_paste_is_searched_by_what_stands_at_its_ends(notes):
    paste = " ".join(f"line{n} at 0x{n:x}" for n in range(60_000))
    assert notes.search(f"{paste}\nwhy does parseUserId fail?")[0].id == "camel"


def test_only_the_passage_that_answers_is_quoted(memory):
    filler = "\n\n".join(
        f"Step {n} explains how the build is set up, in some detail. " * 4 for n in range(20)
    )
    text = f"{filler}\n\nThe flaky test was caused by a shared tmpdir.\n\n{filler}"
    memory.record("s", [Turn(id="long", role="assistant", text=text)])
    (hit,) = memory.search("flaky tmpdir build", only="turns")
    assert "shared tmpdir" in hit.text
    assert hit.text == text[hit.start : hit.end]
    assert len(hit.text) <= LONGEST_PASSAGE


@given(
    st.lists(st.sampled_from(["word ", "x" * 300, "\n\n", ". ", "。", " " * 250]), max_size=40).map("".join)
)
def test_passages_keep_every_word_in_order(text):
    pieces = [text[start:end] for start, end in passages(text)]
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(0 < len(piece) <= LONGEST_PASSAGE for piece in pieces)


def test_the_limit_holds_and_can_pass_the_usual_number_of_candidates(memory):
    memory.record("s", [Turn(id=f"t{n}", role="assistant", text=f"Invoice {n} went out") for n in range(400)])
    assert [len(memory.search("invoice", limit, "turns")) for limit in (0, 3, 300, 10**9)] == [0, 3, 300, 400]


@pytest.mark.parametrize(
    "wrong", [{"query": None}, {"limit": -1}, {"limit": "3"}, {"only": "all"}, {"kind": "x"}]
)
def test_a_wrong_argument_is_refused_with_a_remedy(memory, wrong):
    with pytest.raises(BadInput) as refusal:
        memory.search(**{"query": "deploy"} | wrong)
    assert refusal.value.remedy


def test_keywords_only_imports_no_model_runtime(models, notes, project):
    code = f"""
import sys, soneca
memory = soneca.Memory.open({str(project)!r})
memory.record("new", [soneca.Turn(role="user", text="hello")])
(hit,) = memory.search("uploads", keywords_only=True)
print(hit.id, *{{"onnxruntime", "huggingface_hub"}} & set(sys.modules))
"""
    notes.index()
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split() == [
        "rm"
    ]
