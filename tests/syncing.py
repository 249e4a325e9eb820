"""What the tests of sync share."""

import json
import re
from pathlib import Path

_DATABASE = re.compile(r"\.db|\.bak$")


def texts(memory, status=None):
    """Of the project. All the memories of a test have one personal space."""
    return sorted(item.text for item in memory.items(status=status) if item.scope != "user")


def settle(*laptops):
    """Sync until each has what the others did. Then one more round must find nothing to do."""
    for laptop in (*laptops, *laptops):
        assert not laptop.sync().remotes[0].problem
    for laptop in laptops:
        report = laptop.sync()
        assert (report.sent, report.received, report.remotes[0].waiting) == (0, 0, 0)


def standings(memory):
    return {
        item.id: (item.status, item.authority, item.pinned, item.conflicts)
        for item in memory.items()
        if item.status != "deprecated"
    }


def lines_of(remote):
    return [json.loads(line) for line in Path(remote.fallback).read_text(encoding="utf-8").splitlines()]


def files_with(folder, words):
    """But for the database, which the server shares, and its backups. Closing it drops its locks."""
    files = (file for file in folder.rglob("*") if file.is_file() and not _DATABASE.search(file.name))
    return [file.name for file in files if words.lower().encode() in file.read_bytes().lower()]
