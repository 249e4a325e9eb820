"""The folder of one checkout, and the only way that its files are read and written."""

import os
import re
import stat
from collections.abc import Callable
from copy import copy
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

from soneca.host.files import decode, replacing, wide_encoding
from soneca.host.locale import tr
from soneca.host.project import FOLDER
from soneca.model.sleep import Problem
from soneca.store.access import Access

INDEX, PROTOCOL, IGNORE = "INDEX.md", "PROTOCOLO.md", ".gitignore"
SESSIONS, CONSOLIDATED, CYCLE = "sessoes", "consolidado", "ciclo"
BACKUPS, FORGOTTEN = "arquivo/consolidacoes", "arquivo/esquecidas"
OLD_SESSIONS, ORIGINALS = "arquivo/sessoes", "arquivo/originais"
STATE, METRICS, HISTORY = (f"{CYCLE}/{name}.json" for name in ("ESTADO", "METRICAS", "HISTORICO"))

_LARGEST_FILE = 64 << 20
_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)


class _Overtaken(Exception):
    pass


class Folder:
    """Names are relative to `.memoria/`. What cannot be used is left alone, and listed in `problems`."""

    def __init__(self, access: Access, may_write: Callable[[str], bool], *, read_only: bool = False) -> None:
        self.access = access
        self.may_write = may_write  # asked of the agent that signs an entry
        self.read_only = read_only
        self.path = access.project.folder
        self._problems: dict[str, str] = {}
        self._sound: set[str] = set()
        self._unusable: set[str] = set()

    def under(self, access: Access) -> "Folder":
        """The same folder, with the same problems, whose events are logged under another agent or batch."""
        twin = copy(self)
        twin.access = access
        return twin

    @property
    def problems(self) -> tuple[Problem, ...]:
        return tuple(Problem(file, reason) for file, reason in self._problems.items())

    def complain(self, name: str, reason: str, *, unusable: bool = True) -> None:
        self._unusable.update([name] * unusable)
        self._problems[os.path.normpath(f"{FOLDER}/{name}").replace(os.sep, "/")] = reason

    def has_problem(self, name: str) -> bool:
        return not self.is_usable(name) or name in self._unusable

    def is_conflicted(self, name: str, text: str) -> bool:
        if found := _CONFLICT.search(text.replace("\r", "")):
            self.complain(
                name,
                tr(
                    "it has merge-conflict markers; resolve them",
                    "tem marcas de conflito de merge; resolva-as",
                ),
            )
        return found is not None

    @cached_property
    def shared(self) -> bool:
        """Whether git sees the consolidated files: by `init --share`, or since someone committed them."""
        if f"!/{CONSOLIDATED}/" in text_of(self.read(IGNORE)):
            return True
        checkout, folder = self.access.project.checkout, self.path / CONSOLIDATED
        return bool(checkout and folder.is_dir() and checkout.run("ls-files", "--", str(folder)))

    @property
    def is_merging(self) -> bool:
        checkout = self.access.project.checkout
        return bool(checkout and checkout.is_merging() and self.shared)

    def committed(self, name: str) -> str | None:
        """The file as git's HEAD has it."""
        checkout = self.access.project.checkout
        if not (checkout and self.shared):
            return None
        return checkout.run(
            "cat-file", "blob", f"HEAD:{(self.path / name).relative_to(checkout.root).as_posix()}"
        )

    def is_usable(self, name: str) -> bool:
        """A link could lead anywhere, so none is followed."""
        if name in self._sound:
            return True
        if name and not self.is_usable(name.rpartition("/")[0]):
            return False
        try:
            status = (self.path / name).lstat()
        except FileNotFoundError:
            return True
        except OSError as error:
            self.complain(name, error.strerror or str(error))
            return False
        is_junction = getattr(status, "st_reparse_tag", 0) == getattr(stat, "IO_REPARSE_TAG_MOUNT_POINT", -1)
        if is_junction or not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
            self.complain(
                name,
                tr("it is a link or a special file; remove it", "é um link ou arquivo especial; remova-o"),
            )
            return False
        if stat.S_ISDIR(status.st_mode):
            self._sound.add(name)
        elif status.st_size > _LARGEST_FILE:
            self.complain(name, tr("it is larger than 64 MB", "tem mais de 64 MB"))
            return False
        return True

    def exists(self, name: str) -> bool:
        return self.is_usable(name.rpartition("/")[0]) and os.path.lexists(self.path / name)

    def read(self, name: str) -> bytes | None:
        try:
            return (self.path / name).read_bytes() if self.is_usable(name) else None
        except FileNotFoundError:
            return None
        except OSError as error:
            self.complain(name, error.strerror or str(error))
            return None

    def files_in(self, name: str) -> dict[str, str]:
        """The files directly in a folder, each with a stamp that changes when it does."""
        try:
            with os.scandir(self.path / name) as found:
                usable = self.is_usable(name)
                files = [entry for entry in found if usable and _is_listed(entry)]
                return {entry.name: _stamp(entry.stat(follow_symlinks=False)) for entry in files}
        except OSError:
            return {}

    def names_in(self, name: str) -> set[str]:
        """Without the stamps, which cost a system call each."""
        try:
            with os.scandir(self.path / name) as found:
                return {e.name for e in found if _is_listed(e)} if self.is_usable(name) else set()
        except OSError:
            return set()

    def stamp(self, name: str) -> str:
        try:
            return _stamp((self.path / name).lstat())
        except OSError:
            return ""

    def write(self, name: str, data: str | bytes, over: bytes | None) -> bool:
        """Replace the file if it still holds `over`, which is None for no file. False if it was left."""
        content = data.encode(errors="replace") if isinstance(data, str) else data

        def replace(path: Path) -> None:
            if over is None:
                path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as stream:
                stream.write(content)
                # Looked at again after the wait for the disk, since someone may be editing it.
                stream.flush()
                os.fsync(stream.fileno())
                if (path.read_bytes() if path.exists() else None) != over:
                    raise _Overtaken

        return content == over or self._change(name, replace)

    def make(self, name: str) -> None:
        self._change(name, lambda path: path.mkdir(parents=True, exist_ok=True))

    def remove(self, name: str) -> None:
        self._change(name, lambda path: path.unlink(missing_ok=True))

    def move(self, name: str, to: str) -> bool:
        self.make(to.rpartition("/")[0])
        return self.is_usable(name) and not self.exists(to) and self._change(to, (self.path / name).rename)

    def keep_original(self, name: str, data: bytes) -> bool:
        """Set aside a copy of what is about to be written over."""
        kept = f"{ORIGINALS}/{Path(name).stem}_{digest(data)}{Path(name).suffix}"
        return self.read(kept) == data or self.write(kept, data, None)

    def _change(self, name: str, action: Callable[[Path], object]) -> bool:
        if self.read_only or not self.is_usable(name):
            return False
        try:
            action(self.path / name)
        except _Overtaken:
            return False
        except OSError as error:
            self.complain(name, error.strerror or str(error))
            return False
        return True


def text_of(data: bytes | None) -> str:
    return decode(data or b"").replace("\r\n", "\n").replace("\r", "\n")


def digest(data: str | bytes) -> str:
    return blake2b(
        data.encode(errors="replace") if isinstance(data, str) else data, digest_size=6
    ).hexdigest()


def _is_listed(entry: os.DirEntry[str]) -> bool:
    return entry.name[0] != "." and not entry.is_dir(follow_symlinks=False)


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}"


def saved_as(original: bytes, text: str) -> bytes:
    """New text in the encoding and line ends of the file that it replaces."""
    if text == text_of(original):
        return original
    mark, encoding = encoding_of(original)
    return mark + text.replace("\n", "\r\n" if "\r\n" in decode(original) else "\n").encode(
        encoding, "replace"
    )


def encoding_of(data: bytes) -> tuple[bytes, str]:
    """A file's byte-order mark, and the encoding of what follows it."""
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8"):
        if data.startswith(mark := "\ufeff".encode(encoding)):
            return mark, encoding
    return b"", wide_encoding(data) or ("utf-8" if decode(data).encode() == data else "cp1252")
