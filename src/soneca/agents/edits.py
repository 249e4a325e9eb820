"""Builds the command that starts Soneca, and the edits that put it in the clients' files.

`marks` is what an edit must remember to undo itself exactly, such as the tables that it had to create.
A text that cannot be edited safely raises `ValueError`.
"""

import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from soneca.host import jsonc
from soneca.host.files import newline_of
from soneca.host.locale import tr

_UNQUOTED_PATH = re.compile(r"[A-Za-z0-9_./:~+-]+")


@dataclass(frozen=True)
class Program:
    """Soneca's absolute path, since an editor's PATH is not a terminal's. Only for the user's own files."""

    words: tuple[str, ...]
    windows: bool = sys.platform == "win32"

    @classmethod
    def of_this_process(cls) -> "Program":
        name = "soneca.exe" if sys.platform == "win32" else "soneca"
        started = Path(sys.argv[0]).absolute().with_name(name) if Path(sys.argv[0]).stem == "soneca" else None
        for script in filter(None, (started, Path(sysconfig.get_path("scripts"), name))):
            if shutil.which(str(script)):
                return cls((str(script),))
        # Without -P, a folder named soneca in a cloned repository would be run instead.
        return cls((sys.executable, "-P", "-m", "soneca"))

    def argv(self, *arguments: str) -> list[str]:
        return [*self.words, *arguments]

    def unquoted(self, *arguments: str) -> str | None:
        """Return the unquoted command, the only form that bash, PowerShell and cmd share, if possible."""
        first, *rest = self.argv(*arguments)
        spellings = (first, _short_windows_path(first)) if self.windows else (first,)
        forward = (path.replace("\\", "/") if self.windows else path for path in spellings)
        return next((" ".join([path, *rest]) for path in forward if _UNQUOTED_PATH.fullmatch(path)), None)

    def line(self, *arguments: str) -> str:
        """Return the command line for `sh`, or on Windows for PowerShell, where a quoted path needs `&`."""
        if plain := self.unquoted(*arguments):
            return plain
        if not self.windows:
            return shlex.join(self.argv(*arguments))
        first, *rest = self.argv(*arguments)
        return " ".join(["&", "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", first) + "'", *rest])


def _short_windows_path(path: str) -> str:
    """Return it with its folders' 8.3 names, which have no spaces or accents. Some volumes have none."""
    if sys.platform == "win32":
        import ctypes

        buffer = ctypes.create_unicode_buffer(1024)
        if ctypes.windll.kernel32.GetShortPathNameW(str(Path(path).parent), buffer, len(buffer)):
            return buffer.value + os.sep + Path(path).name
    return path


SERVER_NAME = "soneca"

_OUR_HOOK = re.compile(
    r"""soneca(?:\.exe)?['"\\]*(?: hook |, "args": \["hook", ")\w|"soneca", "hook\"""", re.IGNORECASE
)
_LAUNCH_KEYS = ("command", "args")
_HAD_HOOKS = "had hooks"  # With no version. Hooks that are added later may count on Soneca's.


class Edit(Protocol):
    @property
    def file(self) -> Path: ...

    @property
    def part(self) -> str:
        """Hooks, MCP or instructions."""

    def apply(self, text: str, marks: list[str]) -> str: ...

    def undo(self, text: str, marks: list[str]) -> str: ...


