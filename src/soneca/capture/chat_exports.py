"""The data exports of ChatGPT and claude.ai: each conversation is a tree, of which one path was kept."""

import re
from collections.abc import Iterator
from typing import Any

from soneca.capture.fields import Record, keyword_of, table_of, tables_of, text_of
from soneca.capture.messages import build_message, role_named
from soneca.capture.source import DateReader, SourceFile
from soneca.host.files import compose_accents
from soneca.host.locale import tr
from soneca.language.times import time_of
from soneca.model.turn import Message, Origin, Role

_CITATION = re.compile("\ue200[^\ue200\ue201]*\ue201|[\ue200-\ue206]|【[^【】†]*†[^【】]*】")
_CUSTOM_INSTRUCTIONS = ("about_user_message", "about_model_message")

_Said = tuple[str, Role | None, str, Any]  # id, role, text, time


def recognises(source: SourceFile) -> bool:
    return any(map(_is_chatgpt, source.sample)) or any(map(_is_claude, source.sample))


def read(source: SourceFile) -> Iterator[Message]:
    dating = DateReader(source)
    for conversation in source.records():
        if _is_chatgpt(conversation):
            yield from _messages(conversation, "chatgpt", _chatgpt(conversation), source, dating)
        elif _is_claude(conversation):
            yield from _messages(conversation, "claude-ai", _claude(conversation), source, dating)
        else:
            source.skip(tr("not a conversation", "não é uma conversa"))


def _is_chatgpt(record: Record) -> bool:
    return any("message" in table_of(node) for node in table_of(record.get("mapping")).values())


def _is_claude(record: Record) -> bool:
    return isinstance(record.get("chat_messages"), list)


def _messages(
    conversation: Record, agent: str, said: Iterator[_Said], source: SourceFile, dating: DateReader
) -> Iterator[Message]:
    names = (conversation.get(name) for name in ("conversation_id", "id", "uuid", "title", "name"))
    session = next(filter(None, map(text_of, names)), source.name)
    at = dating.time_of(conversation.get("create_time") or conversation.get("created_at")) or source.modified
    for id, role, text, time in said:
        if role is None:
            source.skip(tr("the message has no known role", "a mensagem não tem um papel conhecido"))
        if role not in (Role.USER, Role.ASSISTANT):
            continue
        at = dating.time_of(time) or at
        key = source.key_of(agent, id, text) if id else source.key_of(agent, session, str(time), text)
        message = build_message(
            key=key,
            id=id or key,
            session=session,
            role=role,
            text=compose_accents(text),
            at=at,
            origin=Origin.FILE,
            agent=agent,
        )
        if message:
            yield message


def _chatgpt(conversation: Record) -> Iterator[_Said]:
    nodes = {id: table_of(node) for id, node in conversation["mapping"].items()}
    last = text_of(conversation.get("current_node"))
    if last not in nodes:
        parents = {text_of(node.get("parent")) for node in nodes.values()}
        leaves = [id for id in reversed(nodes) if id not in parents]
        last = max(leaves, key=lambda id: _created(nodes[id]), default="")
    for id in _path_to(last, nodes, "parent"):
        message = table_of(nodes[id].get("message"))
        content, metadata = table_of(message.get("content")), table_of(message.get("metadata"))
        role = role_named(table_of(message.get("author")).get("role"))
        if content.get("content_type") == "user_editable_context":
            # Repeated in every conversation, so they have one id and are stored once.
            yield (
                "custom-instructions",
                Role.USER,
                _instructions(content, metadata),
                message.get("create_time"),
            )
        elif (
            content
            and keyword_of(content.get("content_type")) in ("text", "multimodal_text", "")
            and message.get("recipient") in (None, "all")
            and not metadata.get("is_visually_hidden_from_conversation")
        ):
            parts = content["parts"] if isinstance(content.get("parts"), list) else [content.get("parts")]
            text = "\n".join(
                filter(None, (text_of(part) or text_of(table_of(part).get("text")) for part in parts))
            )
            yield text_of(message.get("id")) or id, role, _CITATION.sub("", text), message.get("create_time")


def _created(node: Record) -> float:
    at = time_of(table_of(node.get("message")).get("create_time"))
    return at.timestamp() if at else 0


def _instructions(content: Record, metadata: Record) -> str:
    """Return the custom instructions. In `content` they are fenced, after the product's preface."""
    written = table_of(metadata.get("user_context_message_data"))
    texts = [text_of(written.get(name)) for name in _CUSTOM_INSTRUCTIONS]
    if not any(texts):
        wrapped = (text_of(content.get(name)) for name in ("user_profile", "user_instructions"))
        texts = [text.split("```", 1)[-1].removesuffix("```") for text in map(str.strip, wrapped)]
    return "\n\n".join(filter(None, map(str.strip, texts)))


def _claude(conversation: Record) -> Iterator[_Said]:
    messages = tables_of(conversation["chat_messages"])
    by_id = {text_of(message.get("uuid")): message for message in messages}
    if all(text_of(message.get("parent_message_uuid")) for message in messages[1:]) and "" not in by_id:
        last = text_of(conversation.get("current_leaf_message_uuid"))
        last = last if last in by_id else next(reversed(by_id), "")
        messages = [by_id[id] for id in _path_to(last, by_id, "parent_message_uuid")]
    for message in messages:
        blocks = tables_of(message.get("content"))
        texts = [
            text_of(block.get("text")).strip() for block in blocks if keyword_of(block.get("type")) == "text"
        ]
        # Beside blocks of other types, `text` holds the thinking and placeholders for the tools.
        if not any(texts) and len(texts) == len(blocks):
            texts = [text_of(message.get("text"))]
        role, text = role_named(message.get("sender")), "\n\n".join(filter(None, texts))
        yield text_of(message.get("uuid")), role, text, message.get("created_at")


def _path_to(last: str, nodes: dict[str, Record], parent: str) -> list[str]:
    """Return the ids from the root to a node. The other branches were edited or regenerated away."""
    path: dict[str, None] = {}
    while last in nodes and last not in path:
        path[last] = None
        last = text_of(nodes[last].get(parent))
    return list(reversed(path))
