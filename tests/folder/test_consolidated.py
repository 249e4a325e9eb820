import json
import shutil
import zipfile

import pytest
from bedtime import append, claim, current, cycle, day, done, drop_line, edit, files, read, say, write
from hypothesis import given
from hypothesis import strategies as st

from soneca import Memory
from soneca.folder import consolidated, entries, intake

DECISIONS, CONTEXT = "consolidado/DECISOES.md", "consolidado/CONTEXTO.md"
FIRST, SECOND = "Os pedidos ficam no PostgreSQL → não no Mongo", "Deploy on Fridays"


@pytest.fixture
def two(memory, clock):
    clock(day(0))
    made = memory.remember(FIRST, "decision"), memory.remember(SECOND, "decision")
    memory.sleep()
    clock(day(1))
    return made


def test_each_kind_has_its_file(project, memory):
    places = {"decision": "DECISOES", "pattern": "PADROES", "troubleshoot": "PROBLEMAS", "fact": "CONTEXTO"}
    texts = dict(
        zip(places, ("Ship weekly", "Name tests as behaviours", "Clear the cache", "Pix is on"), strict=True)
    )
    for kind, text in texts.items():
        memory.remember(text, kind)
    claim(project, "The printer is upstairs")
    memory.sleep()
    assert all(texts[kind] in read(project, f"consolidado/{name}.md") for kind, name in places.items())
    assert "upstairs *(não confirmado; por opencode)*" in read(project, CONTEXT)


def test_an_addition_an_edit_and_a_removal_become_events(project, memory, two):
    append(project, DECISIONS, "- Invoices are numbered by year\n")
    edit(project, DECISIONS, "Fridays", "Tuesdays")
    drop_line(project, DECISIONS, "PostgreSQL")
    report = memory.sleep()
    assert (
        current(memory)
        == current(memory, "decision")
        == ["Deploy on Tuesdays", "Invoices are numbered by year"]
    )
    assert {change.id for change in done(report, "retired")} == {item.id for item in two}
    edited = memory.get(memory.get(two[1].id).superseded_by)
    assert (edited.status, edited.origin) == ("validated", "file")
    assert memory.sleep().changes == ()


def test_undo_keeps_what_a_person_wrote(project, memory, two):
    append(project, DECISIONS, "- Invoices are numbered by year\n")
    say(memory, "s", "Please tidy the changelog for the spring release")
    memory.sleep()
    memory.undo_sleep()
    assert "Invoices are numbered by year" in current(memory)


@pytest.mark.parametrize("percent", [0, 55, 85, 92])
def test_an_edit_made_while_a_sleep_runs_survives(project, memory, two, percent):
    say(memory, "s", "We decided to take payments with Stripe.")

    def meanwhile(done, total):
        if done >= percent and "Invoices" not in read(project, DECISIONS):
            append(project, DECISIONS, "- Invoices are numbered by year\n")

    memory.sleep(progress=meanwhile)
    assert all(word in read(project, DECISIONS) for word in ("Invoices", "Stripe"))
    assert "Invoices are numbered by year" in current(memory)


def test_an_agents_entry_is_a_proposal_and_cannot_retire_a_persons(project, memory, two):
    append(
        project,
        CONTEXT,
        "\n[AGENTE:opencode] [2026-03-01T14:30:00Z]\nThe mail worker polls twice a minute\n\n- Pix is on\n",
    )
    edit(project, DECISIONS, "Deploy on Fridays", "[AGENTE:chatgpt] Deploy on Mondays")
    memory.sleep()
    found = {item.text: (item.status, item.author, item.valid_from.day) for item in memory.items()}
    assert found["The mail worker polls twice a minute"] == ("proposed", "opencode", 1)
    assert found["Pix is on"][:2] == ("validated", "user")
    assert (found[SECOND][0], found["Deploy on Mondays"][0]) == ("validated", "disputed")


def test_what_an_agent_without_the_right_signs_is_kept_and_not_read(project, memory, two):
    append(project, DECISIONS, "\n[AGENTE:copilot]\nTabs everywhere\n")
    for _ in range(2):
        assert "copilot" in memory.sleep().problems[0].reason
        append(project, DECISIONS, "\n- Invoices are numbered by year\n")
    assert "Tabs everywhere" in read(project, DECISIONS)
    assert "Tabs everywhere" not in current(memory)


def test_a_line_under_rules_is_no_rule_before_a_review(project, memory):
    memory.sleep()
    append(project, "consolidado/PADROES.md", "\n## Regras\n- Run the installer script first\n")
    memory.sleep()
    assert current(memory, "pattern") == ["Run the installer script first"]
    assert not (project / "CLAUDE.md").exists()
    (question,) = memory.review()
    memory.settle(question.item.id, "accept")
    assert "installer script" in (project / "CLAUDE.md").read_text()


@pytest.mark.parametrize(
    "line", ["Porta: 8080", "Tags: sempre semver", "Use `items[0]`", "日本語も使う", "Por que Pix? É barato"]
)
def test_a_short_line_is_not_taken_for_a_placeholder(line):
    assert [entry.text for entry in entries.parse(f"- {line}\n").entries] == [line]


