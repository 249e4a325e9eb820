"""However a person, an editor or Windows saved a file, it reads as the clean one."""

import codecs
import io
import json
import os
import unicodedata
import zipfile
from datetime import UTC, datetime
from pathlib import Path
from tempfile import mkdtemp

import pytest
from reading import texts
from samples import CHATGPT, CODEX, PLAIN, RECORDS, SAID, TEXTS, lines, table

from soneca import BadInput

SPOKEN = [text for _, text, _ in SAID]


def garbled(text, page):
    return "".join(bytes([byte]).decode(page, "ignore") or chr(byte) for byte in text.encode())


ENCODINGS = ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be", "cp1252")
SAVINGS = {
    **{encoding: lambda text, encoding=encoding: text.encode(encoding) for encoding in ENCODINGS},
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "blank lines around": lambda text: ("\n \n" + text + "\n\n").encode(),
    "Ctrl-Z": lambda text: text.encode() + b"\x1a",
    "zeros after a crash": lambda text: text.encode() + bytes(4096),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text).encode(),
    "two files joined": lambda text: text.encode("utf-8-sig") * 2,
    "Get-Content": lambda text: garbled(text, "cp1252").encode("utf-8-sig"),
    "PowerShell's >": lambda text: garbled(text, "cp850").replace("\n", "\r\n").encode("utf-16"),
}
LAYOUTS = {
    "array": lambda records: json.dumps(records),
    "indented array": lambda records: json.dumps(records, indent=4),
    "indented records": lambda records: "\n".join(json.dumps(record, indent=2) for record in records),
    "last one indented": lambda records: lines(records[:-1]) + json.dumps(records[-1], indent="\t"),
    "first key on the first line": lambda records: "\n".join(
        json.dumps(record, indent=1).replace("{\n", "{", 1) for record in records
    ),
    "comments and commas": lambda records: "/* saved */\n" + lines(records).replace("}\n", ",} // seen\n"),
    "keys sorted": lambda records: "\n".join(json.dumps(record, sort_keys=True) for record in records),
    "PowerShell's >>": lambda records: (
        lines(records[:1]).encode() + lines(records[1:]).replace("\n", "\r\n").encode("utf-16-le")
    ),
}


@pytest.fixture
def load(memory, tmp_path):
    def load(content, name="chat"):
        """From a new folder each time, so that all of it is read."""
        path = Path(mkdtemp(dir=tmp_path), name)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return memory.ingest(path)

    return load


def times(memory):
    return sorted(turn.at for session in memory.sessions() for turn in memory.turns(session.id))


@pytest.mark.parametrize("format", TEXTS)
def test_every_saving_of_a_file_holds_the_same_turns_and_adds_none(memory, load, format):
    assert load(SAVINGS["PowerShell's >"](TEXTS[format])).turns == 3
    assert [text in stored for text, stored in zip(SPOKEN[1:], texts(memory)[1:], strict=True)] == [True] * 2
    copies = {name: save(TEXTS[format]) for name, save in SAVINGS.items()}
    copies |= {name: lay(RECORDS[format]) for name, lay in LAYOUTS.items() if format in RECORDS}
    for name, content in {"clean": TEXTS[format], **copies}.items():
        report = load(content)
        assert (name, report.turns, report.skipped, report.already_known >= 3) == (name, 0, (), True)


def test_garbled_accents_are_reported(load):
    assert "repaired" in load(SAVINGS["Get-Content"](TEXTS["plain"])).warnings[0].reason


@pytest.mark.parametrize(
    "text",
    [
        "The page shows decisÃ£o",
        'Why do I get "cafÃ©" and â€™ here?',
        "A página mostra decisÃ£o, nÃ£o, vocÃª e aÃ§Ã£o",
        "NÃO, SÃO três: “AMANHÃ”, IRMÃ… e MAÇÃ—sim",
        "The ohm sign \u2126, the ideograph \ufa10 and a mark\ufeffinside",
        "The file cafe\u0301.txt is not café.txt",
    ],
)
def test_what_is_only_quoted_or_unusual_is_stored_as_it_was_written(memory, load, text):
    for way in ("utf-8-sig", "utf-16", "CRLF"):
        assert not load(SAVINGS[way](lines([{"role": "user", "content": text}]))).warnings
        assert not load(SAVINGS[way](f"# Notes\n\n{text}\n"), "notes.md").warnings
    assert sorted(texts(memory)) == [f"# Notes\n\n{text}", text]


def test_a_chats_own_author_does_not_make_it_a_message(memory, load):
    load(lines([{"author": "assistant", "messages": PLAIN}]))
    assert texts(memory) == SPOKEN


def test_a_line_separator_a_lone_surrogate_and_a_nan_lose_no_turn(memory, load):
    load('{"role": "user", "content": "a\u2028b\x85c \\ud83d", "score": NaN, "id": "\\udc00"}\n')
    assert texts(memory) == ["a\u2028b\x85c ?"]


def test_a_time_that_another_tool_spelled_anew_is_not_another_turn(load):
    load(lines(CODEX))
    assert load(lines(CODEX).replace("T10:00:00.000Z", " 07:00:00-03:00")).turns == 0


@pytest.mark.parametrize(
    "message",
    [
        {"ROLE": "USER ", "Content": "Olá", "Session ID": "7", "Created At": "2026-03-25"},
        {"papel": "Usuário", "conteúdo": "Olá", "sessão": 7.0, "data": "25/03/2026", "hora": "10:00"},
        {"author": {"Role": "user"}, "parts": [{"Type": "Text", "Text": "Olá"}], "SessionID": 7, "at": 46106},
        {"conversas": [{"id": 7, "date": "2026-03-25", "mensagens": [{"autor": "usuario", "texto": "Olá"}]}]},
    ],
)
def test_keys_and_roles_in_any_case_or_in_portuguese(memory, load, message):
    load(lines([message]))
    assert [(turn.role, turn.text, f"{turn.at:%F}") for turn in memory.turns("7")] == [
        ("user", "Olá", "2026-03-25")
    ]


