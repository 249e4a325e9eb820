"""The settings as people type them."""

import importlib
import re

import pytest
from support import ROOT

from soneca import SonecaError
from soneca.host import clock, environment, paths
from soneca.host.settings import Section, Settings
from soneca.knowledge.pipeline import CaptureSettings
from soneca.language.llm import LlmSettings
from soneca.memory.base import AgentSettings
from soneca.memory.upkeep import TABLES
from soneca.search.settings import SearchSettings
from soneca.server.guards import ServerSettings
from soneca.sleep.triggers import SleepSettings

CLEAN = '# Configuração\n[llm]\nmodel = "ação"\ntimeout = 1.5\n'


@pytest.fixture
def saved(home):
    def save(text, name="config.toml"):
        (home / "soneca").mkdir(exist_ok=True)
        (home / "soneca" / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return Settings()

    return save


@pytest.mark.parametrize(
    "text",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace('"ação"', "“ação”"),
        CLEAN.replace('"ação"', "ação  # sem aspas"),
        CLEAN.replace("1.5", "1,5"),
        CLEAN.replace("[llm]\nmodel", "[LLM]\nModel").replace("timeout", "[llm]\ntimeout"),
        f"```toml\n{CLEAN}```\n",
        b"# Meu\n[llm]\n" + 'timeout = 1.5\r\nmodel = "ação"\r\n'.encode("utf-16-le"),
    ],
)
def test_however_it_was_saved_it_reads_and_changes_as_the_clean_file(saved, text):
    settings = saved(text, "Config.TOML")
    assert settings.section(LlmSettings) == LlmSettings(model="ação", timeout=1.5)
    settings.set(LlmSettings, "model", "東京")
    assert settings.section(LlmSettings) == LlmSettings(model="東京", timeout=1.5)


@pytest.mark.parametrize(
    ("kind", "line", "value"),
    [
        (SearchSettings, r'embedder = "C:\temp\novo"', r"C:\temp\novo"),
        (SearchSettings, r'embedder = "C:\Users\Meu Usuário\"', "C:\\Users\\Meu Usuário\\"),
        (SearchSettings, r'embedder = "C:\\temp\\novo"', r"C:\temp\novo"),
        (SearchSettings, r'embedder = "\\nas\modelos"', r"\\nas\modelos"),
        (SearchSettings, r"embedder = C:\temp", r"C:\temp"),
        (LlmSettings, "key = abc#def", "abc#def"),
        (LlmSettings, 'key = "“a” = 1,5 # b"', "“a” = 1,5 # b"),
        (LlmSettings, "timeout = 30.000", 30),
        (CaptureSettings, 'mode = "Suggest"', "suggest"),
        (SleepSettings, "auto = False", False),
        (SleepSettings, 'auto = "não"', False),
        (SleepSettings, "hours = 5#cinco", 5),
        (ServerSettings, 'hosts = "a.example, b.example"', ("a.example", "b.example")),
        (AgentSettings, 'rights = { OpenCode = "Read" }', {"opencode": "read"}),
    ],
)
def test_a_value_with_one_meaning_is_taken(saved, kind, line, value):
    assert getattr(saved(f"[{kind.table}]\n{line}").section(kind), line.split()[0]) == value


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("daily_tokens = 200.000", "no separator"),
        ("daily_tokens = 200,000", "no separator"),
        ("timeout = 1,500", "timeout"),
        ('model = "half', "config.toml"),
        ("<<<<<<< HEAD", "conflict"),
        ("x = " + "[" * 100_000, "nests"),
        ("x" + ".x" * 100_000 + " = 1", "nests"),
        ("#" * 300_000, "256 KB"),
    ],
    ids=lambda text: text[:20],
)
def test_any_other_is_refused_with_its_cause(saved, line, cause):
    with pytest.raises(SonecaError, match=cause):
        saved(f"[llm]\n{line}\n").section(LlmSettings)


def test_doctor_names_what_has_no_effect(project, memory, configure):
    memory.set_up_folder()
    configure('embedder = "none"\n[sleep]\nsesions = 3\nhours = 3\n[server]\nburst = 5')
    (project / ".memoria/config.toml").write_text("[sleep]\nhours = 2\nbackups = 1")
    named = [check.detail.split("'")[-2] for check in memory.doctor() if check.name == "settings"]
    assert named == ["embedder", "sleep.sesions", "sleep.backups"]


@pytest.mark.parametrize("spelled", ["{} ", '"{}"', "{}\r"])
def test_variables_count_as_shells_leave_them(tmp_path, monkeypatch, spelled):
    for name, value in {"HOME": tmp_path, "AUTO": "False", "NOW": "2026-03-02T10:00:00Z"}.items():
        monkeypatch.setenv(f"SONECA_{name}", spelled.format(value))
    assert (paths.data_dir(), environment.is_automatic(), clock.now().day) == (tmp_path, False, 2)


def test_every_setting_is_read_and_documented():
    sources = {path: path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py")}
    for path in (path for path, text in sources.items() if "(Section," in text):
        importlib.import_module(".".join(path.relative_to(ROOT / "src").with_suffix("").parts))
    code, page = "\n".join(sources.values()), (ROOT / "docs/settings.md").read_text("utf-8")
    kinds = Section.__subclasses__()
    declared = {f"{kind.table}.{key}": key in kind.shared for kind in kinds for key in kind.__struct_fields__}
    rows = re.findall(r"(?m)^\| `(\w+\.\w+)` \|[^|]*\| (yes|no) \|", page)
    assert {name: shared == "yes" for name, shared in rows} == declared
    assert {kind.table for kind in kinds} == TABLES.keys()
    assert [name for name in declared if not re.search(rf"\.{name.partition('.')[2]}\b", code)] == []
    assert [name for name in re.findall(r'"(SONECA_\w+)"', code) if f"`{name}`" not in page] == []
