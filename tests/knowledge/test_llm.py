"""A configured LLM, played by a local server that can fail in every way."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from soneca import Memory, Turn
from soneca.knowledge.worksheet import endpoint
from soneca.language.llm import Llm, LlmSettings

SAID = "As faturas ficam no Postgres da Hetzner, por causa do custo."
ITEM = {"kind": "fact", "text": SAID, "evidence": [{"passage": 2, "quote": "faturas ficam no Postgres"}]}
RULES = "We decided to deploy on Fridays"


def chat(*items, text=None, tokens=100, ending="stop", **usage):
    content = json.dumps({"items": items}) if text is None else text
    return {
        "choices": [{"message": {"content": content}, "finish_reason": ending}],
        "usage": {"total_tokens": tokens, **usage},
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append((self.path, self.headers, body))
        reply = server.replies.pop(0) if len(server.replies) > 1 else server.replies[0]
        if reply == "hang":
            server.ending.wait()
        if reply in ("hang", "drop"):
            return
        status, headers, content = reply if isinstance(reply, tuple) else (200, {}, json.dumps(reply))
        self.send_response(status)
        for name, value in ({"Content-Length": len(content)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def llm(configure, monkeypatch, memory):
    """Call it with the server's replies, of which the last repeats, and more settings."""
    monkeypatch.setattr(endpoint, "_PAUSES", (0, 0, 0))
    memory.record("s1", [Turn(role="user", text=RULES), Turn(role="assistant", text=SAID)])
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.ending = [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()

        def play(*replies, **settings):
            server.replies = list(replies)
            table = {"model": "m", "url": server.url, "key": "dummy-key"} | settings
            configure("[llm]\n" + "".join(f"{name} = {json.dumps(value)}\n" for name, value in table.items()))
            return server

        yield play
        server.ending.set()
        server.shutdown()


def held(memory):
    return sorted(item.text for item in memory.items() if item.type != "episodic")


def from_the_llm(memory):
    return [item for item in memory.items() if item.author == "llm"]


def test_a_sleep_asks_once_keeps_portuguese_and_status_shows_the_cost(memory, llm, cli):
    server = llm(chat(ITEM))
    memory.sleep()
    memory.sleep()
    ((path, headers, body),) = server.requests
    assert (path, headers["Authorization"], body["model"]) == (
        "/v1/chat/completions",
        "Bearer dummy-key",
        "m",
    )
    assert (body["response_format"]["json_schema"]["strict"], body["max_tokens"]) == (True, 8000)
    assert SAID in body["messages"][1]["content"]
    assert SAID not in body["messages"][0]["content"]
    assert held(memory) == [SAID, f"{RULES}."]
    assert "m: 100/200000 tokens today" in cli("status").out


def test_a_dry_run_spends_nothing_and_undo_takes_the_items_back_but_not_the_tokens(memory, llm):
    server = llm(chat(ITEM))
    memory.sleep(dry_run=True)
    assert server.requests == []
    (id,) = [change.id for change in memory.sleep().changes if change.text == SAID]
    memory.undo_sleep()
    assert (memory.get(id).status, memory.status().llm.tokens_today) == ("deprecated", 100)


def test_anthropics_protocol(memory, llm):
    blocks = [{"type": "thinking", "thinking": "{}"}, {"type": "text", "text": json.dumps({"items": [ITEM]})}]
    server = llm({"content": blocks, "usage": {"input_tokens": 70, "output_tokens": 5}}, provider="anthropic")
    memory.sleep()
    (item,) = from_the_llm(memory)
    ((path, headers, body),) = server.requests
    assert (path, headers["x-api-key"], body["output_config"]["format"]["schema"]["type"]) == (
        "/v1/messages",
        "dummy-key",
        "object",
    )
    assert (item.text, item.status, memory.status().llm.tokens_today) == (SAID, "proposed", 75)


@pytest.mark.parametrize("reason", ["max_tokens", "refusal"])
def test_anthropics_reply_that_stopped_early_is_no_answer_though_it_parses(memory, llm, reason):
    blocks = [{"type": "text", "text": json.dumps({"items": [ITEM]})}]
    llm({"content": blocks, "stop_reason": reason}, provider="anthropic")
    assert reason in memory.sleep().notice
    assert (from_the_llm(memory), memory.status().unread) == ([], 1)


def test_ollama_is_given_a_context_that_holds_the_sheet_and_the_reply(memory, llm):
    said = {"message": {"content": json.dumps({"items": [ITEM]})}, "prompt_eval_count": 900, "eval_count": 9}
    server = llm(said, provider="ollama")
    memory.sleep()
    path, _, body = server.requests[0]
    assert (path, body["stream"], body["format"]["type"]) == ("/api/chat", False, "object")
    assert body["options"] == {"num_ctx": 16384, "num_predict": 8000}
    assert len(from_the_llm(memory)) == 1


def test_ollamas_usual_address_is_recognised():
    settings = LlmSettings(model="m", url="http://localhost:11434/v1")
    assert Llm(settings).settings.provider == "ollama"


def test_a_sheet_that_was_cut_off_holds_up_no_other_and_is_read_once_there_is_room(memory, llm):
    memory.record("s2", [Turn(role="user", text="Hello there")])
    llm(chat(ending="length"), chat())
    memory.sleep()
    assert memory.status().unread == 1
    llm(chat(), thinking_tokens=9000)
    memory.sleep()
    assert memory.status().unread == 0


def test_closing_a_session_has_that_one_read(memory, llm):
    memory.record("s2", [Turn(role="user", text="Hello there")])
    server = llm(chat(ITEM))
    memory.close_session("s1")
    assert (len(server.requests), len(from_the_llm(memory)), memory.status().unread) == (1, 1, 1)


def test_a_translated_item_is_sent_back_with_the_cause(memory, llm):
    english = ITEM | {"text": "The invoices are kept in the Postgres at Hetzner because of the cost"}
    server = llm(
        chat(english),
        chat(text=f"<think>{{hmm}}</think>Here:\n```json\n{json.dumps({'items': [ITEM]})}\n```"),
    )
    memory.sleep()
    assert "language" in server.requests[1][2]["messages"][-1]["content"]
    assert held(memory) == [SAID, f"{RULES}."]


def test_of_a_second_answer_the_sound_items_are_kept(memory, llm):
    llm(chat(ITEM | {"evidence": []}, ITEM))
    assert "item 1: it cites nothing" in memory.sleep().notice
    assert len(from_the_llm(memory)) == 1


@pytest.mark.parametrize(
    "fault",
    [
        "drop",
        (429, {"Retry-After": "0"}, ""),
        (529, {}, ""),
        (200, {"Content-Length": 99}, "{"),
        (400, {}, "no schemas"),
    ],
)
def test_a_passing_fault_is_tried_again(memory, llm, fault):
    server = llm(fault, chat(ITEM))
    assert (memory.sleep().notice, len(from_the_llm(memory))) == ("", 1)
    assert ("response_format" in server.requests[1][2]) == (fault[0] != 400)


@pytest.mark.parametrize(
    ("fault", "requests", "cause"),
    [
        ((500, {}, "down"), 4, "HTTP 500 down"),
        ((401, {}, "dummy-key is wrong"), 1, "HTTP 401 *** is wrong"),
        ((429, {"Retry-After": "3600"}, ""), 1, "HTTP 429"),
        ((302, {"Location": "/elsewhere"}, ""), 1, "HTTP 302"),
        ((400, {}, "your credit balance is too low"), 1, "credit balance"),
        ((429, {}, "insufficient_quota"), 1, "HTTP 429"),
        (chat(ITEM, ending="length"), 1, "cut off or refused (length)"),
        ({"choices": [{"message": {"content": None, "refusal": "No"}}]}, 1, "refused (refusal)"),
        (chat(ITEM, prompt_tokens=40), 1, "it read 40 of about"),
        ((200, {}, "<html>"), 1, "not that of a chat API"),
        ({"choices": []}, 1, "not that of a chat API"),
        ("hang", 4, "timed out"),
        (chat(text='{"items": [{"kind": "fa'), 2, "not the JSON asked for"),
        (chat(ITEM | {"evidence": []}), 2, "cites nothing"),
    ],
)
def test_on_any_failure_the_rules_result_stands_and_an_agent_can_still_read(
    memory, llm, fault, requests, cause
):
    server = llm(fault, timeout=0.2 if fault == "hang" else 60)
    assert cause in memory.sleep().notice
    assert len(server.requests) == requests or fault == "hang"
    assert (held(memory), memory.worksheet().passages) == ([f"{RULES}."], 2)
    assert cause in memory.status().llm.notice


def test_a_model_that_cannot_answer_is_not_paid_for_every_sheet_or_twice(memory, llm):
    server = llm(chat(text="Sure!"))
    for n in range(4):
        memory.record(f"more{n}", [Turn(role="assistant", text=f"Turn {n}")])
    counts = [memory.sleep() and len(server.requests) for _ in range(3)]
    assert counts == [6, 10, 10]


def test_it_stops_at_one_cap_for_all_projects_says_so_and_goes_on_next_day(memory, llm, clock, tmp_path):
    clock("2026-03-02T12:00:00Z")
    server = llm(chat(tokens=30_000), daily_tokens=95_000)
    for n in range(4):
        memory.record(f"more{n}", [Turn(role="assistant", text=f"Turn {n}")])
    assert "daily cap" in memory.sleep().notice
    assert (len(server.requests), memory.status().llm.tokens_today) == (3, 90_000)
    (tmp_path / "other").mkdir()
    with Memory.open(tmp_path / "other", user="ana") as other:
        other.record("s1", [Turn(role="user", text="Hello there")])
        assert "daily cap" in other.sleep().notice
    clock("2026-03-03T12:00:00Z")
    assert (memory.sleep().notice, len(server.requests)) == ("", 5)


def test_a_projects_own_settings_cannot_name_an_llm(memory, llm, project, configure):
    server = llm(chat(ITEM))
    configure("")
    (project / ".memoria").mkdir(exist_ok=True)
    (project / ".memoria/config.toml").write_text(f'[llm]\nmodel = "m"\nurl = "{server.url}"\n')
    memory.sleep()
    assert (server.requests, memory.status().llm) == ([], None)


def test_the_environment_configures_it_and_a_vendors_key_stays_with_the_vendor(
    memory, llm, configure, monkeypatch
):
    server = llm(chat(ITEM))
    configure("")
    for name, value in {
        "SONECA_LLM_MODEL": "m",
        "SONECA_LLM_URL": server.url + "/v1/",
        "OPENAI_API_KEY": "dummy",
    }.items():
        monkeypatch.setenv(name, value)
    memory.sleep()
    assert from_the_llm(memory)
    assert server.requests[0][1]["Authorization"] is None


@pytest.mark.parametrize(
    ("setting", "cause"),
    [({"url": "localhost"}, "web address"), ({"key": "a\nb"}, "key"), ({"daily_tokens": -1}, "daily_tokens")],
)
def test_a_wrong_setting_is_named_and_nothing_is_sent(memory, llm, setting, cause):
    server = llm(chat(ITEM), **setting)
    assert cause in memory.sleep().notice
    assert server.requests == []
