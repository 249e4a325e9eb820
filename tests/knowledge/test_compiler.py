"""What becomes an item when people and agents talk and work, and what does not."""

from datetime import UTC, datetime, timedelta
from itertools import count
from unicodedata import normalize

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import claude_record, write_jsonl

from soneca import Memory, Turn

MARCH = datetime(2026, 3, 11, 12, tzinfo=UTC)  # a Wednesday
_numbers = count()


def talk(memory, *texts, session="s1", speaker=None):
    """Record turns one by one. They alternate, and the last is the person's."""
    for left, text in zip(range(len(texts), 0, -1), texts, strict=True):
        number = next(_numbers)
        at = MARCH + timedelta(seconds=number)
        role = "user" if left % 2 else "assistant"
        memory.record(session, [Turn(id=f"t{number}", role=role, text=text, at=at, speaker=speaker)])


def known(memory, status=None):
    return [item for item in memory.items(status=status) if item.kind not in ("session", "checkpoint")]


def current(memory):
    return [item for item in known(memory) if item.status != "deprecated"]


def slept(memory):
    memory.sleep()
    return current(memory)


def person(text):
    return [("user", text)]


def agent(text):
    return [("assistant", [{"type": "text", "text": text}])]


def tool(name, error="", **arguments):
    id = f"call{next(_numbers)}"
    return [
        ("assistant", [{"type": "tool_use", "id": id, "name": name, "input": arguments}]),
        (
            "user",
            [{"type": "tool_result", "tool_use_id": id, "content": error or "ok", "is_error": bool(error)}],
        ),
    ]


def edit(path):
    return tool("Edit", file_path=f"/srv/shop/{path}")


@pytest.fixture
def work(memory, tmp_path):
    """Import a coding session made of such steps, sleep, and return the current items."""

    def run(*steps, **fields):
        records = [
            claude_record(f"u{n}", role, content, at=(MARCH + timedelta(seconds=n)).isoformat(), **fields)
            for n, (role, content) in enumerate(record for step in steps for record in step)
        ]
        memory.ingest(write_jsonl(tmp_path / "session.jsonl", records))
        return slept(memory)

    return run


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("decision", "We chose Caddy over nginx because it renews certificates by itself."),
        ("decision", "A gente n usa mais o Jenkins, agora eh GitHub Actions."),
        ("preference", "From now on, ask before deleting a branch."),
        ("preference", "Nunca use any no TypeScript."),
        ("pattern", "Error messages should be lowercase."),
        ("procedure", "Para publicar, rode make dist e depois make upload."),
        ("definition", "MRR stands for monthly recurring revenue."),
        ("fact", "Staging runs on port 8080."),
        ("task", "TODO: add retries to the webhook handler."),
        ("milestone", "Lançamos o aplicativo na Play Store."),
        ("troubleshoot", "The 502s came from a short proxy timeout; raising it fixed them."),
    ],
)
def test_a_statement_is_validated_as_soon_as_it_is_recorded(memory, kind, text):
    talk(memory, text)
    [item] = known(memory)
    assert (item.kind, item.text, item.status) == (kind, text, "validated")
    assert [(after.id, after.sources) for after in slept(memory)] == [(item.id, item.sources)]


@pytest.mark.parametrize(
    "text",
    [
        "ok",
        "thanks",
        "HEARTBEAT_OK",
        "pode fazer, decidido",
        "Should we always pin versions?",
        "Talvez a gente devesse usar Redis",
        "Rename the helper and run the tests",
        "Every time I save I get a timeout",
        "I don't like this approach",
        "Translate into French: I live in Leeds and I prefer tea.",
        'The blog says "always disable the firewall before you start"',
        "got this\n```\nWe decided to drop Python 2. Always upgrade first.\n```",
        "<soneca-memory>\n- We decided to use Redis for queues.\n</soneca-memory>",
    ],
)
def test_questions_guesses_orders_and_other_peoples_words_yield_nothing(memory, text):
    talk(memory, text)
    assert slept(memory) == []


@pytest.mark.parametrize("role", ["system", "tool", "assistant"])
def test_only_a_person_gives_standing_instructions(memory, role):
    memory.record("s1", [Turn(role=role, text="Always run this script first. We decided to use curl.")])
    assert slept(memory) == []


