"""Printing items, and the story behind one."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from soneca.cli import output
from soneca.host.clock import day
from soneca.host.locale import tr
from soneca.language.cutting import on_one_line

if TYPE_CHECKING:
    from soneca.memory import Memory
    from soneca.model.item import Item
    from soneca.model.knowledge import Why

SHORT = 160  # Characters.


def as_json(item: "Item") -> dict[str, Any]:
    return {**vars(item), "type": item.type}


def print_items(found: Iterable["Item"], *, headed: bool = True, short: bool = False) -> None:
    """Print a table of items. A session's summary is long, so it is always `short`."""

    def text(item: "Item") -> str:
        is_cut = short or item.kind in ("session", "checkpoint")
        return on_one_line(item.text, SHORT) if is_cut else item.text

    headings = ("Id", tr("Date", "Data"), tr("Kind", "Tipo"), tr("Status", "Estado"), tr("Text", "Texto"))
    rows = [
        (item.id, day(item.valid_from), item.kind, item.status, text(item) + _marks(item)) for item in found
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


def print_outcome(memory: "Memory", item: "Item") -> None:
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


def print_item(item: "Item") -> None:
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


def print_why(found: "Why") -> None:
    print_item(found.item)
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
