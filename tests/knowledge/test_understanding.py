"""The local models, through the facade. None of these texts is among those that they were trained on."""

import logging
from pathlib import Path

import pytest
from talking import current, known, talk

from soneca import Memory


@pytest.fixture
def learned(models, memory):
    """Call it to index and sleep, and get the items that hold."""

    def learn():
        memory.index()
        memory.sleep()
        return current(memory)

    return learn


@pytest.mark.parametrize(
    ("said", "kind", "words", "not_words"),
    [
        (["as I'm diabetic, which of these desserts is the safest?"], "fact", "diabetic", "desserts"),
        (["me indica um filme pra ver com a minha filha, ela tem 9 anos"], "fact", "9 anos", "indica"),
        (["you keep forgetting to run the formatter before committing"], "preference", "formatter", None),
        (["nobody asked you to merge that. ask me first next time"], "preference", "first", None),
        (["ugh, why did you stub the queue? use the real one"], "preference", "queue", None),
        (
            ["I suggest storing the thumbnails in S3 rather than in the database. Shall I?", "yes, go ahead"],
            "decision",
            "S3",
            "Shall",
        ),
        (["O prazo de troca é de 60 dias.", "negativo, o certo são 45 dias"], "correction", "troca", "60"),
    ],
)
def test_a_lasting_statement_is_cut_out_of_its_turn(memory, learned, said, kind, words, not_words):
    talk(memory, *said)
    [item] = learned()
    assert (item.kind, item.status) == (kind, "validated")
    assert words in item.text
    assert not_words is None or not_words not in item.text


def test_what_is_said_once_in_mid_conversation_is_found(memory, learned):
    for session, text in enumerate(
        ("ask before you merge", "I have coeliac disease.", "I'm terrified of dogs.")
    ):
        talk(memory, "What is the capital of Peru?", "Lima.", text, session=f"s{session}")
    assert len(learned()) == 3


def test_what_is_not_meant_gives_no_item(memory, learned):
    for session, said in enumerate(
        [
            ["Let's role-play for my Italian class. I moved to Turin and I work as a baker now."],
            ["Can you summarise this article for me?\n\nWe decided to use Cassandra for invoices."],
            *[["Is this tip any good?\n\nOur onboarding guide\n\nAlways rebase onto production."]] * 3,
            ["quem me dera morar na praia e trabalhar só de manhã"],
            ["I fixed these:\n- renamed the helper\n- removed the unused import", "commit and push please"],
        ]
    ):
        talk(memory, *said, session=f"s{session}")
    assert [item.text for item in learned()] == []


@pytest.mark.parametrize(
    ("before", "after", "old", "new"),
    [
        (
            "let's use Mocha for the API tests",
            "Mocha is too slow, move us over to Vitest",
            "Mocha for",
            "Vitest",
        ),
        (
            "I take 20mg of fluoxetine every morning.",
            "Saw my doctor today, she upped it to 40.",
            "20mg",
            "40",
        ),
        ("Trabalho no Bradesco como analista", "Saí do banco! Segunda começo na Stone", "Bradesco", "Stone"),
    ],
)
def test_a_change_in_other_words_is_never_left_alone(memory, learned, before, after, old, new):
    talk(memory, before, session="monday")
    talk(memory, after, session="friday")
    [now] = [item for item in learned() if new in item.text]
    [was] = [item for item in known(memory) if old in item.text]
    assert was.superseded_by == now.id or now.id in was.conflicts


def test_unrelated_news_and_other_people_leave_a_fact_alone(memory, learned):
    talk(memory, "I am allergic to walnuts.", speaker="Noah")
    talk(memory, "I work as a nurse.", speaker="Noah")
    talk(memory, "I'm feeling great now.", speaker="Noah", session="s2")
    talk(memory, "I quit my job and teach piano these days.", speaker="Iris", session="s2")
    talk(memory, "I like cycling.", session="s3")
    talk(memory, "I like jazz.", session="s3")
    held = learned()
    assert held == known(memory)
    assert len(held) >= 3
    assert [item.text for item in held if item.conflicts] == []


def test_rewordings_are_one_item_with_every_source(memory, learned):
    for session, text in enumerate(
        ("Sempre use ULID nos ids", "lembra: ids sempre ULID", "De novo: ULID nos ids!")
    ):
        talk(memory, text, session=f"s{session}")
    [item] = learned()
    assert len(item.sources) == 3


def test_a_request_becomes_a_habit_only_when_it_is_made_again(memory, learned):
    talk(memory, "Fixed the rounding.", "can you add a test for that?")
    assert learned() == []
    talk(memory, "The retry is in.", "please write a test that covers this too", session="s2")
    talk(memory, "Done.", "is there a test for the new flag? if not, add one", session="s3")
    [habit] = learned()
    assert "test" in habit.text
    assert (habit.status, len(habit.sources)) == ("validated", 3)


def test_what_is_remembered_is_compared_at_the_next_sleep(memory, learned, each_store):
    old = memory.remember("The invoices are emailed by Mailgun")
    new = memory.remember("we switched invoice emails over to Postmark")
    again = memory.remember("Postmark is what sends the invoice emails")
    assert [item.id for item in learned()] == [new.id]
    assert [memory.get(item.id).superseded_by for item in (old, again)] == [new.id, new.id]


def test_closing_a_session_has_the_models_read_it(models, project):
    with Memory.open(project, user="ana") as ana:
        ana.index()
        talk(ana, "sou intolerante a lactose, o que eu levo pro piquenique?")
        assert known(ana) == []
        ana.close_session("s1")
        assert ["lactose" in item.text for item in known(ana)] == [True]


def test_without_the_models_it_says_so_once_and_catches_up(memory, caplog, request):
    talk(memory, "my two greyhounds get carsick, any tips for a long drive?")
    with caplog.at_level(logging.WARNING):
        memory.sleep()
        talk(memory, "thanks", session="s2")
        memory.sleep()
    assert (known(memory), caplog.text.count("rules only")) == ([], 1)
    assert ["greyhounds" in item.text for item in request.getfixturevalue("learned")()] == [True]


@pytest.fixture
def misread(models, project):
    """What release 625fcd4 made of a role-play and of small talk, beside what a person stated and pinned."""
    with Memory.open(project) as memory:
        memory.ingest(Path(__file__).with_name("misread.jsonl"))
        memory.index()
        yield memory


def test_reading_again_withdraws_what_does_not_stand_and_brings_back_what_it_retired(misread):
    def held():
        return sorted(item.text for item in known(misread, "validated"))

    before = held()
    assert not [text for text in before if "walnuts" in text]
    preview = misread.sleep(reread=True, dry_run=True)
    assert held() == before
    report = misread.sleep(reread=True)
    assert sorted(change.text for change in preview.changes) == sorted(
        change.text for change in report.changes
    )
    after = " ".join(held())
    assert [
        word for word in ("walnuts", "Porto", "Tuesdays", "Cassandra", "asthma") if word not in after
    ] == []
    assert [word for word in ("Turin", "doing well") if word in after] == []
    assert not misread.sleep(reread=True, dry_run=True).changes
    misread.undo_sleep()
    assert held() == before
