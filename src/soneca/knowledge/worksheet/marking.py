"""Taking an answered worksheet in. A model's word never outranks the sources that it points to."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from soneca.host.locale import tr
from soneca.knowledge import changes, learning, reconciling
from soneca.knowledge.findings import LONGEST_ITEM, Draft
from soneca.knowledge.worksheet import checking, sheets
from soneca.knowledge.worksheet.checking import Fault
from soneca.knowledge.worksheet.sheets import Shelf
from soneca.language.terms import terms
from soneca.model.errors import NotFound
from soneca.model.event import Cited
from soneca.model.item import EPISODIC, Authority, Item, Status
from soneca.model.turn import Origin
from soneca.model.worksheet import Marked, Ruling
from soneca.store import items, log
from soneca.store.access import Access
from soneca.store.transaction import Tx

_REWORDING = 0.6  # of the shorter text's terms


def hand_in(
    access: Access, sheet: str, reply: str | Mapping[str, Any], *, may_retire: bool, lenient: bool = False
) -> Marked:
    """All of the reply or none; or, if `lenient`, its sound entries, with the others in the notice."""
    parsed = checking.parse(reply)
    access = replace(access, origin=Origin.AGENT)
    with access.write() as tx:
        messages = sheets.turns_of(tx, sheet)
        passages = sheets.readable(tx, messages)
        drafts, rulings, faults = [], [], []
        for number, proposal in enumerate(parsed.items, 1):
            try:
                draft = checking.draft_of(proposal, passages)
                drafts.append((draft, proposal.replaces and _item(tx, proposal.replaces).id))
            except Fault as fault:
                faults.append(f"item {number}: {fault}")
        for number, ruling in enumerate(parsed.verdicts, 1):
            try:
                _check(tx, ruling, may_retire)
                rulings.append(ruling)
            except Fault as fault:
                faults.append(f"{tr('verdict', 'veredito')} {number}: {fault}")
        if faults and not (lenient and (drafts or rulings)):
            raise checking.refusal(faults)
        marking = _Marking(access, tx, may_retire)
        for ruling in rulings:
            marking.judge(ruling)
        for draft, replaces in sorted(drafts, key=lambda entry: entry[0].at):
            marking.admit(draft, replaces)
        sheets.shelve(tx, messages, Shelf.READ)
    return Marked(
        added=tuple(marking.added),
        retired=tuple(marking.retired),
        already_known=len(drafts) - len(marking.added),
        settled=marking.settled,
        notice="; ".join(faults),
    )


class _Marking:
    def __init__(self, access: Access, tx: Tx, may_retire: bool) -> None:
        self.added: list[str] = []
        self.retired: list[str] = []
        self.settled = 0
        self._access = access
        self._tx = tx
        self._may_retire = may_retire

    def admit(self, draft: Draft, replaces: str | None) -> None:
        if _rewords_an_item(self._tx, draft):
            return
        for new in learning.take(self._access, [draft], self._access.agent):
            self.added.append(new.id)
            old = items.get(self._tx, replaces) if replaces else None
            if old and Status.DEPRECATED not in (old.status, new.status):
                reason = tr(
                    f"{self._access.agent} read it as a change", f"{self._access.agent} leu como uma mudança"
                )
                if old.valid_from > new.valid_from or not self._replace(old, new, reason):
                    changes.contradict(self._tx, items.get(self._tx, new.id), old, reason)

    def judge(self, ruling: Ruling) -> None:
        older, newer = items.get(self._tx, ruling.older), items.get(self._tx, ruling.newer)
        if newer.id not in older.conflicts or Status.DEPRECATED in (older.status, newer.status):
            return  # An earlier verdict of this reply has settled it.
        reason = f"{self._access.agent}: {' '.join(ruling.reason.split())[:LONGEST_ITEM] or ruling.verdict}"
        sheets.shelve_conflict(self._tx, older, newer, Shelf.READ)
        if ruling.verdict == "replaces":
            self.settled += self._replace(older, newer, reason)
        elif ruling.verdict == "same":
            # The newer wording stays if it can, so that a changed value is not lost to a wrong verdict.
            gone, kept = (older, newer) if newer.authority.rank >= older.authority.rank else (newer, older)
            if self._replace(gone, kept, reason):
                self.settled += 1
                if spans := tuple(span for span in gone.spans if span not in kept.spans):
                    log.append(self._tx, Cited(spans), subject=kept.id)
        elif ruling.verdict == "independent":
            self._keep_both(older, newer, reason)

    def _replace(self, old: Item, new: Item, reason: str) -> bool:
        """Whether `old` was retired. One project's way does not end what the person holds in all."""
        if not self._may_retire or old.scope is not new.scope or new.details.get("suggested"):
            return False
        reconciling.replace(self._tx, old, new, reason)
        if retired := items.get(self._tx, old.id).status is Status.DEPRECATED:
            self.retired.append(old.id)
        return retired

    def _keep_both(self, one: Item, other: Item, reason: str) -> None:
        changes.reconcile(self._tx, one, other, reason)
        self.settled += 1
        for item in items.by_ids(self._tx, (one.id, other.id)).values():
            if item.status is Status.DISPUTED and item.authority is Authority.AGENT and not item.conflicts:
                changes.change(self._tx, item.id, reason, status=Status.PROPOSED)


def _item(tx: Tx, id: str) -> Item:
    try:
        item = items.get(tx, id)
        if item.id == id and sheets.may_be_shown(item):
            return item
    except NotFound:
        pass
    raise Fault(tr(f"{id!r:.20} is not a known item", f"{id!r:.20} não é um item conhecido"))


def _check(tx: Tx, ruling: Ruling, may_retire: bool) -> None:
    if not may_retire:
        raise Fault(tr("this agent may only propose items", "este agente só pode propor itens"))
    older, newer = _item(tx, ruling.older), _item(tx, ruling.newer)
    if newer.id not in older.conflicts:
        raise Fault(tr("those two are not in conflict", "esses dois não estão em conflito"))
    if older.valid_from > newer.valid_from and ruling.verdict in ("replaces", "same"):
        raise Fault(tr(f"{older.id} is the newer of the two", f"{older.id} é o mais novo dos dois"))


def _rewords_an_item(tx: Tx, draft: Draft) -> bool:
    """Retired items count too, or a model could bring back what the person took back."""
    said = set(terms(draft.text))
    for item in items.citing(tx, (span.turn for span in draft.spans)):
        if item.kind in EPISODIC or not any(
            mine.overlaps(theirs) for mine in draft.spans for theirs in item.spans
        ):
            continue
        held = set(terms(item.text))
        if len(said & held) >= _REWORDING * min(len(said), len(held)):
            return True
    return False
