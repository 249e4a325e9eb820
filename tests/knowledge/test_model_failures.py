"""Nothing is lost or brought back when the local models fail, or when what they read is taken away."""

import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import onnxruntime
import pytest
from talking import current, known, talk

from soneca import Memory
from soneca.agents import post_turn
from soneca.host import outbox
from soneca.host import project as projects
from soneca.judges.extractor import ModelExtractor

IN_PASSING = "as I'm diabetic, which of these desserts is the safest?"


def test_the_resident_closes_a_session_whatever_the_extractor_raises(models, memory, project, monkeypatch):
    talk(memory, "We use Redis for the session cache.")
    found = projects.require(project)
    outbox.put(found.key, outbox.OutboxEntry("close", str(found.root), "codex", session="s1"))
    monkeypatch.setattr(ModelExtractor, "__call__", lambda *_: 1 / 0)
    with Memory.open(project, "soneca") as system:
        post_turn.process_outbox(found, lambda *_: system, with_models=True)
    assert "session" in [item.kind for item in memory.items()]
    assert not list(outbox.waiting(found.key))


def test_a_sleep_outlives_a_failing_runtime_and_the_next_catches_up(models, memory):
    run = onnxruntime.InferenceSession.run

    def out_of_memory(session, outputs, feed):
        if "words" in feed:
            raise RuntimeError("bad allocation")
        return run(session, outputs, feed)

    talk(memory, "We use Redis for the session cache.")
    talk(memory, IN_PASSING, session="s2")
    memory.remember("The session cache holds entries for an hour")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(onnxruntime.InferenceSession, "run", out_of_memory)
        memory.sleep()
    assert len(current(memory)) == 2
    memory.sleep()
    assert any("diabetic" in item.text for item in current(memory))


def test_a_failed_download_is_not_tried_again_by_the_next_process(memory, project, monkeypatch):
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    def requests_of_a_new_process():
        code = "import soneca, sys; soneca.Memory.open(sys.argv[1]).close_session('s1')"
        subprocess.run([sys.executable, "-c", code, str(project)], check=True, capture_output=True)
        return len(asked)

    talk(memory, IN_PASSING)
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SONECA_AUTO", "1")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        first, second = requests_of_a_new_process(), requests_of_a_new_process()
        hub.shutdown()
    assert 0 < first == second


def test_erasing_a_session_erases_the_habit_that_quotes_it(models, memory):
    talk(memory, "Fixed the rounding.", "can you add a test for that?")
    talk(memory, "The retry is in.", "please write a test that covers this too", session="s2")
    talk(memory, "Done.", "is there a test for the new flag? if not, add one", session="s3")
    memory.index()
    memory.sleep()
    [habit] = known(memory)
    assert "add a test for that" in habit.text
    memory.erase(session="s1")
    assert known(memory) == []