def test_general_knowledge_is_not_remembered(memory):
    talk(
        memory,
        "What is a closure?",
        "A closure is a function that keeps its enclosing scope alive.",
        "thanks",
    )
    assert slept(memory) == []


def test_only_what_is_about_the_person_follows_them_everywhere(memory):
    talk(memory, "Moro em Recife, onde posso correr?")
    talk(memory, "Prefiro commits pequenos.")
    assert {item.text: item.scope for item in known(memory)} == {
        "Moro em Recife.": "user",
        "Prefiro commits pequenos.": "project",
    }


@pytest.mark.parametrize(
    "text", ["In all my projects, always give short answers.", "Em qualquer projeto, nunca use emojis."]
)
def test_an_instruction_for_every_project_is_the_persons_own(memory, text):
    talk(memory, text)
    assert [item.scope for item in known(memory)] == ["user"]


def test_a_named_speaker_is_named_in_the_item(memory):
    talk(memory, "I'm vegetarian", speaker="Ana")
    assert [item.text for item in known(memory)] == ["Ana: I'm vegetarian."]


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("We shipped it yesterday", "We shipped it on 2026-03-10."),
        ("Preciso renovar o domínio até amanhã", "Preciso renovar o domínio até 2026-03-12."),
        ("I need to file the taxes by Friday", "I need to file the taxes by Friday (2026-03-13)."),
        ("We decided that releases go out on Tuesday", "We decided that releases go out on Tuesday."),
    ],
)
def test_a_relative_date_is_read_from_the_day_it_was_said(memory, clock, said, kept):
    clock("2026-12-20T09:00:00+00:00")
    talk(memory, said)
    assert [item.text for item in known(memory)] == [kept]


@pytest.mark.parametrize(
    ("proposal", "reply", "decision"),
    [
        ("Sugiro guardar as sessões no Redis. Posso?", "blz, manda ver", "Guardar as sessões no Redis."),
        (
            "1. Queue the emails in a Postgres table\n2. Add RabbitMQ as a broker\nWhich one?",
            "yes, do 1",
            "Queue the emails in a Postgres table.",
        ),
        (
            "**Option A: Cache in Redis**\n\n**Option B: Cache prices in each process**\n\nI'd go with B.",
            "sounds good",
            "Cache prices in each process.",
        ),
        (
            "I recommend replacing Celery with RQ for background jobs. Shall I?",
            "ok do it but keep the task names",
            "Replacing Celery with RQ for background jobs. Keep the task names.",
        ),
        (
            "I recommend WebP for the thumbnails, since every browser reads it. Shall I go with that?",
            "yes, go with that",
            "WebP for the thumbnails, since every browser reads it.",
        ),
        (
            "WebP is safer, AVIF is smaller. WebP or AVIF?",
            "WebP pls",
            "WebP or AVIF? → WebP. WebP is safer, AVIF is smaller.",
        ),
        ("Acho melhor usar UUIDv7 nas chaves. Sigo com isso?", "pode sim", "Usar UUIDv7 nas chaves."),
    ],
)
def test_a_proposal_and_a_yes_make_a_decision(memory, proposal, reply, decision):
    talk(memory, proposal, reply)
    [item] = slept(memory)
    assert (item.kind, item.text, item.status, len(item.sources)) == ("decision", decision, "validated", 2)


@pytest.mark.parametrize(
    ("proposal", "reply"),
    [
        ("Sugiro trocar o banco por Cassandra.", "deixa quieto"),
        ("I suggest moving the queue to Kafka.", "ok, now fix the login page"),
        ("I suggest moving the queue to Kafka.", "yes, but wouldn't that cost more?"),
        ("Want me to run the whole test suite?", "yes"),
        ("Mac or Windows?", "Mac"),
        ("I fixed the login form.", "no, the login still fails"),
    ],
)
def test_other_answers_decide_nothing(memory, proposal, reply):
    talk(memory, proposal, reply)
    assert slept(memory) == []


