"""Both remotes of a project: choosing them, syncing with them, and saying how they stand."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import msgspec

from soneca.host import clock
from soneca.host.locale import tr
from soneca.host.transport import address_of
from soneca.model.errors import BadInput, NotFound, SonecaError, Unavailable
from soneca.model.privacy import Receipt
from soneca.model.reports import Check
from soneca.model.sync import Remote, RemoteName, SyncReport
from soneca.store.access import Access
from soneca.sync import settings
from soneca.sync.graphiti import GraphitiMirror, Stalled
from soneca.sync.settings import Remotes, SyncSettings, remotes_of
from soneca.sync.team_client import TeamClient
from soneca.sync.team_server import Eraser

_LOCK_WAIT = 30.0  # Seconds to wait for another sync.
_BETWEEN_SYNCS = timedelta(minutes=1)


def use_server(access: Access, url: str | None, token: str | None, turns: bool | None) -> None:
    before = _changeable(access)
    if access.hosted:
        raise BadInput(
            cause=tr(
                "A hosted project syncs with no other server.", "Um projeto hospedado não tem outro servidor."
            ),
            remedy=tr(
                "Run this on a laptop, in the project's folder.", "Rode isto num laptop, na pasta do projeto."
            ),
        )
    url = _checked(url)
    is_new = url != before.server
    turns = bool(url) and (before.turns and not is_new if turns is None else bool(turns))
    after = msgspec.structs.replace(before, server=url, turns=turns)
    team = TeamClient(access, after)
    token = team.contact.token() if token is None else str(token).strip()
    if url and not (token and token.isascii() and token.isprintable()):
        raise BadInput(
            cause=tr("The server needs a token.", "O servidor precisa de um token."),
            remedy=tr(
                "Run `soneca token create NAME` there, and give it here in SONECA_TOKEN.",
                "Rode `soneca token create NOME` lá, e informe-o aqui em SONECA_TOKEN.",
            ),
        )
    with team.fallback.locked(_LOCK_WAIT):
        if is_new:
            TeamClient(access, before).contact.forget()
        if is_new or token != team.contact.token() or turns != before.turns:
            team.start(is_new=is_new)
        if url:
            team.contact.keep_token(token)
        settings.save(access, after)


def use_graphiti(access: Access, url: str | None, groups: Iterable[str] | None) -> None:
    before = _changeable(access)
    url = _checked(url)
    kept = before.groups if url == before.graphiti else ()
    groups = kept if groups is None else [groups] if isinstance(groups, str) else list(groups)
    try:
        after = msgspec.convert(msgspec.structs.asdict(before) | {"graphiti": url, "groups": groups}, Remotes)
    except msgspec.ValidationError as error:
        raise BadInput(
            cause=tr("That is not a Graphiti group.", "Isso não é um grupo do Graphiti."),
            remedy=tr("Use ASCII letters, digits, - and _.", "Use letras ASCII, dígitos, - e _."),
        ) from error
    mirror = GraphitiMirror(access, before)
    with mirror.fallback.locked(_LOCK_WAIT):
        if url != before.graphiti:
            mirror.contact.forget()
            mirror.start()
        settings.save(access, after)


def sync(access: Access, erase: Eraser, wait: float) -> SyncReport:
    """Sync the server, then Graphiti, which so mirrors what was pulled. A remote that is down is reported."""
    links = dict(_clients(access))
    if not links:
        raise NotFound(
            cause=tr("This project has no remote.", "Este projeto não tem servidor."),
            remedy=tr(
                "Run `soneca sync --server URL`, or `--graphiti URL`.",
                "Rode `soneca sync --server URL`, ou `--graphiti URL`.",
            ),
        )
    for link in links.values():
        _run(link, erase, wait, _LOCK_WAIT)
    reports = [link.report for link in links.values()]
    report = replace(
        reports[0],
        erased=sum(each.erased for each in reports),
        mirrored=reports[-1].mirrored,
        remotes=statuses(access),
    )
    for link in links.values():
        link.contact.noticed()
    return report


def sync_if_due(access: Access, erase: Eraser) -> bool:
    """Sync each remote not tried lately. Return whether something is still waiting to be sent."""
    if not access.settings.section(SyncSettings).auto:
        return False
    for _, link in _clients(access):
        tried_at = link.contact.health().tried_at
        if tried_at is None or abs(clock.now() - tried_at) >= _BETWEEN_SYNCS:
            with suppress(Unavailable):  # Another process is at it.
                _run(link, erase, 0, 0)
    spool(access)
    return any(remote.waiting and not remote.down_since for remote in statuses(access))


def spool(access: Access) -> None:
    """Write to the fallback of each remote that is down what it is owed. Nothing is sent."""
    for _, link in _clients(access):
        health = link.contact.health()
        if health.down_since or health.search_failed_at:
            with suppress(Unavailable), link.fallback.locked(0):
                link.spool()


def send_erasure(access: Access, receipt: Receipt, erase: Eraser) -> Receipt:
    """Send an erasure to the remotes now. The receipt names each one that still holds it."""
    remaining = list(receipt.remaining)
    for name, link in _clients(access):
        told = link.contact.health().notices
        try:
            if link.owed()[1]:
                _run(link, erase, 0, _LOCK_WAIT)
        except SonecaError:  # It is owed, and the lines below say so.
            pass
        if link.owed()[1]:
            later = tr(
                "it has not confirmed yet; run `soneca sync`", "ainda não confirmou; rode `soneca sync`"
            )
            remaining.append(f"{_url(access, name)}: {later}")
        news = (notice for notice in link.contact.health().notices if notice not in told)
        remaining += [f"{_url(access, name)}: {notice}" for notice in news if receipt.id in notice]
    return replace(receipt, remaining=tuple(remaining), complete=not remaining)


def statuses(access: Access) -> tuple[Remote, ...]:
    found = []
    for name, link in _clients(access):
        health, (waiting, erasures) = link.contact.health(), link.owed()
        found.append(
            Remote(
                name=name,
                url=_url(access, name),
                reached_at=health.reached_at,
                down_since=health.down_since or health.search_failed_at,
                problem=health.problem or health.search_problem,
                waiting=waiting,
                erasures=erasures,
                fallback=str(link.fallback.path) if link.fallback.path.exists() else "",
                notices=health.notices,
            )
        )
    return tuple(found)


def checks(access: Access) -> Iterator[Check]:
    for name, link in _clients(access):
        try:
            link.probe()
        except SonecaError as error:
            yield Check(name, False, error.cause, error.remedy)
            continue
        health, waiting = link.contact.health(), link.owed()[0]
        if problem := health.problem if health.is_stalled else health.search_problem:
            yield Check(name, False, problem, tr("Then run `soneca sync`.", "Depois rode `soneca sync`."))
        else:
            yield Check(
                name, True, f"{_url(access, name)}; " + tr(f"waiting: {waiting}", f"esperando: {waiting}")
            )


def _run(link: TeamClient | GraphitiMirror, erase: Eraser, wait: float, patience: float) -> None:
    with link.fallback.locked(patience):
        try:
            if isinstance(link, TeamClient):
                link.run(erase)
            else:
                link.run(wait)
        except SonecaError as error:
            link.contact.failed(error, is_stalled=isinstance(error, Stalled))
        else:
            link.contact.reached()


def _clients(access: Access) -> Iterator[tuple[RemoteName, TeamClient | GraphitiMirror]]:
    remotes = remotes_of(access)
    if remotes.server:
        yield "server", TeamClient(access, remotes)
    if remotes.graphiti:
        yield "graphiti", GraphitiMirror(access, remotes)


def _checked(url: str | None) -> str:
    return str(address_of(url)).rstrip("/") if url else ""


def _url(access: Access, name: RemoteName) -> str:
    return str(getattr(remotes_of(access), name))


def _changeable(access: Access) -> Remotes:
    if access.user:
        raise BadInput(
            cause=tr("An end user's memory never leaves.", "A memória de um usuário final nunca sai."),
            remedy=tr("Open the memory with no `user`.", "Abra a memória sem `user`."),
        )
    return settings.configured_remotes(access)
