"""Plain chats: messages of a role and a content, one a line, in an array, or under `messages`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from soneca.capture.fields import table_of, tables_of, text_of, time_of
from soneca.capture.recording import ROLES
from soneca.capture.source import Record, Source, first_of
from soneca.capture.speech import spoken
from soneca.host.locale import tr
from soneca.model.turn import Message, Origin, Role, key_of

_AGENT = "assistant"
_ROLES = ROLES | {
    "gpt": Role.ASSISTANT,
    "bot": Role.ASSISTANT,
    "usuário": Role.USER,
    "assistente": Role.ASSISTANT,
}
_ROLE = ("role", "from", "sender")
_CONTENT = ("content", "text", "value", "parts", "message", "data")
_MESSAGES = ("messages", "conversations", "conversation", "contents", "turns", "history")
_SESSION = ("session", "session_id", "sessionId", "conversation_id", "thread_id")
_TIME = ("timestamp", "at", "time", "created_at", "createdAt", "date")
_LONGEST_NAME = 200
_DEEPEST = 3


def recognises(source: Source) -> bool:
    return any(
        _role_of(message) in (Role.USER, Role.ASSISTANT) and _text_in(message)
        for record in source.sample
        for message in _messages_in(record) or [record]
    )


def read(source: Source) -> Iterator[Message]:
    loose = _Chat({}, source)
    for record in source.from_the_start():
        messages = _messages_in(record)
        chat = _Chat(record, source) if messages else loose
        yield from filter(None, map(chat.message, messages or [record]))


class _Chat:
    def __init__(self, about: Record, source: Source) -> None:
        self._source = source
        self._session = _name(first_of(about, *_SESSION, "id"))
        self._at = time_of(first_of(about, *_TIME)) or source.modified
        self._opening: list[Record] = tables_of(first_of(about, *_MESSAGES)) or source.sample
        self._said: Counter[str] = Counter()

    def message(self, record: Record) -> Message | None:
        role, text = _role_of(record), _text_in(record)
        if role is None:
            self._source.skip(tr("the message has no known role", "a mensagem não tem um papel conhecido"))
            return None
        if not text and record.keys().isdisjoint((*_CONTENT, "Content", "tool_calls")):
            self._source.skip(tr("the message has no content", "a mensagem não tem content"))
        self._session = self._session or self._made_up_name()
        session = _name(first_of(record, *_SESSION)) or self._session
        self._at = time_of(first_of(record, *_TIME)) or self._at
        # Counted and not numbered, so that a line added in the middle does not make the rest new.
        id = _name(first_of(record, "id", "uuid"))
        wording = key_of(session, id, role, text)
        self._said[wording] += 1
        key = key_of(wording, str(self._said[wording]))
        speaker = text_of(first_of(record, "speaker", "name")) if role in (Role.USER, Role.ASSISTANT) else ""
        return spoken(
            key=key,
            id=id or key,
            session=session,
            role=role,
            text=text,
            at=self._at,
            origin=Origin.FILE,
            agent=_AGENT,
            speaker=speaker[:_LONGEST_NAME] or None,
        )

    def _made_up_name(self) -> str:
        """Many files are called chat.json, and one may hold many chats. Their first words tell them apart."""
        first = next((_text_in(message) for message in self._opening if _role_of(message) is Role.USER), "")
        return f"{Path(self._source.name).stem}-{key_of(first)[:6]}"


def _messages_in(record: Record) -> list[Record]:
    return [] if _role_of(record) else tables_of(first_of(record, *_MESSAGES))


def _role_of(record: Record) -> Role | None:
    """LangChain has it as the `type`, but so has many a log that is no chat."""
    named = first_of(record, *_ROLE) or (record["type"] if record.get("type") in ("human", "ai") else "")
    return _ROLES.get(text_of(named).strip().lower())


def _text_in(value: Any, depth: int = 0) -> str:
    """From a string, from a list of blocks, or from a message that wraps either."""
    if isinstance(value, str) or depth > _DEEPEST:
        return text_of(value)
    if isinstance(value, list):
        spoken_parts = (
            part for part in value if text_of(table_of(part).get("type") or "text").endswith("text")
        )
        return "\n\n".join(filter(None, (_text_in(part, depth + 1) for part in spoken_parts)))
    return _text_in(first_of(value, *_CONTENT), depth + 1) if isinstance(value, dict) else ""


def _name(value: Any) -> str:
    return str(value).strip()[:_LONGEST_NAME] if isinstance(value, str | int) else ""