@dataclass(frozen=True)
class HooksEdit:
    """One entry in the list of each event. It goes last and stays put, since Codex trusts by position."""

    file: Path
    entries: dict[str, dict[str, Any]]
    version: int | None = None
    part: str = "hooks"

    def apply(self, text: str, marks: list[str]) -> str:
        text = _with_object(text, marks)
        if self.version and "version" not in jsonc.loads(text):
            text = jsonc.add(text, (), "version", self.version)
            marks += ["version", _HAD_HOOKS] if _document(text).get("hooks") else ["version"]
        text = _with_member(text, ("hooks",), {}, marks)
        for event, entry in self.entries.items():
            text = _with_member(text, ("hooks", event), [], marks)
            listed = jsonc.loads(text)["hooks"][event]
            ours = [n for n, other in enumerate(listed) if _is_ours(other)]
            if not ours:
                text = jsonc.add(text, ("hooks", event), None, entry)
            elif listed[ours[0]] != entry and not _is_shared(listed[ours[0]]):
                text = jsonc.replace(text, ("hooks", event, ours[0]), entry)
        return text

    def undo(self, text: str, marks: list[str]) -> str:
        events = _document(text).get("hooks")
        for event, listed in reversed(events.items()) if isinstance(events, dict) else ():
            for n, entry in reversed(list(enumerate(listed))) if isinstance(listed, list) else ():
                if _is_shared(entry):
                    for inner in reversed([m for m, hook in enumerate(entry["hooks"]) if _is_ours(hook)]):
                        text = jsonc.remove(text, ("hooks", event, n, "hooks", inner))
                elif _is_ours(entry):
                    text = jsonc.remove(text, ("hooks", event, n))
            text = _without_empty(text, ("hooks", event), marks)
        text = _without_empty(text, ("hooks",), marks)
        left = _document(text)
        if "version" in marks and "version" in left and (_HAD_HOOKS in marks or not left.get("hooks")):
            text = jsonc.remove(text, ("version",))
        return _without_object(text, marks)


@dataclass(frozen=True)
class JsonServerEdit:
    """An MCP server. What the person added to its entry is kept."""

    file: Path
    table: str
    entry: dict[str, Any]
    part: str = "MCP"

    def apply(self, text: str, marks: list[str]) -> str:
        text = _with_member(_with_object(text, marks), (self.table,), {}, marks)
        old = jsonc.loads(text)[self.table].get(SERVER_NAME)
        if old is None:
            return jsonc.add(text, (self.table,), SERVER_NAME, self.entry)
        new = _updated(old, self.entry)
        return text if new == old else jsonc.replace(text, (self.table, SERVER_NAME), new)

    def undo(self, text: str, marks: list[str]) -> str:
        if isinstance(servers := _document(text).get(self.table), dict) and SERVER_NAME in servers:
            text = jsonc.remove(text, (self.table, SERVER_NAME))
        return _without_object(_without_empty(text, (self.table,), marks), marks)


@dataclass(frozen=True)
class TomlServerEdit:
    file: Path
    table: str
    entry: dict[str, Any]
    part: str = "MCP"

    def apply(self, text: str, marks: list[str]) -> str:
        old = self._servers(text).get(SERVER_NAME)
        if old is not None:
            new = _updated(old, self.entry)
            return text if new == old else self._set(text, new)
        appended = text + self._addition(text)
        try:
            self._servers(appended)
        except ValueError:  # The servers are in an inline table, which no heading can add to.
            return self._set(text, self.entry)
        return appended

    def undo(self, text: str, marks: list[str]) -> str:
        old = self._servers(text).get(SERVER_NAME)
        if old is None:
            return text
        if old == self.entry:
            before, found, after = text.partition(self._addition("", newline_of(text)))
            if found:
                return (before if after else before.removesuffix(newline_of(text))) + after
        return self._set(text, None)

    def _servers(self, text: str) -> dict[str, Any]:
        servers = tomllib.loads(re.sub("\r\n?", "\n", text.lstrip("\ufeff"))).get(self.table, {})
        if not isinstance(servers, dict):
            raise _wrong_shape(self.table)
        return servers

    def _addition(self, text: str, newline: str = "") -> str:
        rows = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in self.entry.items()]
        heading = ["", f"[{self.table}.{SERVER_NAME}]"] if text else [f"[{self.table}.{SERVER_NAME}]"]
        return (newline or newline_of(text)).join([*heading, *rows, ""])

    def _set(self, text: str, entry: dict[str, Any] | None) -> str:
        import tomlkit

        body = text.lstrip("\ufeff")
        document = tomlkit.parse(body)
        servers: Any = document[self.table]
        if entry is None:
            del servers[SERVER_NAME]
        elif SERVER_NAME in servers:
            servers[SERVER_NAME].update({key: entry[key] for key in _LAUNCH_KEYS})
        else:
            servers[SERVER_NAME] = tomlkit.inline_table()
            servers[SERVER_NAME].update(entry)
        return text.removesuffix(body) + tomlkit.dumps(document)


