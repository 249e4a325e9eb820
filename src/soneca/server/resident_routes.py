"""The routes that only the owner's own processes call: hooks, and the care of the process itself."""

import json
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool

from soneca.agents import answering, failures
from soneca.agents.moment import Event
from soneca.agents.occasion import Occasion
from soneca.host.locale import spoken
from soneca.memory import Memory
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


@dataclass(frozen=True)
class _ResidentHookProcess:
    residence: Residence

    @property
    def keywords_only(self) -> bool:
        return not self.residence.worker.is_warm

    def begin(self, call: Occasion) -> None:
        pass

    def memory_for(self, call: Occasion) -> Memory:
        if call.payload.event is not Event.TOOL:
            self.residence.worker.schedule(call.project)
        return self.residence.memory(call.project, call.payload.agent)


def _answer(residence: Residence, body: bytes) -> dict[str, Any]:
    request = json.loads(body)
    spoken.set(request["language"])  # The thread has a copy of the request's context, which ends with it.
    try:
        return answering.handle(request, _ResidentHookProcess(residence)) or answering.SILENCE
    except Exception as error:
        failures.report(failures.project_of(request), request["client"], error)
        return answering.SILENCE
