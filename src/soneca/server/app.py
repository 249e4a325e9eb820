"""The HTTP application, assembled from routers."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from fastapi import FastAPI
from msgspec.structs import replace

from soneca.host.settings import Settings
from soneca.model.errors import SonecaError
from soneca.server import (
    description,
    facade_routes,
    mcp_routes,
    plain_routes,
    refusals,
    resident_routes,
    resident_search,
    sync_routes,
    web,
)
from soneca.server.chores import Chores
from soneca.server.guards import Guards
from soneca.server.resident_state import Presence, Residence
from soneca.server.service import Service
from soneca.server.settings import ServerSettings

_GRACE = 2.0  # Seconds for background work to end. What is cut off is claimed again.


def create_app(residence: Residence | None, hosts: Sequence[str] = ()) -> FastAPI:
    """Build the application. Without a resident process's state, it has only the routes that take a token."""
    settings = Settings().section(ServerSettings)
    app = FastAPI(title="Soneca", docs_url=None, redoc_url=None, openapi_url=None, lifespan=_lifespan)
    app.state.residence = residence
    app.state.service = service = Service(replace(settings, hosts=(*settings.hosts, *hosts)))
    if residence:
        app.add_middleware(Presence, residence=residence)
        app.include_router(resident_routes.router)
        app.include_router(resident_search.router)
    app.add_middleware(Guards, settings=service.settings)
    app.add_exception_handler(SonecaError, refusals.handle)
    for status in (404, 405):
        app.add_exception_handler(status, refusals.handle_stray)
    app.include_router(plain_routes.router)
    app.include_router(sync_routes.router)
    app.include_router(facade_routes.router)
    app.include_router(mcp_routes.router)
    app.include_router(description.router)
    web.add_to(app)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    chores = Chores(app.state.service)
    chores.start()
    try:
        yield
    finally:
        if chores.stop(_GRACE):
            app.state.service.close()
