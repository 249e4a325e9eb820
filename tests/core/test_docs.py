import re
import subprocess
import sys

import pytest
from support import ROOT

PAGES = [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")]


def test_every_link_between_pages_leads_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    ]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_command_reference_is_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "tests/reference.py", tmp_path / "commands.md"], check=True)
    assert (ROOT / "docs/commands.md").read_text("utf-8") == (tmp_path / "commands.md").read_text("utf-8"), (
        "./dev docs"
    )


@pytest.mark.parametrize("name", ["README.md", "README.pt-BR.md"])
def test_the_readmes_example_runs(project, name):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / name).read_text("utf-8"), re.DOTALL)
    done = subprocess.run([sys.executable, "-c", code], cwd=project, capture_output=True, encoding="utf-8")
    assert "Curitiba" in done.stdout, done.stderr
