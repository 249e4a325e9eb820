import io
import json
import os
import sqlite3
import subprocess
import sys
import unicodedata
import zipfile
from datetime import UTC, datetime

import pytest
from bedtime import approve
from support import claude_record, git, write_jsonl

from soneca import BadInput, Memory, NotAllowed, NotFound, Turn
from soneca.host import outbox
from soneca.host import project as projects

MARCH = datetime(2026, 3, 2, 10, tzinfo=UTC)
SAID = [
    ("user", "Let's plan the Zanzibar rollout with the auditors from Ljubljana."),
    ("assistant", "I will draft the zanzibar plan."),
    ("user", "We decided to use Kafka for the Zanzibar ledger."),
    ("user", "We decided to use pnpm for all packages."),
    ("assistant", "Switched the workspace to pnpm."),
]


def kept_bytes(*folders):
    """Every file's name and content, with archives opened."""
    found = {}
    for file in (file for folder in folders for file in folder.rglob("*")):
        if file.is_file() and ".git" not in file.parts:
            data = file.read_bytes()
            if file.suffix == ".zip":
                with zipfile.ZipFile(io.BytesIO(data)) as archive:
                    data = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
            found[file] = (file.name.encode() + data.replace(b"\0", b"")).lower()
    return found


@pytest.fixture
def grep(home, project):
    return lambda word: [
        f.name for f, data in kept_bytes(home, project).items() if word.lower().encode() in data
    ]


@pytest.fixture
def transcript(tmp_path):
    call = {"type": "tool_use", "id": "c1", "name": "Bash", "input": {"command": "make zanzibar-report"}}
    result = {
        "type": "tool_result",
        "tool_use_id": "c1",
        "is_error": True,
        "content": "no rule for Ljubljana",
    }
    records = [claude_record(f"u{n}", role, text) for n, (role, text) in enumerate(SAID)]
    records += [claude_record("c", "assistant", [call]), claude_record("r", "user", [result])]
    return write_jsonl(tmp_path / "session.jsonl", records)


@pytest.fixture
def lived_in(memory, transcript):
    """A memory that has slept, and has the topic in every kind of place."""
    memory.set_up_folder()
    memory.ingest(transcript)
    memory.remember("Never deploy ZanzibarService on Fridays", kind="rule")
    memory.remember("Always run the linter before a commit", kind="rule")
    wrong = memory.remember("The staging host is zanzibar.internal")
    memory.correct(wrong.id, "The staging host is stage.internal", reason="Zanzibar was shut down")
    memory.set_focus(focus="Ship Zanzibar", next_step="Upgrade the linter")
    memory.scratch("s1", "maybe the zanzibar cache")
    memory.handoff("The linter is green. Zanzibar is next.", to="codex")
    memory.sleep()
    return memory


def texts(memory, session="s1"):
    return [turn.text for turn in memory.turns(session)]


def test_a_topic_is_gone_from_every_byte_and_the_rest_stays(lived_in, project, grep):
    assert {"soneca.db-wal", "DECISOES.md", "CLAUDE.md"} <= set(grep("zanzibar"))
    assert any(name.endswith(".zip") for name in grep("zanzibar"))

    receipt = lived_in.erase("zanzibar")

    assert grep("zanzib") == grep("ljubljana") == grep("kafka") == []
    assert (receipt.complete, receipt.elsewhere, receipt.amounts.turns) == (True, 0, 3)
    assert "zanzibar" not in str(receipt).lower()
    assert "git history" in receipt.out_of_reach[0]
    assert lived_in.search("zanzibar") == []
    assert texts(lived_in) == [text for _, text in SAID[3:]]
    assert lived_in.focus().next_step == "Upgrade the linter"
    lived_in.sleep()
    current = " ".join(item.text for item in lived_in.items(status="validated"))
    assert all(word in current for word in ("pnpm", "stage.internal", "run the linter"))
    assert "The linter is green." in lived_in.routing()[0].summary
    assert "linter" in (project / "CLAUDE.md").read_text(encoding="utf-8")
    assert {"DECISOES.md"} < set(grep("pnpm"))
    assert "stage.internal" in lived_in.context("Which is the staging host?").text
    assert all(check.ok for check in lived_in.doctor() if check.name in ("database", "index"))
    assert all(lived_in.why(item.id) for item in lived_in.items())


