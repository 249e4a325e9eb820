import os
import subprocess
import sys

import pytest

from soneca import Memory

pty = pytest.importorskip("pty", reason="this system has no pseudo-terminals")


def test_review_takes_an_answer_at_a_keypress(memory, project):
    with Memory.open(project, agent="codex") as agent:
        claim = agent.remember("Ovens heat at five")
    keyboard, terminal = pty.openpty()
    review = subprocess.Popen(
        [sys.executable, "-m", "soneca", "review"], cwd=project, stdin=terminal, stdout=terminal
    )
    try:
        # A key pressed before the terminal is raw is thrown away, so press until it is taken.
        for _ in range(300):
            os.write(keyboard, b"a")
            try:
                review.wait(0.2)
                break
            except subprocess.TimeoutExpired:
                continue
        assert review.returncode == 0
    finally:
        review.kill()
        os.close(keyboard)
        os.close(terminal)
    assert memory.get(claim.id).status == "validated"
