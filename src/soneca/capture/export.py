"""Soneca's own format: a header, then the log, one event a line. Importing it replays the log."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import msgspec

from soneca.capture.fields import Record
from soneca.capture.source import Source
from soneca.host.locale import tr
from soneca.model.errors import BadInput
from soneca.model.event import PAYLOAD_VERSION, Event, ItemAdded, ItemChanged, type_of
from soneca.model.turn import Message, ToolCall
from soneca.store import events, gate, log, reflective
from soneca.store.access import Access
from soneca.store.events import Logged
from soneca.store.transaction import Tx

_FORMAT = 1


class Entry(msgspec.Struct, frozen=True, omit_defaults=True):
    event: Event
    user: str | None = None  # the end user, in an export of a whole project
    personal: bool = False  # it follows the person to every project
    reflective: bool = False


def lines(access: Access, with_reflections: bool = False) -> Iterator[str]:
    """Yield an export's lines. An end user's holds only their own; the owner's holds every end user's too."""
    yield msgspec.json.encode({"soneca_export": _FORMAT}).decode()
    for entry in entries(access, with_reflections):
        yield msgspec.json.encode(entry).decode()


def entries(access: Access, with_reflections: bool = False) -> Iterator[Entry]:
    with access.read() as tx:
        reach = [(space, space) for space in access.reach(tx)]
        if with_reflections:
            reach += [(owner, inner) for owner, _ in reach if (inner := reflective.beside(tx, owner))]
    for owner, space in reach:
        user, after = None if owner.id == access.space else owner.user or None, 0
        place = user, owner.is_personal, space != owner
        # A transaction for each page, since the caller may write, or stop, between two lines.
        while after < space.head:
            with access.read() as tx:
                page = next(events.pages(tx, space.id, after), [])
            yield from (Entry(logged.event, *place) for logged in page)
            after = page[-1].seq if page else space.head


def recognises(source: Source) -> bool:
    return any(
        "soneca_export" in record or {"id", "version", "origin"} <= _keys_of(record)
        for record in source.sample[:1]
    )


def read(source: Source) -> Iterator[Entry]:
    for record in source.records():
        if "soneca_export" in record:
            _refuse_newer(record["soneca_export"] not in (_FORMAT, str(_FORMAT)))
            continue
        try:
            entry = msgspec.convert(record, Entry)
        except (msgspec.ValidationError, UnicodeError) as error:
            source.skip(str(error)[:200])
            continue
        _refuse_newer(entry.event.version > PAYLOAD_VERSION)
        if is_sound(entry.event):
            yield entry
        else:
            source.skip(
                tr(
                    "the event is damaged or contradicts itself, or a time has no zone",
                    "o evento está danificado ou se contradiz, ou uma hora não tem fuso",
                )
            )


def replay(access: Access, batch: Sequence[Entry]) -> list[Logged]:
    """Append the entries, each to its own space. An end user's import cannot reach another's."""
    added = []
    for (user, personal, is_reflective), group in groupby(
        batch, lambda e: (e.user, e.personal, e.reflective)
    ):
        if user and access.user and user != access.user:
            continue
        owner = access.for_user(user) if user else access
        with (reflective.entered(owner) if is_reflective else owner).write() as tx:
            offered = [entry.event for entry in group]
            added += _append(tx, tx.personal if personal else tx.space, offered)
    return added


def _append(tx: Tx, space: int, offered: list[Event]) -> list[Logged]:
    try:
        return log.append_events(tx, space, offered)
    except msgspec.ValidationError as error:
        raise BadInput(
            cause=tr(
                f"An item is changed to something invalid: {error}.",
                f"Um item muda para algo inválido: {error}.",
            ),
            remedy=tr("Export it again.", "Exporte de novo."),
        ) from error


def _keys_of(record: Record) -> set[str]:
    return set(record["event"]) if isinstance(record.get("event"), dict) else set()


def is_sound(event: Event) -> bool:
    payload, times = event.payload, [event.at]
    names = f"{event.id}{event.agent}{event.subject}{event.batch}"
    if gate.storable(names) != names:
        return False
    if isinstance(payload, Message | ToolCall):
        times.append(payload.at)
    elif isinstance(payload, ItemAdded):
        item = payload.item
        times += filter(
            None, (item.recorded_at, item.valid_from, item.valid_until, item.expires_at, item.last_used_at)
        )
    elif isinstance(payload, ItemChanged) and not {"id", "text"}.isdisjoint(payload.after):
        return False
    return all(time.tzinfo for time in times) and (payload is None or type_of(payload) == event.type)


def _refuse_newer(newer: bool) -> None:
    if newer:
        raise BadInput(
            cause=tr("It was exported by a newer Soneca.", "Foi exportado por um Soneca mais novo."),
            remedy=tr("Upgrade Soneca.", "Atualize o Soneca."),
        )
