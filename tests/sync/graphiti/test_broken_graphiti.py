"""A Graphiti that is down, hung or not one at all."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from syncing import lines_of

from soneca import BadInput, Memory


@pytest.fixture
def broken(memory, configure):
    """Set its `reply`, or None to hang until the test ends."""
    released = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            server.asked.append((self.path, self.rfile.read(int(self.headers.get("content-length", 0)))))
            if server.reply is None:
                released.wait()
                return
            status, body = server.reply
            self.send_response(status)
            self.send_header("content-length", str(len(body)))
            self.send_header("location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_DELETE = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.reply, server.url = [], None, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        configure("[sync]\nsearch_timeout = 30\n")
        memory.use_graphiti(server.url)
        yield server
        released.set()
        server.shutdown()


def test_a_hung_one_costs_one_search_its_time_out_and_a_pack_nothing(broken, memory, home, clock):
    settings = home / "soneca/config.toml"
    settings.write_text(settings.read_text().replace("= 30", "= 0.05"))
    clock("2026-03-01T09:00:00Z")
    item = memory.remember("Jobs run on RabbitMQ", kind="decision")
    memory.context("Which queue do the jobs run on?")
    memory.brief()
    assert broken.asked == []

    assert [hit.id for hit in memory.search("jobs")] == [item.id]
    (remote,) = memory.status().remotes
    assert remote.down_since

    clock("2026-03-01T09:00:30Z")
    assert [hit.id for hit in memory.search("RabbitMQ")] == [item.id]
    assert memory.status().remotes[0].down_since == remote.down_since

    settings.write_text(settings.read_text().replace("= 0.05", "= 30"))
    broken.reply = 200, b'{"facts": []}'
    clock("2026-03-01T09:02:00Z")
    memory.search("jobs")
    assert memory.status().remotes[0].down_since is None


@pytest.mark.parametrize(
    "reply",
    [(500, b"Jobs run on RabbitMQ"), (307, b""), (200, b"\xff")],
)
def test_a_wrong_answer_breaks_nothing_and_the_item_waits(broken, memory, cli, reply):
    broken.reply = reply
    item = memory.remember("Jobs run on RabbitMQ")

    assert [hit.id for hit in memory.search("jobs")] == [item.id]
    assert "RabbitMQ" not in cli("sync").refusal
    later = cli("remember", "Staging is rebuilt nightly", "--json").json

    assert [line["name"] for line in lines_of(memory.status().remotes[0])] == [item.id, later["id"]]
    assert "DOWN since" in cli("status").out
    assert "/elsewhere" not in [path for path, _ in broken.asked]


def test_secrets_go_neither_out_in_a_query_nor_in_with_a_fact(broken, memory):
    secret = "ghp_" + "a1B2" * 9
    fact = {"uuid": "1", "fact": f"The deploy key is {secret}", "valid_at": "2026-01-01T00:00:00"}
    broken.reply = 200, json.dumps({"facts": [fact]}).encode()
    memory.use_graphiti(broken.url, groups="wiki")

    (hit,) = memory.search(f"deploy key {secret}")

    assert secret not in hit.text + repr(broken.asked)
    with pytest.raises(BadInput, match="group"):
        memory.use_graphiti(broken.url, groups=["../clear"])


def test_a_hosted_project_has_its_own_and_its_callers_are_not_told_the_address(broken, team, cli):
    broken.reply = 500, b""
    item = team.memory.remember("Jobs run on RabbitMQ")

    assert "Changes that wait: 1" in cli("sync", "--project", "hosted", "--graphiti", broken.url).refusal

    assert (
        "no other server"
        in cli("sync", "--project", "hosted", "--server", team.url, "--token", "any").refusal
    )
    with Memory.connect(team.url, team.token("first")) as remote:
        assert remote.status().remotes == ()
        assert [hit.id for hit in remote.search("jobs")] == [item.id]
