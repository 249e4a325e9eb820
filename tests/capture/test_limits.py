"""Past a limit: the cause and the remedy, little memory, and the rest is still imported."""

import gzip
import io
import json
import tracemalloc
import zipfile

import pytest
import zstandard
from reading import texts

from soneca.capture import limits

MB = 1 << 20
BEFORE, AFTER = (json.dumps({"role": "user", "content": text}) for text in ("before", "after"))
PAST = {
    "longer than": lambda: json.dumps({"role": "user", "content": "x", "image": "A" * 20 * MB}),
    "values": lambda: '{"role": "user", "content": [' + "{}," * 300_000 + "{}]}",
    "nested": lambda: '{"role": "user", "content": ' + "[" * 100_000 + "]" * 100_000 + "}",
    "characters": lambda: json.dumps({"role": "user", "content": "x " * 60_000}),
    "not JSON": lambda: '{"role": "user", "content": 1' + "0" * 100_000 + "}",
}


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    smaller = {"RECORD": MB, "VALUES": 200_000, "TURN": 100_000, "UNUSABLE_LINES": 500, "SEARCHED": 2 * MB}
    smaller |= {"NOTE": MB, "NOTE_LINES": 5000, "NOTE_TOKENS": 5000, "MEMBERS": 10, "EXPANDS_FREELY_TO": MB}
    for name, value in smaller.items():
        monkeypatch.setattr(limits, name, value)


@pytest.mark.parametrize("layout", ["{}\n{}\n{}\n", "[{}, {}, {}]"], ids=["lines", "array"])
@pytest.mark.parametrize("cause", PAST)
def test_a_record_past_a_limit_is_skipped_and_its_neighbours_are_read(memory, tmp_path, layout, cause):
    (tmp_path / "c").write_text(layout.format(BEFORE, PAST[cause](), AFTER))
    (skipped,) = memory.ingest(tmp_path / "c").skipped
    assert (cause in skipped.reason, texts(memory)) == (True, ["before", "after"])


def test_commas_inside_a_text_are_not_values(memory, tmp_path):
    (tmp_path / "c").write_text(json.dumps({"role": "user", "content": "kept", "output": "1," * 300_000}))
    assert memory.ingest(tmp_path / "c").turns == 1


@pytest.mark.parametrize("filler", ["\n", "{}\n", "junk\n"])
def test_reading_stops_and_says_so_when_nothing_usable_comes(memory, tmp_path, filler):
    (tmp_path / "c").write_text(f"{BEFORE}\n{filler * 1000}{AFTER}\n")
    assert "the rest was not read" in memory.ingest(tmp_path / "c").skipped[-1].reason
    assert texts(memory) == ["before"]


def zipped(*contents):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, content in enumerate(contents):
            archive.writestr(f"{number}.json", content)
    return stream.getvalue()


REFUSED = {
    "one line": (lambda: b'{"a": "' + b"x" * 30 * MB, "longer than"),
    "brackets": (lambda: b"[" * 100_000, "nested"),
    "zip": (lambda: zipped(b" " * 30 * MB), "expands"),
    "gzip": (lambda: gzip.compress(f"[{BEFORE}".encode() + b" " * 30 * MB), "expands"),
    "zstd": (lambda: zstandard.compress(f"[{BEFORE}".encode() + b" " * 30 * MB), "expands"),
    "members": (lambda: zipped(*[BEFORE] * 11), "100,000 files"),
    "note": (lambda: b"# Notes\n\n" + b"It is a note.\n" * MB, "Split it"),
    "blocks": (lambda: b"# Notes\n\n" + b"- - - - It is a note.\n\n" * 2000, "Split it"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_file_past_a_limit_is_refused_in_little_memory_and_the_folder_goes_on(memory, tmp_path, case):
    make, cause = REFUSED[case]
    (tmp_path / "in").mkdir()
    (tmp_path / "in/b").write_text("# Deploy\n\nIt is on Tuesdays.")
    memory.ingest(tmp_path / "in")  # So that what is loaded once is not counted.
    (tmp_path / "in/a").write_bytes(make())
    tracemalloc.start()
    try:
        report = memory.ingest(tmp_path / "in")
        assert tracemalloc.get_traced_memory()[1] < 12 * MB
    finally:
        tracemalloc.stop()
    assert ([cause in failure.reason for failure in report.failed], report.files) == ([True], 1)
