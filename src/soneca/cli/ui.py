"""Opening the web page."""

import time
from contextlib import suppress
from pathlib import Path

from soneca.cli import output
from soneca.cli.app import Call, command
from soneca.host.locale import tr

_LONGEST_START = 60.0


@command(
    "ui",
    tr("See and fix the memory in a browser.", "Veja e corrija a memória no navegador."),
    more=tr(
        "The link signs in once, within five minutes. With --json it is only printed.",
        "O link entra uma única vez, em até cinco minutos. Com --json ele só é impresso.",
    ),
)
def ui(call: Call) -> None:
    import webbrowser

    with call.memory():  # This stores what the hooks left, and says what is wrong with the project.
        pass
    url = _link(call.agent)
    call.show({"url": url}, url)
    if not call.json and not webbrowser.open(url):
        output.warn(tr("Open that link in a browser.", "Abra esse link em um navegador."))


def _link(agent: str) -> str:
    """Get a sign-in link, starting the resident process even where none may start by itself."""
    from soneca.host import home, resident
    from soneca.model.errors import Unavailable

    wanted, deadline = {"folder": str(Path.cwd()), "agent": agent}, time.monotonic() + _LONGEST_START
    started = False
    while time.monotonic() < deadline:
        if (running := resident.find()) and not running.is_outdated:
            with suppress(OSError):
                return str(resident.call(running, "/resident/ui", wanted, seconds=_LONGEST_START / 4))
        if not started:
            resident.spawn(["serve", "--on-demand"], home.data_folder())
            started = True
        time.sleep(0.1)
    raise Unavailable(
        cause=tr("Soneca's server does not answer.", "O servidor do Soneca não responde."),
        remedy=tr(
            "Run `soneca serve --stop`, then `soneca serve` to see why.",
            "Rode `soneca serve --stop` e depois `soneca serve` para ver por quê.",
        ),
    )
