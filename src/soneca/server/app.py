"""The HTTP application, assembled from routers."""

from fastapi import FastAPI

from soneca.server import resident_routes
from soneca.server.resident_state import Presence, Residence


def create_app(residence: Residence) -> FastAPI:
    app = FastAPI(title="Soneca", docs_url=None, redoc_url=None, openapi_url=None)
    app.state.residence = residence
    app.add_middleware(Presence, residence=residence)
    app.include_router(resident_routes.router)
    return app
