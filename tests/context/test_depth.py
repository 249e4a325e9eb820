import pytest

from soneca import BadInput, Memory, Turn


def chat(memory, *texts, session="s1"):
    memory.record(
        session, [Turn(role=("user", "assistant")[n % 2], text=text) for n, text in enumerate(texts)]
    )


@pytest.mark.parametrize(
    ("prompt", "depth", "intent"),
    [
        ("What is a closure?", 0, "NEW_TOPIC"),
        ("escreve uma função que inverte uma string", 0, "EXECUTION"),
        ("and the other one too", 1, "FOLLOW_UP"),
        ("agora faz o mesmo com aquele", 1, "FOLLOW_UP"),
        ("explain in more depth the reasoning behind our retry policy", 2, "DEEPENING"),
        ("qual escolhemos no fim, e qual foi o trade-off?", 2, "DECISION_MAKING"),
        ("that's wrong, the limit is lower", 3, "ERROR_CORRECTION"),
        ("tem certeza? antes você disse outra coisa", 3, "ERROR_CORRECTION"),
        ("imagine we had no servers at all, what could we build?", 4, "NEW_TOPIC"),
        ("bora fazer um brainstorm de ideias malucas", 4, "NEW_TOPIC"),
    ],
)
def test_depth_and_intent_describe_the_prompt(memory, prompt, depth, intent):
    chat(memory, "what is the rate limit?", "100 requests a minute.")
    pack = memory.context(prompt, session="s1")
    assert (pack.depth, pack.intent) == (depth, intent)
    assert pack.text == ""


def test_a_cue_inside_quoted_text_is_not_the_speakers(memory):
    assert memory.context('Translate to German: "That is wrong, are you sure about it?"').depth == 0


def test_the_embedder_reads_a_prompt_that_has_no_cue(models, project):
    with Memory.open(project) as memory:
        chat(memory, "when do we open?", "At nine.")
        prompt = "a bakery for astronauts living on Mars, a century hence"
        by_words, by_meaning = (memory.context(prompt, "s1", keywords_only=only) for only in (True, False))
        assert by_meaning.needs.exploration > by_words.needs.exploration


@pytest.mark.parametrize(
    "successor", ["Orders are stored in Postgres", "Orders are in Postgres instead of MySQL"]
)
def test_taking_up_a_retired_claim_goes_to_d3(memory, successor):
    old = memory.remember("Orders are stored in MySQL", kind="decision")
    new = memory.remember(successor, kind="decision", supersedes=old.id)
    pack = memory.context("add an index to the MySQL orders table", session="s1")
    assert (pack.depth, pack.needs.repair) == (3, 1.0)
    assert f"assumed “Orders are stored in MySQL” (no longer true); validated: “{successor}”" in pack.text
    assert set(pack.sources) == {old.id, new.id}
    assert "correction" not in pack.update_request


def test_asking_about_the_subject_of_a_retired_claim_gets_only_what_holds(memory):
    old = memory.remember("We deploy the shop on Fridays", kind="decision")
    new = memory.remember("We deploy the shop on Tuesdays", kind="decision", supersedes=old.id)
    pack = memory.context("which day do we deploy the shop?")
    assert pack.sources == (new.id,)
    assert pack.signals["contradicted_before"] == 1


def test_touching_a_disputed_claim_goes_to_d3(memory):
    item = memory.remember("The invoice service times out after 30 seconds")
    memory.feedback(item.id, good=False)
    pack = memory.context("raise the timeout of the invoice service")
    assert pack.depth == 3
    assert "disputed: “The invoice service" in pack.text


def test_entities_that_no_item_joins_are_far_apart(memory):
    memory.remember("Sessions are cached in Redis", kind="decision")
    memory.remember("Events go through Kafka", kind="decision")
    assert memory.context("do our Redis sessions affect Kafka events?").signals["entity_distance"] == 1
    memory.remember("The consumer copies Kafka offsets into Redis")
    assert "entity_distance" not in memory.context("do our Redis sessions affect Kafka events?").signals


def test_depth_two_follows_the_graph(memory):
    two_steps_away = memory.remember("Every S3 bucket is in sa-east-1")
    memory.remember("The ledger is kept in Postgres, backed up to S3", kind="decision")
    pack = memory.context("why did we choose Postgres for the ledger?")
    assert pack.depth == 2
    assert two_steps_away.id in pack.sources
    assert two_steps_away.id not in memory.context("add a Postgres table to the ledger").sources


def test_exploring_gets_principles_and_no_claims_of_agents(memory, project):
    liking = memory.remember("I prefer boring technology", kind="preference")
    with Memory.open(project, agent="codex") as agent:
        agent.remember("The checkout could use a queue")
    pack = memory.context("brainstorm wild ideas: what if the checkout did not exist?")
    assert (pack.depth, pack.sources) == (4, (liking.id,))


