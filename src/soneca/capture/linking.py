"""Joining a checkout to another one's memory."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

from soneca.capture import export
from soneca.host import project as projects
from soneca.host.git import Checkout, checkout_around
from soneca.host.locale import tr
from soneca.host.project import Project
from soneca.model.errors import BadInput, NotFound
from soneca.store import spaces
from soneca.store.access import Access
from soneca.store.database import Database

_BATCH = 1000
_MOST_LISTED = 8


def link(access: Access, other: str | Path | None) -> Access:
    """Join this checkout to another's memory. The key changes last, so a crash leaves its own one whole."""
    key = key_to_join(access.database, access.project.root, other)
    joined = Access.to(access.database, access.project._replace(key=key), access.agent, None)
    if key != access.project.key:
        entries = (entry for entry in export.entries(access.for_user(None), True) if not entry.personal)
        while batch := list(islice(entries, _BATCH)):
            export.replay(joined, batch)
        projects.adopt(access.project.root, key)
    return replace(joined.for_user(access.user), reflective=access.reflective)


def key_to_join(database: Database, here: Path, other: str | Path | None) -> str:
    if other is not None and Path(other).expanduser().is_dir():
        return projects.require(Path(other).expanduser()).key
    own = projects.find(here)
    with database.transaction(write=False) as connection:
        known = {
            key: root for key, root in spaces.known_projects(connection).items() if _is_other(own, key, root)
        }
    if other is None:
        first = _first_commit(checkout_around(here.resolve()))
        fitting = [
            key for key, root in known.items() if first and _first_commit(checkout_around(root)) == first
        ]
    else:
        fitting = [key for key, root in known.items() if str(other) in (root.name, str(root))]
    if len(fitting) == 1:
        return fitting[0]
    listed = ", ".join(str(known[key]) for key in (fitting or list(known))[:_MOST_LISTED])
    remedy = tr("Name its folder: `soneca link PATH`.", "Indique a pasta: `soneca link CAMINHO`.")
    remedy += tr(f" Known: {listed}", f" Conhecidos: {listed}") if listed else ""
    if fitting:
        raise BadInput(tr("More than one project fits.", "Mais de um projeto serve."), remedy)
    raise NotFound(tr("No known project fits.", "Nenhum projeto conhecido serve."), remedy)


def _is_other(own: Project | None, key: str, root: Path) -> bool:
    """Whether a project can be offered: not this one, nor one whose folder was linked elsewhere."""
    there = projects.find(root) if root.is_dir() else None
    return (own is None or key != own.key) and (there is None or there.key == key)


def _first_commit(checkout: Checkout | None) -> str | None:
    return checkout.run("rev-list", "--max-parents=0", "--first-parent", "HEAD") if checkout else None