def test_a_chat_exports_role_is_read_in_any_case_and_an_unknown_one_is_reported(load):
    report = load(TEXTS["claude-ai"].replace("human", "Human").replace("assistant", "wizard"))
    assert (report.turns, report.skipped_lines) == (2, 1)


def test_a_spreadsheet_gives_the_turns_of_the_same_json(load):
    load(TEXTS["plain"])
    for saved in (
        table(PLAIN, "\t").encode("utf-16"),
        "sep=;\n" + table(PLAIN, ";") + ";;;;\n",
        "Conversas,,\n\n"
        + table([{name.upper() + " ": cell for name, cell in row.items()} for row in PLAIN]),
    ):
        report = load(saved)
        assert (report.turns, report.already_known, report.skipped) == (0, 3, ())


def test_a_row_with_a_loose_comma_or_quote_is_reported_and_not_misread(memory, load):
    report = load('role,content\nuser,Use pnpm, never npm\nuser,Fine\nuser,"Open\nuser,Lost\n')
    assert (texts(memory), [skipped.line for skipped in report.skipped]) == (["Fine"], [2, 5])
    assert "from line 4" in report.skipped[1].reason


def dated(*written, text="Yes, it is"):
    return lines({"role": "user", "content": text, "at": at} for at in written)


@pytest.mark.parametrize(("other", "month"), [("25/03/2026", 3), ("03/25/2026", 2)])
def test_the_other_dates_of_a_file_tell_the_day_from_the_month(memory, load, other, month):
    assert not load(dated("02/03/2026", other)).warnings
    assert times(memory)[0].month == month


@pytest.mark.parametrize(
    ("text", "month", "order"), [("Sim, é isso", 3, "day/month"), ("It is", 2, "month/day")]
)
def test_a_date_that_nothing_settles_follows_the_language_and_says_so(
    memory, cli, tmp_path, text, month, order
):
    (tmp_path / "c.jsonl").write_text(dated("02/03/2026", text=text), encoding="utf-8")
    warning = cli("import", tmp_path / "c.jsonl").err
    assert ("c.jsonl:1" in warning, order in warning, times(memory)[0].month) == (True, True, month)


def test_a_time_that_cannot_be_read_is_reported_and_its_turn_is_kept(memory, load):
    (warning,) = load(dated("2026-03-02T10:00:00Z", "31/02/2026")).warnings
    assert (warning.line, times(memory)) == (2, [datetime(2026, 3, 2, 10, tzinfo=UTC)] * 2)


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("n.md", "# Reunião de 25/03/2026\nO banco é o Postgres."),
        ("n.md", "# March 25, 2026\nO banco é o Postgres."),
        ("notas_2026_03_25.MD", "{% raw %}\nO banco é o Postgres."),
        ("n.md", "---\n\nData: 25 de março de 2026\n---\n<!-- ok --> O banco é o Postgres."),
        ("n.md", "".join(f"{'  ' * n}- a\n" for n in range(20)) + "\n# 2026-03-25\nO banco é o Postgres."),
    ],
)
def test_a_notes_date_in_any_spelling(memory, load, name, note):
    load(note, name)
    (turn,) = (turn for turn in memory.turns(f"note-{name}") if "Postgres" in turn.text)
    assert f"{turn.at:%F}" == "2026-03-25"


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("damage", ['"s2", "current_node": ', '"s2, "current_node": "t2"'])
def test_a_damaged_conversation_costs_only_itself(memory, load, indent, damage):
    chats = [
        json.loads(json.dumps(CHATGPT).replace("s1", f"s{n}").replace("pnpm", f"//{n}")) for n in (1, 2, 3)
    ]
    text = json.dumps(chats, indent=indent)
    start = text.index('"s2"')
    assert load(text[:start] + damage + text[text.index('"t2"', start) + 4 :]).skipped_lines == 1
    assert {session.id for session in memory.sessions()} == {"s1", "s3"}


def test_a_document_that_was_cut_short_is_refused_with_the_cause(load):
    with pytest.raises(BadInput, match=r"line 1, .*half written"):
        load(TEXTS["opencode"][:-200])


LITTER = ("n.md~", "n.md.bak", "#n.md#", "._n.md", "Desktop.ini", "__MACOSX/n.md", ".history/n.md", "~$n.md")


def test_a_folder_is_read_without_backups_litter_or_loops(memory, tmp_path):
    folder = tmp_path / "notes"
    for name in (*LITTER, unicodedata.normalize("NFD", "decisões.md")):
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text("# Deploy\n\nIt is on Tuesdays.")
    if os.name == "posix":
        (folder / "again").symlink_to(folder)
        (folder / "itself").symlink_to("itself")
    assert (memory.ingest(folder).failed, [each.id for each in memory.sessions()]) == (
        (),
        ["note-decisões.md"],
    )


def test_a_zip_from_windows_is_read_as_its_folder(memory, load):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("notes\\a.json", "{torn")
        for name in ("notes\\n.md", *LITTER):
            member = zipfile.ZipInfo(name, (2026, 3, 25, 10, 0, 0))
            archive.writestr(member, codecs.BOM_UTF8 + b"# Deploy\r\n\r\nIt is on Tuesdays.")
    report = load(stream.getvalue())
    assert (report.turns, [failure.file[-12:] for failure in report.failed]) == (1, ["notes/a.json"])
    assert f"{memory.turns('note-n.md')[0].at:%F}" == "2026-03-25"
