"""What each event does to the state. Appending and rebuilding both come through here."""

from collections.abc import Sequence

from soneca.model.event import Cited, ItemAdded, ItemChanged, Linked, Noted, Unlinked
from soneca.model.item import Item
from soneca.model.turn import Message, ToolCall
from soneca.store import graph, index, items, notes, turns
from soneca.store.events import Logged
from soneca.store.transaction import Tx


def apply(tx: Tx, space: int, logged: Sequence[Logged], index_from: int = 0) -> None:
    messages: list[tuple[Logged, Message]] = []
    calls: list[tuple[int, ToolCall]] = []
    searchable: list[tuple[int, Message | Item]] = []
    for entry in logged:
        match payload := entry.event.payload:
            case Message():
                messages.append((entry, payload))
                searchable.append((entry.seq, payload))
            case ToolCall():
                calls.append((entry.seq, payload))
            case ItemAdded():
                items.add(tx, space, entry.seq, payload.item)
                searchable.append((entry.seq, payload.item))
            case ItemChanged() | Cited():
                items.amend(tx, space, entry.seq, entry.event.subject or "", payload)
            case Linked():
                graph.add(tx, space, payload.nodes, payload.links)
            case Unlinked():
                graph.remove(tx, space, payload.links)
            case Noted():
                notes.put(tx, space, payload.name, payload.value)
    turns.add(tx, space, messages, calls)
    index.add(tx, space, [entry for entry in searchable if entry[0] >= index_from])
