"""Carrying an erasure out: the log and all that is compiled from it, then the files, then the free space."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from soneca.erasure import deciding, files, orders
from soneca.erasure.files import FolderOf, Sweep
from soneca.erasure.orders import Order, Rewrite
from soneca.erasure.planning import Plan
from soneca.erasure.receipts import receipt_for
from soneca.erasure.request import Wish, inside, request_for
from soneca.folder import reading
from soneca.host import paths
from soneca.host import project as projects
from soneca.host.caller import SYSTEM
from soneca.host.files import private_folder
from soneca.host.locale import tr
from soneca.language.topics import Topic
from soneca.model.errors import BadInput, SonecaError
from soneca.model.privacy import Receipt
from soneca.model.sleep import Stage
from soneca.store import ledger, log, purging, renderings, spaces, tokens, tombstones, vacuuming
from soneca.store.access import Access
from soneca.store.tombstones import Tombstone
from soneca.store.transaction import Tx

_PATIENCE, _PATIENCE_AT_START = 10.0, 0.2  # Seconds to wait for a reader of the old pages.

_log = logging.getLogger("soneca.erasure")


def erase(access: Access, wish: Wish | Tombstone, folder_of: FolderOf, *, force: bool) -> Receipt:
    is_an_end_users = access.user or (isinstance(wish, Wish) and wish.user)
    with _one_at_a_time(wait=True):
        for folder in () if is_an_end_users else files.folders_of(access, folder_of):
            reading.read_back(folder)
        with access.write() as tx:
            request = request_for(access, tx, wish)
            plans = deciding.plans_for(tx, request)
            if not force and deciding.needs_force(request, plans):
                raise _too_broad(plans)
            order = deciding.order_for(access, tx, request, plans)
            order.save()
            _in_the_store(tx, order)
        sweep = _outside(access, order, folder_of, _PATIENCE)
    return receipt_for(access, order, request, plans, sweep)


def finish(access: Access, folder_of: FolderOf) -> None:
    """Finish what a crash or a reader interrupted, in any project. A failure waits for the next start."""
    try:
        with _one_at_a_time(wait=False):
            for order in orders.unfinished(access.database):
                _finish(access, order, folder_of)
    except Timeout:  # Another process is at it.
        pass
    except (SonecaError, OSError, msgspec.DecodeError) as error:
        _log.warning("%s %s", tr("An erasure is unfinished.", "Há um apagamento por terminar."), error)


def _finish(access: Access, order: Order, folder_of: FolderOf) -> None:
    found = projects.find(Path(order.root)) if order.root else None
    project = found if found and found.key == order.project else None
    if not access.hosted:
        access = Access.to(access.database, project or access.project, SYSTEM, None)
    elif project:  # A server reaches no folder, so this waits for a command on its machine.
        return
    with access.write() as tx:
        _in_the_store(tx, order)
    has_folder = order.has_folder and access.project.key == order.project
    patience = _PATIENCE if access.hosted else _PATIENCE_AT_START  # No one waits for a server's chores.
    _outside(access, msgspec.structs.replace(order, has_folder=has_folder), folder_of, patience)


@contextmanager
def _one_at_a_time(*, wait: bool) -> Iterator[None]:
    with FileLock(private_folder(paths.data_dir()) / "erasing.lock", timeout=-1 if wait else 0, mode=0o600):
        yield


def _in_the_store(tx: Tx, order: Order) -> None:
    for rewrite in order.rewrites:
        if not tombstones.stands(tx, rewrite.space, rewrite.tombstone):
            _rewrite(inside(tx, rewrite.space), rewrite, Topic(order.traces.phrases))


def _rewrite(tx: Tx, rewrite: Rewrite, topic: Topic) -> None:
    purging.rewrite(tx, tx.space, rewrite.payloads)
    log.append(replace(tx, batch=None), rewrite.tombstone.note, *rewrite.notes)
    if rewrite.forgets_its_user:
        tokens.forget_user(tx, tx.space)
        spaces.forget_user(tx, tx.space)
    notes = ledger.in_stages(tx, Stage)
    named_after_it = {note.session for note in notes if topic.is_in(note.file) or topic.is_in(note.session)}
    for note in notes:
        orphans = Topic(rewrite.orphans.get(note.session, ()))
        tags = tuple(tag for tag in note.tags if not (topic.is_in(tag) or orphans.is_in(tag)))
        if tags != note.tags or note.session in rewrite.orphans:
            ledger.put(tx, note, tags=tags)  # The new revision has the note drawn again.
    purging.forget_notes(tx, tx.space, rewrite.closed_sessions | named_after_it)


def _outside(access: Access, order: Order, folder_of: FolderOf, patience: float) -> Sweep:
    sweep = Sweep(order.traces)
    if order.project:
        # A server's log holds no one's words, and is not one tenant's to change.
        sweep.data_folder(order.project, with_logs=not access.hosted)
    for folder in files.folders_of(access, folder_of) if order.has_folder else ():
        sweep.checkout(folder)
    if access.hosted and order.has_folder and _left_to_the_owner(access, order, sweep):
        purging.compact(access.database, patience)
        return sweep
    rest = Order(id=order.id, database=order.database)
    rest.save()
    if purging.compact(access.database, patience):
        rest.drop()
    elif access.database.path is None and vacuuming.is_put_off():
        sweep.remaining.append(
            tr(
                "the database's old pages: they are rewritten in the next of its `rewrite_hours`",
                "as páginas antigas do banco: serão regravadas na próxima das `rewrite_hours`",
            )
        )
    else:
        sweep.remaining.append(
            tr(
                "the database's old pages: another program is reading them; the next start removes them",
                "as páginas antigas do banco: outro programa as está lendo; a próxima execução as remove",
            )
        )
    return sweep


def _left_to_the_owner(access: Access, order: Order, sweep: Sweep) -> bool:
    """Save the order for the next local command, since a server's caller reaches no folder."""
    with access.read() as tx:
        root = next(filter(Path.is_dir, renderings.checkouts(tx)), None)
    if root:
        msgspec.structs.replace(order, root=str(root), rewrites=[]).save()
        sweep.remaining.append(
            tr(
                "the project's folder on the server: the next `soneca` command there cleans it",
                "a pasta do projeto no servidor: o próximo comando `soneca` lá a limpa",
            )
        )
    return root is not None


def _too_broad(plans: list[Plan]) -> BadInput:
    turns, all_turns = deciding.amounts_of(plans).turns, sum(plan.all_turns for plan in plans)
    return BadInput(
        cause=tr(
            f"That matches {turns} of {all_turns} turns, so nothing was erased.",
            f"Isso casa com {turns} de {all_turns} turnos, então nada foi apagado.",
        ),
        remedy=tr("Narrow the topic, or add --force.", "Restrinja o tópico, ou acrescente --force."),
    )
