"""The search and index commands."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import click

from soneca.cli import output
from soneca.cli.app import Call, command
from soneca.host.locale import tr

if TYPE_CHECKING:
    from soneca.model.search import Hit


@command(
    "search",
    tr("Find turns and items.", "Busca turnos e itens."),
    more=tr(
        "A day is written as 2026-03-01, yesterday, last week or March. With filters and no query, the "
        "newest that pass them are listed. Put -- before a query that starts with a dash.",
        "Um dia se escreve como 2026-03-01, ontem, semana passada ou março. Com filtros e sem consulta, "
        "lista os mais novos que passam por eles. Ponha -- antes de uma consulta que começa com hífen.",
    ),
    agent_option=False,
)
@click.argument("query", nargs=-1)
@click.option("--limit", default=10, help=tr("How many hits.", "Quantos resultados."))
@click.option(
    "--only", type=click.Choice(["turns", "items"]), help=tr("One sort of hit.", "Um só tipo de resultado.")
)
@click.option("--deep", is_flag=True, help=tr("Slower and better: rerank.", "Mais lento e melhor: reordena."))
@click.option("--since", metavar="DAY", help=tr("From this day on.", "A partir deste dia."))
@click.option("--until", metavar="DAY", help=tr("Up to the end of this day.", "Até o fim deste dia."))
@click.option("--on", metavar="DAY", help=tr("On this day, week or month.", "Neste dia, semana ou mês."))
@click.option("--kind", help=tr("Items of this kind.", "Itens deste tipo."))
@click.option(
    "--agent", "author", metavar="NAME", help=tr("What this agent recorded.", "O que este agente gravou.")
)
@click.option("--session", metavar="ID", help=tr("In this session.", "Nesta sessão."))
@click.option(
    "--history", is_flag=True, help=tr("Also items that no longer hold.", "Também itens que não valem mais.")
)
@click.option(
    "--keywords", "keywords_only", is_flag=True, help=tr("Load no model.", "Não carrega nenhum modelo.")
)
def search(call: Call, query: tuple[str, ...], author: str | None, **options: Any) -> None:
    with call.memory() as memory, _each_notice_once():
        hits = memory.search(" ".join(query), agent=author, **options)
    call.show(hits, lambda: _show(hits))


@command(
    "index",
    tr(
        "Embed what is pending, for search by meaning.",
        "Gera os vetores pendentes, para a busca por significado.",
    ),
)
def index(call: Call) -> None:
    from soneca.model.errors import Unavailable

    with call.memory() as memory:
        plan = memory.download_plan()
        if plan.needed or not plan.model:
            output.warn(plan.description)
        with output.progress(tr("Embedding", "Gerando vetores")) as progress:
            report = memory.index(progress=progress)
    if report.notice:
        raise Unavailable(
            report.notice, tr("Until then, search uses keywords.", "Até lá, a busca usa palavras-chave.")
        )
    call.show(
        report,
        tr(
            f"Passages embedded: {report.embedded}. Pending: {report.pending}.",
            f"Trechos com vetor novo: {report.embedded}. Pendentes: {report.pending}.",
        ),
    )


@contextmanager
def _each_notice_once() -> Iterator[None]:
    """Show each notice once. Every search here is a new process, so a file remembers them."""
    import logging

    from soneca.host.paths import data_dir

    last = data_dir() / "search-notice"

    def tell(record: logging.LogRecord) -> bool:
        notice = record.getMessage()
        with suppress(OSError):
            if not (last.is_file() and last.read_bytes() == notice.encode(errors="replace")):
                output.warn(notice)
                last.write_bytes(notice.encode(errors="replace"))
        return False

    logger = logging.getLogger("soneca.recall")
    logger.addFilter(tell)
    try:
        yield
    finally:
        logger.removeFilter(tell)


def _show(hits: "list[Hit]") -> None:
    from soneca.host.clock import day

    if not hits:
        output.warn(tr("Nothing was found.", "Nada foi encontrado."))
    headings = "Id", tr("Score", "Nota"), tr("Date", "Data"), tr("From", "De"), tr("Text", "Texto")
    output.table(
        headings, [(h.id[:8], f"{h.score:.2f}", day(h.at), h.kind or h.author, _text(h)) for h in hits]
    )


def _text(hit: "Hit") -> str:
    marks = {
        "proposed": tr("[unconfirmed] ", "[não confirmado] "),
        "disputed": tr("[disputed] ", "[contestado] "),
    }
    return marks.get(hit.status or "", "") + hit.text