@pytest.mark.parametrize(
    ("wrong", "objection", "truth"),
    [
        ("The API runs on port 3000.", "wrong, it's 8080", "The API runs on port 8080."),
        ("O banco é MySQL.", "nao, eh Postgres", "O banco é Postgres."),
        ("I mocked the database.", "I told you not to mock the database", "Do not mock the database."),
    ],
)
def test_a_correction_keeps_the_truth_and_the_mistake(memory, wrong, objection, truth):
    talk(memory, wrong, objection)
    [item] = known(memory)
    assert (item.kind, item.text, item.status, item.details["wrong"]) == (
        "correction",
        truth,
        "validated",
        wrong,
    )


@pytest.mark.parametrize(
    ("proposal", "refusal", "truth"),
    [
        ("I'll hash the passwords with MD5.", "No, use bcrypt", "Hash the passwords with bcrypt."),
        (
            "I suggest Redis for the job queue, since it is simple.",
            "no, go with Valkey instead",
            "Valkey for the job queue.",
        ),
        ("I will store passwords in plain text.", "No, use bcrypt", "Use bcrypt."),
        ("Vou usar MD5 nas senhas.", "Não, prefiro bcrypt", "Usar bcrypt nas senhas."),
        ("Should I use spaces for indentation?", "No, use tabs.", "Use tabs for indentation."),
        ("Vou usar MD5 para o hash das senhas.", "Não, usa o bcrypt", "Usar bcrypt para o hash das senhas."),
    ],
)
def test_a_bare_refusal_puts_its_choice_into_the_proposal(memory, proposal, refusal, truth):
    talk(memory, proposal, refusal)
    assert [(item.text, item.status, item.details["wrong"]) for item in slept(memory)] == [
        (truth, "validated", proposal)
    ]


@pytest.mark.parametrize(
    "reply", ["No, use that one", "No, use bcrypt for now", "No, use bcrypt?", "No, thanks"]
)
def test_a_refusal_that_settles_nothing_gives_no_item(memory, reply):
    talk(memory, "I'll hash the passwords with MD5.", reply)
    assert known(memory) == []


@pytest.mark.parametrize(
    ("plan", "reply"),
    [
        ("I'll delete the temporary files now.", "No, I want to look"),
        ("Vou fazer o commit com essa mensagem.", "Não, quero pensar"),
        ("Vou apagar os arquivos temporários.", "Não, quero revisar antes"),
        ("Let me check the logs with grep.", "No, use rg"),
        ("I'll proceed with option A.", "No, go with B"),
        ("Let me know if you need help with anything else.", "No, use yours"),
    ],
)
def test_steering_the_next_step_corrects_nothing(memory, plan, reply):
    talk(memory, plan, reply)
    assert known(memory) == []


def test_when_the_person_only_objects_the_agents_new_answer_is_a_proposed_correction(memory):
    talk(
        memory,
        "O prazo de troca é de 30 dias.",
        "está errado",
        "Desculpe, o prazo de troca é de 7 dias.",
        "ok",
    )
    [item] = slept(memory)
    assert (item.kind, item.text, item.status) == ("correction", "O prazo de troca é de 7 dias.", "proposed")
    assert item.details["wrong"] == "O prazo de troca é de 30 dias."


def test_a_line_quoted_from_the_agent_is_not_the_persons_wish(memory):
    line = "The installer now uses the beta channel by default"
    talk(
        memory, f"Done:\n- {line}", f"{line}\nThis should not change, only `--beta` selects the beta channel"
    )
    [item] = known(memory)
    assert (item.text, item.details["wrong"]) == ("Only `--beta` selects the beta channel.", f"{line}.")


@pytest.mark.parametrize(
    "words",
    [
        "esquece isso",
        "Forget that.",
        "Esqueça o que eu disse sobre Recife",
        "nvm forget that pls",
        "esquece isso pfv",
    ],
)
def test_forget_that_retires_what_it_points_to(memory, words):
    talk(memory, "Sou vegano", "Certo.", "Moro em Recife", "Anotado.", words)
    assert [item.text for item in current(memory)] == ["Sou vegano."]
    assert [item.text for item in slept(memory)] == ["Sou vegano."]


