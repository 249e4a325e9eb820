"""A file that the first release imported is not stored again."""

from datetime import UTC, datetime

import pytest

from soneca.model.turn import Message, Origin, Role

APART = "Ola\u0301"
EXPORT = '[{"uuid": "c", "chat_messages": [{"uuid": "m", "sender": "human", "text": "Ola\u0301"}]}]'


# Each key is what that release gave to the file's one turn.
@pytest.mark.parametrize(
    ("name", "content", "key"),
    [
        ("chat.jsonl", '{"role": "user", "content": "Olá", "conversationId": "c1"}', "e7d6ec69032d5c747b42"),
        ("chat.jsonl", f'{{"role": "user", "content": "{APART}"}}', "3c931adc058000c71606"),
        (
            "chat.json",
            '{"threadId": 5, "messages": [{"role": "user", "content": "Olá"}]}',
            "e7d6ec69032d5c747b42",
        ),
        ("ac\u0327a\u0303o.md", "# Plano\n\nOlá", "b6092507216b2e047fde"),
        ("n.md", f"# Plano\n\n{APART}", "d465f07a25fb776e572e"),
        ("c.json", EXPORT, "b9c331d74ee0917d9ce8"),
    ],
)
def test_a_turn_is_known_by_the_key_that_it_was_stored_under(memory, tmp_path, name, content, key):
    said = {"role": Role.USER, "text": "Olá", "at": datetime(2026, 3, 2, tzinfo=UTC), "origin": Origin.FILE}
    memory.store_captured([Message(key=key, id=key, session="earlier", agent="assistant", **said)])
    (tmp_path / name).write_text(content, encoding="utf-8")
    report = memory.ingest(tmp_path / name)
    assert (report.turns, report.already_known, memory.status().turns) == (0, 1, 1)
