"""The web page: server-rendered views over the facade."""

from fastapi import FastAPI

from soneca.server.web import doors, history, items, knowledge
from soneca.server.web.seats import Seats


def add_to(app: FastAPI) -> None:
    app.state.seats = Seats()
    if app.state.residence:
        app.include_router(doors.owners)
    for router in (doors.router, knowledge.router, items.router, history.router, doors.strays):
        app.include_router(router)
