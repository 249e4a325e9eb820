"""The keys that the first release gave to plain messages, so that what it imported is not stored again."""

from collections import Counter

from soneca.capture.fields import Record, first_of
from soneca.model.turn import Role, key_of

_LONGEST_NAME = 200


def _spelled(*names: str) -> tuple[str, ...]:
    return tuple(each for name in names for each in (name, name[0].upper() + name[1:], name.upper()))


_SESSION = _spelled("session", "session_id", "sessionId", "conversation_id", "thread_id")
_CHAT = _SESSION + _spelled("id")
_ID = _spelled("id", "uuid")
_ROLE = (*_spelled("role", "from", "sender"), "type")


class FormerKeys:
    """One chat's keys as the first release made them, so that what it imported is not stored again.

    That release knew fewer field names, and took accents as they came. None of this may change.
    """

    def __init__(self, about: Record, made_up_name: str) -> None:
        self._session = _name(about, _CHAT) or made_up_name
        self._said: Counter[str] = Counter()

    def next(self, record: Record, role: Role, text: str) -> str | None:
        if record.keys().isdisjoint(_ROLE):  # It could not read this one.
            return None
        wording = key_of(_name(record, _SESSION) or self._session, _name(record, _ID), role, text)
        self._said[wording] += 1
        return key_of(wording, str(self._said[wording]))


def _name(record: Record, names: tuple[str, ...]) -> str:
    value = first_of(record, *names)
    return str(value).strip()[:_LONGEST_NAME] if isinstance(value, str | int) else ""
