"""One real server on loopback, in this process, so that it follows each test's home and clock."""

import threading
import time

import httpx
import pytest
import uvicorn
from support import ROOT

from soneca import Memory
from soneca.server.app import create_app
from soneca.server.guards import ServerSettings
from soneca.server.resident_process import listening
from soneca.server.service import Service

_OPEN = Memory.open


class Running:
    def __init__(self, app, url):
        self.app, self.url = app, url
        self.http = httpx.Client(base_url=url, trust_env=False, verify=False, timeout=60)
        self.opened = []

    @property
    def service(self):
        return self.app.state.service

    def token(self, project, name="ana", role="write", **choices):
        """`project` is a folder, or the name of a hosted project."""
        with Memory.hosted(project, create=True) if isinstance(project, str) else _OPEN(project) as memory:
            return memory.create_token(name, role, **choices)[0]

    def connect(self, token, **options):
        self.opened.append(Memory.connect(self.url, token, **{"patience": 0} | options))
        return self.opened[-1]

    def member(self, project, name="ana", role="write", **choices):
        return self.connect(self.token(project, name, role, **choices))

    def post(self, path, token, **request):
        headers = {"authorization": f"Bearer {token}"} | request.pop("headers", {})
        return self.http.post(path, headers=headers, **request)


@pytest.fixture(scope="session")
def _listening(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SONECA_HOME", str(tmp_path_factory.mktemp("settings")))
        app = create_app(None)
    loop = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none", lifespan="off"))
    with listening(0) as listener:
        thread = threading.Thread(target=loop.run, args=([listener],), daemon=True)
        thread.start()
        while thread.is_alive() and not loop.started:
            time.sleep(0.01)
        running = Running(app, f"http://127.0.0.1:{listener.getsockname()[1]}")
        yield running
        running.http.close()
        loop.should_exit = True
        thread.join()


@pytest.fixture
def server(_listening, home):
    """It does no background work unless a test asks for a chore."""
    _listening.app.state.service = Service(ServerSettings(burst=100_000))
    yield _listening
    while _listening.opened:
        _listening.opened.pop().close()
    _listening.service.close()


class _Borrowed(pytest.Module):
    def collect(self):
        return [test for test in super().collect() if getattr(test, "originalname", "") not in self.but]


def pytest_pycollect_makeitem(collector, name, obj):
    """Collect other folders' modules a second time, under the fixtures of the module that names them."""
    if name != "BORROWED":
        return None
    modules = []
    for path, but in obj.items():
        nodeid = f"{collector.nodeid}::{path}"
        modules.append(_Borrowed.from_parent(collector, path=ROOT / "tests" / path, nodeid=nodeid))
        modules[-1].but = {f"test_{each}" for each in but}
    return modules
