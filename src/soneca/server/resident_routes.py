"""The routes that only the owner's own processes call: hooks, and the care of the process itself."""

import json
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool

from soneca.agents import answering, failures, preparing
from soneca.agents.moment import Event
from soneca.agents.occasion import occasion_of
from soneca.host.locale import spoken
from soneca.server.resident_state import Residence, owner_only, residence_of

router = APIRouter(prefix="/resident", dependencies=[Depends(owner_only)], include_in_schema=False)


@router.post("/ping")
async def ping() -> bool:
    return True


@router.post("/stop")
async def stop(request: Request) -> bool:
    residence_of(request).stopping = True
    return True


@router.post("/hook")
async def hook(request: Request) -> Response:
    reply = await run_in_threadpool(_answer, residence_of(request), await request.body())
    return Response(json.dumps(reply), media_type="application/json")


def _answer(residence: Residence, body: bytes) -> dict[str, Any]:
    call = json.loads(body)
    spoken.set(call["language"])  # The thread has a copy of the request's context, which ends with it.
    try:
        occasion = occasion_of(call)
        if occasion is None or not preparing.prepare(occasion):
            return answering.SILENCE
        project, moment, worker = occasion.project, occasion.moment, residence.worker
        if moment.event is not Event.TOOL:
            worker.tend(project)
        memory = residence.memory(project, moment.agent)
        return answering.reply(occasion, memory, keywords_only=not worker.is_warm)
    except Exception as error:
        failures.report(failures.project_of(call), call["client"], error)
        return answering.SILENCE