def test_no_rebuild_undo_restore_or_import_brings_it_back(lived_in, transcript, tmp_path, project, grep):
    export = write_jsonl(tmp_path / "export.jsonl", map(json.loads, lived_in.export()))
    decisions = project / ".memoria/consolidado/DECISOES.md"
    old_page = decisions.read_bytes()
    lived_in.erase("Zanzibar")

    lived_in.rebuild()
    lived_in.undo_sleep()
    for backup in (project / ".memoria/arquivo/consolidacoes").iterdir():
        lived_in.restore(backup.name)
    other_ids = tmp_path / "other.jsonl"
    other_ids.write_text(
        transcript.read_text().replace('"u', '"v').replace('"vser', '"user').replace("vuid", "uuid")
    )
    lived_in.ingest(export, other_ids, transcript.rename(tmp_path / "moved.jsonl"))
    lived_in.record("replayed", [Turn(role=role, text=text, at=MARCH) for role, text in SAID[:3]])
    decisions.write_bytes(old_page)
    lived_in.sleep()

    assert lived_in.search("zanzibar") == []
    assert "zanzibar" not in "".join(lived_in.export()).lower()
    assert grep("zanzibar") == []


def test_git_bringing_back_a_shared_file_does_not_bring_back_the_item(memory, project, grep):
    memory.set_up_folder(share=True)
    for text in "Zanzibar ships in May", "We use pnpm for all packages":
        memory.remember(text, kind="decision")
    memory.sleep()
    git(project, "add", ".memoria")
    git(project, "commit", "--message=Share the memory")
    memory.erase("zanzibar")
    assert grep("zanzibar") == []
    git(project, "checkout", "--", ".memoria")
    memory.sleep()
    assert [item.text for item in memory.items()] == ["We use pnpm for all packages"]
    assert grep("zanzibar") == []


def test_old_turns_that_were_never_read_stay_out_but_the_topic_can_be_raised_again(memory, transcript):
    memory.erase("zanzibar")
    assert memory.ingest(transcript).turns == 2
    memory.record("s2", [Turn(role="user", text="Zanzibar is back on.")])
    item = memory.remember("Zanzibar ships in May")
    memory.rebuild()
    assert {hit.text for hit in memory.search("zanzibar")} == {item.text, "Zanzibar is back on."}


@pytest.mark.parametrize(
    ("topic", "gone", "kept"),
    [
        ("Ana", ["Ana's idea", "see ana_notes.md", "AnaService failed"], ["banana", "Mariana", "anatomy"]),
        ("Carla", ["CARLA left"], ["Carlos left"]),
        ("meu divórcio", ["o divorcio saiu", unicodedata.normalize("NFD", "DIVÓRCIOS")], ["meu carro"]),
        (
            "Project Falcon",
            ["the Falcon project", "project-falcon", "ProjectFalcon"],
            ["a falcon", "a project"],
        ),
        ("postgres", ["PostgreSQL 16", "log:\\npostgres"], ["post"]),
        ("gemini", ["see agent/geminicli/hooks.go"], ["a gem"]),
        ("secret", ["a secret"], ["a secretaria"]),
        ("github", ["GitHubClient"], ["git"]),
        ("vitamin D", ["takes vitamin D"], ["takes vitamin C"]),
        ("C++", ["I like C++."], ["I like C", "I like C#"]),
        ("10.0.0.1", ["ping 10.0.0.1"], ["ping 10.0.1.0"]),
        ("100%_ OR *", ["100% or"], ["100 and"]),
        ("東京", ["明日東京に行く"], ["京都"]),
    ],
)
def test_a_topic_is_matched_by_its_words(memory, topic, gone, kept):
    memory.record("s1", [Turn(role="assistant", text=text) for text in gone + kept])
    memory.erase(topic)
    assert texts(memory) == kept


def test_session_names_speakers_and_branches_lose_it_too(memory, project, grep):
    git(project, "checkout", "-b", "feature/zuleica")
    memory.record(
        "talk-with-zuleica", [Turn(id="zuleica-1", role="user", text="We decided to use pnpm here.")]
    )
    memory.record("s2", [Turn(role="user", text="I am unwell", speaker="Zuleica")])
    memory.context("which package manager, pnpm?", session="talk-with-zuleica")
    memory.sleep()
    memory.erase("Zuleica")
    assert grep("zuleica") == []
    (session,) = memory.sessions()
    assert texts(memory, session.id) == ["We decided to use pnpm here."]


