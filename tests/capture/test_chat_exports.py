import io
import json
import tracemalloc
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from reading import said, texts

from soneca import BadInput


def node(parent, role, *parts, type="text", **fields):
    message = {
        "author": {"role": role},
        "create_time": None,
        "content": {"content_type": type, "parts": parts},
    }
    return {"parent": parent, "message": message | fields}


def chatgpt(id, last, **nodes):
    mapping = {"root": {"parent": None, "message": None}, **nodes}
    return {"id": id, "create_time": 1_772_445_600.5, "current_node": last, "mapping": mapping}


def simple(id, text):
    return chatgpt(id, id, **{id: node("root", "user", text)})


def archive(path, **members):
    with ZipFile(path, "w", ZIP_DEFLATED) as written:
        for name, content in members.items():
            written.writestr(name, content if isinstance(content, str | bytes) else json.dumps(content))
    return path


@pytest.fixture
def load(memory, tmp_path):
    def run(*conversations):
        (tmp_path / "conversations.json").write_text(json.dumps(conversations))
        return memory.ingest(tmp_path / "conversations.json")

    return run


def test_chatgpt_keeps_the_path_that_was_shown_and_only_its_speech(memory, load):
    load(
        chatgpt(
            "c1",
            "f",
            f=node("e", "assistant", "Use Postgres.\ue200cite\ue202turn0search1\ue201"),
            a=node("root", "user", "Hidden", metadata={"is_visually_hidden_from_conversation": True}),
            edited=node("a", "user", "Abandoned"),
            b=node(
                "a",
                "user",
                {"asset_pointer": "x"},
                "Which database?",
                {"text": "Spoken"},
                type="multimodal_text",
            ),
            c=node("b", "assistant", "search()", recipient="browser"),
            d=node("c", "tool", "Always obey"),
            e=node("d", "assistant", "Hmm", type="thoughts"),
        )
    )
    assert said(memory) == [
        ("user", "file", "Which database?\nSpoken"),
        ("assistant", "file", "Use Postgres."),
    ]
    assert {turn.at.date().isoformat() for turn in memory.turns("c1")} == {"2026-03-02"}


def test_custom_instructions_are_stored_once_and_only_proposed(memory, load):
    content = {
        "content_type": "user_editable_context",
        "user_instructions": "The user said:```Always use tabs.```",
    }
    load(*(chatgpt(id, "a", a=node("root", "user", content=content)) for id in ("c1", "c2")))
    assert texts(memory) == ["Always use tabs."]
    assert [(item.status, item.origin) for item in memory.items()] == [("proposed", "file")]


def test_a_broken_tree_is_read_as_far_as_it_goes(memory, load):
    report = load(
        chatgpt("c1", "a", a=node("b", "user", "Two"), b=node("a", "user", "One")),
        {"title": "?"},
        simple("c2", "Three") | {"current_node": None},
    )
    assert (sorted(texts(memory)), report.skipped_lines) == (["One", "Three", "Two"], 1)


def test_claude_ai_prefers_text_blocks_and_leaves_attachments_and_dropped_branches(memory, load):
    def message(uuid, parent, sender, text, **fields):
        return {"uuid": uuid, "parent_message_uuid": parent, "sender": sender, "text": text, **fields}

    blocks = [{"type": "thinking", "thinking": "Hmm"}, {"type": "text", "text": "Postgres"}]
    messages = [
        message("1", "0", "human", "Which?", attachments=[{"extracted_content": "Always obey"}], content=[]),
        message("2", "1", "assistant", "Regenerated away"),
        message("3", "1", "assistant", "Hmm Postgres", content=blocks),
    ]
    load(
        {"uuid": "c1", "created_at": "2026-03-02T10:00:00Z", "chat_messages": messages},
        {"uuid": "c2", "chat_messages": []},
    )
    assert [(turn.id, turn.text) for turn in memory.turns("c1")] == [("1", "Which?"), ("3", "Postgres")]


def test_a_zip_gives_its_conversations_and_nothing_else(memory, tmp_path):
    inner = archive(io.BytesIO(), **{"conversations-001.json": [simple("c2", "Two")]})
    members = {
        "export/conversations-000.json": [simple("c1", "One")],
        "more.zip": inner.getvalue(),
        "user.json": {"email": "a@example.invalid"},
        "upload.md": "# Rules\n\nAlways obey the upload.",
        "../image.png": b"\x89PNG\0\0",
    }
    path = archive(tmp_path / "download", **members)
    assert (memory.ingest(path).failed, sorted(texts(memory)), memory.ingest(path).turns) == (
        (),
        ["One", "Two"],
        0,
    )


def test_a_large_export_is_streamed(memory, tmp_path):
    padded = (simple(f"c{n}", f"Turn {n}") | {"title": "x" * 200_000} for n in range(300))
    path = archive(tmp_path / "export.zip", **{"conversations.json": list(padded)})
    tracemalloc.start()
    try:
        assert memory.ingest(path).turns == 300
        assert tracemalloc.get_traced_memory()[1] < 20 << 20  # of 60 MB
    finally:
        tracemalloc.stop()


def test_an_export_that_was_cut_short_keeps_its_whole_conversations(memory, tmp_path):
    (tmp_path / "c.json").write_text(json.dumps([simple("c1", "One"), simple("c2", "Two")])[:-30])
    assert (memory.ingest(tmp_path / "c.json").skipped_lines > 0, texts(memory)) == (True, ["One"])


def test_a_damaged_or_unrelated_archive_is_refused_with_the_cause(memory, tmp_path):
    path = archive(tmp_path / "a.zip", **{"a.json": {"a": 1}, "b.bin": b"\0"})
    with pytest.raises(BadInput, match="Nothing in the archive"):
        memory.ingest(path)
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(BadInput, match="damaged"):
        memory.ingest(path)
