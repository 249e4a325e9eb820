"""Truth that changes with time and with git. A sleep writes down what every read already works out."""

from soneca.host import branches
from soneca.host.locale import tr
from soneca.knowledge import changes, review
from soneca.model.item import EPISODIC, Item, Status
from soneca.store import items, surveys
from soneca.store.access import Access
from soneca.store.transaction import Tx


def run(access: Access) -> None:
    """Retire what has expired, settle what was merged, and flag what speaks of a file that has gone."""
    checkout = access.project.checkout
    with access.read() as tx:
        waiting = surveys.branched(tx)
        orphans = _orphans(tx)
    merged = [
        item
        for item in waiting
        if checkout and item.branch and item.forked_at
        if branches.is_merged(checkout, branches.Work(item.branch, item.forked_at, item.commit))
    ]
    with access.write() as tx:
        for item in items.where(tx, expired_by=tx.now):
            changes.retire(
                tx, item, tr("its time to live ended", "o prazo de validade acabou"), at=item.expires_at
            )
        for item in sorted(merged, key=lambda item: item.valid_from):
            _land(tx, item, waiting)
        _mark_orphans(tx, orphans)


def _land(tx: Tx, item: Item, waiting: list[Item]) -> None:
    reason = tr(f"{item.branch} was merged", f"{item.branch} recebeu merge")
    changes.change(tx, item.id, reason, forked_at=None)
    for old in (items.as_stored(tx, other.id) for other in waiting if item.id in other.replaced_on_branch):
        changes.change(tx, old.id, reason, replaced_on_branch=())
        if old.status is not Status.DEPRECATED:
            changes.supersede(tx, old, items.as_stored(tx, item.id), reason)


def _mark_orphans(tx: Tx, orphans: dict[str, str]) -> None:
    """The mark is served with the item, until a person accepts it or the file is back."""
    reasons = {id: tr(f"{file} is gone", f"{file} não existe mais") for id, file in orphans.items()}
    for id, reason in reasons.items():
        review.flag(tx, id, reason)
    for item in items.by_ids(tx, review.unanswered(tx)).values():
        if item.id in orphans:
            changes.change(tx, item.id, reasons[item.id], details={"file_gone": orphans[item.id]})
        elif "file_gone" in item.details and item.status is not Status.DEPRECATED:
            reason = tr("its file is back", "o arquivo voltou")
            changes.change(tx, item.id, reason, details={"file_gone": None})
            review.unflag(tx, item.id)


def _orphans(tx: Tx) -> dict[str, str]:
    """Items whose file was in this checkout and is not now. Imported history names many that never were."""
    gone = {id: file for id, file in items.files_seen(tx) if tx.root and not (tx.root / file).exists()}
    return {
        item.id: gone[item.id]
        for item in items.by_ids(tx, gone).values()
        if item.status is not Status.DEPRECATED and item.kind not in EPISODIC and not item.unmerged
    }
