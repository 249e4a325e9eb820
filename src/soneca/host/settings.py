"""Settings: the user's `config.toml` in the data directory, then the project's in `.memoria/`.

Each part of Soneca declares its own table as a `Section`. A cloned repository must not make Soneca run a
command or call an address, so a project's file counts only for the keys that a section lists as `shared`.
"""

import tomllib
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import msgspec

from soneca.host.files import private_folder, read_text, write_atomic
from soneca.host.locale import tr
from soneca.host.paths import data_dir
from soneca.model.errors import BadInput

_FILE = "config.toml"


class Section(msgspec.Struct, frozen=True, kw_only=True):
    """One table of the file, with a default for every key."""

    table: ClassVar[str]
    shared: ClassVar[tuple[str, ...]] = ()


_S = TypeVar("_S", bound=Section)


class Settings:
    """A file is read again whenever it changes, so a long-lived process follows an edit."""

    def __init__(self, project_folder: Path | None = None) -> None:
        self.user_file = data_dir() / _FILE
        self.project_file = project_folder / _FILE if project_folder else None
        self._read: dict[Path, tuple[object, dict[str, Any]]] = {}

    def section(self, kind: type[_S]) -> _S:
        values = self._table(self.user_file, kind.table)
        section = _convert(values, kind, self.user_file)
        if kind.shared and (file := self.project_file):
            shared = {k: v for k, v in self._table(file, kind.table).items() if k in kind.shared}
            return _convert(values | shared, kind, file) if shared else section
        return section

    def set(self, kind: type[Section], key: str, value: object, *, project: bool = False) -> None:
        """Change one key, and keep the rest of the file, comments included."""
        import tomlkit

        file = self.project_file if project and self.project_file else self.user_file
        _convert(self._table(file, kind.table) | {key: value}, kind, file)
        document = tomlkit.parse(read_text(file) if file.is_file() else "")
        document.setdefault(kind.table, {})[key] = value
        private_folder(file.parent)
        write_atomic(file, tomlkit.dumps(document).encode(), private=file == self.user_file)

    def _table(self, file: Path, name: str) -> dict[str, Any]:
        table = self._document(file).get(name, {})
        if not isinstance(table, dict):
            raise _refusal(file, tr(f"[{name}] should be a table", f"[{name}] deveria ser uma tabela"))
        return {key.lower().replace("-", "_"): value for key, value in table.items()}

    def _document(self, file: Path) -> dict[str, Any]:
        try:
            status = file.stat()
        except OSError:
            return {}
        if file == self.project_file and (file.is_symlink() or file.parent.is_symlink()):
            return {}
        stamp = status.st_mtime_ns, status.st_size, status.st_ino
        if self._read.get(file, (None,))[0] != stamp:
            try:
                tables = tomllib.loads(read_text(file))
            except (OSError, tomllib.TOMLDecodeError, RecursionError) as error:
                raise _refusal(file, str(error)) from error
            self._read[file] = stamp, {name.lower(): table for name, table in tables.items()}
        return self._read[file][1]


def _convert(values: dict[str, Any], kind: type[_S], file: Path) -> _S:
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        raise _refusal(file, f"[{kind.table}] {error}") from error


def _refusal(file: Path, reason: str) -> BadInput:
    return BadInput(
        cause=tr(
            f"The settings in {file} are wrong: {reason}.", f"A configuração em {file} está errada: {reason}."
        ),
        remedy=tr("Correct or remove that line.", "Corrija ou remova essa linha."),
    )
