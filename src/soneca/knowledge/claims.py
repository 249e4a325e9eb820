"""Claims that come ready from another memory's files. They are proposed, as any agent's claim is."""

from collections.abc import Sequence

from soneca.capture.claims import Claim
from soneca.host.locale import tr
from soneca.knowledge import learning, reconciling
from soneca.knowledge.compiler.drafting import files_in, shorten
from soneca.knowledge.findings import Draft
from soneca.model.item import Authority, Item, Span, Status
from soneca.model.turn import Message
from soneca.store import items, turns
from soneca.store.access import Access
from soneca.store.transaction import Tx


def take(access: Access, claims: Sequence[Claim]) -> int:
    """Returns the number of new items."""
    if access.settings.section(learning.CaptureSettings).mode == "manual":
        return 0
    created = 0
    with access.write() as tx:
        stored = turns.by_keys(tx, (claim.turn for claim in claims))
        for claim in claims:
            turn = stored[claim.turn]
            for item in learning.take(access, [_draft(claim, turn)], turn.agent):
                created += 1
                if claim.sole:
                    _replace_earlier(tx, turn, item)
    return created


def _draft(claim: Claim, turn: Message) -> Draft:
    text = shorten(" ".join(claim.text.split()))
    return Draft(
        kind=claim.kind,
        text=text,
        authority=Authority.AGENT,
        origin=turn.origin,
        at=turn.at,
        spans=(Span(turn.key, 0, len(turn.text)),),
        session=turn.session,
        files=files_in(text),
    )


def _replace_earlier(tx: Tx, turn: Message, new: Item) -> None:
    earlier = (other.key for other in turns.of_session(tx, turn.session) if other.key != turn.key)
    for old in items.citing(tx, earlier):
        if old.id != new.id and old.status is not Status.DEPRECATED:
            reconciling.replace(
                tx, old, items.get(tx, new.id), tr("its file was edited", "o arquivo foi editado")
            )
