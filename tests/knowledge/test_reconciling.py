"""What a second statement does to a first, with no model: repeats it, replaces it, conflicts, or nothing."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from soneca import Memory, Turn
from soneca.judges.findings import Relation
from soneca.judges.relation import given_up, may_merge, relate


def outcome(memory, first, second):
    old, new = memory.remember(first, kind="fact"), memory.remember(second, kind="fact")
    if old.id == new.id:
        return "merged"
    assert memory.get(new.id).status == "validated"
    old = memory.get(old.id)
    if old.status == "deprecated":
        return "retired"
    return "linked" if new.id in old.conflicts else "apart"


def test_moving_house_makes_the_old_city_history(memory):
    recife = memory.remember("Moro em Recife", kind="fact")
    curitiba = memory.remember("Me mudei para Curitiba", kind="fact")
    assert [item.id for item in memory.items(status="validated")] == [curitiba.id]
    assert memory.get(recife.id).superseded_by == curitiba.id


def test_a_change_that_is_said_again_retires_what_came_back_meanwhile(memory):
    for text in ["Moro em Recife", "Me mudei para Curitiba"] * 2:
        memory.remember(text, kind="fact")
    assert [item.text for item in memory.items(status="validated")] == ["Me mudei para Curitiba"]


def test_correcting_an_agents_sentence_retires_the_item_that_it_repeated(memory, project):
    with Memory.open(project, agent="codex") as agent:
        claim = agent.remember("The orders database is MySQL")
    objection = "No, that's wrong. The orders database is PostgreSQL."
    memory.record("s1", [Turn(role="assistant", text=f"{claim.text}."), Turn(role="user", text=objection)])
    assert memory.get(memory.get(claim.id).superseded_by).text == "The orders database is PostgreSQL."


def test_a_port_in_production_leaves_the_port_in_staging(memory):
    assert outcome(memory, "Staging runs on port 8080", "Production now runs on port 443") == "apart"


def test_one_preference_in_three_wordings_is_one_item_with_three_sources(memory):
    wordings = [
        "I prefer short answers.",
        "ok, i prefer short answers",
        "Remember that I prefer short answers!",
    ]
    for number, text in enumerate(wordings):
        memory.record(f"s{number}", [Turn(id=f"t{number}", role="user", text=text)])
    memory.sleep()
    [item] = [item for item in memory.items() if item.kind in ("preference", "rule")]
    assert sorted(item.sources) == ["t0", "t1", "t2"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("usamos redis", "não usamos mais redis"),
        ("Use pnpm, never npm", "Use npm, never pnpm"),
        (
            "Trocamos o Chef pelo Ansible na infraestrutura",
            "Trocamos o Ansible pelo Pulumi na infraestrutura",
        ),
        ("Builds run on Zorblax", "Builds run on Quuxify instead of Zorblax"),
        ("We use Redis for the cache", "We no longer use Redis for the cache"),
        ("We use Redis for the cache", "We now use Valkey for the cache instead of Redis"),
        ("The API runs on port 8080", "The API runs on port 9090"),
        ("The timeout is 30 seconds", "The timeout is now 30 minutes"),
        ("Deploy on Fridays", "Deploy on Tuesdays"),
        ("A retro é às 14h", "A retro é às 15h30"),
        ("Always squash commits", "Never squash commits"),
        ("I live in Austin", "I moved to Denver"),
        ("We moved the database from MySQL to Postgres", "We moved the database from Postgres back to MySQL"),
    ],
)
def test_a_plain_change_retires_the_old_item(memory, first, second):
    assert outcome(memory, first, second) == "retired"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The database is PostgreSQL", "the database is postgres."),
        ("The session expires after 60 minutes", "The session expires after one hour"),
        ("Always use pnpm, never npm", "Use pnpm instead of npm"),
        ("We decided to use pnpm", "Let's use pnpm"),
    ],
)
def test_the_same_in_other_words_is_merged(memory, first, second):
    assert outcome(memory, first, second) == "merged"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The timeout is 30 seconds", "The timeout is 30 minutes"),
        ("The licence costs $10", "The licence costs R$ 10"),
        ("We use Python 3.1", "We use Python 3.10"),
        ("Requires Python >= 3.10", "Requires Python <= 3.10"),
        ("The offset is 5", "The offset is -5"),
        ("Strict mode is on", "Strict mode is off"),
        ("Run migrations before the deploy", "Run migrations after the deploy"),
        ("Ana reports to Bob", "Bob reports to Ana"),
        ("core imports ui", "ui imports core"),
        ("The bucket is assets-eu", "The bucket is assets-us"),
        ("Go with plan B", "Go with plan A"),
        ("I like coriander", "I hate coriander"),
        ("The status is ✅", "The status is ❌"),
        ("use git branch -d", "use git branch -D"),
        ("The cap is 10 Mb", "The cap is 10 MB"),
    ],
)
def test_a_changed_value_is_never_merged_away(memory, first, second):
    assert outcome(memory, first, second) != "merged"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("We use Postgres", "Should we switch to MySQL?"),
        ("We use Postgres", "We decided not to switch to MySQL"),
        ("The shop accepts Visa", "The shop now accepts Amex too"),
        ("Moro em Recife", "Minha irmã se mudou para Curitiba"),
        ("Trabalho na Embraer", "O Ubaldo passou a trabalhar na Vale"),
        ("The cart service uses MySQL", "The reviews service moved from MySQL to Postgres"),
        ("O painel é em React", "Removemos o lodash do painel"),
        ("The office opens at 8", "Tomorrow the office opens at 10"),
        ("We use Postgres for storage and Redis for cache", "The cache moved from Redis to Memcached"),
        ("Released version 1.2.0", "Released version 1.3.0"),
        ("The users table has a phone column", "Drop the fax column from the users table"),
        ("A loja abre às 9h", "A loja passou a fechar às 20h"),
        ("Tenant 1 uses shard 7", "Tenant 2 uses shard 8"),
        ("We use Redis for caching", "We no longer use Redis for the job queue"),
        ("Usamos Kafka pros eventos", "Trocamos Kafka por SQS pros emails"),
        ("A API exige autenticação", "Em dev a API não exige mais autenticação"),
        ("Tomo café de manhã", "Não tomo mais café à noite"),
        ("We use Datadog for metrics", "Logs moved from Datadog to Loki"),
        ("We support Safari", "Dropped support for Safari 12"),
        ("Usamos MySQL no legado", "No sistema novo trocamos MySQL por Postgres"),
        ("Passwords are hashed with bcrypt", "API keys are now hashed with SHA-256 instead of bcrypt"),
        ("O app roda no Android", "O app não roda mais no Android 8"),
        ("Uso VS Code pra Python", "Pra Java troquei o VS Code pelo IntelliJ"),
        ("Usamos Redis", "Subi a memória do Redis pra 4GB"),
        ("The backend is Django", "Our competitor ditched Django for Rails"),
        ("A gente usa Slack", "O cliente trocou o Slack pelo Teams"),
        ("The EU region has 4 workers", "Scaled the US region to 10 workers"),
        ("The timeout is 30s", "The timeout for Acme is now 60s"),
        ("The limit is 100 for tenant 1", "The limit is 100 for tenant 2"),
    ],
)
def test_what_is_still_true_is_kept(memory, first, second):
    assert outcome(memory, first, second) in ("apart", "linked")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I like running.", "I like tea."),
        ("I like Redis", "I like Valkey"),
        ("Evan: I am allergic to peanuts.", "Evan: I'm doing well now."),
        ("Ana: I live in Recife.", "Bob: I moved to Curitiba."),
        ("Crate 3 is heavy", "Crate 4 is heavy"),
        ("I live in Recife", "I moved to Vitest"),
    ],
)
def test_what_can_be_true_together_is_not_even_linked(memory, first, second):
    assert outcome(memory, first, second) == "apart"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("We use Jenkins for CI", "We use Buildkite for CI"),
        ("The wiki is on Confluence", "Trocamos o Confluence pelo Notion"),
    ],
)
def test_a_likely_change_that_is_not_sure_is_linked(memory, first, second):
    assert outcome(memory, first, second) == "linked"


QUALIFIED = [
    ("The {} region runs on port 8080", "The {} region now runs on port 9090"),
    ("Backups are kept for 30 days in {}", "Backups are now kept for 90 days in {}"),
    ("We use Stripe for {} customers", "We now use Adyen for {} customers"),
    ("The {} team uses Jira", "The {} team switched from Jira to Linear"),
    ("Logging is enabled for {}", "Logging is now disabled for {}"),
    ("The rate limit is 100 for tenant {}", "The rate limit is now 200 for tenant {}"),
    ("O timeout do cliente {} é 30s", "O timeout do cliente {} agora é 60s"),
    ("A região {} usa Redis", "A região {} agora usa Valkey"),
]


@pytest.mark.parametrize(("first", "second"), QUALIFIED)
def test_a_change_for_one_leaves_what_holds_for_another(first, second):
    for one, other in [("EU", "US"), ("UK", "US"), ("C", "D"), ("Acme", "Globex"), ("Alice", "Bob")]:
        assert relate(first.format(one), second.format(other)).relation is not Relation.REPLACES, one
        assert relate(first.format(one), first.format(other)).relation is not Relation.SAME, one


@pytest.mark.parametrize(
    ("first", "second", "may"),
    [
        ("I prefer short answers", "Prefiro respostas curtas", True),
        ("A retro é sexta às 14h", "The retro is on Fridays at 2pm", True),
        ("O prazo é de 2 semanas", "The deadline is 14 days", True),
        ("Never push to main", "Avoid pushing to main", True),
        ("Don't push without asking", "Ask before you push", True),
        ("Use pnpm, not npm", "Sempre use pnpm", True),
        ("Sempre use UUID nas chaves", "chaves sempre UUID", True),
        ("The cap is 10 Mb", "O limite é 10 MB", False),
        ("The timeout is 30 seconds", "O timeout é de 30 minutos", False),
        ("Delete with git branch -d", "Use git branch -D", False),
        ("Always squash the commits", "Don't squash commits", False),
        ("Use pnpm, not npm", "Use npm, not pnpm", False),
        ("Ana reports to Bob", "Bob reports to Ana", False),
        ("Ana: I like tea", "Bob: I like tea", False),
    ],
)
def test_a_rewording_may_be_merged_unless_a_value_or_the_polarity_differs(first, second, may):
    assert may_merge(first, second) == may


def test_what_was_given_up_is_named_as_it_was_written():
    assert given_up("We now use Valkey for the cache instead of Redis.") == ["Redis"]
    assert given_up("Should we use Valkey instead of Redis?") == []


def test_the_reason_names_what_changed_in_the_users_language(monkeypatch):
    assert relate("The port is 80", "The port is now 443").reason == "80 → 443"
    monkeypatch.setenv("SONECA_LANG", "pt")
    assert relate("Usamos Redis", "Não usamos mais Redis").reason == "não vale mais “Redis”"


@given(st.integers(0, 10**6), st.integers(1, 10**6), st.sampled_from(["", " ms", "MB", "%", " dias"]))
def test_two_numbers_are_never_the_same(number, step, unit):
    verdict = relate(f"O limite é {number}{unit}", f"O limite é {number + step}{unit}")
    assert verdict.relation in (Relation.REPLACES, Relation.CONFLICTS)


PIECES = "não mais de pra from to no on é , . : → 3 14h 1.5 R$ Redis prefer over moved it a-b İ ﬁ ² 猫 \n"


TEXTS = st.text() | st.lists(st.sampled_from(PIECES.split(" "))).map(" ".join)


@given(TEXTS, TEXTS)
def test_any_two_texts_get_a_verdict(old, new):
    verdict = relate(old, new)
    assert 0 <= verdict.confidence <= 1
    assert verdict.reason
