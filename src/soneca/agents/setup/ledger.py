"""Applying edits to files, and the record that lets `uninstall` take out exactly what was put in."""

import codecs
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock

from soneca.agents.setup.edits import Edit
from soneca.host.files import private_folder, wide_encoding, write_atomic
from soneca.host.locale import tr
from soneca.host.paths import data_dir

_FILE = "setup.json"
_NEW_FILE, _WAS_THERE = "new file", "was there"


class Ledger(msgspec.Struct):
    projects: dict[str, str] = {}  # folder -> key, of those that use the user's hooks
    clients: list[str] = []
    marks: dict[str, list[str]] = {}  # by file
    folders: list[str] = []  # that had to be created

    @classmethod
    def load(cls) -> "Ledger":
        try:
            return msgspec.json.decode((data_dir() / _FILE).read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError):  # Soneca's entries are still known by their looks.
            return cls()

    @classmethod
    @contextmanager
    def changing(cls) -> Iterator["Ledger"]:
        with FileLock(private_folder(data_dir()) / "setup.lock", mode=0o600):
            ledger = cls.load()
            try:
                yield ledger
            finally:
                write_atomic(data_dir() / _FILE, msgspec.json.encode(ledger), private=True)

    def apply(self, edit: Edit, *, private: bool) -> bool:
        """Whether the file changed. One that cannot be edited raises `ValueError` or `OSError`, untouched."""
        file = edit.file.resolve()  # People keep their settings behind symbolic links.
        text, encoding = read(file)
        marks = list(self.marks.get(str(file), ()))
        new = edit.apply(text, marks)
        if new == text:
            if not private:  # A teammate committed it.
                self.marks.setdefault(str(file), [_WAS_THERE])
            return False
        is_new = not file.exists()
        missing = [str(folder) for folder in file.parents if not folder.exists()]
        file.parent.mkdir(parents=True, exist_ok=True)
        self.folders += missing
        _write(file, new, encoding, private=private and is_new)
        if self.was_there(file) and edit.undo(text, []) == text:  # It has been taken out since.
            marks.remove(_WAS_THERE)
        self.marks[str(file)] = marks + [_NEW_FILE] * is_new
        return True

    def was_there(self, file: Path) -> bool:
        return _WAS_THERE in self.marks.get(str(file), ())

    def undo(self, edits: list[Edit]) -> bool:
        """All the edits of one file, last first."""
        file = edits[0].file.resolve()
        marks = self.marks.get(str(file), [])
        text, encoding = read(file)
        new = text
        for edit in () if self.was_there(file) else reversed(edits):
            new = edit.undo(new, marks)
        if new != text and not new and (_NEW_FILE in marks or str(file) not in self.marks):
            file.unlink()
        elif new != text:
            _write(file, new, encoding, private=False)
        if not self.was_there(file):  # Which a second `uninstall` must still know.
            self.marks.pop(str(file), None)
        for folder in file.parents:
            if str(folder) in self.folders:
                with suppress(OSError):  # It holds something else by now.
                    folder.rmdir()
                    self.folders.remove(str(folder))
        return new != text


def read(file: Path) -> tuple[str, str]:
    """The text and its codec, such that encoding it again gives the very same bytes."""
    try:
        data = file.read_bytes()
    except FileNotFoundError:
        return "", "utf-8"
    encoding = wide_encoding(data)
    if encoding in ("utf-16", "utf-32"):  # These would drop the byte order mark.
        encoding += "-be" if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else "-le"
    try:
        return data.decode(encoding or "utf-8"), encoding or "utf-8"
    except UnicodeDecodeError:
        return data.decode("latin-1"), "latin-1"


def _write(file: Path, text: str, encoding: str, *, private: bool) -> None:
    # The mode too, since root may write anything.
    if file.exists() and not (os.access(file, os.W_OK) and file.stat().st_mode & stat.S_IWUSR):
        raise ValueError(tr("it is read-only", "é somente leitura"))
    write_atomic(file, text.encode(encoding), private=private)
