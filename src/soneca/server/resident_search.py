"""Search for the owner's other processes, so that only this one loads the model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Request, Response

from soneca.host import project
from soneca.mcp.local import SEARCH_PATH
from soneca.model.errors import SonecaError
from soneca.server.resident_state import owner_only, residence_of

router = APIRouter(dependencies=[Depends(owner_only)], include_in_schema=False)


@dataclass(frozen=True)
class Asked:
    folder: str
    agent: str
    query: str
    limit: int
    only: Literal["turns", "items"] | None
    since: str | None


@router.post(SEARCH_PATH)
def search(asked: Asked, request: Request) -> Response:
    try:
        memory = residence_of(request).memory(project.require(Path(asked.folder)), asked.agent)
        hits = memory.search(asked.query, asked.limit, asked.only, since=asked.since)
    except SonecaError as error:
        raise HTTPException(400, str(error)) from error
    return Response(msgspec.json.encode(hits), media_type="application/json")
