"""The two routes that a laptop's `soneca sync` calls."""

from functools import partial

from fastapi import APIRouter, Request, Response

from soneca.host.caller import PERSON
from soneca.memory.rights import Right, is_coding_agent, right_of
from soneca.memory.sync import erase_as
from soneca.memory.wire import decoded
from soneca.model.item import Authority
from soneca.model.team import Deed
from soneca.server.refusals import as_json
from soneca.server.visits import Visit, serve
from soneca.sync import paging, serving
from soneca.sync.merging import Powers
from soneca.sync.wire import PULL, PUSH, Change, Entry, Erasure, Pull, Push, Verdict

router = APIRouter(include_in_schema=False)


@router.post(PUSH)
async def push(request: Request) -> Response:
    return await serve(request, Deed.WROTE, _push)


@router.post(PULL)
async def pull(request: Request) -> Response:
    return await serve(request, Deed.READ, _pull)


def _push(authed: Visit, body: bytes) -> Response:
    """Apply a push. Each entry has its own verdict, so that a refused one does not hold up the rest."""
    access, powers = authed.access, _powers_of(authed)
    with authed.audited("sync/push", Right.READ, Deed.WROTE):
        asked = decoded(body, Push)
        pushed = serving.take(access, asked, powers, partial(erase_as, access))
        deeds: dict[Deed, list[str]] = {}
        for entry, outcome in zip(asked.entries, pushed.outcomes, strict=True):
            if outcome.verdict not in (Verdict.REFUSED, Verdict.ERASED):
                id = entry.item.id if isinstance(entry, Change) else entry.id
                deeds.setdefault(_deed_of(entry, powers), []).append(id)
        authed.note_ids(deeds.pop(Deed.WROTE, ()))
    for deed, ids in deeds.items():
        with authed.audited("sync/push", Right.READ, deed):
            authed.note_ids(ids)
    return as_json(pushed)


def _pull(authed: Visit, body: bytes) -> Response:
    with authed.audited("sync/pull", Right.READ, Deed.READ):
        page = paging.page(authed.access, decoded(body, Pull))
        authed.note_ids(item.id for item in page.items)
    return as_json(page)


def _powers_of(authed: Visit) -> Powers:
    right, name = right_of(authed.access), authed.token.name
    return Powers(
        # To propose is not to vouch.
        authority=authed.access.authority if right >= Right.WRITE else Authority.AGENT,
        propose=right >= Right.PROPOSE,
        write=right >= Right.WRITE,
        erase=right >= Right.ADMINISTER,
        has_a_namesake=name == PERSON or is_coding_agent(name),
    )


def _deed_of(entry: Entry, powers: Powers) -> Deed:
    if isinstance(entry, Erasure):
        return Deed.ERASED
    confirms = isinstance(entry, Change) and entry.before and entry.item.standing.is_surer_than(entry.before)
    return Deed.VALIDATED if confirms and powers.authority is Authority.PERSON else Deed.WROTE
