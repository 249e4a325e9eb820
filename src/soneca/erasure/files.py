"""Going through every file that Soneca keeps for a project, and reading each again afterwards."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from importlib.resources import files as packaged
from pathlib import Path

from soneca.erasure.contents import Cleaner, Unreadable, without
from soneca.erasure.orders import Traces
from soneca.folder import backups, instructions, rendering
from soneca.folder.layout import BACKUPS, CONSOLIDATED, IGNORE, PROTOCOL, Folder
from soneca.folder.markdown import ID
from soneca.host import paths
from soneca.host import project as projects
from soneca.host.files import drafts_in, read_bounded, text_of, write_atomic
from soneca.host.locale import tr
from soneca.host.saving import saved_as
from soneca.store import items, renderings
from soneca.store.access import Access

#: The folder of a checkout, with the rights of those who write in it.
FolderOf = Callable[[Access], Folder | None]

#: In a checkout, where anyone may have put a file. A larger one is not read, and the receipt names it.
_LARGEST_FILE = 256 << 20
_SETTINGS = (IGNORE, "config.toml")


def folders_of(access: Access, folder_of: FolderOf) -> list[Folder]:
    """This checkout's folder, and that of each other one where the memory was rendered."""
    with access.read() as tx:
        others = [projects.find(root) for root in renderings.checkouts(tx) if root.is_dir()]
    checkouts = {
        each.root: each for each in (*others, access.project) if each and each.key == access.project.key
    }
    return list(filter(None, (folder_of(replace(access, project=each)) for each in checkouts.values())))


class Sweep:
    def __init__(self, traces: Traces) -> None:
        self.changed: list[str] = []
        self.remaining: list[str] = []
        self.theirs: list[str] = []  # a person's own files that name it
        self.scanned = 0
        self._cleaner = Cleaner(traces)

    def data_folder(self, project: str, *, with_logs: bool) -> None:
        """The project's part of the outbox and the fallback, and the logs that all projects share."""
        home = paths.data_dir()
        for file in home.glob(f"fallback/*{project}.*.jsonl*"):  # A sync fills it again from the store.
            self._delete(file, home)
        logs = ("hooks/*.log*", "*.log*") if with_logs else ()
        for pattern in (f"outbox/*{project}.*", f"hooks/{project}/*", *logs):
            for file in sorted(filter(Path.is_file, home.glob(pattern))):
                self._clean(file, home, self._cleaner.cleaned, private=True)

    def checkout(self, folder: Folder) -> None:
        root = folder.access.project.root
        before = {file: _stamp(file) for file in _files_in(folder.path)}
        with folder.access.read() as tx:
            is_rendered = root in renderings.checkouts(tx)
        if is_rendered:
            rendering.render(folder)
        self.changed += [self._label(file, root) for file, stamp in before.items() if _stamp(file) != stamp]
        snapshots = {folder.where(f"{BACKUPS}/{name}") for name in backups.listed(folder)}
        for file in list(_files_in(folder.path)):
            if file in snapshots and _is_too_large(file):  # The next sleep takes another.
                self._delete(file, root)
            else:
                self._clean_folder_file(folder, file)
        self._rename(folder.path)
        for name in instructions.FILES:  # A sleep that was killed may have left the rules in a draft.
            for draft in drafts_in(root, f".{name}"):
                self._delete(draft, root)
        for file in {(root / name).resolve() for name in instructions.FILES}:
            if file.is_relative_to(root) and file.is_file():
                self._clean(file, root, self._clean_rules_block)
                with suppress(OSError):
                    self.theirs += [self._label(file, root)] * self._cleaner.topic.is_in(
                        text_of(read_bounded(file, _LARGEST_FILE))
                    )

    def _clean_folder_file(self, folder: Folder, file: Path) -> None:
        root = folder.access.project.root

        def is_a_kept_item(entry: str) -> bool:
            """Whether a line is a kept item's. Deleting it would be read as the item's removal."""
            with folder.access.read() as tx:
                return bool(items.by_ids(tx, (found[1] for found in ID.finditer(entry))))

        def clean(name: str, data: bytes) -> bytes | None:
            if name == PROTOCOL and data == packaged("soneca.folder").joinpath(PROTOCOL).read_bytes():
                return data
            if name in _SETTINGS:
                self.theirs += [self._label(file, root)] * self._cleaner.topic.is_in(text_of(data))
                return data
            stays = is_a_kept_item if file.parent == folder.path / CONSOLIDATED else None
            return None if self._cleaner.is_gone(name) else self._cleaner.cleaned(name, data, stays)

        if projects.KEY_FILE not in file.name:
            self._clean(file, root, clean)

    def _clean_rules_block(self, _: str, data: bytes) -> bytes:
        before, start, rest = text_of(data).partition(instructions.START)
        block, end, after = rest.partition(instructions.END)
        return saved_as(data, before + start + without(self._cleaner.topic, block) + end + after)

    def _clean(
        self, file: Path, root: Path, clean: Callable[[str, bytes], bytes | None], *, private: bool = False
    ) -> None:
        """Clean a file and verify it. A `private` one is Soneca's own, and is read at any size."""
        label, limit = self._label(file, root), sys.maxsize if private else _LARGEST_FILE
        try:
            data = read_bounded(file, limit)
            left = clean(file.name, data)
            if left is None:
                file.unlink()
            elif left != data:
                write_atomic(file, left, private=private)
                if clean(file.name, written := read_bounded(file, limit)) != written:
                    raise Unreadable
            self.scanned += len(left or b"")
            self.changed += [label] * (left != data)
        except FileNotFoundError:
            return
        except OSError as error:
            self.remaining.append(f"{label}: {error.strerror}")
        except Unreadable:
            reason = tr("it is damaged or not text; delete it", "está danificado ou não é texto; apague-o")
            self.remaining.append(f"{label}: {reason}")

    def _delete(self, file: Path, root: Path) -> None:
        try:
            file.unlink(missing_ok=True)
            self.changed.append(self._label(file, root))
        except OSError as error:
            self.remaining.append(f"{self._label(file, root)}: {error.strerror}")

    def _rename(self, top: Path) -> None:
        """Rename the files that a person named after the topic."""
        for file in list(_files_in(top)):
            is_ours = file.stem.isupper() or file.name in _SETTINGS or projects.KEY_FILE in file.name
            if not is_ours and self._cleaner.topic.is_in(file.stem):
                try:
                    file.rename(file.with_name(self._cleaner.renamed(file.name)))
                    self.changed.append(self._label(file, top.parent))
                except OSError as error:
                    self.remaining.append(f"{self._label(file, top.parent)}: {error.strerror}")

    def _label(self, file: Path, root: Path) -> str:
        return "/".join(map(self._cleaner.renamed, file.relative_to(root).parts))


def _files_in(top: Path) -> Iterator[Path]:
    """Yield the files under a folder. No link is followed, since it could lead anywhere."""
    for folder, _, names in () if top.is_symlink() else os.walk(top):
        yield from (
            file for name in sorted(names) if (file := Path(folder, name)).is_file() and not file.is_symlink()
        )


def _is_too_large(file: Path) -> bool:
    try:
        return file.stat().st_size > _LARGEST_FILE
    except OSError:
        return False


def _stamp(file: Path) -> int | None:
    try:
        return file.stat().st_mtime_ns
    except OSError:
        return None
