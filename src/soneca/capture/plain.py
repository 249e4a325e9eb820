"""Plain chats: messages of a role and a content, one a line or a row, in an array, or under `messages`."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from soneca.capture import tables
from soneca.capture.dating import Dating
from soneca.capture.fields import (
    Record,
    first_of,
    keyword_of,
    loosely,
    table_of,
    tables_of,
    text_of,
)
from soneca.capture.former_keys import FormerKeys
from soneca.capture.source import Source
from soneca.capture.speech import role_named, spoken
from soneca.host.accents import composed
from soneca.host.locale import tr
from soneca.model.turn import Message, Origin, Role, key_of

_AGENT = "assistant"
# The names of fields, as `loosely` spells them.
_ROLE = ("role", "from", "sender", "author", "speaker", "papel", "autor", "remetente", "funcao")
_TEXT = ("content", "text", "value", "parts", "message", "conteudo", "texto", "mensagem")
_CONTENT = (*_TEXT, "data")
_MESSAGES = (
    *("messages", "conversations", "conversation", "contents", "turns", "history"),
    *("mensagens", "conversas", "conversa", "historico"),
)
_SESSION = ("session", "sessionid", "conversationid", "threadid", "sessao", "idsessao", "idconversa")
_TIME = ("timestamp", "at", "time", "createdat", "date", "datetime", "datahora", "criadoem", "hora")
_SPEAKER = ("speaker", "name", "nome", "author", "autor")
_CLOCK = re.compile(r"\s*\d\d?[:h]")
_LONGEST_NAME = 200
_DEEPEST = 3
_SPEAKERS = (Role.USER, Role.ASSISTANT)


def recognises(source: Source) -> bool:
    return bool(tables.header_of(source, _are_a_messages_columns)) or any(
        _role_of(message) in _SPEAKERS and _text_in(message)
        for record in source.sample
        for _, messages in _chats_in(record)
        for message in map(loosely, messages)
    )


def read(source: Source) -> Iterator[Message]:
    header, dating = tables.header_of(source, _are_a_messages_columns), Dating(source)
    loose = _Chat({}, tables.first_rows(source, header) if header else source.sample, source, dating)
    if header:
        loose.former = None  # The first release read no tables.
    for record in tables.rows(source, header) if header else source.from_the_start():
        for about, messages in _chats_in(record):
            chat = _Chat(about, messages, source, dating) if about else loose
            yield from filter(None, map(chat.message, messages))


class _Chat:
    def __init__(self, written: Record, opening: list[Record], source: Source, dating: Dating) -> None:
        about, stem, first = loosely(written), Path(source.name).stem, _first_words(opening)
        self.former: FormerKeys | None = FormerKeys(written, _made_up_name(stem, first))
        self._source = source
        self._dating = dating
        self._session = _name(first_of(about, *_SESSION, "id")) or _made_up_name(
            composed(stem), composed(first)
        )
        self._at = dating.time_of(_time_in(about)) or source.modified
        self._said: Counter[str] = Counter()
        self._named: set[tuple[str, datetime | None]] = set()

    def message(self, written: Record) -> Message | None:
        record = loosely(written)
        role, words = _role_of(record), _text_in(record)
        text = composed(words)
        if role is None:
            self._source.skip(tr("the message has no known role", "a mensagem não tem um papel conhecido"))
            return None
        if not text and record.keys().isdisjoint((*_CONTENT, "toolcalls")):
            self._source.skip(tr("the message has no content", "a mensagem não tem content"))
        session = _name(first_of(record, *_SESSION)) or self._session
        at = self._dating.time_of(_time_in(record))
        self._at = at or self._at
        id = _name(first_of(record, "id", "uuid"))
        wording = key_of(session, id, role, text)
        if id:
            if (wording, at) in self._named:  # Two exports that overlap were joined.
                return None
            self._named.add((wording, at))
        # Counted and not numbered, so that a line added in the middle does not make the rest new.
        self._said[wording] += 1
        key = key_of(wording, str(self._said[wording]))
        if self.former and (former := self.former.next(written, role, words)) and former != key:
            self._source.former_keys[key] = former
        speaker = composed(text_of(first_of(record, *_SPEAKER))) if role in _SPEAKERS else ""
        return spoken(
            key=key,
            id=id or key,
            session=session,
            role=role,
            text=text,
            at=self._at,
            origin=Origin.FILE,
            agent=_AGENT,
            speaker=None if role_named(speaker) else speaker[:_LONGEST_NAME] or None,
        )


def _are_a_messages_columns(names: list[str]) -> bool:
    columns = loosely(dict.fromkeys(names)).keys()
    return not (columns.isdisjoint(_ROLE) or columns.isdisjoint(_TEXT))


def _chats_in(record: Record, depth: int = 0) -> Iterator[tuple[Record, list[Record]]]:
    """Yield each chat's fields with its messages. A message that stands alone has no such fields."""
    fields = loosely(record)
    inner = tables_of(first_of(fields, *_MESSAGES))
    if not inner or (_role_of(fields) and _text_in(fields)):
        yield {}, [record]
    elif depth < _DEEPEST and not any(_role_of(loosely(each)) for each in inner):
        for each in inner:
            yield from _chats_in(each, depth + 1)
    else:
        yield record, inner


def _first_words(opening: list[Record]) -> str:
    return next((_text_in(each) for each in map(loosely, opening) if _role_of(each) is Role.USER), "")


def _made_up_name(stem: str, first_words: str) -> str:
    """Name a session after its file and first words: many files are chat.json, or hold many chats."""
    return f"{stem}-{key_of(first_words)[:6]}"


def _role_of(record: Record) -> Role | None:
    """Return a message's role. LangChain puts it in `type`, as do many logs that are no chat."""
    named = (loosely(table_of(record[name])).get("role", record[name]) for name in _ROLE if name in record)
    typed = [record["type"]] if keyword_of(record.get("type")) in ("human", "ai") else []
    return next(filter(None, map(role_named, (*named, *typed))), None)


def _time_in(record: Record) -> Any:
    """Return a record's time, joining a day column and an hour column. "Data" is Portuguese for date."""
    is_dated = isinstance(record.get("data"), str) and not record.keys().isdisjoint(_TEXT)
    day, hour = first_of(record, "date", *["data"] * is_dated), first_of(record, "time", "hora")
    if isinstance(day, str) and _CLOCK.match(text_of(hour)):
        return first_of(record, "timestamp") or f"{day} {hour}"
    return first_of(record, *_TIME) or day


def _text_in(value: Any, depth: int = 0) -> str:
    """Return the text of a string, a list of blocks, or a message that wraps either."""
    if isinstance(value, str) or depth > _DEEPEST:
        return text_of(value)
    if isinstance(value, list):
        kinds = (keyword_of(loosely(table_of(part)).get("type") or "text") for part in value)
        parts = (part for part, kind in zip(value, kinds, strict=True) if kind.endswith(("text", "texto")))
        return "\n\n".join(filter(None, (_text_in(part, depth + 1) for part in parts)))
    if isinstance(value, dict):
        fields = loosely(value) if depth else value
        is_wrapper = isinstance(fields.get("data"), dict | list) or fields.keys().isdisjoint(_TEXT)
        return _text_in(first_of(fields, *(_CONTENT if is_wrapper else _TEXT)), depth + 1)
    # An answer of "2", which a tool took for a number.
    return str(value) if type(value) in (int, float) else ""


def _name(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():  # As pandas writes a column that has gaps.
        value = int(value)
    return composed(str(value).strip()[:_LONGEST_NAME]) if isinstance(value, str | int) else ""
