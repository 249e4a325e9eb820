import re
import subprocess
import sys
from urllib.parse import unquote

import pytest
from following import Reader
from pages import PAGES, anchors, examples, links
from support import ROOT

from soneca import Memory

READMES = [ROOT / "README.md", ROOT / "README.pt-BR.md"]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture
def reader(project, cli, configure, monkeypatch):
    configure('[search]\nembedder = "none"')
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.chdir(project)
    with Reader(project, cli, monkeypatch) as opened:
        yield opened


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_the_examples_run(page, reader):
    for example in examples(page):
        assert example.language not in ("", "sh", "bash", "shell"), f"{example.place}: use console or text"
        reader.follow(example)


@each_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    def is_broken(link):
        name, _, anchor = unquote(link).partition("#")
        target = page.parent / name if name else page
        return not target.exists() or (anchor and anchor not in anchors(target))

    assert [link for link in links(page) if "://" not in link and is_broken(link)] == []


def test_the_readme_leads_to_every_page():
    assert {page for page in PAGES if page not in READMES} <= {ROOT / link for link in links(READMES[0])}


def test_the_readmes_have_the_same_links_and_figures():
    def facts(page):
        figures = re.findall(r"\d+", page.read_text("utf-8"))
        return [link for link in links(page) if not link.startswith("README")], figures

    assert facts(READMES[0]) == facts(READMES[1])


def test_the_python_reference_names_every_method():
    page = (ROOT / "docs/python.md").read_text("utf-8")
    public = [name for name in dir(Memory) if not name.startswith("_")]
    assert [name for name in public if f"`{name}`" not in page and f"`Memory.{name}(" not in page] == []


def test_the_command_reference_is_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "tests/reference.py", tmp_path / "commands.md"], check=True)
    assert (ROOT / "docs/commands.md").read_text("utf-8") == (tmp_path / "commands.md").read_text("utf-8"), (
        "./dev docs"
    )


@pytest.mark.parametrize("page", READMES, ids=lambda page: page.name)
def test_the_readmes_example_serves_the_new_city(page, reader, capfd):
    (example,) = [example for example in examples(page) if example.language == "python"]
    reader.follow(example)
    printed = capfd.readouterr().out
    assert "Curitiba" in printed
    assert "Recife" not in printed
