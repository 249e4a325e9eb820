"""Reads a past session again with today's judges, and takes back what earlier ones got wrong."""

from collections.abc import Sequence

from soneca.host.locale import tr
from soneca.judges import outcomes, rules
from soneca.judges.exchanges import Label
from soneca.judges.findings import Draft, Relation
from soneca.knowledge import changes, pipeline, understanding
from soneca.language.terms import terms
from soneca.model.event import Event, ItemChanged, Unlinked
from soneca.model.graph import Edge, Link
from soneca.model.item import EPISODIC, Authority, Item, Kind, Status, details_of
from soneca.model.turn import Origin
from soneca.store import events, graph, items, log, turns
from soneca.store.access import Access
from soneca.store.transaction import Tx

_QUOTED = 0.8  # of its terms. An item that its turns hold less of was written by a language model.
_ALIKE = 0.7
_APPROVED = frozenset({"salience", "authority", "pinned", "expires_at"})


def reread_session(access: Access, session: str) -> None:
    """Without the models nothing is touched, since most items could not be found again."""
    extraction = understanding.extract(access, session, anew=True)
    judges = understanding.load_judges(access)
    is_manual = access.settings.section(pipeline.CaptureSettings).mode == "manual"
    if judges is None or extraction.turns is None or is_manual:
        return
    with access.read() as tx:
        messages, actions = turns.of_session(tx, session), turns.actions(tx, session)
        automatic = [item for item in items.of_session(tx, session) if _is_automatic(tx, item)]
        links = graph.outgoing(tx, (item.id for item in automatic), [Edge.SUPERSEDES])
        linked = items.by_ids(tx, (id for link in links for id in (link.source, link.target)))
    links = [link for link in links if link.target in linked]
    verdicts = judges.compare([(linked[link.target].text, linked[link.source].text) for link in links])
    by_rules = [*rules.outright(messages, 0), *outcomes.from_work(messages, actions, 0)]
    drafts = [finding for finding in (*by_rules, *extraction.findings) if isinstance(finding, Draft)]
    fallen = {item.id for item in automatic if not _is_found_again(item, drafts)}
    with access.write(durable=False) as tx:
        fallen = {item.id for item in items.by_ids(tx, fallen).values() if _is_automatic(tx, item)}
        for item in items.by_ids(tx, fallen).values():
            # Withdrawing one that was closed or forgotten would let its words be learned anew.
            if item.status is not Status.DEPRECATED or item.superseded_by:
                reason = tr("it does not stand when read again", "não se sustenta ao ser relido")
                changes.withdraw(tx, item, reason)
        for link, verdict in zip(links, verdicts, strict=True):
            if link.source in fallen or verdict.relation is Relation.INDEPENDENT:
                _bring_back(tx, link)
        pipeline.store_session_findings(access, session, by_rules, len(messages))
    understanding.store_extraction(access, extraction)


def _is_automatic(tx: Tx, item: Item) -> bool:
    """Cut from its own session's turns by a local judge, and never confirmed, pinned or said again since."""
    details = details_of(item)
    if item.kind in EPISODIC or item.kind is Kind.RULE or item.origin in (Origin.FILE, Origin.GIT):
        return False
    if (
        item.pinned
        or details.read
        or details.reviewed
        or details.undone
        or details.retracted
        or details.label == Label.ASK
    ):
        return False
    said = turns.by_keys(tx, (span.turn for span in item.spans)).values()
    if not said or any(turn.session != item.session for turn in said):
        return False
    held = set(terms(" ".join(f"{turn.speaker or ''} {turn.text}" for turn in said)))
    own = {term for term in terms(item.text) if not any(map(str.isdigit, term))}  # Dates are written out.
    history = (entry.event for entry in events.about(tx, item.id))
    return len(own & held) >= _QUOTED * len(own) and not any(map(_is_a_persons_approval, history))


def _is_a_persons_approval(event: Event) -> bool:
    change = event.payload
    return (
        event.origin is Origin.TYPED
        and isinstance(change, ItemChanged)
        and not _APPROVED.isdisjoint(change.after)
    )


def _is_found_again(item: Item, drafts: Sequence[Draft]) -> bool:
    own = set(terms(item.text))
    drafts = [each for each in drafts if not each.is_doubtful or item.authority is Authority.AGENT]
    there = (set(terms(d.text)) for d in drafts if any(span.overlaps(d.spans[0]) for span in item.spans))
    return any(len(own & theirs) >= _ALIKE * len(own | theirs) for theirs in there)


def _bring_back(tx: Tx, link: Link) -> None:
    old = items.by_ids(tx, [link.target]).get(link.target)
    if old and old.superseded_by == link.source and not details_of(old).undone:
        reason = tr("what retired it does not replace it", "o que o retirou não o substitui")
        log.append(tx, Unlinked((link,), reason), subject=old.id)
        changes.revive(tx, old, reason)
        changes.change(tx, old.id, reason, details={"replaced": None, "merged_into": None})
