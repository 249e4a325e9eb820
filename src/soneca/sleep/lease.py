"""The lock: a lease in the store, mirrored in ESTADO.json for agents that only read files."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path

from filelock import FileLock, Timeout

from soneca.folder import state
from soneca.folder.layout import Folder
from soneca.folder.state import LOCK_LASTS
from soneca.host import clock, paths
from soneca.host.files import private_folder
from soneca.host.locale import tr
from soneca.model.errors import Locked, Unavailable
from soneca.store import ledger
from soneca.store.access import Access
from soneca.store.ledger import Lease
from soneca.store.sqlite import disk_remedy

_RENEWED_EVERY = LOCK_LASTS / 6


@contextmanager
def held(access: Access, folder: Folder | None) -> Iterator[Callable[[], None]]:
    """Hold the lock, or raise `Locked`. Long work calls what this yields, to keep it."""
    if folder and (other := state.foreign_lock(folder)) and other.agent != access.agent:
        raise _refusal(other.agent, other.since, other.lasts)
    lease = Lease(os.urandom(8).hex(), access.agent, socket.gethostname(), clock.now())

    def renew() -> None:
        nonlocal lease
        if clock.now() - lease.renewed >= _RENEWED_EVERY:
            lease = lease._replace(renewed=clock.now())
            _take(access, lease)

    with _beating(lease):
        _take(access, lease)
        try:
            yield renew
        finally:
            with access.write(durable=False) as tx:
                ledger.release_lease(tx, lease.token)


@contextmanager
def _beating(lease: Lease) -> Iterator[None]:
    """The system frees this file's lock when the process dies, so a killed sleep holds up no other."""
    try:
        pulse = _pulse_of(lease)
        locked = FileLock(pulse).acquire()
    except OSError as error:
        where = f"{paths.data_dir()}: {error.strerror}"
        cause = tr(f"Cannot write in {where}.", f"Não é possível gravar em {where}.")
        raise Unavailable(cause, disk_remedy()) from error
    try:
        with locked:
            yield
    finally:
        with suppress(OSError):
            pulse.unlink()


def _take(access: Access, lease: Lease) -> None:
    with access.write(durable=False) as tx:
        other = ledger.get_lease(tx)
        if (
            other
            and other.token != lease.token
            and abs(tx.now - other.renewed) < LOCK_LASTS
            and _is_alive(other)
        ):
            raise _refusal(other.agent, other.renewed)
        ledger.put_lease(tx, lease)


def _is_alive(lease: Lease) -> bool:
    if lease.host != socket.gethostname():
        return True
    try:
        FileLock(_pulse_of(lease)).acquire(timeout=0).lock.release()
    except Timeout:
        return True
    with suppress(OSError):
        _pulse_of(lease).unlink()
    return False


def _pulse_of(lease: Lease) -> Path:
    return private_folder(private_folder(paths.data_dir()) / "locks") / f"sleep-{lease.token}"


def _refusal(agent: str, since: datetime, lasts: timedelta = LOCK_LASTS) -> Locked:
    start, end = (f"{moment.astimezone():%H:%M}" for moment in (since, since + lasts))
    return Locked(
        cause=tr(
            f"{agent} has held the memory's lock since {start}.",
            f"{agent} está com o lock da memória desde {start}.",
        ),
        remedy=tr(
            f"Try again when it is done, or after {end}.",
            f"Tente de novo quando terminar, ou depois de {end}.",
        ),
    )