@pytest.mark.parametrize(
    "topic", ["decision", "record", "session", "whole", "user", "focus", "2026", "medium"]
)
def test_a_topic_that_is_one_of_sonecas_own_words_breaks_nothing(lived_in, topic):
    lived_in.context("Should we choose Kafka or Redis for the ledger?", session="s1")
    before = {item.id for item in lived_in.items(status="validated")}
    assert lived_in.erase(topic).amounts.turns == 0
    assert (len(lived_in.sleeps()), len(lived_in.served())) == (1, 1)
    lived_in.sleep()
    assert before <= {item.id for item in lived_in.items(status="validated")}
    assert "Ship Zanzibar" in lived_in.brief().text


def test_an_item_is_erased_by_id_with_its_source_and_its_copies(lived_in, grep):
    (item,) = [item for item in lived_in.items(kind="decision") if "Kafka" in item.text]
    lived_in.erase(id=item.id)
    assert grep("kafka") == []
    assert len(texts(lived_in)) == len(SAID) - 1
    lived_in.erase(id="u0")
    assert grep("auditors") == []
    with pytest.raises(NotFound):
        lived_in.erase(id=item.id)


def test_a_session_is_erased_with_what_only_it_taught(lived_in, transcript, tmp_path, grep):
    lived_in.record("s2", [Turn(role="user", text="We decided to use pnpm for all packages.")])
    lived_in.sleep()
    lived_in.erase(session="s1")
    lived_in.ingest(write_jsonl(tmp_path / "more.jsonl", [claude_record("late", "user", "Ljubljana again")]))
    assert grep("ljubljana") == grep("kafka") == grep("workspace") == []
    assert [session.id for session in lived_in.sessions()] == ["s2"]
    assert [len(item.sources) for item in lived_in.items(kind="decision")] == [1]


def test_turns_that_follow_an_erasure_are_still_learned_from(lived_in):
    lived_in.erase("zanzibar")
    approve(lived_in, "s1", "Use Redis for the session cache.")
    lived_in.sleep()
    assert any("Redis" in item.text for item in lived_in.items(kind="decision"))


def test_an_end_user_erases_only_their_own_and_can_be_erased_whole(memory, project, tmp_path, grep):
    record = {"contexto": {"gatilho_identificado": "briga com a chefe Teodolinda"}}
    with (
        Memory.open(project, user="zuleica", reflective=True) as first,
        Memory.open(project, user="bia") as second,
    ):
        for user in first, second:
            user.record("s1", [Turn(role="user", text="Tenho enxaqueca toda semana")])
        first.remember("Mora em Ljubljana")
        for given in (
            record,
            {"insights": {"conteudo": "a enxaqueca avisa"}},
            {"insights": {"conteudo": "remar"}},
        ):
            first.reflections.add(given, ["saveMemory"])
        assert first.erase("enxaqueca", also=["Teodolinda"]).elsewhere == 0
        assert first.reflections.search() == [{"insights": {"conteudo": "remar"}}]
        assert (len(texts(first)), len(texts(second))) == (0, 1)
        with pytest.raises(NotAllowed):
            second.erase(user="zuleica")
        export = write_jsonl(tmp_path / "export.jsonl", map(json.loads, first.export()))

    assert memory.erase(user="zuleica").complete
    assert grep("zuleica") == grep("ljubljana") == grep("remar") == []
    with Memory.open(project, user="zuleica", reflective=True) as back:
        back.ingest(export)
        assert (back.items(), back.reflections.all()) == ([], [])


def test_another_project_keeps_the_topic_and_the_receipt_says_so(memory, tmp_path):
    (tmp_path / "other").mkdir()
    with Memory.open(tmp_path / "other") as other:
        for each in memory, other:
            each.remember("Zanzibar ships in May")
        receipt = memory.erase("zanzibar")
        assert (receipt.complete, receipt.elsewhere > 0, len(other.search("zanzibar"))) == (True, True, 1)


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("cp1252", "\r\n")])
def test_typed_files_lose_only_what_holds_the_topic(lived_in, project, home, grep, encoding, line_end):
    note = project / ".memoria/rascunho.txt"
    page = "Reunião boa. O orçamento estourou. Voltamos amanhã.\n\n- orçamentos\n  de maio\n- férias\n"
    note.write_text(page, encoding=encoding, newline=line_end)
    (project / ".memoria/arquivo/orçamento.md").write_text("# Notas\n", encoding="utf-8")
    rules = project / "CLAUDE.md"
    rules.write_text("Cuidado com o orçamento.\n" + rules.read_text(encoding="utf-8"), encoding="utf-8")
    entry = outbox.OutboxEntry("close", str(project), "cursor", "s9")
    outbox.put(projects.find(project).key, entry, {"turns": [{"text": "o orçamento"}, {"text": "férias"}]})

    receipt = lived_in.erase("orcamento")

    left = "Reunião boa. Voltamos amanhã.\n\n- férias\n"
    assert note.read_bytes() == left.replace("\n", line_end).encode(encoding)
    assert grep("amento") == [
        name for name in grep("amento") if name in ("CLAUDE.md", "PROTOCOLO.md") or ".zip" in name
    ]
    assert "CLAUDE.md" in receipt.out_of_reach[-1]
    assert outbox.waiting()[0][2] == {"turns": [{"text": ""}, {"text": "férias"}]}


