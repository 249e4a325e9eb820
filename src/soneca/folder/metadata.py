"""What a typed note says of its own session: who wrote it, when, its tags, and what it achieved."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import PurePosixPath

from soneca.folder import wording
from soneca.folder.entries import Document
from soneca.folder.marks import moment_in
from soneca.model.item import Kind
from soneca.model.turn import Message

TURN = "nota-metadados-"  # How the id starts of the turn that keeps the tags and the answers.

_QUESTIONS = {"Decisão?": Kind.DECISION, "Problema resolvido?": Kind.TROUBLESHOOT}
_TAGS = "Tags: "
_IN_A_NAME = re.compile(r"(\d{4})[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_ T](\d\d)[-_.:h]?(\d\d))?")
_MOST_TAGS, _LONGEST_TAG = 20, 60


def signer(document: Document) -> str | None:
    named = (wording.agent_named(document.fields.get(key, "")) for key in ("agente", "agent", "signed"))
    return next(filter(None, named), None)


def was_consolidated(document: Document) -> bool:
    return wording.plain(document.fields.get("consolidada", "")).startswith(("sim", "yes", "true"))


def started(document: Document, file: str, now: datetime) -> datetime:
    signed = (entry.at for entry in document.entries if entry.at)
    return min(next(filter(None, map(moment_in, _starts(document, file))), None) or next(signed, now), now)


def ended(document: Document) -> datetime | None:
    return moment_in(document.fields.get("fim") or document.fields.get("end") or "")


def summary(document: Document) -> str:
    """The tags and each "Sim", as the text of a turn, so that the log has them."""
    typed = document.fields.get("tags", "")
    tags = (tag.strip(" \t[]#`*\"'“”-") for tag in re.split(r"[,;\n]| #", typed))
    kept = [tag for tag in tags if 0 < len(tag) <= _LONGEST_TAG and not wording.is_unfilled(tag)][:_MOST_TAGS]
    lines = [_TAGS + ", ".join(kept)] if kept not in ([], ["lista", "de", "tags"]) else []
    return "\n".join(
        lines + [f"{asked} Sim" for asked in _QUESTIONS if wording.plain(asked) in document.affirmed]
    )


def tags_in(turns: Iterable[Message]) -> list[str]:
    return [tag for line in _lines(turns) if line.startswith(_TAGS) for tag in line[len(_TAGS) :].split(", ")]


def kinds_in(turns: Iterable[Message]) -> set[Kind]:
    lines = _lines(turns)
    return {kind for asked, kind in _QUESTIONS.items() if f"{asked} Sim" in lines}


def _lines(turns: Iterable[Message]) -> list[str]:
    return next((turn.text.split("\n") for turn in reversed(list(turns)) if turn.id.startswith(TURN)), [])


def _starts(document: Document, file: str) -> Iterator[str]:
    """Where the start may be written, the surest first."""
    yield from (document.fields.get(key, "") for key in ("inicio", "start"))
    stem = PurePosixPath(file).stem
    named = _IN_A_NAME.search(stem)
    if named and named[4]:
        yield named.expand(r"\1-\2-\3 \4:\5")
    day, _, hour = stem.partition("_")
    if hour:
        yield f"{day} {hour[:5].replace('-', ':')}"
    yield from (document.fields.get(key, "") for key in ("title", "data", "date"))
    yield named.expand(r"\1-\2-\3") if named else day
