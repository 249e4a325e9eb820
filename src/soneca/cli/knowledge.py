"""Commands that state, list and explain items."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from soneca.cli import output
from soneca.cli.app import Call, command
from soneca.host.clock import day, now
from soneca.host.locale import tr
from soneca.model.errors import NotAllowed, NotFound

if TYPE_CHECKING:
    from soneca.memory import Memory
    from soneca.model.item import Item
    from soneca.model.knowledge import Why

_KINDS = "fact, decision, preference, pattern, procedure, definition, troubleshoot, task, rule"


@command("remember", tr("Keep a statement.", "Guarda uma afirmação."))
@click.argument("text")
@click.option("--kind", help=f"{_KINDS}...")
@click.option(
    "--supersedes", metavar="ID", help=tr("The item that it replaces.", "O item que ela substitui.")
)
@click.option(
    "--scope",
    help=tr("project, or user to hold in every project.", "project, ou user para valer em todo projeto."),
)
@click.option("--pin", is_flag=True, help=tr("Always in the brief.", "Sempre no resumo inicial."))
@click.option(
    "--ttl",
    type=click.FloatRange(0, 300_000, min_open=True),
    metavar="DAYS",
    help=tr("Retire it after so many days.", "Retira-a depois de tantos dias."),
)
def remember(
    call: Call,
    text: str,
    kind: str | None,
    supersedes: str | None,
    scope: str | None,
    pin: bool,
    ttl: float | None,
) -> None:
    from datetime import timedelta

    with call.memory() as memory:
        lasts = timedelta(days=ttl) if ttl and ttl > 0 else None
        item = memory.remember(text, kind, supersedes=supersedes, scope=scope, pinned=pin, ttl=lasts)
        call.show(as_json(item), lambda: _print_outcome(memory, item))


@command("list", tr("List the items that hold now.", "Lista os itens que valem agora."))
@click.option("--kind", help=f"{_KINDS}...")
@click.option("--status", help="proposed, validated, disputed, deprecated.")
@click.option(
    "--all", "everything", is_flag=True, help=tr("Retired items too.", "Também os itens retirados.")
)
@click.option(
    "--as-of",
    metavar="DATE",
    help=tr("Those that held at the end of that day.", "Os que valiam no fim daquele dia."),
)
def list_(call: Call, kind: str | None, status: str | None, everything: bool, as_of: str | None) -> None:
    from datetime import timedelta

    from soneca.language.dates import parse_day

    moment = None if as_of is None else parse_day(as_of, now()).until - timedelta.resolution
    with call.memory() as memory:
        found = [
            i
            for i in memory.items(status, kind, as_of=moment)
            if everything or status or i.status != "deprecated"
        ]
    nothing = tr("No items. Add one with `soneca remember`.", "Nenhum item. Crie um com `soneca remember`.")
    if status or kind or moment:
        nothing = tr("No item matches.", "Nenhum item corresponde.")
    call.show([as_json(item) for item in found], (lambda: print_items(found)) if found else nothing)


@command("show", tr("Show an item, or a whole turn.", "Mostra um item, ou um turno inteiro."))
@click.argument("id")
def show(call: Call, id: str) -> None:
    from msgspec.structs import replace

    from soneca.model.item import Item

    with call.memory() as memory:
        found = memory.show(id)
        if not isinstance(found, Item):
            with suppress(
                NotAllowed, NotFound
            ):  # A sensitive turn has no excerpt, but its owner may read it.
                found = replace(found, text=memory.excerpt(found.key, 0, len(found.text)).text)
    if isinstance(found, Item):
        call.show(as_json(found), lambda: _print_item(found))
    else:
        session = tr("session", "sessão")
        heading = f"{found.id}  {day(found.at)}  {found.speaker or found.role}  {session} {found.session}"
        call.show(found, f"{heading}\n\n{found.text}")


@command("why", tr("Show an item's evidence and history.", "Mostra a evidência e a história de um item."))
@click.argument("id")
def why(call: Call, id: str) -> None:
    with call.memory() as memory:
        found = memory.why(id)
    call.show(found, lambda: _print_why(found))


@command("correct", tr("Replace an item that was wrong.", "Substitui um item que estava errado."))
@click.argument("id")
@click.argument("text")
@click.option("--reason", default="", help=tr("How the mistake came to light.", "Como o erro apareceu."))
@click.option("--severity", type=click.Choice(["low", "medium", "high"]), default="medium", show_default=True)
def correct(call: Call, id: str, text: str, reason: str, severity: Any) -> None:
    with call.memory() as memory:
        item = memory.correct(id, text, reason=reason, severity=severity)
        call.show(as_json(item), lambda: _print_outcome(memory, item))


@command("feedback", tr("Give an item a thumbs up or down.", "Diz se um item ajudou ou não."))
@click.argument("id")
@click.argument("thumb", type=click.Choice(["up", "down"]))
@click.option("--reason", default="", help=tr("Why.", "Por quê."))
@click.option(
    "--check", default="", help=tr("The test or command that showed it.", "O teste ou comando que o mostrou.")
)
def feedback(call: Call, id: str, thumb: str, reason: str, check: str) -> None:
    with call.memory() as memory:
        item = memory.feedback(id, thumb == "up", reason=reason, check=check)
    call.show(as_json(item), lambda: print_items([item]))


@command("pin", tr("Keep an item in the brief.", "Mantém um item no resumo inicial."))
@click.argument("id")
@click.option("--off", is_flag=True, help=tr("Unpin it.", "Desafixa-o."))
def pin(call: Call, id: str, off: bool) -> None:
    with call.memory() as memory:
        item = memory.pin(id, not off)
    call.show(as_json(item), lambda: print_items([item]))


def as_json(item: "Item") -> dict[str, Any]:
    return {**vars(item), "type": item.type}


def print_items(found: Iterable["Item"], *, headed: bool = True) -> None:
    headings = ("Id", tr("Date", "Data"), tr("Kind", "Tipo"), tr("Status", "Estado"), tr("Text", "Texto"))
    rows = [
        (item.id, day(item.valid_from), item.kind, item.status, item.text + _marks(item)) for item in found
    ]
    output.table(headings if headed else (), rows)


def _marks(item: "Item") -> str:
    marks = [
        item.pinned and tr("pinned", "fixado"),
        item.archived and tr("archived", "arquivado"),
        item.unmerged and tr(f"only on branch {item.branch}", f"só no branch {item.branch}"),
        bool(item.conflicts) and tr("conflicts with ", "conflita com ") + ", ".join(item.conflicts),
        bool(item.superseded_by)
        and tr(f"replaced by {item.superseded_by}", f"substituído por {item.superseded_by}"),
    ]
    return "".join(f" [{mark}]" for mark in marks if mark)


def _print_outcome(memory: "Memory", item: "Item") -> None:
    print_items([item], headed=False)
    replaced = [old for old in memory.why(item.id).versions if old.superseded_by == item.id]
    _section(tr("It replaces:", "Substitui:"), replaced)
    _section(
        tr(
            "It may conflict with these; `soneca review` settles it:",
            "Pode conflitar com estes; `soneca review` resolve:",
        ),
        [memory.get(id) for id in item.conflicts],
    )


def _section(heading: str, found: list["Item"]) -> None:
    if found:
        output.say(f"\n{heading}")
        print_items(found, headed=False)


def _print_item(item: "Item") -> None:
    output.say(f"{item.text}{_marks(item)}\n")
    period = day(item.valid_from) + (f" .. {day(item.valid_until)}" if item.valid_until else "")
    rows = [
        ("Id", f"{item.id} (v{item.version})"),
        (tr("Kind", "Tipo"), f"{item.kind}, {item.scope}"),
        (tr("Status", "Estado"), item.status),
        (tr("True", "Vale"), period),
        (tr("Expires", "Expira"), item.expires_at and day(item.expires_at)),
        (tr("Author", "Autor"), f"{item.author} ({item.origin})"),
        (tr("Salience", "Saliência"), f"{item.salience:.2f}"),
        (tr("Mistake", "Erro"), item.details.get("wrong")),
        ("Branch", item.branch),
        (tr("Files", "Arquivos"), ", ".join(item.files)),
        (tr("Sources", "Fontes"), ", ".join(item.sources)),
    ]
    output.table((), [row for row in rows if row[1]])


def _print_why(found: "Why") -> None:
    _print_item(found.item)
    parts: dict[str, list[tuple[object, ...]]] = {
        tr("Evidence:", "Evidência:"): [
            (q.turn[:8], day(q.at), q.author, f'"{q.text}"') for q in found.evidence
        ],
        tr("Consulted:", "Consultado:"): [(document,) for document in found.documents],
        tr("Outcomes:", "Resultados:"): [(outcome,) for outcome in found.outcomes],
        tr("Evaluations:", "Avaliações:"): [
            (e.label, e.details.get("severity", ""), e.details["reason"]) for e in found.evaluations
        ],
        tr("History:", "História:"): [
            (day(s.at), s.agent, s.what + (f" ({s.reason})" if s.reason else "")) for s in found.history
        ],
    }
    for heading, rows in parts.items():
        if rows:
            output.say(f"\n{heading}")
            output.table((), rows)
    _section(tr("Versions:", "Versões:"), list(found.versions) if len(found.versions) > 1 else [])
    _section(tr("Conflicts:", "Conflitos:"), list(found.conflicts))
