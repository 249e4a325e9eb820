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


@pytest.mark.parametrize(
    "text",
    [
        "Follow the Best Practices, and with kind Regards",
        "It ends in </script> or </div>, and lists all .tsx files",
        "rows(1).filter(odd)\n  .map(half)",
        "## Implementation Approach\n1. **Graceful Shutdown** - Already there",
    ],
)
def test_markup_and_title_case_name_nothing(text):
    assert found(text) == []


def test_a_name_may_hold_an_everyday_word_and_a_path_may_start_at_the_root():
    names = [name for name, *_ in found("## Our visit to Best Buy today\nsee /etc/hosts, /a.txt and .env")]
    assert names == ["Best Buy", "/etc/hosts", "/a.txt", ".env"]
