"""A real team server on a loopback port, and laptops that sync with it.

They share one data folder, where each is a project of its own, so that the server can run in this process.
"""

import socket
import threading
import time

import pytest
import uvicorn

from soneca import Memory
from soneca.server.app import create_app


class TeamServer:
    def __init__(self, folder):
        self._folder, self._opened = folder, []
        self.memory = self.hosted("hosted")
        self.app = create_app(None)
        self.port, self.bodies = 0, []
        self.loses_answers = False
        self.start()
        self.url = f"http://127.0.0.1:{self.port}"

    def hosted(self, name):
        self._opened.append(Memory.hosted(name, create=True))
        return self._opened[-1]

    def token(self, name, role="write", **options):
        return self.memory.create_token(name, role, **options)[0]

    def laptop(self, name, role="write", *, turns=False, join=True, **options):
        (folder := self._folder / name).mkdir()
        self._opened.append(memory := Memory.open(folder))
        if join:
            memory.use_server(self.url, self.token(name, role, **options), turns=turns)
        return memory

    @property
    def heard(self):
        """Every byte that was sent to it."""
        return b"".join(self.bodies).decode()

    def start(self):
        listener = socket.socket()
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        config = uvicorn.Config(
            self._overheard, interface="asgi3", lifespan="off", log_config=None, ws="none"
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        while not self._server.started and self._thread.is_alive():
            time.sleep(0.005)

    def stop(self):
        self._server.should_exit = True
        self._thread.join()

    def close(self):
        self.stop()
        self.app.state.service.close()
        for memory in self._opened:
            memory.close()

    async def _overheard(self, scope, receive, send):
        async def listen():
            message = await receive()
            self.bodies.append(message.get("body", b""))
            return message

        async def answer(message):
            if self.loses_answers and "status" in message:
                message = message | {"status": 500}
            await send(message)

        await self.app(scope, listen, answer)


@pytest.fixture
def team(home, tmp_path, monkeypatch):
    monkeypatch.setattr("soneca.sync.team_client._PATIENCE", 0)
    server = TeamServer(tmp_path)
    yield server
    server.close()