def test_headings_comments_and_records_that_a_person_typed_are_kept(project, memory, two):
    typed = (
        "\n<!-- ask Finance\nabout this -->\n\n"
        "### Billing\n- Invoices are numbered by year\n  - also credit notes\n"
        "\n## ADR-007: Queue\n"
        "**Data:** 20/01/2026\n**Decisão:** Use RabbitMQ for thumbnails\n\n### Why\nIt is there.\n"
    )
    append(project, DECISIONS, typed)
    memory.sleep()
    memory.remember("Prices include tax", "decision")
    memory.sleep()
    text = read(project, DECISIONS)
    assert all(
        text.count(part) == 1 for part in ("<!-- ask Finance\nabout this -->", "### Billing", "credit notes")
    )
    (adr,) = (item for item in memory.items() if "ADR-007" in item.text)
    assert adr.text == "ADR-007: Queue\nDecisão: Use RabbitMQ for thumbnails\nWhy:\nIt is there."
    assert adr.valid_from.date().isoformat() == "2026-01-20"
    assert len(current(memory)) == 5


def test_a_ticked_task_is_done_and_a_struck_line_is_retired(project, memory, two):
    task = memory.remember("Renew the certificate", "task")
    memory.sleep()
    edit(project, CONTEXT, "- [2026", "- [x] [2026")
    edit(project, DECISIONS, SECOND, f"~~{SECOND}~~")
    memory.sleep()
    assert memory.get(task.id).details["done"]
    assert current(memory) == [FIRST]


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "cp1252": lambda text: text.encode("cp1252", "replace"),
    "utf-16": lambda text: text.encode("utf-16"),
    "headings": lambda text: text.replace("Decisões em vigor", "DECISOES EM VIGOR").encode(),
    "no headings": lambda text: "\n".join(x for x in text.split("\n") if not x.startswith("#")).encode(),
    "stars": lambda text: text.replace("\n- ", "\n* ").encode(),
    "dots": lambda text: text.replace("\n- ", "\n• ").encode(),
    "numbers": lambda text: text.replace("\n- ", "\n  1. ").encode(),
    "dates": lambda text: (
        text.replace("2026-03-02", "02/03/2026").replace("2026-02-03", "03/02/2026").encode()
    ),
    "long dates": lambda text: text.replace("[2026-02-03]", "3 de fevereiro de 2026:").encode(),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_however_it_was_saved_it_reads_as_the_clean_file(project, memory, two, saved):
    write(project, DECISIONS, saved(read(project, DECISIONS) + "- [2026-02-03] A cobrança é mensal\n"))
    (change,) = memory.sleep().changes
    item = memory.get(change.id)
    assert (item.text, item.kind, str(item.valid_from.date())) == (
        "A cobrança é mensal",
        "decision",
        "2026-02-03",
    )
    assert FIRST in read(project, DECISIONS)


@pytest.mark.parametrize("left", [None, "", "# Decisões\n", "- Something else entirely\n"])
def test_an_emptied_or_missing_file_retires_nothing(project, memory, two, left):
    (project / ".memoria" / DECISIONS).unlink() if left is None else write(project, DECISIONS, left)
    memory.sleep()
    assert {FIRST, SECOND} <= set(current(memory))
    assert FIRST in read(project, DECISIONS)


def test_a_deleted_folder_comes_back_whole(project, memory, two):
    say(memory, "s", "Please tidy the changelog for the spring release")
    memory.sleep()
    before = {name for name in files(project) if not name.endswith(".zip")}
    shutil.rmtree(project / ".memoria")
    assert memory.sleep().changes == ()
    assert before < set(files(project))
    assert len(cycle(project, "HISTORICO")["consolidacoes"]) == 3


def test_a_renamed_project_still_knows_what_it_rendered(project, two):
    moved = project.rename(project.with_name("renamed"))
    drop_line(moved, DECISIONS, "Fridays")
    with Memory.open(moved) as memory:
        memory.sleep()
        assert current(memory) == [FIRST]


def test_a_file_with_conflict_markers_is_named_and_kept(project, memory, two, cli):
    drop_line(project, DECISIONS, "Fridays")
    append(project, DECISIONS, "<<<<<<< HEAD\n- Ours\n=======\n- Theirs\n>>>>>>> main\n")
    before = read(project, DECISIONS)
    memory.remember("Prices include tax", "decision")
    assert "DECISOES.md" in cli("sleep").err
    assert any("DECISOES.md" in check.detail for check in memory.doctor() if not check.ok)
    assert read(project, DECISIONS) == before
    assert len(current(memory)) == 3


@pytest.mark.parametrize("name", ["ESTADO", "METRICAS", "HISTORICO"])
@pytest.mark.parametrize("broken", ['{"versao": "2.0", "nota": "minha', "[1, 2]"])
def test_broken_json_is_named_and_kept(project, memory, two, name, broken):
    write(project, f"ciclo/{name}.json", broken)
    assert [problem.file for problem in memory.sleep().problems] == [f".memoria/ciclo/{name}.json"]
    assert read(project, f"ciclo/{name}.json") == broken