@dataclass(frozen=True)
class OwnFileEdit:
    """A file that is all Soneca's, known by its first line."""

    file: Path
    content: str
    part: str = "hooks"

    def apply(self, text: str, marks: list[str]) -> str:
        if self.undo(text, marks):
            raise ValueError(tr("Soneca did not write it", "não foi escrito pelo Soneca"))
        return self.content

    def undo(self, text: str, marks: list[str]) -> str:
        return "" if text.startswith(self.content.partition("\n")[0]) else text


def _is_ours(entry: object) -> bool:
    return bool(_OUR_HOOK.search(json.dumps(entry)))


def _is_shared(entry: Any) -> bool:
    """Whether the person put another hook in the same group."""
    inner = entry.get("hooks") if isinstance(entry, dict) else None
    return isinstance(inner, list) and not all(map(_is_ours, inner))


def _updated(old: object, entry: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(old, dict):
        raise _wrong_shape(SERVER_NAME)
    # One with an address is a server of the person's choice, and not a stale path.
    return old if "command" not in old else old | {key: entry[key] for key in _LAUNCH_KEYS if key in entry}


def _is_blank(text: str) -> bool:
    return not jsonc.loads("[" + text.lstrip("\ufeff") + "\n]")


def _document(text: str) -> dict[str, Any]:
    try:
        document = jsonc.loads(text)
    except ValueError as error:
        try:
            if _is_blank(text):
                return {}
        except ValueError:
            pass
        raise error
    if not isinstance(document, dict):
        raise ValueError(tr("it does not hold a JSON object", "não contém um objeto JSON"))
    return document


def _with_object(text: str, marks: list[str]) -> str:
    if _document(text) or not _is_blank(text):
        return text
    marks.append("{}")
    return text + _empty_object(text)


def _without_object(text: str, marks: list[str]) -> str:
    if "{}" not in marks:
        return text
    newline = newline_of(text)
    return text.removesuffix(f"{{}}{newline}") if not _document(text) else text


def _empty_object(text: str) -> str:
    newline = newline_of(text)
    return f"{newline if '//' in text.rpartition(newline)[2] else ''}{{}}{newline}"


def _with_member(text: str, place: tuple[str, ...], empty: object, marks: list[str]) -> str:
    parent = _value_at(text, place[:-1])
    if place[-1] not in parent:
        marks.append("/".join(place))
        return jsonc.add(text, place[:-1], place[-1], empty)
    if parent[place[-1]] is None:
        marks.append(f"{'/'.join(place)}=null")
        return jsonc.replace(text, place, empty)
    if type(parent[place[-1]]) is not type(empty):
        raise _wrong_shape(".".join(place))
    return text


def _without_empty(text: str, place: tuple[str, ...], marks: list[str]) -> str:
    mark = "/".join(place)
    if not {mark, f"{mark}=null"}.intersection(marks) or _value_at(text, place[:-1]).get(place[-1]) not in (
        {},
        [],
    ):
        return text
    return jsonc.remove(text, place) if mark in marks else jsonc.replace(text, place, None)


def _value_at(text: str, place: tuple[str, ...]) -> Any:
    value = _document(text)
    for key in place:
        value = value[key]
    return value


def _wrong_shape(name: str) -> ValueError:
    return ValueError(tr(f"{name} has an unexpected form", f"{name} tem uma forma inesperada"))
