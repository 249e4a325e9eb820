"""Pausing capture, and keeping sessions and paths out of it. The log itself enforces these."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from soneca.capture.fields import relative
from soneca.capture.recording import checked_name
from soneca.host.locale import tr
from soneca.model.errors import BadInput
from soneca.model.privacy import Exclusions
from soneca.store import log
from soneca.store.access import Access
from soneca.store.filters import capture_rules


def current(access: Access) -> Exclusions:
    """The project's own, with those that hold everywhere."""
    with access.read() as tx:
        both = capture_rules(tx, personal=False), capture_rules(tx, personal=True)
    return Exclusions(
        paused=any(rules.is_paused for rules in both),
        paths=tuple(dict.fromkeys(path for rules in both for path in rules.paths)),
        sessions=tuple(dict.fromkeys(session for rules in both for session in rules.sessions)),
    )


def pause(access: Access, everywhere: bool) -> None:
    with access.write() as tx:
        rules = capture_rules(tx, personal=everywhere)
        if not rules.is_paused:
            log.append(tx, replace(rules, pauses=(*rules.pauses, (tx.now, None))).note, personal=everywhere)


def resume(access: Access) -> None:
    with access.write() as tx:
        for personal in (False, True):
            if (rules := capture_rules(tx, personal=personal)).is_paused:
                pauses = *rules.pauses[:-1], (rules.pauses[-1][0], tx.now)
                log.append(tx, replace(rules, pauses=pauses).note, personal=personal)


def exclude(access: Access, paths: Iterable[str], sessions: Iterable[str], everywhere: bool) -> None:
    patterns, names = _patterns(access, paths, everywhere), _names(sessions)
    with access.write() as tx:
        old = capture_rules(tx, personal=everywhere)
        new = replace(
            old,
            paths=tuple(dict.fromkeys([*old.paths, *patterns])),
            sessions=tuple(dict.fromkeys([*old.sessions, *names])),
        )
        if new != old:
            log.append(tx, new.note, personal=everywhere)


def include(access: Access, paths: Iterable[str], sessions: Iterable[str]) -> None:
    paths, names = list(paths), _names(sessions)
    with access.write() as tx:
        for personal in (False, True):
            old, patterns = capture_rules(tx, personal=personal), _patterns(access, paths, personal)
            new = replace(
                old,
                paths=tuple(path for path in old.paths if path not in patterns),
                sessions=tuple(session for session in old.sessions if session not in names),
            )
            if new != old:
                log.append(tx, new.note, personal=personal)


def _names(sessions: Iterable[str]) -> list[str]:
    return [
        checked_name(session, "session")
        for session in ([sessions] if isinstance(sessions, str) else sessions)
    ]


def _patterns(access: Access, paths: Iterable[str], everywhere: bool) -> list[str]:
    patterns = []
    for path in paths:
        written = checked_name(path, "path").strip()
        if not access.hosted:  # The server's home is not the caller's, nor theirs to learn.
            written = os.path.expanduser(written)  # noqa: PTH111 - a pattern, not yet a path.
        pattern = relative(written, "" if everywhere else str(access.project.root))
        pattern = pattern.removeprefix("./").removeprefix("**/").rstrip("/")
        if pattern in ("", ".") or ".." in Path(pattern).parts:
            raise BadInput(
                cause=tr(
                    f"{path!r:.60} is not a path to exclude.", f"{path!r:.60} não é um caminho a excluir."
                ),
                remedy=tr(
                    "Give one inside the project, or a whole path. `soneca pause` stops all capture.",
                    "Dê um de dentro do projeto, ou um caminho completo. `soneca pause` para toda a captura.",
                ),
            )
        patterns.append(pattern)
    return patterns