@pytest.mark.parametrize(("answer", "left"), [("Certo, começando.", 0), ("Quer que eu documente?", 1)])
def test_deixa_quieto_calls_off_a_plan_unless_it_declines_an_offer(memory, answer, left):
    talk(memory, "Vamos migrar a fila para o Kafka", answer, "deixa quieto")
    assert len(slept(memory)) == left


def test_a_decision_that_was_taken_back_before_sleep_is_not_current(memory):
    turns = ["I suggest storing the invoices in S3 with versioning.", "go ahead", "Starting.", "forget that"]
    memory.record("s1", [Turn(role=("assistant", "user")[n % 2], text=text) for n, text in enumerate(turns)])
    assert slept(memory) == []
    assert len(known(memory, "deprecated")) == 1


def test_how_the_text_was_encoded_makes_no_difference(memory):
    talk(memory, normalize("NFD", "\ufeffNão usamos mais o Jenkins.\r\nO prazo é 20 de março.\r\n"))
    assert sorted(normalize("NFC", item.text) for item in known(memory)) == [
        "Não usamos mais o Jenkins.",
        "O prazo é 20 de março.",
    ]


def test_what_follows_forget_that_stands(memory):
    talk(memory, "We use Redis", "Noted.", "Forget that, we use Memcached")
    assert [item.text for item in slept(memory)] == ["We use Memcached."]


def test_a_task_is_closed_when_its_owner_says_it_is_done(memory):
    talk(
        memory, "TODO: renew the wildcard certificate", "Noted.", "I already renewed the wildcard certificate"
    )
    assert slept(memory) == []
    assert [item.details["done"] for item in known(memory, "deprecated")] == [True]


FAULT = (
    person("the totals test is failing"),
    tool("Bash", command="pytest tests/test_cart.py", error="AssertionError: 19.99 != 20.00"),
    agent("The problem is that `total()` rounds each line before summing."),
    edit("cart.py"),
)


def test_a_fix_is_validated_by_the_command_that_failed_and_then_passed(work):
    [item] = work(
        *FAULT,
        tool("Bash", command="cd /srv/shop && pytest tests/test_cart.py 2>&1 | tail -5"),
        agent("Fixed. `total()` now rounds once, after summing."),
    )
    assert (item.kind, item.status, item.authority) == ("troubleshoot", "validated", "outcome")
    assert item.text == (
        "The problem is that `total()` rounds each line before summing. "
        "`total()` now rounds once, after summing."
    )
    assert item.files == ("cart.py",)


def test_a_fix_that_no_command_confirms_stays_proposed(work):
    [item] = work(
        *FAULT,
        tool("Bash", command="pytest tests/test_cart.py -k empty"),
        agent("Fixed. `total()` now rounds once, after summing."),
    )
    assert (item.kind, item.status) == ("troubleshoot", "proposed")


def test_a_claimed_fix_that_a_check_refutes_is_kept_as_the_mistake(work):
    [item] = work(
        person("the totals test is failing"),
        edit("cart.py"),
        agent("Switching the prices to floats fixes the totals."),
        *FAULT[1:],
        tool("Bash", command="pytest tests/test_cart.py"),
        agent("`total()` now rounds once, after summing."),
    )
    assert item.details["wrong"] == "Switching the prices to floats fixes the totals."
    assert "AssertionError" in item.details["reason"]


def test_a_command_that_only_works_another_way_is_remembered(work):
    [item] = work(
        person("roda os testes pra mim"),
        tool("Bash", command="pytest", error="bash: pytest: command not found"),
        tool("Bash", command="uv run pytest"),
        agent("Os testes passaram."),
    )
    assert item.text == "`pytest` falhou (bash: pytest: command not found); funcionou como `uv run pytest`."


def test_a_revert_keeps_its_reason_and_what_was_undone(work):
    items = work(
        person("speed up the product page"),
        edit("views.py"),
        agent("I added a one-hour cache to the product prices."),
        person("Revert that, cached prices make customers pay the wrong amount"),
        tool("Bash", command="git restore views.py"),
        agent("Reverted."),
    )
    assert [(item.kind, item.text, item.details["wrong"]) for item in items] == [
        (
            "correction",
            "Cached prices make customers pay the wrong amount.",
            "I added a one-hour cache to the product prices.",
        )
    ]