def test_other_worktrees_and_cold_storage_are_reached(lived_in, project, tmp_path, clock, grep):
    git(project, "worktree", "add", tmp_path / "tree")
    clock("2040-01-01T00:00:00Z")
    with Memory.open(tmp_path / "tree") as there:
        there.sleep()
        assert there.search("zanzibar")
        lived_in.erase("zanzibar")
        assert there.search("zanzibar") == []
    assert not any(b"zanzibar" in data for data in kept_bytes(tmp_path / "tree").values())
    assert "zanzibar" not in "".join(lived_in.export()).lower()
    assert grep("zanzibar") == []


@pytest.mark.parametrize("step", ["store.log.rebuild", "folder.rendering.render", "store.purging.compact"])
def test_a_crash_midway_is_finished_at_the_next_start(lived_in, project, grep, step):
    lived_in.close()
    module, name = step.rsplit(".", 1)
    script = (
        f"import os, soneca, soneca.{module} as m\n"
        "memory = soneca.Memory.open('.')\n"
        f"m.{name} = lambda *_: os._exit(9)\n"
        "memory.erase('zanzibar')"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=project, env=os.environ).returncode == 9
    assert grep("zanzibar")
    with Memory.open(project) as memory:
        assert grep("zanzibar") == []
        assert len(texts(memory)) == 2


def test_a_reader_of_the_old_pages_is_named_and_outlasted(lived_in, project, home, grep, monkeypatch):
    monkeypatch.setattr("soneca.erasure.erasing._PATIENCE", 0.01)
    reader = sqlite3.connect(home / "soneca/soneca.db", isolation_level=None)
    reader.execute("BEGIN")
    reader.execute("SELECT count(*) FROM events").fetchall()
    receipt = lived_in.erase("zanzibar")
    assert (receipt.complete, lived_in.search("zanzibar")) == (False, [])
    assert "erasure" in [check.name for check in lived_in.doctor() if not check.ok]
    reader.execute("COMMIT")
    Memory.open(project).close()
    assert grep("zanzibar") == []
    reader.close()


def test_a_damaged_backup_is_reported(lived_in, project, cli):
    (project / ".memoria/arquivo/consolidacoes/old.zip").write_bytes(b"PK\x03\x04 torn")
    assert "old.zip" in cli("erase", "zanzibar", "--yes").refusal


def test_no_file_of_sonecas_is_too_large_to_erase_from_and_anyone_elses_is_named(
    lived_in, project, home, grep, monkeypatch
):
    (snapshot,) = (project / ".memoria/arquivo/consolidacoes").iterdir()
    padding = "".join(f"line {n} is plain\n" for n in range(1000))
    with zipfile.ZipFile(snapshot, "a") as archive:
        archive.writestr("sessoes/long.md", padding)
    (home / "soneca/serve.log").write_text(f"{padding}\nZanzibar failed\n")
    (project / ".memoria/pasted.csv").write_text(f"{padding}\nZanzibar\n")
    monkeypatch.setattr("soneca.erasure.files._LARGEST_FILE", len(padding))

    remaining = lived_in.erase("zanzibar").remaining
    assert [line.partition(": Larger than")[0] for line in remaining] == [".memoria/pasted.csv"]
    assert grep("zanzibar") == ["pasted.csv"]
    assert padding in (home / "soneca/serve.log").read_text()


def test_the_draft_of_the_rules_that_a_killed_sleep_left_goes_too(lived_in, project, grep):
    (project / ".CLAUDE.md.0a1b2c3d.tmp").write_text("- Never deploy ZanzibarService on Fridays")
    assert lived_in.erase("zanzibar").complete
    assert grep("zanzibar") == []


