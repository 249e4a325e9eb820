"""Embedding for a program that never calls `index`: a little before a search, and more on a thread."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from soneca.host import environment
from soneca.model.errors import SonecaError, Unavailable
from soneca.recall import embedding, indexing
from soneca.recall.catalog import opened
from soneca.recall.settings import SearchSettings
from soneca.store.access import Access
from soneca.store.database import Database
from soneca.store.transaction import Tx

_STEP = 8  # Passages. A process that is ending waits for one step.
_MOST = 512  # At one go. A large import is for `index`, and not for the processor of whoever searched.
# In index terms, of which the default model embeds some 3,000 a second. A small memory is embedded whole,
# which takes three seconds at most, once; a larger one only keeps up with its last few lines.
_SMALL_MEMORY, _LAST_LINES = 10_000, 300

_log = logging.getLogger("soneca.recall")
_working = threading.Lock()


@contextmanager
def snapshot(access: Access, *, keywords_only: bool) -> Iterator[Tx]:
    """A snapshot to search, with vectors for what was just written if that takes only a moment."""
    with access.read() as tx:
        if keywords_only or not _is_nearly_done(access):
            yield tx
            return
    with suppress(Unavailable):  # A busy or full store can still be searched.
        indexing.index(access, fetch=False, patient=False)
    with access.read() as tx:
        yield tx


def _is_nearly_done(access: Access) -> bool:
    """An endpoint is left to the thread, since nothing bounds its time."""
    if access.settings.section(SearchSettings).embedder_url or not embedding.embedder_of(access):
        return False
    with opened(access) as (tx, catalog):
        vectors, sizes = catalog.vectors(tx, embedding.model_name(access)), catalog.passages.terms
        # A passage of only stop words costs something too.
        return bool(vectors.waiting) and bool(
            (sizes[vectors.pending] + 1).sum() <= _LAST_LINES or (sizes + 1).sum() <= _SMALL_MEMORY
        )


def catch_up(access: Access) -> None:
    """Start on the newest of what is pending, unless a thread is at it already. Nothing is downloaded."""
    if not environment.is_automatic() or environment.variable("SONECA_NOW"):
        return
    if _working.acquire(blocking=False):
        try:
            own = replace(
                access, database=Database.open(access.database.location)
            )  # The caller may close its own.
            # Not a daemon: one that is cut off inside the model's runtime aborts the process.
            threading.Thread(target=_work, args=(own,), name="soneca-index", daemon=False).start()
        except BaseException:
            _working.release()
            raise


def _work(access: Access) -> None:
    try:
        for _ in range(_MOST // _STEP):
            report = indexing.index(access, _STEP, fetch=False)
            if not (report.embedded and report.pending and threading.main_thread().is_alive()):
                break
    except SonecaError as error:
        _log.warning("%s", error)
    finally:
        access.database.close()
        _working.release()
