"""JSON as real tools send it, and the limits on its size and shape."""

import json
import tracemalloc

import pytest

from soneca.server.guards import MAX_BODY_DEPTH, ServerSettings

SAID = "A decisão é usar “Clerk” na autenticação"
LARGEST = ServerSettings().largest_body


@pytest.mark.parametrize(
    ("encoding", "declared"),
    [
        ("utf-8", None),
        ("utf-8-sig", "application/json"),
        ("utf-16", "application/json; charset=utf-16"),
        ("utf-16-le", "text/plain"),
        ("utf-16-be", None),
        ("cp1252", "application/x-www-form-urlencoded"),
    ],
)
def test_every_door_reads_json_however_it_was_encoded(server, encoding, declared):
    call = {"name": "remember", "arguments": {"text": SAID, "kind": "fact"}}
    bodies = {
        "/add-episode": {"text": SAID},
        "/v1/remember": {"text": SAID},
        "/mcp": {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
    }
    for number, (path, body) in enumerate(bodies.items()):
        token = server.token(f"shop{number}")
        content = (json.dumps(body, ensure_ascii=False, indent=2) + "\n").replace("\n", "\r\n")
        headers = {"content-type": declared} if declared else {}
        server.post(path, token, content=content.encode(encoding), headers=headers).raise_for_status()
        assert [item.text for item in server.connect(token).items()] == [SAID]


def test_half_an_emoji_does_not_cost_the_text(server):
    body = rb'{"text": "Logs are in C:\\ud83d \ud83d\ude00 and so on \ud83d"}'
    kept = server.post("/v1/remember", server.token("shop"), content=body).json()
    assert kept["text"] == "Logs are in C:\\ud83d 😀 and so on ?"


def test_brackets_inside_a_text_are_not_nesting(server):
    text = 'The parser chokes on \\" ' + "[{" * MAX_BODY_DEPTH
    assert server.member("shop").remember(text).text == text


@pytest.mark.parametrize("path", ["/v1/hand_in", "/mcp"])
@pytest.mark.parametrize(
    ("inner", "status"),
    [(lambda: b"[" * (LARGEST - 100), 400), (lambda: b"[" + b"[]," * (LARGEST // 4) + b"[]]}}", 413)],
    ids=["deep", "wide"],
)
def test_a_body_that_would_swell_is_refused_before_it_is_parsed(server, path, inner, status):
    token, body = server.token("shop"), b'{"sheet": "s", "answer": {"a":' + inner()
    server.post(path, token, content=b"{}")  # What a first request imports does not count.
    tracemalloc.start()
    try:
        answer = server.post(path, token, content=iter([body]))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (answer.status_code, peak < 8 * LARGEST) == (status, True)
