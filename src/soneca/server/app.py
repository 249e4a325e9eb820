"""The HTTP application, assembled from routers."""

from fastapi import FastAPI

from soneca.host.settings import Settings
from soneca.model.errors import SonecaError
from soneca.server import facade_routes, plain_routes, refusals, resident_routes, resident_search
from soneca.server.guards import Guards
from soneca.server.resident_state import Presence, Residence
from soneca.server.service import Service
from soneca.server.settings import ServerSettings


def create_app(residence: Residence) -> FastAPI:
    app = FastAPI(title="Soneca", docs_url=None, redoc_url=None, openapi_url=None)
    app.state.residence = residence
    app.add_middleware(Presence, residence=residence)
    app.state.service = service = Service(Settings().section(ServerSettings))
    app.add_middleware(Guards, settings=service.settings)
    app.add_exception_handler(SonecaError, refusals.handle)
    app.include_router(resident_routes.router)
    app.include_router(resident_search.router)
    app.include_router(plain_routes.router)
    app.include_router(facade_routes.router)
    return app
