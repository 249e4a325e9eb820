"""Episodes that waited in `knowledge-fallback.jsonl` for a knowledge server: a name, a text and a source."""

import re
import unicodedata
from collections.abc import Iterator

from soneca.capture.fields import Record, first_of, normalize_fields, text_of
from soneca.capture.messages import Claim, build_message
from soneca.capture.source import DateReader, SourceFile
from soneca.host.locale import tr
from soneca.language.terms import fold
from soneca.model.item import Kind
from soneca.model.turn import Message, Origin, Role, key_of

#: A rule needs a person's review, and a reflection their consent.
_KINDS = {kind.value: kind for kind in Kind if kind not in (Kind.RULE, Kind.REFLECTION)} | {
    "decisao": Kind.DECISION,
    "bug": Kind.TROUBLESHOOT,
    "fix": Kind.TROUBLESHOOT,
    "padrao": Kind.PATTERN,
    "preferencia": Kind.PREFERENCE,
    "procedimento": Kind.PROCEDURE,
    "tarefa": Kind.TASK,
    "sessao": Kind.SESSION,
    "marco": Kind.MILESTONE,
}
_LABEL = re.compile(r"\s*(?:[\[(](\w+)[\])]:?|(\w+)(?::| [-–—] |$))\s*")
_LONGEST_AGENT = 60


def recognises(source: SourceFile) -> bool:
    return any(
        _is_episode(record) and text_of(first_of(record, "source"))
        for record in map(normalize_fields, source.sample)
    )


def read(source: SourceFile) -> Iterator[Claim | Message]:
    dating = DateReader(source)
    for record in map(normalize_fields, source.records()):
        if not _is_episode(record):
            source.skip(tr("the episode needs a name and a text", "o episódio precisa de name e text"))
            continue
        kind, text = statement_in(record)
        key = key_of("episode", text)
        agent = text_of(first_of(record, "source")).strip().lower().removeprefix("agent-")[:_LONGEST_AGENT]
        at = (
            dating.time_of(first_of(record, "timestamp", "createdat", "referencetime", "at"))
            or source.modified
        )
        message = build_message(
            key=key,
            id=key,
            session=f"episodes-{agent or 'agent'}",
            role=Role.ASSISTANT,
            text=text,
            at=at,
            origin=Origin.FILE,
            agent=agent or "assistant",
        )
        if message:
            yield Claim(turn=key, kind=kind, text=message.text)
            yield message


def statement_in(episode: Record) -> tuple[Kind, str]:
    """The kind comes from a `type` field, or from a label in front, as in "decision: use Clerk"."""
    (named, name), (told, text) = (_labelled(text_of(first_of(episode, field))) for field in ("name", "text"))
    kind = _KINDS.get(fold(text_of(first_of(episode, "type", "kind")).strip())) or named or told or Kind.FACT
    return kind, text if fold(name) in fold(text) else f"{name.rstrip('.:')}: {text}"


def _is_episode(record: Record) -> bool:
    return "role" not in record and all(text_of(first_of(record, name)).strip() for name in ("name", "text"))


def _labelled(text: str) -> tuple[Kind | None, str]:
    text = unicodedata.normalize("NFC", text)  # The text is the key.
    label = _LABEL.match(text)
    if label and (kind := _KINDS.get(fold(label[1] or label[2]))):
        return kind, text[label.end() :].strip()
    return None, text.strip()
