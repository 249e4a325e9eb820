"""Which project a folder belongs to.

A project is known by a random key that is never committed. It sits in git's common directory, or in
`.memoria/` where there is no git, so it follows a rename and reaches every worktree, but no clone.
"""

import os
from pathlib import Path
from typing import NamedTuple

from soneca.host.files import read_text, write_atomic
from soneca.host.git import Checkout, checkout_around
from soneca.host.locale import tr
from soneca.model.errors import BadInput, NotFound, Unavailable

FOLDER = ".memoria"
KEY_FILE = "soneca-project"
_KEY_BYTES = 16


class Project(NamedTuple):
    key: str
    root: Path
    checkout: Checkout | None

    @property
    def name(self) -> str:
        return self.root.name

    @property
    def folder(self) -> Path:
        return self.root / FOLDER


def find(start: Path) -> Project | None:
    """The project around a folder. Nothing is created."""
    start = start.resolve()
    checkout = checkout_around(start)
    if checkout and (key := _key_in(checkout.common_dir)):
        return Project(key, checkout.root, checkout)
    for folder in (start, *start.parents):
        key = _key_in(folder / FOLDER)
        if key and (checkout is None or _is_untracked(checkout, folder / FOLDER / KEY_FILE)):
            return Project(key, folder, checkout)
        if checkout and folder == checkout.root:
            break
    return None


def require(start: Path) -> Project:
    if project := find(start):
        return project
    raise NotFound(
        cause=tr(f"{start} is not in a Soneca project.", f"{start} não está em um projeto do Soneca."),
        remedy=tr(
            "Run `soneca init` there, or `soneca link` to share another checkout's memory.",
            "Rode `soneca init` lá, ou `soneca link` para usar a memória de outra cópia.",
        ),
    )


def set_up(start: Path) -> Project:
    """The project around a folder, which becomes one if it is in none."""
    if not start.is_dir():
        raise BadInput(
            cause=tr(f"{start} is not a folder.", f"{start} não é uma pasta."),
            remedy=tr("Create it, or name the project's folder.", "Crie-a, ou indique a pasta do projeto."),
        )
    project = find(start)
    if project is None:
        return _write_key(start.resolve(), os.urandom(_KEY_BYTES).hex(), replace=False)
    checkout = project.checkout
    if checkout and checkout.root == project.root and not _key_in(checkout.common_dir):
        # `git init` came after `soneca init`: from its new place the key also reaches worktrees.
        return _write_key(project.root, project.key, replace=False)
    return project


def adopt(start: Path, key: str) -> Project:
    """Make a folder part of the project with this key."""
    current = find(start)
    return _write_key(current.root if current else start.resolve(), key, replace=True)


def _write_key(folder: Path, key: str, *, replace: bool) -> Project:
    from filelock import FileLock

    checkout = checkout_around(folder)
    place = checkout.common_dir if checkout else folder / FOLDER
    try:
        if checkout is None:
            if place.is_symlink():
                raise OSError(tr("it is a symbolic link", "é um link simbólico"))
            place.mkdir(exist_ok=True)
            if not os.path.lexists(place / ".gitignore"):
                write_atomic(place / ".gitignore", b"*\n")
        # Two first runs at once must end with one key.
        with FileLock(place / f".{KEY_FILE}.lock"):
            if not replace and (existing := _key_in(place)):
                key = existing
            else:
                write_atomic(place / KEY_FILE, f"{key}\n".encode(), private=True)
    except OSError as error:
        reason = error.strerror or error
        raise Unavailable(
            cause=tr(f"Cannot write in {place}: {reason}.", f"Não é possível gravar em {place}: {reason}."),
            remedy=tr("Make it an ordinary, writable folder.", "Torne-a uma pasta comum e gravável."),
        ) from error
    return Project(key, checkout.root if checkout else folder, checkout)


def _is_untracked(checkout: Checkout, path: Path) -> bool:
    """Whether git does not track the key: a cloned one would join a stranger's repository to a memory."""
    return not path.parent.is_symlink() and checkout.run("ls-files", "--", str(path)) == ""


def _key_in(place: Path) -> str | None:
    try:
        key = read_text(place / KEY_FILE).strip().lower()
    except OSError:
        return None
    return key if len(key) == 2 * _KEY_BYTES and key.isalnum() else None
