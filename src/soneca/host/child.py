"""Runs another program to its end or to a deadline, and leaves none of its processes behind."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

import psutil

_NO_WINDOW = 0x08000000 if sys.platform == "win32" else 0
_POLL_SECONDS = 0.2
_LARGEST_OUTPUT = 16 << 20


def run(
    command: Sequence[str], folder: Path, variables: Mapping[str, str], seconds: float, stdin: str = ""
) -> "subprocess.CompletedProcess[str]":
    """Run it with only these variables. Raises `TimeoutError` at the deadline, or another `OSError`."""
    until = time.monotonic() + seconds
    # Files, since a pipe that a descendant holds open would be waited for past the deadline.
    with TemporaryFile() as given, TemporaryFile() as out, TemporaryFile() as err:
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        process = psutil.Popen(
            list(command),
            stdin=given,
            stdout=out,
            stderr=err,
            cwd=folder,
            env=variables,
            start_new_session=True,
            creationflags=_NO_WINDOW,
        )
        tree: set[psutil.Process] = {process}
        try:
            code = None
            while code is None:
                # Noted while it runs, since nothing leads to a descendant once its parent has ended.
                with suppress(psutil.Error):
                    tree.update(process.children(recursive=True))
                if time.monotonic() > until:
                    raise TimeoutError
                with suppress(psutil.TimeoutExpired):
                    code = process.wait(_POLL_SECONDS)
        finally:
            _end(process.pid, tree)
        out.seek(0)
        err.seek(0)
        printed, warned = (stream.read(_LARGEST_OUTPUT).decode(errors="replace") for stream in (out, err))
    return subprocess.CompletedProcess(command, int(code), printed, warned)


def _end(group: int, tree: set[psutil.Process]) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    for process in tree:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(tree, timeout=2)
