"""Past a limit a file is named and left, in little memory, and the rest of the sleep goes on."""

import os
import tracemalloc

import pytest
from bedtime import current, say, write

from soneca import SonecaError

DECIDED = "We decided to take payments with Stripe."
FILES = (
    *("sessoes/a.md", "APRENDIZADOS.md", "INDEX.md", "consolidado/PADROES.md"),
    *("ciclo/ESTADO.json", "ciclo/HISTORICO.json", "../CLAUDE.md"),
)


def huge(path):
    with path.open("wb") as file:
        file.truncate(500 << 20)


def linked(path):
    huge(target := path.parents[2] / "huge.md")
    path.symlink_to(target)


def piped(path):
    if not hasattr(os, "mkfifo"):
        pytest.skip("Windows has no pipes among its files")
    os.mkfifo(path)


def named(report):
    return {os.path.relpath(problem.file, ".memoria").replace(os.sep, "/") for problem in report.problems}


@pytest.mark.parametrize("make", [huge, linked, piped])
def test_a_huge_file_a_link_or_a_pipe_is_never_read(project, memory, make):
    memory.sleep()
    for name in FILES:
        (path := (project / ".memoria" / name).resolve()).unlink(missing_ok=True)
        make(path)
    say(memory, "s", DECIDED)
    tracemalloc.start()
    try:
        memory.write_note("s")
        memory.sleep_due()
        report = memory.sleep()
        assert tracemalloc.get_traced_memory()[1] < 100 << 20
    finally:
        tracemalloc.stop()
    assert named(report) == set(FILES)
    assert len([check for check in memory.doctor() if check.name == "folder"]) == len(FILES) - 1
    assert current(memory) == [DECIDED]


def test_settings_that_are_a_pipe_are_refused(project, memory):
    memory.set_up_folder()
    piped(project / ".memoria/config.toml")
    with pytest.raises(SonecaError, match=r"config\.toml"):
        memory.sleep()


def test_too_many_lines_or_levels_are_refused(project, memory):
    too_much = {
        "sessoes/a.md": "- a\n" * 50_001,
        "ciclo/ESTADO.json": '{"a": ' + "[" * 100_000,
        "ciclo/METRICAS.json": '{"a": ' + "[" * 60 + "]" * 60 + "}",
    }
    for name, text in too_much.items():
        write(project, name, text)
    assert named(memory.sleep()) == set(too_much)


def test_markdown_of_any_depth_is_only_text(project, memory):
    aliases = "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 40))
    deep = "\n\n".join(mark * 100_000 for mark in ("> ", "- ", "_"))
    write(project, "sessoes/a.md", f"---\na0: &a0 x\n{aliases}---\n{deep}\n\n[AGENTE:opencode] {DECIDED}\n")
    assert memory.sleep().problems == ()
    assert current(memory) == [DECIDED]
