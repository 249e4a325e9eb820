"""Which errors bring which fix."""

import pytest

FIXES = {
    "port": "EADDRINUSE on port 3000 is a stale preview server: stop it with make down",
    "yaml": "ModuleNotFoundError: No module named 'yaml' means the venv is not active; run uv sync",
    "ssl": "pip fails with CERTIFICATE_VERIFY_FAILED behind the proxy: set PIP_CERT to the company bundle",
    "banco": "Erro de conexão recusada no Postgres: suba o banco com docker compose up db",
    "pnpm": "pnpm: command not found is mended by corepack enable",
    "heap": "The build dies with JavaScript heap out of memory: set NODE_OPTIONS=--max-old-space-size=4096",
}
ERRORS = [
    ("port", "node:events:497\n  throw er;\nError: listen EADDRINUSE: address already in use :::3000"),
    (
        "yaml",
        "Traceback (most recent call last):\n  File \"a.py\"\nModuleNotFoundError: No module named 'yaml'",
    ),
    ("ssl", "\x1b[31mERROR: [SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed (_ssl.c:1006)\x1b[0m"),
    ("banco", "psql: erro: conexão recusada"),
    ("pnpm", "/bin/bash: line 1: pnpm: command not found"),
    ("heap", "FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory"),
    (None, "ModuleNotFoundError: No module named 'requests'"),
    (None, "/bin/bash: line 1: cargo: command not found"),
    (None, "Error: connect ECONNREFUSED 127.0.0.1:3000"),
    (None, "FAILED tests/test_build.py::test_memory - AssertionError: assert 1 == 2"),
    (None, "The preview server is on port 3000. Built with 0 errors."),
    (None, "cat: yaml: No such file or directory"),
]


@pytest.mark.usefixtures("each_store")
def test_an_error_brings_its_own_fix_and_no_other(memory):
    ids = {memory.remember(text, kind="troubleshoot").id: name for name, text in FIXES.items()}
    found = [([ids[id] for id in memory.help(error).sources], error) for _, error in ERRORS]
    for got, (name, error) in zip(found, ERRORS, strict=True):
        assert got == ([name] if name else [], error)
    assert memory.held("s1") == []
