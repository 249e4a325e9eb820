"""An invented project's working days, for the benchmarks of sleep. Seeded, so every run is the same."""

import os
import random
from datetime import UTC, datetime, timedelta

from soneca import Turn

START = datetime(2026, 1, 5, 9, tzinfo=UTC)

# What is decided, how it is asked about later, and the choices that it moves between.
SUBJECTS = (
    ("the orders database", "Which database holds the orders?", "PostgreSQL MySQL CockroachDB MariaDB"),
    ("the job queue", "What do we use for the job queue?", "RabbitMQ Kafka SQS NATS"),
    ("the session cache", "What backs the session cache?", "Redis Memcached Valkey Hazelcast"),
    ("catalogue search", "How is catalogue search served?", "Elasticsearch Meilisearch Typesense Algolia"),
    ("card payments", "Who processes our card payments?", "Stripe Adyen Braintree Pagarme"),
    ("receipt emails", "How do we send receipt emails?", "Postmark SendGrid Mailgun Resend"),
    ("error tracking", "Where does error tracking go?", "Sentry Rollbar Bugsnag Honeybadger"),
    ("the admin panel", "What is the admin panel built with?", "React Svelte Vue Angular"),
    ("browser tests", "Which tool runs the browser tests?", "Playwright Cypress Selenium Puppeteer"),
    ("staging hosting", "Where is staging hosted?", "Heroku Render Railway Vercel"),
    ("o login dos clientes", "O que usamos para o login dos clientes?", "Clerk Auth0 Keycloak Cognito"),
    ("as fotos dos produtos", "Onde ficam as fotos dos produtos?", "S3 Cloudinary MinIO Backblaze"),
    ("os painéis de métricas", "O que usamos nos painéis de métricas?", "Grafana Datadog Kibana Metabase"),
    ("a integração contínua", "Onde roda a integração contínua?", "Jenkins CircleCI Buildkite TeamCity"),
    ("os pacotes do frontend", "Com o que instalamos os pacotes do frontend?", "npm pnpm Yarn Bun"),
    (
        "a infraestrutura",
        "Com o que descrevemos a infraestrutura?",
        "Terraform Pulumi Ansible CloudFormation",
    ),
)
_FIRST = {"en": ("We decided to use {new} for {what}.",), "pt": ("Decidimos usar {new} para {what}.",)}
_CHANGED = {
    "en": (
        "We decided to use {new} instead of {old} for {what}.",
        "From now on we use {new} for {what}.",
        "We switched from {old} to {new} for {what}.",
    ),
    "pt": (
        "Decidimos usar {new} em vez de {old} para {what}.",
        "A partir de agora vamos usar {new} para {what}.",
        "Trocamos {old} por {new} para {what}.",
    ),
}
_HABITS = (
    "Always run the linter before you commit.",
    "Never edit a migration that was already merged.",
    "Sempre escreva os valores em centavos.",
)
_AREAS = (
    "cart",
    "checkout",
    "invoice",
    "coupon",
    "refund",
    "wishlist",
    "shipping",
    "review",
    "inventory",
    "loyalty",
    "gift",
    "tax",
)
_PARTS = (
    "export",
    "import",
    "report",
    "form",
    "banner",
    "filter",
    "summary",
    "preview",
    "webhook",
    "reminder",
    "history",
    "audit",
)
_SYMPTOMS = ("crashes", "times out", "shows a blank page", "returns duplicates", "fails with a 500")
_CAUSES = ("a missing await", "a stale index", "an unescaped quote", "a wrong time zone", "an empty list")
_TEAMS = ["Lisbon", "Recife", "Porto", "Curitiba", "Austin", "Denver", "Oslo", "Lima"]


def set_clock(moment):
    os.environ["SONECA_NOW"] = moment.isoformat()


class Diary:
    def __init__(self, seed=0):
        self.choices = {}  # each subject's current choice
        self.wordings = {}  # the ways in which each choice has been stated
        self.changes = 0
        self._random = random.Random(seed)
        self._sessions = 0

    def work(self, memory, day, sessions):
        """Record a day's sessions, and leave the clock at its end."""
        for n in range(sessions):
            set_clock(START + timedelta(days=day, minutes=40 * n))
            self._sessions += 1
            roles = ("user", "assistant")
            turns = [Turn(role=roles[i % 2], text=text) for i, text in enumerate(self._session())]
            memory.record(f"session-{self._sessions}", turns)
        set_clock(START + timedelta(days=day, hours=10))

    def _session(self):
        pick, chance = self._random.choice, self._random.random
        area, part = pick(_AREAS), pick(_PARTS)
        said = [
            f"Could you walk me through how the {area} {part} is put together?",
            f"It is assembled in three steps, and the last one formats the {part} for the {pick(_AREAS)} "
            f"page. Each step reads about {self._random.randrange(10, 900)} rows.",
        ]
        if chance() < 0.6:
            said += [
                f"The {area} {part} {pick(_SYMPTOMS)} in {area}/{part}.py, please fix it",
                f"I fixed the {area} {part}. The cause was {pick(_CAUSES)} in {area}/{part}.py, "
                "so I rewrote it.",
            ]
        if chance() < 0.3:
            said += [f"Remember that the {pick(_TEAMS)} team signs off the {area} {part}.", "Noted."]
        if chance() < 0.03:
            said += [pick(_HABITS), "Understood."]
        if len(self.choices) < len(SUBJECTS) or chance() < 0.08:
            said += [self._decision(), "Understood, I will go by that."]
        return said

    def _decision(self):
        is_new = len(self.choices) < len(SUBJECTS)
        position = len(self.choices) if is_new else self._random.randrange(len(SUBJECTS))
        what, _, options = SUBJECTS[position]
        old = self.choices.get(what)
        self.choices[what] = self._random.choice([option for option in options.split() if option != old])
        self.changes += not is_new
        wordings = (_FIRST if is_new else _CHANGED)["en" if position < 10 else "pt"]
        text = self._random.choice(wordings).format(what=what, old=old, new=self.choices[what])
        self.wordings.setdefault((what, self.choices[what]), set()).add(text)
        return text
