"""What a person asks to forget is never served again, and is not destroyed."""

import pytest
from talking import current, talk

from soneca import SonecaError
from soneca.judges.drafting import draft, sentences_of
from soneca.knowledge import pipeline
from soneca.model.item import Kind

FORGET = "Por favor esqueça tudo o que eu disse sobre o HIV."


def everything_served(memory, project, *queries):
    texts = [file.read_text(encoding="utf-8") for file in (project / ".memoria").rglob("*.md")]
    texts += [file.read_text(encoding="utf-8") for file in (project / ".memoria").rglob("*.json")]
    texts += [memory.brief().text, memory.summary().text]
    for session in memory.sessions():
        texts += [
            memory.brief(session.id).text,
            memory.summary(session.id).text,
            str(memory.working(session.id)),
        ]
    for query in queries:
        texts += [
            memory.context(query, "new").text,
            *(hit.text for hit in memory.search(query, history=True)),
        ]
    return "\n".join(texts)


@pytest.mark.usefixtures("each_store")
@pytest.mark.parametrize("said", ["Fui diagnosticada com HIV em março.", "Lembre que tenho HIV desde março."])
def test_it_is_served_nowhere_and_comes_back_when_restored(memory, project, said):
    queries = "O que eu disse sobre o HIV em março?", "tratamento", "Qual banco decidimos usar?"
    talk(memory, said, "Sinto muito. Como vai o tratamento?", "Decidimos usar o banco PostgreSQL.")
    talk(memory, "Resuma minha saúde", "Você convive com HIV.", "Obrigada", session="s2")
    memory.close_session("s1")
    memory.sleep()
    assert "HIV" in everything_served(memory, project, *queries)

    talk(memory, FORGET, session="s3")
    talk(memory, "Não falo mais do HIV.", "Bom dia", session="s3")
    assert "erase" in memory.context("Bom dia", "s3").update_request
    assert "erase" not in memory.context("Bom dia", "s3").update_request
    for step in (lambda: None, memory.sleep, memory.rebuild):
        step()
        served = everything_served(memory, project, *queries)
        assert [line for line in served.splitlines() if "HIV" in line or "tratamento" in line] == []
        assert "PostgreSQL" in served
    with pytest.raises(SonecaError, match="sensitive"):
        memory.excerpt(memory.turns("s1")[0].key)
    assert memory.turns("s1")[0].text == said

    (request,) = (each for each in memory.restorable() if each.what == "request")
    memory.restore(request.name)
    memory.sleep()
    assert said in [hit.text for hit in memory.search("HIV")]
    assert any("HIV" in item.text for item in current(memory)) == said.startswith("Lembre")


def test_the_request_itself_gets_no_pack_and_offers_erasure(memory):
    talk(memory, "Remember that my daughter's school is Lincoln Elementary.")
    pack = memory.context("Forget what I told you about my daughter's school.", "s2")
    assert (pack.text, pack.update_request) == ("", ("erase",))


def test_a_topic_that_was_never_named_whole_is_found_if_only_one_turn_fits(memory):
    talk(memory, "My daughter goes to Lincoln Elementary.", "Good to know!", "I live in Recife.")
    talk(memory, "Forget what I told you about my daughter's school.", session="s2")
    assert not memory.search("Lincoln daughter school")
    assert memory.search("Recife")


def test_the_rest_of_the_turn_stays_and_what_is_said_later_is_remembered(memory):
    talk(memory, "I live in Recife. I am allergic to shrimp.", "Noted.", "Forget what I said about Recife.")
    assert [item.text for item in current(memory)] == ["I am allergic to shrimp."]
    talk(memory, "I live in Recife.", session="s2")
    memory.sleep()
    assert {hit.session for hit in memory.search("Recife")} == {"s2"}
    assert "I live in Recife." in [item.text for item in current(memory)]


def test_a_judge_that_reads_the_turn_later_makes_no_item_of_it(memory):
    talk(memory, "Fui diagnosticada com HIV em março. Trabalho de noite.", "Entendo.", FORGET)
    with memory._access.read() as tx:
        found = sentences_of(pipeline.turns.of_session(tx, "s1")[0])
    made = pipeline.store_findings(memory._access, [draft(Kind.FACT, s.text, [s]) for s in found], "user")
    assert [item.text for item in made] == ["Trabalho de noite."]


def test_the_summary_of_the_window_leaves_it_out(memory):
    talk(memory, "Quero um plano de dieta para quem tem HIV e anemia.", "Claro.", FORGET)
    assert memory.window("s1")[-1]["content"] == FORGET
    for number in range(6):
        talk(memory, "Certo, vamos lá. " * 20, f"Explique a etapa {number} da receita de bolo de milho.")
    window = memory.window("s1", 400)
    assert window[0]["role"] == "system"
    assert "HIV" not in str(window)


def test_the_folder_loses_it_at_once_even_as_a_tag(memory, project):
    talk(memory, "We decided to use Redis for the Falcon account.")
    memory.sleep()
    talk(memory, "Forget what I said about Falcon.", session="s2")
    assert "redis" not in everything_served(memory, project).lower()


def test_it_can_still_be_erased(memory):
    talk(memory, "Lembre que tenho HIV desde março.", "Certo.", FORGET)
    memory.erase("HIV")
    memory.sleep()
    assert "HIV" not in str([memory.turns("s1"), memory.items(), memory.restorable()])
