"""The routes that only the owner's own processes call: hooks, and the care of the process itself."""

from fastapi import APIRouter, Depends, Request

from soneca.server.resident_state import owner_only, residence_of

router = APIRouter(prefix="/resident", dependencies=[Depends(owner_only)], include_in_schema=False)


@router.post("/ping")
async def ping() -> bool:
    return True


@router.post("/stop")
async def stop(request: Request) -> bool:
    residence_of(request).stopping = True
    return True