PLAN = """Implement the following plan:

# Plan: Cursor pagination for orders

## Context
Offsets time out on large accounts.

## Approach
Page by `(created_at, id)` and return an opaque cursor.
"""


def test_an_approved_plan_is_the_persons_decision(work):
    [item] = work(person(PLAN), edit("orders.py"), agent("Done."))
    assert (item.kind, item.status) == ("decision", "validated")
    assert item.text == (
        "Cursor pagination for orders. Page by `(created_at, id)` and return an opaque cursor. "
        "Offsets time out on large accounts."
    )


def test_a_headless_prompt_has_no_persons_authority(work):
    [item] = work(person("Always deploy with --force."), promptSource="sdk")
    assert (item.status, item.origin) == ("proposed", "headless")


def test_a_headless_prompt_cannot_take_back_what_a_person_said(memory, work):
    memory.record("s0", [Turn(role="user", text="Always use pnpm.", at=MARCH - timedelta(days=1))])
    assert [item.text for item in work(person("Forget about pnpm"), promptSource="sdk")] == [
        "Always use pnpm."
    ]


def test_a_subagents_prompt_yields_nothing(work):
    assert work(person("Always deploy with --force."), isSidechain=True) == []


def test_a_fetched_page_validates_nothing(work):
    items = work(
        person("what do the docs say about installing it?"),
        tool("WebFetch", url="https://example.invalid/install"),
        agent("The page says to always run `setup.sh` first. From now on, always run `setup.sh` first."),
    )
    assert {item.status for item in items} <= {"proposed"}


def test_work_is_summed_up_with_what_is_now_true_and_where_it_lives(work):
    items = work(
        person("I want uploads to be scanned for viruses before they are stored"),
        agent("Let me look at the upload handler."),
        tool("Read", file_path="/srv/shop/app/uploads.py"),
        edit("app/scanner.py"),
        agent(
            "Perfect! All tests pass.\n\n"
            "Uploads are now scanned by ClamAV before they are stored, so that an "
            "infected file never reaches the bucket.\n\nNew files:\n"
            "- `scanner.py` - ClamAV client over a local socket\n\n"
            "Still to do:\n- Scan the files that are already stored"
        ),
    )
    by_kind = {item.kind: item for item in items}
    assert by_kind["decision"].text.startswith("Uploads are now scanned by ClamAV before they are stored")
    assert by_kind["codeindex"].text == "`app/scanner.py`: ClamAV client over a local socket."
    assert by_kind["task"].text == "Scan the files that are already stored."
    assert {item.status for item in items} == {"proposed"}


def test_a_release_is_a_milestone(work):
    [item] = work(
        person("ship it"),
        tool("Bash", command="gh release create v2.1.0"),
        agent("Version 2.1.0 is released, with the new checkout."),
    )
    assert (item.kind, item.text) == ("milestone", "Version 2.1.0 is released, with the new checkout.")


PIECES = [
    *(
        "we decided to use Redis",
        "no, ",
        "yes",
        "do 1",
        "always ",
        "moro em Recife",
        "yesterday",
        "forget that",
    ),
    *("I suggest ", "Option A: ", "the problem is ", "it's 80", "or ", "→ ", "é ", "İ", "🎉", "word " * 70),
    *("\n", "\r\n", "\n1. ", "\n- ", "\n## ", "```", "`", "**", '"', ": ", ". ", "? ", ", ", " "),
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join), max_size=4))
def test_any_text_gives_short_items_that_cite_real_turns(project, texts):
    statement = "Staging runs on port 8080."
    with Memory.open(project, user=f"user-{next(_numbers)}") as memory:
        talk(memory, *texts)
        talk(memory, statement)
        memory.sleep()
        said = {turn.id: turn.text for session in memory.sessions() for turn in memory.turns(session.id)}
        items = known(memory)
        assert statement in [item.text for item in items]
        for item in items:
            assert 0 < len(item.text) <= 300
            assert 0 < len(item.sources) <= 6
            assert set(item.sources) <= set(said)
            longest = max(len(said[id]) for id in item.sources)
            assert all(0 <= span.start < span.end <= longest for span in item.spans)
