"""People change what they said in passing, and the memory must follow without losing what is true."""

from datetime import UTC, datetime, timedelta

import pytest

from soneca import Turn


def say(memory, *texts):
    """The person's turns, each answered with a nod."""
    start = datetime.now(UTC) - timedelta(hours=1)
    for number, text in enumerate(texts):
        at = start + timedelta(minutes=number)
        memory.record("s1", [Turn(role="user", text=text, at=at), Turn(role="assistant", text="Ok.", at=at)])


def held(memory):
    return [item.text for item in memory.items(status="validated") if item.kind != "session"]


@pytest.mark.parametrize(
    ("first", "second", "now"),
    [
        ("Our staging runs on port 8080", "actually it's 9090", "Our staging runs on port 9090."),
        ("O prazo é dia 10", "opa, errei, é dia 20", "O prazo é dia 20."),
        ("The wiki is in Notion", "oops, I meant Confluence", "The wiki is in Confluence."),
        ("We use npm here", "no wait, we use pnpm, not npm", "We use pnpm, not npm."),
        ("The API timeout is 30s", "bumped the API timeout to 60s", "Bumped the API timeout to 60s."),
        ("Usamos Redis pro cache", "tiramos o redis", "Tiramos o redis."),
        ("I live in Austin", "moved to Denver", "Moved to Denver."),
    ],
)
def test_a_change_said_in_passing_takes_effect_at_once(memory, first, second, now):
    say(memory, first, second)
    assert held(memory) == [now]
    memory.sleep()
    assert held(memory) == [now]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("We use Postgres for orders.", "dropped the postgres database and recreated it"),
        ("Usamos Postgres pros pedidos.", "desliguei o postgres sem querer"),
        ("We use Redis for the cache.", "I removed the redis import from utils.py"),
        ("We use Redis for the cache.", "sorry, Slack notification"),
        ("The API runs on port 3000.", "sorry, 2 minutes"),
        ("The API runs on port 3000.", "I moved the button to the left"),
        ("Remind me to email the auditor.", "opened the auditor email"),
        ("Preciso renovar o certificado amanhã.", "certificado nao renovado"),
    ],
)
def test_the_small_news_of_the_day_changes_nothing(memory, first, second):
    say(memory, first, second)
    assert [item.status for item in memory.items()] == ["validated"]


def test_an_agents_passing_news_ends_nothing(memory):
    say(memory, "The API timeout is 30s.")
    memory.record("s1", [Turn(role="assistant", text="Bumped the API timeout to 60s.")])
    assert held(memory) == ["The API timeout is 30s."]


@pytest.mark.parametrize(
    ("task", "report"),
    [
        ("Remind me to email the auditor", "emailed the auditor"),
        ("Preciso renovar o certificado amanhã", "certificado renovado"),
    ],
)
def test_a_bare_report_closes_its_task(memory, task, report):
    say(memory, task, report)
    assert [item.details.get("done") for item in memory.items()] == [True]


@pytest.mark.parametrize(
    "text",
    [
        "a gente usa docker em prod ne",
        "we use redis right",
        "let's use a print here to debug for now",
        "Bob said we should always use Kafka",
        "never worked for me",
        "released this morning",
    ],
)
def test_what_only_sounds_like_a_statement_yields_nothing(memory, text):
    say(memory, text)
    assert memory.items() == []


@pytest.mark.parametrize(("asked", "kept"), [(True, ["Use ints for the order ids."]), (False, [])])
def test_a_decision_that_the_pack_expected_is_kept_as_it_is_recorded(memory, asked, kept):
    question = "which should we pick for ids, uuid or ints?"
    if asked:
        assert memory.context(question, session="s1").update_request == ("decision",)
    memory.record("s1", [Turn(role="user", text="use ints for the order ids")])
    assert held(memory) == kept
    # The request is spent by the turn that answered it.
    memory.record("s1", [Turn(role="user", text="use a spinner for the upload form")])
    assert held(memory) == kept