def test_the_preview_changes_nothing_and_offers_the_other_language(memory, models):
    said = [
        "My divorce was final in May",
        "A separação judicial e o divórcio me cansaram",
        "O deploy quebrou de novo",
    ]
    said += ["I hid the pregnancy at work", "Não contei da gravidez para ninguém no escritório"]
    memory.record("s1", [Turn(role="user", text=text) for text in said])
    memory.index()
    preview = memory.preview_erasure("pregnancy")
    assert [each.text for each in preview.examples if each.kind == "turn"] == [said[3]]
    assert "gravidez" in preview.near_words
    assert preview.near[0].text == said[4]
    assert "divorcio" in memory.preview_erasure("divorce").near_words
    assert len(texts(memory)) == 5

    memory.erase("pregnancy", also=[preview.near[0].id])
    assert texts(memory) == said[:3]
    assert memory.index().embedded == 0
    assert all("gravidez" not in hit.text for hit in memory.search("pregnant"))


def test_an_empty_or_sweeping_topic_is_refused(memory, project, cli):
    memory.record("s1", [Turn(role="assistant", text=f"build {n} passed") for n in range(101)])
    for topic in "", "  ", "***", None:
        with pytest.raises(BadInput):
            memory.erase(topic)
    assert "--force" in cli("erase", "build", "--yes").refusal
    assert "right" in cli("erase", "build 7", "--yes", "--agent", "claude-code").refusal
    assert cli("erase", "build", "--json").json["needs_force"]
    assert memory.status().turns == 101
    done = cli("erase", "BUILD", "--yes", "--force")
    assert (done.code, memory.status().turns) == (0, 0)
    assert "turns: 101" in done.out
    assert "build" not in done.out.lower()


def test_a_person_at_a_terminal_picks_near_matches_and_confirms(memory, cli, monkeypatch):
    memory.record("s1", [Turn(role="assistant", text=t) for t in ("the divorce", "o divórcio", "the deploy")])
    monkeypatch.setattr("click.termui.visible_prompt_func", lambda _: answers.pop(0))
    for stream in sys.stdin, sys.stdout:
        monkeypatch.setattr(type(stream), "isatty", lambda _: True)
    answers = ["", "n"]
    assert cli("erase", "divorce").code == 0
    assert len(texts(memory)) == 3
    answers = ["99", "1", "y"]
    assert cli("erase", "divorce").code == 0
    assert texts(memory) == ["the deploy"]


def test_erasing_works_alike_on_each_store(each_store, project, transcript):
    with Memory.open(project) as memory:
        memory.ingest(transcript)
        memory.sleep()
        assert memory.erase("zanzibar").complete
        memory.ingest(transcript.rename(transcript.with_name("again.jsonl")))
        assert memory.search("zanzibar") == []
        assert "zanzibar" not in "".join(memory.export()).lower()
        assert memory.search("pnpm")


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        (".jsonl", '{"role": "user", "content": "We decided to sell Zanzibar."}'),
        (".md", "# Deals\n\nThe Zanzibar deal is on hold."),
        (".md", "---\nname: deal\ntype: project\n---\nThe Zanzibar deal is on hold."),
    ],
)
def test_a_later_copy_of_an_undated_file_does_not_bring_it_back(memory, grep, tmp_path, suffix, content):
    first, copy = tmp_path / f"first{suffix}", tmp_path / f"copy{suffix}"
    first.write_text(content)
    assert memory.ingest(first).turns == 1
    memory.erase("Zanzibar")
    copy.write_text(content)
    os.utime(copy, (copy.stat().st_mtime + 60,) * 2)
    memory.ingest(copy)
    assert grep("zanzibar") == []


def test_an_exclusion_that_names_it_is_reported_and_goes_once_removed(memory, grep):
    memory.exclude("zanzibar/", "hr/")
    assert "exclusion" in memory.erase("Zanzibar").out_of_reach[-1]
    assert memory.include("zanzibar/").paths == ("hr",)
    assert "exclusion" not in memory.erase("Zanzibar").out_of_reach[-1]
    assert grep("zanzibar") == []
    assert memory.exclusions().paths == ("hr",)


def test_a_past_tense_goes_and_a_mere_neighbour_is_not_offered(memory):
    said = ["The divorce is final.", "Understood.", "We divorced in May."]
    memory.record("s1", [Turn(role="assistant", text=text) for text in said])
    assert memory.preview_erasure("divorce").near == ()
    memory.erase("divorce")
    assert texts(memory) == ["Understood."]
