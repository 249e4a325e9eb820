"""The command that chooses who reads the sessions at sleep, and the consent that it needs."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from soneca.cli import output
from soneca.cli.app import Invocation, command
from soneca.host import environment
from soneca.host.locale import tr
from soneca.model.errors import BadInput, NotAllowed, NotFound, SonecaError

if TYPE_CHECKING:
    from soneca.language.headless import ReaderSettings
    from soneca.model.reports import Overview
    from soneca.store.access import Access


@command(
    "reader",
    tr("Choose who reads your sessions at sleep.", "Escolhe quem lê as suas sessões no sono."),
    more=tr(
        "Your own Claude Code or Codex, run headless under a daily cap, once you agree. "
        "Alone, it shows the state.",
        "O seu Claude Code ou Codex, sem interface e com limite diário, depois que você autorizar. "
        "Sem argumentos, mostra o estado.",
    ),
)
@click.argument("client", required=False, type=click.Choice(["claude-code", "codex", "off"]))
@click.option("--yes", is_flag=True, help=tr("Agree without being asked.", "Autoriza sem perguntar."))
@click.option(
    "--all-sessions",
    is_flag=True,
    help=tr("Also send it the sessions of other clients.", "Envia também as sessões de outros clientes."),
)
def reader(call: Invocation, client: str | None, yes: bool, all_sessions: bool) -> None:
    from soneca.host import project
    from soneca.host.settings import Settings
    from soneca.language.headless import ReaderSettings

    if client == "off":
        Settings().set(ReaderSettings, "client", "")
    elif client:
        _ask_consent(call, client, yes=yes, all_sessions=all_sessions)
    settings, now = Settings().section(ReaderSettings), None
    if project.find(Path.cwd()):
        with call.memory() as memory:
            now = memory.status()
    rows = reader_rows(now) if now else []
    if not (now and now.reader):
        rows.insert(0, (tr("Reader", "Leitor"), settings.client or tr("off", "desligado")))
    state = {"client": settings.client or None, "all_sessions": settings.all_sessions}
    call.show(
        state | {"spending": now and now.reader, "unread": now and now.unread}, lambda: output.table((), rows)
    )


def reader_rows(now: "Overview") -> list[tuple[str, str]]:
    """The lines of `status` about who reads, and what is unread."""
    today = tr("tokens today", "tokens hoje")
    rows = [
        (label, f"{spent.model}: {spent.tokens_today}/{spent.daily_tokens} {today}. {spent.notice}")
        for label, spent in ((tr("Reader", "Leitor"), now.reader), ("LLM", now.llm))
        if spent
    ]
    if now.unread:
        how = tr(
            ' (tell your agent "consolidate memories", or see `soneca reader --help`)',
            ' (diga ao agente "consolidar memórias", ou veja `soneca reader --help`)',
        )
        rows.append((tr("Unread sessions", "Sessões não lidas"), f"{now.unread}{'' if rows else how}"))
    return rows


def offer_reader(call: Invocation, connected: list[str]) -> None:
    """Offer the first connected client that can read, unless there is a reader already."""
    from soneca.host.settings import Settings
    from soneca.language.headless import CLIENTS, ReaderSettings, find_program

    able = [name for name in CLIENTS if name in connected and find_program(name)]
    if not able or Settings().section(ReaderSettings).client:
        return
    title, later = CLIENTS[able[0]].title, " | ".join(f"`soneca reader {name}`" for name in able)
    output.say(
        tr(
            f"\nYour own {title} can read your sessions at sleep and write a better memory: {later}.",
            f"\nO seu {title} pode ler as suas sessões no sono e escrever uma memória melhor: {later}.",
        )
    )
    if call.interactive and click.confirm(tr("See what that involves?", "Ver as condições?"), default=False):
        try:
            _ask_consent(call, able[0])
        except SonecaError as error:
            output.warn(str(error))


def _ask_consent(call: Invocation, client: str, *, yes: bool = False, all_sessions: bool = False) -> None:
    from soneca.host.settings import Settings
    from soneca.knowledge.worksheet import sheets
    from soneca.knowledge.worksheet.spending import Account
    from soneca.language.headless import ReaderSettings

    if {call.agent, environment.shell_caller()} != {environment.PERSON}:  # An agent can pass `--agent user`.
        raise NotAllowed(
            cause=tr("Only a person can agree to a reader.", "Só uma pessoa pode autorizar um leitor."),
            remedy=tr("Run this in a terminal of your own.", "Rode isto num terminal seu."),
        )
    wanted = _settings_for(client, all_sessions)
    with _access() as access:
        backlog = sheets.unread(access, None if all_sessions else client) if access else None
        (output.warn if call.json else output.say)(_terms(wanted, backlog))
        if not (yes or call.interactive):
            raise BadInput(
                cause=tr(
                    "Nothing was turned on: it needs your consent.", "Nada foi ligado: falta autorizar."
                ),
                remedy=tr("Add --yes to agree.", "Acrescente --yes para autorizar."),
            )
        if not (yes or click.confirm(tr("Do you agree?", "Você autoriza?"), default=False)):
            return
        # The client is cleared first and set last, so that half a consent is none.
        Settings().set(ReaderSettings, "client", "")
        for key in ("program", "login", "url", "all_sessions", "model", "client"):
            Settings().set(ReaderSettings, key, getattr(wanted, key))
        if access and (account := Account.of_client(access)):
            account.give_notice("")  # This ends a pause.


def _settings_for(client: str, all_sessions: bool) -> "ReaderSettings":
    from msgspec.structs import replace

    from soneca.host.settings import Settings
    from soneca.language.headless import CLIENTS, ReaderSettings, find_program

    kind, old = CLIENTS[client], Settings().section(ReaderSettings)
    if not (program := find_program(client)):
        raise NotFound(
            cause=tr(f"`{kind.command}` is not on PATH.", f"`{kind.command}` não está no PATH."),
            remedy=tr(f"Install {kind.title} and sign in.", f"Instale o {kind.title} e autentique-se."),
        )
    wanted = replace(
        old,
        client=client,
        program=program,
        url=kind.address(),
        all_sessions=all_sessions,
        model=old.model if old.client in ("", client) else "",
    )
    return replace(wanted, login=kind(wanted).login())


def _terms(wanted: "ReaderSettings", backlog: tuple[int, int] | None) -> str:
    from soneca.language.headless import CLIENTS

    chosen = CLIENTS[wanted.client](wanted)
    title, vendor = chosen.title, chosen.vendor
    where = f"{vendor} ({', '.join(filter(None, (chosen.model, wanted.url)))})"
    which = tr(f"the sessions held in {title}", f"as sessões feitas no {title}")
    if wanted.all_sessions:
        which = tr("the sessions of every client", "as sessões de todos os clientes")
    lines = [
        tr(
            f"At each sleep, in all your projects, Soneca would run your {title} with no tools, and:",
            f"A cada sono, em todos os seus projetos, o Soneca rodaria o seu {title} sem ferramentas, e:",
        ),
        tr(
            f"Send {where} {which}, with the memory's items and summaries, which may come from any client.",
            f"Enviaria à {where} {which}, com os itens e resumos da memória, vindos de qualquer cliente.",
        ),
        backlog
        and tr(
            f"Start with this project's backlog: about {backlog[1]} tokens (sessions: {backlog[0]}).",
            f"Começaria pelo atraso deste projeto: uns {backlog[1]} tokens (sessões: {backlog[0]}).",
        ),
        tr(
            f"Stop each day at {wanted.daily_tokens} tokens or {wanted.daily_starts} starts.",
            f"Pararia a cada dia em {wanted.daily_tokens} tokens ou {wanted.daily_starts} execuções.",
        ),
        tr(
            f"Draw on your plan or key (signed in by {wanted.login}). A key or extra usage costs money.",
            f"Usaria o seu plano ou chave (autenticado por {wanted.login}). Chave e uso extra são pagos.",
        ),
    ]
    ending = tr(
        f"{vendor}'s terms apply, and may restrict automated use of a plan. `soneca reader off` ends it.",
        f"Valem os termos da {vendor}, que podem restringir o uso automático de um plano. "
        "`soneca reader off` desliga.",
    )
    return "\n- ".join(line for line in lines if line) + f"\n{ending}"


@contextmanager
def _access() -> Iterator["Access | None"]:
    from soneca.host.project import find
    from soneca.store.access import Access, open_database

    if project := find(Path.cwd()):
        with closing(open_database()) as database:
            yield Access.to(database, project, environment.PERSON, None)
    else:
        yield None