@pytest.mark.parametrize("asks_first", [True, False])
@pytest.mark.parametrize(
    ("kind", "question", "answer", "reply"),
    [
        (
            "decision",
            "should we use WebP or AVIF for thumbnails?",
            "I suggest we use WebP for all thumbnails. Want me to do that?",
            "ok, use WebP for the thumbnails",
        ),
    ],
)
def test_the_compiler_acts_on_the_update_request(memory, kind, question, answer, reply, asks_first):
    chat(memory, question, answer)
    if asks_first:
        assert memory.context(reply, session="s1").update_request == (kind,)
    chat(memory, reply)
    assert bool(memory.items(kind=kind)) == asks_first


def test_a_plan_and_a_profile_can_be_overridden(memory, configure):
    for table in ("orders", "refunds", "coupons"):
        memory.remember(f"The {table} table of the shop database has a soft delete column", kind="decision")
    prompt = "add a soft delete column to a table of the shop database"
    assert len(memory.context(prompt).sources) == 3
    configure('[context.plans.D0.lines]\nstate = 0\n[context.profiles.EXECUTION]\nprefer = ["task"]')
    pack = memory.context(prompt)
    assert (pack.text, pack.plan.prefer, pack.plan.lines["procedures"]) == ("", ("task",), 4)


@pytest.mark.parametrize(
    "toml",
    [
        "[context.plans.D9]\nhops = 1",
        "[context.plans.D1]\nhopps = 1",
        "[context.plans.D1]\nhops = -1",
        '[context.plans.D1]\nhops = "far"',
        "[context.plans]\nD1 = 3",
        "[context.profiles.EXECUTION.lines]\nnovels = 3",
    ],
)
def test_a_wrong_plan_is_refused_by_name(memory, configure, toml):
    configure(toml)
    with pytest.raises(BadInput, match=r"context\.(plans|profiles)"):
        memory.context("hello there")


@pytest.mark.parametrize(
    ("prompt", "depth"),
    [
        ("como você disse antes, deixa o limite baixo", 1),
        ("like you said, keep the limit low", 1),
        ("mas antes você disse outro limite", 3),
        ("qual o trade-off?", 2),
        ("does that hold for any API?", 2),
        ("vamos fazer um brainstorm", 4),
        ("give me an analogy", 4),
    ],
)
def test_a_short_cue_sets_the_depth_in_the_middle_of_a_chat(memory, prompt, depth):
    chat(memory, "what is the rate limit?", "100 requests a minute.")
    pack = memory.context(prompt, session="s1")
    assert (pack.depth, "correction" in pack.update_request) == (depth, depth == 3)


def test_repeating_a_mistake_that_was_corrected_in_a_chat_goes_to_d3(memory):
    chat(
        memory,
        "Qual o prazo de troca?",
        "O prazo de troca é de 7 dias.",
        "errado, o prazo de troca é de 30 dias",
    )
    assert memory.context("escreve o aviso do prazo de troca de 7 dias", session="s2").depth == 3
    assert memory.context("escreve o aviso do prazo de troca", session="s2").depth == 0


def test_a_risky_subject_asks_for_evidence(memory, configure):
    risky, plain = "what is the exit fee in the contract?", "what is the font in the logo?"
    assert [memory.context(prompt).plan.evidence for prompt in (risky, plain)] == [2, 0]
    configure("[context.plans.risky]\nevidence = 4")
    assert memory.context(risky).plan.evidence == 4


def test_asking_why_brings_the_debate_behind_a_decision(memory):
    reason = "Os pedidos exigem transações entre tabelas, então o Postgres é mais seguro."
    chat(memory, "Onde guardar os pedidos?", reason, "Decidimos guardar os pedidos no Postgres.")
    for number in range(8):
        chat(
            memory,
            f"why is report {number} empty?",
            "We did pick the wrong month.",
            session=f"other {number}",
        )
    assert "exigem transações" in memory.context("why did we pick Postgres?", session="later").text


@pytest.mark.parametrize(
    "prompt",
    [
        "volta ao dia 5 de março",
        "me mostra a conversa de 2026-03-05",
        "o que discutimos no dia 05/03/2026?",
        "show me the conversation from March 5",
        "go back to March 5th",
    ],
)
def test_a_day_can_be_revisited(memory, clock, prompt):
    for day, said in ("02", "O boleto vence cedo demais"), ("05", "O carrinho quebra no celular"):
        clock(f"2026-03-{day}T12:00:00Z")
        chat(memory, said, session=day)
    clock("2026-06-20T12:00:00Z")
    text = memory.context(prompt, session="later").text
    assert ("carrinho" in text, "boleto" in text) == (True, False)


def test_a_question_on_users_sessions_is_no_wish_to_revisit_a_day(memory, clock):
    clock("2026-03-02T12:00:00Z")
    memory.remember("Login sessions expire after 30 minutes", kind="fact")
    clock("2026-03-05T12:00:00Z")
    chat(memory, "The cart breaks on phones", session="morning")
    text = memory.context("Do login sessions from today expire after 30 minutes?", session="later").text
    assert ("expire" in text, "cart" in text) == (True, False)


def test_a_long_ordinary_request_is_not_taken_for_exploring(memory):
    memory.remember("I prefer boring technology", kind="preference")
    for prompt in (
        "quero um relógio de parede com alarme a cada hora",
        "como converter uma planilha para pdf com macros?",
    ):
        assert memory.context(prompt).text == "", prompt
