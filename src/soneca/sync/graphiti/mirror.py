"""Keeping Graphiti's group equal to the items that hold. Each stays in the fallback until it shows there."""

import time
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from soneca.host import clock
from soneca.host.locale import tr
from soneca.model.item import Item
from soneca.model.sync import SyncReport
from soneca.store import items, syncing
from soneca.store.access import Access
from soneca.store.syncing import Episode
from soneca.sync import sharing
from soneca.sync.contact import Contact
from soneca.sync.fallback import Fallback
from soneca.sync.graphiti.client import Graphiti, Message, Stalled, group_of
from soneca.sync.settings import Remotes, SyncSettings

#: Graphiti works through its queue in order, at seconds an episode. So long with none, it has stopped.
_PATIENCE = timedelta(minutes=10)
_MOST_UNCONFIRMED = 100
_SPARE_EPISODES = 1000
_FACTS_OF_AN_EPISODE = 30
_POLL = 0.25
_WITHDRAWN = ""
#: Graphiti lists no episode that is dated after its own clock, which `SONECA_NOW` does not set.
_CLOCK_SKEW = timedelta(minutes=5)


class Mirror:
    def __init__(self, access: Access, remotes: Remotes) -> None:
        self._access, self._group = access, group_of(access.project.key)
        self._url = remotes.graphiti
        self.contact = Contact(access.project.key, "graphiti", remotes.graphiti)
        self.fallback: Fallback[Message] = Fallback(f"{access.project.key}.graphiti", Message)
        self._confirmed = self._erased = 0
        self._was_late = False

    @property
    def report(self) -> SyncReport:
        return SyncReport(mirrored=self._confirmed, erased=self._erased)

    @property
    def _graphiti(self) -> Graphiti:
        return Graphiti(self._url, self._access.settings.section(SyncSettings).timeout)

    def start(self) -> None:
        with self._access.write() as tx:
            syncing.forget_the_mirror(tx)
        self.fallback.keep([])

    def owed(self) -> tuple[int, int]:
        """How many items are to be added, withdrawn or erased, and how many erased."""
        wanted, rows, erased = self._state()
        there = {id for id, row in rows.items() if row.uuid and id not in erased}
        return len(wanted.keys() ^ there) + len(erased & rows.keys()), len(erased & rows.keys())

    def probe(self) -> None:
        """Check the connection by listing an episode, since Graphiti's `/healthcheck` checks nothing."""
        self._graphiti.episodes(self._group, 1)

    def spool(self) -> None:
        wanted, rows, _ = self._state()
        self._spool(wanted, rows)

    def run(self, wait: float) -> None:
        """Mirror the items, repeating for up to `wait` seconds until all are confirmed."""
        until = time.monotonic() + wait
        self.spool()
        pause = _POLL
        while not (is_done := self._sync_once()) and (left := until - time.monotonic()) > 0:
            time.sleep(min(pause, left))
            pause = min(1.3 * pause, 20 * _POLL)
        if not (is_done or self._confirmed) and (self._was_late or self.contact.health().is_stalled):
            raise self._stalled()

    def _state(self) -> tuple[dict[str, Item], dict[str, Episode], set[str]]:
        with self._access.read() as whole:
            tx = sharing.confined(whole)
            wanted = {item.id: item for item in sharing.current(tx)}
            erased = {id for tombstone in sharing.erasures(tx) for id in tombstone.items}
            return wanted, syncing.mirrored(tx), erased - wanted.keys()

    def _spool(self, wanted: dict[str, Item], rows: dict[str, Episode]) -> list[Message]:
        owed = {id: item for id, item in wanted.items() if id not in rows or not rows[id].uuid}
        written = self.fallback.read()
        queue = {message.name: message for message in written if message.name in owed}
        queue |= {id: _message(item) for id, item in owed.items() if id not in queue}
        if list(queue.values()) != written:
            self.fallback.keep(queue.values())
        return list(queue.values())

    def _sync_once(self) -> bool:
        """Confirm, withdraw and send once. Return whether all is done."""
        wanted, rows, erased = self._state()
        listed = self._graphiti.episodes(self._group, 2 * len(rows) + _SPARE_EPISODES)
        there: dict[str, list[str]] = {}
        for episode in listed:
            there.setdefault(episode.name, []).append(episode.uuid)
        now = clock.now()
        self._confirm(rows, there, now)
        unconfirmed = {id for id, row in rows.items() if row.uuid is None}
        late = {id for id in unconfirmed if abs(now - rows[id].sent_at) > _PATIENCE}
        self._save_episodes(rows, {id: Episode(_WITHDRAWN, now) for id in late - wanted.keys()})
        if erased & (rows.keys() | there.keys()):
            if not self._wipe(rows, is_busy=bool(unconfirmed - late)):
                return False
            rows, there, unconfirmed = {}, {}, set()
        self._withdraw(rows, there, [id for id in there if id not in wanted])
        queue = self._spool(wanted, rows)
        room = max(0, _MOST_UNCONFIRMED - len(unconfirmed - late))
        if due := [message for message in queue if message.name not in unconfirmed - late][:room]:
            self._send(due, rows, now)
        self._was_late |= bool(late & wanted.keys())
        return not queue

    def _confirm(self, rows: dict[str, Episode], there: dict[str, list[str]], now: datetime) -> None:
        """Record the episodes that Graphiti lists. One that it no longer lists is sent again."""
        news = {
            id: Episode(uuids[0], now)
            for id, uuids in there.items()
            if id not in rows or rows[id].uuid not in uuids
        }
        self._confirmed += len(news)
        for id, row in rows.items():
            if id not in there and row.uuid:
                news[id] = row._replace(uuid=_WITHDRAWN)
        if any(row.uuid for row in news.values()):  # The queue moves, so the rest have not waited in vain.
            news |= {
                id: Episode(None, now) for id, row in rows.items() if row.uuid is None and id not in there
            }
        self._save_episodes(rows, news)

    def _send(self, due: Sequence[Message], rows: dict[str, Episode], now: datetime) -> None:
        """Send episodes. They are recorded first, so that an erasure knows of them if the answer is lost."""
        self._save_episodes(
            rows, {message.name: Episode(_WITHDRAWN, now) for message in due if message.name not in rows}
        )
        self._graphiti.add(self._group, due)
        self._save_episodes(rows, {message.name: Episode(None, now) for message in due})

    def _withdraw(self, rows: dict[str, Episode], there: dict[str, list[str]], ids: Iterable[str]) -> None:
        """Delete episodes and their facts. Graphiti leaves the facts, and only a search finds them."""
        ids = list(ids)
        with self._access.read() as tx:
            retired = items.by_ids(tx, ids)
        held = {uuid for id, uuids in there.items() if id not in ids for uuid in uuids}
        for id in ids:
            facts = (
                self._graphiti.search(retired[id].text, [self._group], _FACTS_OF_AN_EPISODE)
                if id in retired
                else []
            )
            for fact in facts:
                if fact.episodes and held.isdisjoint(fact.episodes):
                    self._graphiti.delete("entity-edge", fact.uuid)
            for uuid in there[id]:
                self._graphiti.delete("episode", uuid)
            self._save_episodes(rows, {id: rows[id]._replace(uuid=_WITHDRAWN)})

    def _wipe(self, rows: dict[str, Episode], *, is_busy: bool) -> bool:
        """Delete the whole group: entities and summaries retell an episode too, and go only with it.

        What is still in Graphiti's queue may write some of it back, so this is repeated after it shows.
        """
        self._graphiti.delete("group", self._group)
        if self._graphiti.episodes(self._group, 1) and not is_busy:
            raise self._graphiti.failure(tr("it did not delete the group", "ele não apagou o grupo"))
        if is_busy:
            gone = {id: row._replace(uuid=_WITHDRAWN) for id, row in rows.items() if row.uuid}
            self._save_episodes(rows, gone)
            return False
        self._erased += 1
        self._confirmed = 0
        with self._access.write() as tx:
            syncing.forget_the_mirror(tx)
        return True

    def _save_episodes(self, rows: dict[str, Episode], news: dict[str, Episode]) -> None:
        if news:
            with self._access.write() as tx:
                syncing.mirror(tx, news)
            rows |= news

    def _stalled(self) -> Stalled:
        error = self._graphiti.failure(
            tr("it accepts episodes and stores none", "ele aceita episódios e não guarda nenhum"),
            tr(
                "One failed job stops its queue: read its log, and restart it.",
                "Uma tarefa que falha para a fila dele: leia o log, e reinicie-o.",
            ),
        )
        return Stalled(error.cause, error.remedy)


def _message(item: Item) -> Message:
    return Message(
        name=item.id,
        content=item.text,
        timestamp=min(item.valid_from, datetime.now(UTC) - _CLOCK_SKEW),
        source_description=f"Soneca {item.kind}, {item.status}",
    )