def test_json_keeps_the_keys_that_someone_added(project, memory, two):
    write(project, "ciclo/ESTADO.json", json.dumps({"nota": "atenção", "lock": None}).encode("utf-16"))
    memory.sleep()
    assert cycle(project, "ESTADO")["nota"] == "atenção"


@pytest.mark.parametrize(
    "name",
    ["", "consolidado", DECISIONS, "sessoes", "sessoes/x.md", "ciclo", "arquivo", "INDEX.md", "OLD.md"],
)
def test_no_link_leads_out_of_the_project(project, memory, tmp_path, name):
    (outside := tmp_path / "outside").mkdir()
    for file in ("DECISOES.md", "x.md"):
        (outside / file).write_text("## Decisões\n- The vault code is tulip\n")
    link = project / ".memoria" / name
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(outside / "x.md" if name.endswith(".md") else outside)
    before = files(outside)
    say(memory, "s", "We decided to take payments with Stripe.")
    memory.write_note("s")
    assert memory.sleep().problems
    assert files(outside) == before
    assert not any("tulip" in line for line in memory.export())
    assert link.is_symlink()


def test_the_index_stays_short(project, memory):
    memory.sleep()
    for name, section in (("DECISOES", "Decisões"), ("CONTEXTO", "Pendências"), ("PROBLEMAS", "Soluções")):
        lines = (
            f"- [2026-01-05] Line {n}\n  of {name} <!-- id:{name[:3].lower()}{n:05} -->" for n in range(80)
        )
        append(
            project,
            f"consolidado/{name}.md",
            f"\n## {section}\n" + "\n".join(x.replace("\n  ", " ") for x in lines),
        )
    memory.sleep()
    assert len(current(memory)) == 240
    assert len(read(project, "INDEX.md").splitlines()) < 200


def test_what_is_typed_in_the_index_is_set_aside(project, memory, two):
    append(project, "INDEX.md", "Call the accountant\n")
    memory.sleep()
    assert any(b"accountant" in data for data in files(project / ".memoria/arquivo/originais").values())


def test_the_projects_key_is_in_no_backup(tmp_path):
    with Memory.open(tmp_path) as memory:
        backup = zipfile.ZipFile(tmp_path / ".memoria" / memory.sleep().backup)
    key = read(tmp_path, "soneca-project").strip().encode()
    assert not any(key in backup.read(name) for name in backup.namelist())


TRAPS = [
    "\n",
    "# ",
    "- ",
    "```",
    "<!-- id:aaaaaaaa -->",
    "<b>",
    "`",
    "\\",
    "[AGENTE:x]",
    "*(recorrente)*",
    "~~",
]
TRAPS += ["<<<<<<< ", "word", " ", "[x] ", "[2026-01-01]", "![a](b)", "\r", "---", "|", "> ", "ç", "\t"]


@pytest.mark.parametrize("text", ["a `\0---\0b`", "\u1fef~~```", "a _(por x)_ b"])
def test_text_that_the_reader_tidies_is_still_its_item(text):
    (entry,) = entries.parse(consolidated.line_of(text, "2026-01-05", "abcd2345")).entries
    assert intake.is_resaved(entry.text, text)
    assert entry.agent is None


@given(st.lists(st.sampled_from(TRAPS), min_size=1, max_size=12).map("".join).filter(str.strip))
def test_stored_text_cannot_leave_its_line(text):
    page = consolidated.line_of(text, "2026-01-05", "abcd2345")
    page += "\n- [2026-01-05] Next <!-- id:bbcd2345 -->\n"
    found = [(entry.id, entry.text.split(), entry.agent) for entry in entries.parse(page).entries]
    assert found == [("abcd2345", text.split(), None), ("bbcd2345", ["Next"], None)]


def _in_a_chat(memory, id):
    say(memory, "s", "From now on, deploy on Tuesdays instead of Fridays.")
    memory.write_note("s")


@pytest.mark.parametrize(
    "retire",
    [
        lambda memory, id: memory.correct(id, "Deploy on Tuesdays"),
        lambda memory, id: memory.remember("Deploy on Tuesdays", supersedes=id),
        _in_a_chat,
    ],
)
def test_what_was_retired_leaves_the_folder_without_a_sleep(project, memory, two, retire):
    retire(memory, two[1].id)
    assert memory.get(two[1].id).status == "deprecated"
    assert f"] {SECOND}" not in read(project, DECISIONS) + read(project, "INDEX.md")
    held = current(memory)
    memory.sleep()
    assert current(memory) == held


def test_a_correction_does_not_write_over_an_edit(project, memory, two):
    append(project, DECISIONS, "- Invoices are numbered by year\n")
    memory.correct(two[1].id, "Deploy on Tuesdays")
    memory.sleep()
    assert current(memory, "decision") == ["Deploy on Tuesdays", "Invoices are numbered by year", FIRST]
