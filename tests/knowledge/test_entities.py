"""Names are recognised by the glossary or by their shape, and make items easier to find."""

import pytest

from soneca.language.entities import entities_in


def found(text):
    return [(entity.name, entity.type, text[entity.start : entity.end]) for entity in entities_in(text)]


@pytest.mark.parametrize("query", ["banco vetorial", "vector database"])
def test_an_item_is_found_by_what_its_tool_is(memory, query):
    memory.remember("Deploys happen on Tuesdays", kind="decision")
    item = memory.remember("Escolhemos pgvector", kind="decision")
    assert [hit.id for hit in memory.search(query)] == [item.id]


def test_an_item_is_found_by_an_alias(memory):
    item = memory.remember("The workers run on k8s", kind="fact")
    assert [hit.id for hit in memory.search("kubernetes")] == [item.id]


def test_aliases_share_a_name():
    assert found("pg16 ou postgres") == [("PostgreSQL", "tool", "pg"), ("PostgreSQL", "tool", "postgres")]


def test_unknown_names_are_told_by_their_shape():
    assert found(r"Dr. Okoye says the billing service calls getUser in src\auth.py on Zorblax") == [
        ("Okoye", "person", "Okoye"),
        ("billing-service", "service", "billing service"),
        ("getUser", "symbol", "getUser"),
        ("src/auth.py", "file", r"src\auth.py"),
        ("Zorblax", "name", "Zorblax"),
    ]


def test_an_everyday_word_is_a_name_only_when_meant_as_one():
    assert found("Go ahead and make the rust go away, just render it") == []
    assert found("It is written in Go") == [("Go", "tool", "Go")]
    assert found("os segredos ficam no vault") == [("Vault", "service", "vault")]
