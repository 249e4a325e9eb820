"""A payload without a topic. Erasure does this to the log, and the gate to old events that arrive later."""

import re
from dataclasses import replace as changed
from typing import Any

from msgspec.structs import replace

from soneca.language.topics import Topic
from soneca.model.event import ItemAdded, ItemChanged, Linked, Noted, Payload, Unlinked
from soneca.model.graph import Node, NodeType
from soneca.model.item import Authority, Item, Kind, Scope, Status
from soneca.model.pack import Intent
from soneca.model.reflection import Flag
from soneca.model.sleep import Effect, Stage
from soneca.model.turn import Message, Origin, ToolCall, ToolResult, key_of

#: These are about many things at once, so they lose sentences and not their existence.
DIGESTS = frozenset({Kind.SESSION, Kind.CHECKPOINT, Kind.HANDOFF})
PRIVACY_NOTES = "privacy/"

_FIELD_NAME = re.compile(r"[a-z_/]+")
_NO_ONES_WORDS = re.compile(r"\d{4}-\d\d-\d\dT[\d:.+Z-]+|(?:[a-z]+:)?[0-9a-f]{20}[\d:!]*")
_CHOICES = frozenset(
    {*Kind, *Status, *Scope, *Authority, *Origin, *Intent, *Stage, *Effect, *Flag, "low", "medium", "high"}
)
_WORDED_FIELDS = ("details", "keys", "files")
_NAMES = ("session", "branch")
_WORDLESS_NODES = (NodeType.SCOPE, NodeType.SPAN)


class Scrubber:
    def __init__(self, topic: Topic, salt: str, naming: "Scrubber | None" = None) -> None:
        """With `naming`, sessions and branches are renamed as by that one."""
        self.topic = topic
        self._salt = salt
        self._named_after: Topic = naming._named_after if naming else topic
        self._names: dict[str, str] = naming._names if naming else {}

    def payload(self, payload: Payload) -> Payload | None:
        """Return the payload without the topic, or None if all of it has to go."""
        text = self.topic.taken_out_of
        match payload:
            case Message():
                return self._message(payload)
            case ToolCall():
                return self._call(payload)
            case ToolResult():
                return replace(payload, error=text(payload.error))
            case ItemAdded():
                item = self._item(payload.item)
                return ItemAdded(item, text(payload.reason)) if item else None
            case ItemChanged():
                return ItemChanged(
                    self._fields(payload.before), self._fields(payload.after), text(payload.reason)
                )
            case Linked():
                return self._linked(payload)
            case Unlinked():
                return replace(payload, reason=text(payload.reason))
            case Noted() if not payload.name.startswith(PRIVACY_NOTES):
                value = self.json(payload.value)
                return Noted(self.note_name(payload.name), None if value == "" else value)
        return payload

    def name(self, name: str) -> str:
        """Return a session's or a branch's name, or a hash of it if it names the topic."""
        if name not in self._names:
            self._names[name] = name
            if self._named_after.is_in(name):
                self.anonymize(name)
        return self._names[name]

    def anonymize(self, name: str) -> None:
        self._names[name] = f"erased-{key_of(self._salt, name)}"

    def note_name(self, name: str) -> str:
        """Scrub the session name that a note's name may end in. What comes before is Soneca's own."""
        for slash in re.finditer("/", name):
            area, rest = name[: slash.end()], name[slash.end() :]
            if rest in self._names or not ("/" in rest or _FIELD_NAME.fullmatch(rest) or rest.isdigit()):
                return area + self.name(rest)
        return name

    def json(self, value: Any) -> Any:
        """Scrub a JSON value and keep its shape, which readers rely on: only lists of texts get shorter."""
        if isinstance(value, str):
            return (
                value
                if value in _CHOICES or _NO_ONES_WORDS.fullmatch(value)
                else self.topic.taken_out_of(value)
            )
        if isinstance(value, dict):
            return {
                key: self.name(inner) if key in _NAMES and isinstance(inner, str) else self.json(inner)
                for key, inner in value.items()
                if _FIELD_NAME.fullmatch(key) or not self.topic.is_in(key)
            }
        if not isinstance(value, list):
            return value
        cleaned = [self.json(inner) for inner in value]
        if all(isinstance(inner, str) for inner in value):
            return [new for old, new in zip(value, cleaned, strict=True) if new or not old]
        return cleaned

    def _message(self, message: Message) -> Message | None:
        if self.topic.is_in(message.text) or (message.speaker and self.topic.is_in(message.speaker)):
            return None
        id = message.key if self.topic.is_in(message.id) else message.id
        names = id, self.name(message.session), message.branch and self.name(message.branch)
        if names == (message.id, message.session, message.branch):
            return message
        return replace(message, id=id, session=names[1], branch=names[2])

    def _call(self, call: ToolCall) -> ToolCall | None:
        if any(map(self.topic.is_in, (call.command, call.tool, *call.read, *call.changed))):
            return None
        todos = tuple(todo for todo in call.todos if not self.topic.is_in(todo[0]))
        return replace(
            call, todos=todos, session=self.name(call.session), branch=call.branch and self.name(call.branch)
        )

    def _item(self, item: Item) -> Item | None:
        text = self.topic.taken_out_of(item.text)
        if text != item.text and not (item.kind in DIGESTS and text.strip()):
            return None
        return changed(
            item,
            text=text,
            keys=tuple(self.json(list(item.keys))),
            files=tuple(self.json(list(item.files))),
            details=self.json(dict(item.details)),
            session=item.session and self.name(item.session),
            branch=item.branch and self.name(item.branch),
        )

    def _fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        worded: dict[str, Any] = self.json(
            {name: fields[name] for name in fields if name in _WORDED_FIELDS + _NAMES}
        )
        return fields | worded

    def _linked(self, piece: Linked) -> Linked:
        gone = {node.id for node in piece.nodes if self._is_about_it(node)}
        return Linked(
            tuple(link for link in piece.links if gone.isdisjoint((link.source, link.target))),
            tuple(changed(n, details=self.json(dict(n.details))) for n in piece.nodes if n.id not in gone),
            self.topic.taken_out_of(piece.reason),
        )

    def _is_about_it(self, node: Node) -> bool:
        return node.type not in _WORDLESS_NODES and self.topic.is_in(node.label)
