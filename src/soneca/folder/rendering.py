"""Laying the folder out, and drawing its files from the store."""

from importlib.resources import files

from soneca.folder import entries, index, merging, sessions
from soneca.folder.consolidated import Shelf, is_shown
from soneca.folder.layout import BACKUPS, CONSOLIDATED, FORGOTTEN, IGNORE, PROTOCOL, SESSIONS, Folder, digest
from soneca.folder.markdown import escaped
from soneca.folder.wording import FILES
from soneca.host.files import text_of, wide_encoding
from soneca.host.locale import tr
from soneca.model.item import Status
from soneca.store import items, ledger, renderings, spaces, surveys
from soneca.store.renderings import Base
from soneca.store.transaction import Tx

_SHARED = """\
# Shared through git: the settings, the index, the protocol and the consolidated files. The rest is private.
*
!/.gitignore
!/config.toml
!/INDEX.md
!/PROTOCOLO.md
!/consolidado/
!/consolidado/*.md
"""
_ATTEMPTS = 3


def lay_out(folder: Folder, *, share: bool = False) -> None:
    """Whatever is already there stays."""
    ignore = folder.read(IGNORE)
    if share and _SHARED not in text_of(ignore):
        own = [line for line in text_of(ignore).splitlines() if line.strip() not in ("", "*")]
        folder.write(IGNORE, "".join(f"{line}\n" for line in own) + _SHARED, ignore)
    elif ignore is None:
        folder.write(IGNORE, "*\n", None)
    elif wide_encoding(ignore):  # Git cannot read it, and would show the private files.
        folder.write(IGNORE, text_of(ignore), ignore)
    for name in (SESSIONS, BACKUPS, FORGOTTEN):
        if not folder.exists(name):
            folder.make(name)
    if not folder.exists(PROTOCOL) and not folder.is_merging:
        folder.write(PROTOCOL, files(__package__).joinpath(PROTOCOL).read_bytes(), None)


def render(folder: Folder) -> Shelf:
    """The notes, the consolidated files and the index. An edit that lands meanwhile is read in first."""
    with folder.access.read() as tx:
        behind = ledger.undrawn(tx, renderings.checkout_of(tx))
    sessions.draw(folder, behind)
    written = False
    for _ in range(_ATTEMPTS):
        merging.read_back(folder)
        with folder.access.read() as tx:
            head, shelf = spaces.get(tx, tx.space).head, Shelf(tx, shared=folder.shared)
        if folder.is_merging:
            folder.complain("consolidado", tr("git is merging or rebasing", "o git está em merge ou rebase"))
            return shelf
        results = [_consolidated(folder, name, shelf) for name in FILES]
        written |= any(results)
        if None not in results:
            with folder.access.write(durable=False) as tx:
                renderings.put(tx, CONSOLIDATED, Base(revision=head))
            break
    index.write(folder, shelf, has_news=written)
    return shelf


def drop_retired(folder: Folder) -> None:
    """Between sleeps, draw the files again if one shows what no longer holds. An edited one has to wait."""
    with folder.access.read() as tx:
        shelf = Shelf(tx, shared=folder.shared) if _shows_what_ended(folder, tx) else None
    if shelf and not folder.is_merging:
        # All of them: an item that only the index showed would not be missed there once it was retired.
        for name in filter(folder.exists, FILES):
            _consolidated(folder, name, shelf)
        index.write(folder, shelf, has_news=True)


def _shows_what_ended(folder: Folder, tx: Tx) -> bool:
    """Asked at each turn's end, so it reads only the items that may have changed since the last drawing."""
    drawn = renderings.get(tx, CONSOLIDATED) or Base()
    ended = {
        item.id
        for item in (*items.changed_after(tx, tx.space, drawn.revision), *surveys.unsure(tx))
        if item.status is Status.DEPRECATED or item.unmerged or not is_shown(item, shared=folder.shared)
    }
    bases = (renderings.get(tx, name) for name in FILES) if ended else ()
    return any(base and not ended.isdisjoint(base.parts) for base in bases)


def _consolidated(folder: Folder, name: str, shelf: Shelf) -> bool | None:
    """Whether it was written. None if it changed under our hands."""
    data = folder.read(name)
    with folder.access.read() as tx:
        base = renderings.get(tx, name)
    if folder.has_problem(name):
        return False
    wanted, asides = digest(shelf.body(name)), []
    if data is not None:
        if base is None or base.stamp != digest(data):
            return None
        if base.wanted == wanted:
            return False
        asides = _asides(folder, text_of(data)) if base.has_asides else []
    page = shelf.page(name, asides).encode(errors="replace")
    # Git on Windows checks files out with CRLF, which is no reason to write them again.
    page = data if data is not None and text_of(data) == page.decode() else page
    if not folder.write(name, page, data):
        return None
    checkout = folder.access.project.checkout
    commit = checkout.commit() if checkout else None
    with folder.access.write(durable=False) as tx:
        now = Base(
            stamp=digest(page), parts=shelf.ids(name), wanted=wanted, commit=commit, has_asides=bool(asides)
        )
        renderings.put(tx, name, now)
    return page != data


def _asides(folder: Folder, text: str) -> list[str]:
    document = entries.parse(text)
    refused = (e for e in document.entries if e.agent and not e.id and not folder.may_write(e.agent))
    return [*document.asides, *(f"- [AGENTE:{entry.agent}] {escaped(entry.text)}" for entry in refused)]
