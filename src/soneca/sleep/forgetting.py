"""Forgetting what nobody confirmed, used or built on; the way back; and deletion after 60 days."""

import re
from datetime import datetime, timedelta

from soneca.context.desk import Desk
from soneca.folder.consolidated import is_shown, may_be_written
from soneca.folder.layout import FORGOTTEN, Folder
from soneca.folder.markdown import escaped
from soneca.host import clock
from soneca.host.locale import tr
from soneca.knowledge import changes
from soneca.model.event import Noted
from soneca.model.item import Authority, Item, Kind, Status
from soneca.sleep import records, scoring
from soneca.store import cursors, expiry, items, log, notes, spaces, surveys
from soneca.store.access import Access
from soneca.store.transaction import Tx

OLD, UNUSED, RECOVERABLE = timedelta(days=30), timedelta(days=14), timedelta(days=60)
UNCONFIRMED = (Status.PROPOSED, Status.DISPUTED)
SUMMARIES = (Kind.SESSION, Kind.CHECKPOINT)  # They share the fate of their session's note.
NOTED = "sleep/forgotten/"

_FILE = re.compile(r"memoria_([a-z0-9]{8})\.md")
# Events in a log that deletes only once a week: what was forgotten, and what the user set to expire.
_LARGE_LOG, _LARGE_FOR_RETENTION = 10_000, 50_000
_LAST_DELETION, _LAST_SWEEP = "sleep/deletion", "sleep/sweep"


def meets_all(
    now: datetime, score: float, since: datetime, last_use: datetime | None, referenced: bool
) -> bool:
    is_unused = last_use is None or now - last_use > UNUSED
    return score < scoring.FORGET and now - since > OLD and is_unused and not referenced


def is_relied_on(tx: Tx, desk: Desk) -> bool:
    """Whether a memory that will stay has this session as its evidence."""
    current = [item for item in desk.learned if item.status is not Status.DEPRECATED]
    later = [item for item in scoring.referrers(tx, current) if item.session != desk.session]
    return bool(later) or any(item.authority is not Authority.AGENT or item.pinned for item in current)


def forget_items(access: Access, *, shared: bool) -> None:
    """What was passed over before is looked at again only every two weeks, since it grows with history."""
    with access.read() as tx:
        is_sweep = not 0 <= tx.now.toordinal() - cursors.get(tx, _LAST_SWEEP).offset < UNUSED.days
        oldest = None if is_sweep else tx.now - OLD - UNUSED - timedelta(days=1)
        scorer, spared, chosen = scoring.Scorer(tx), records.spared(tx), []
        for item in surveys.unconfirmed(tx, tx.now - UNUSED, oldest):
            if tx.now - item.recorded_at <= OLD or item.id in spared or _is_kept(item, shared):
                continue
            referenced = bool(scoring.referrers(tx, [item]))
            score = scoring.FORGET if referenced else scorer.item(item)
            if meets_all(tx.now, score, item.recorded_at, item.last_used_at, referenced):
                chosen.append((item, why_forgotten(score, tx.now - item.recorded_at)))
    if is_sweep:
        with access.write(durable=False) as tx:
            cursors.put(tx, _LAST_SWEEP, cursors.Cursor(offset=tx.now.toordinal()))
    for item, reason in chosen:
        with access.write(durable=False) as tx:
            if items.as_stored(tx, item.id) == item:
                forget(tx, item, reason)


def forget(tx: Tx, item: Item, reason: str) -> None:
    changes.change(
        tx, item.id, reason, status=Status.DEPRECATED, valid_until=tx.now, details={"forgotten": True}
    )
    log.append(tx, Noted(NOTED + item.id, tx.now.isoformat()))


def remember_again(tx: Tx, item: Item, reason: str) -> None:
    changes.revive(tx, item, reason)
    if notes.get(tx, NOTED + item.id):
        log.append(tx, Noted(NOTED + item.id, None))


def deadlines(tx: Tx) -> dict[str, datetime]:
    """The forgotten items' ids, each with the moment until which it can be restored."""
    return {id: datetime.fromisoformat(at) + RECOVERABLE for id, at in notes.under(tx, NOTED).items()}


def delete_expired(access: Access, retention_days: int | None) -> tuple[list[str], int]:
    """Returns the ids of the items deleted, and the number of turns."""
    with access.read() as tx:
        due = [id for id, until in deadlines(tx).items() if until <= tx.now]
        old = (
            expiry.sessions_recorded_by(tx, tx.now - timedelta(days=retention_days)) if retention_days else []
        )
        # Deleting renumbers the index while writers wait, and the backups have to be made again.
        waits = (
            spaces.get(tx, tx.space).head > (_LARGE_FOR_RETENTION if old else _LARGE_LOG)
            and 0 <= tx.now.toordinal() - cursors.get(tx, _LAST_DELETION).offset < 7
        )
    if waits or not (due or old):
        return [], 0
    with access.write() as tx:
        ids = [item.id for item in items.by_ids(tx, due).values() if item.details.get("forgotten")]
        log.append(tx, *(Noted(NOTED + id, None) for id in due))
        cursors.put(tx, _LAST_DELETION, cursors.Cursor(offset=tx.now.toordinal()))
        return ids, expiry.remove(tx, ids, old)


def render(folder: Folder) -> None:
    """A file for each forgotten item, for as long as it can be restored."""
    present = {found[1] for found in map(_FILE.fullmatch, folder.files_in(FORGOTTEN)) if found}
    with folder.access.read() as tx:
        until = {id: moment for id, moment in deadlines(tx).items() if moment > tx.now}
        lacking = items.by_ids(tx, until.keys() - present).values()
    for id in present - until.keys():
        folder.remove(f"{FORGOTTEN}/memoria_{id}.md")
    for item in (item for item in lacking if may_be_written(item) and item.kind not in SUMMARIES):
        page = (
            f"# Memória esquecida\n\n- [{clock.day(item.valid_from)}] {escaped(item.text)}\n\n"
            f"Até {clock.day(until[item.id])}, `soneca restore {item.id}` a traz de volta.\n"
        )
        folder.write(f"{FORGOTTEN}/memoria_{item.id}.md", page, None)


def why_forgotten(score: float, age: timedelta) -> str:
    return tr(
        f"score {score:.2f}, {age.days} days old, unused for {UNUSED.days} days, and nothing refers to it",
        f"score {score:.2f}, tem {age.days} dias, sem uso há {UNUSED.days} dias, e nada se refere a ela",
    )


def why_deleted() -> str:
    return tr(f"forgotten {RECOVERABLE.days} days ago", f"esquecida há {RECOVERABLE.days} dias")


def _is_kept(item: Item, shared: bool) -> bool:
    """A disputed item may once have been validated, and a line in a shared file is the whole team's."""
    is_exempt = (
        item.authority is not Authority.AGENT or item.pinned or item.sensitive or item.kind in SUMMARIES
    )
    return is_exempt or (shared and is_shown(item, shared=True))
