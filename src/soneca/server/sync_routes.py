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


def _push(visit: Visit, body: bytes) -> Response:
    """Each entry has a verdict of its own, so that one which is refused does not hold up the rest."""
    access, powers = visit.access, _powers_of(visit)
    with visit.doing("sync/push", Right.READ, Deed.WROTE):
        asked = decoded(body, Push)
        pushed = serving.take(access, asked, powers, partial(erase_as, access))
        deeds: dict[Deed, list[str]] = {}
        for entry, outcome in zip(asked.entries, pushed.outcomes, strict=True):
            if outcome.verdict not in (Verdict.REFUSED, Verdict.ERASED):
                id = entry.item.id if isinstance(entry, Change) else entry.id
                deeds.setdefault(_deed_of(entry, powers), []).append(id)
        visit.touched(deeds.pop(Deed.WROTE, ()))
    for deed, ids in deeds.items():
        with visit.doing("sync/push", Right.READ, deed):
            visit.touched(ids)
    return as_json(pushed)


def _pull(visit: Visit, body: bytes) -> Response:
    with visit.doing("sync/pull", Right.READ, Deed.READ):
        page = paging.page(visit.access, decoded(body, Pull))
        visit.touched(item.id for item in page.items)
    return as_json(page)


def _powers_of(visit: Visit) -> Powers:
    right, name = right_of(visit.access), visit.token.name
    return Powers(
        # To propose is not to vouch.
        authority=visit.access.authority if right >= Right.WRITE else Authority.AGENT,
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
