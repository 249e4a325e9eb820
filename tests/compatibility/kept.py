"""What a release left on a user's disk, kept in `formats/` and `releases/`, and how it is put back."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec

from soneca import Memory

FORMATS = Path(__file__).with_name("formats")
RELEASES = Path(__file__).with_name("releases")
END_USERS = ("u-1", "u-2")
#: Stands for the project's folder in a kept database.
NOWHERE = "/nonexistent/shop"
#: Under their own names, git and coding agents would obey these files inside this repository.
_LIVE, _DISARMED = (".gitignore", ".gitattributes", "CLAUDE.md", "AGENTS.md"), ".kept"


def keep(home, project, target):
    """Copy a closed memory, less what names the machine."""
    (target / "home").mkdir(parents=True)
    for name in ("soneca.db", "config.toml"):
        shutil.copyfile(home / name, target / "home" / name)
    _move(target / "home/soneca.db", NOWHERE)
    shutil.copyfile(project / ".git/soneca-project", target / "project-key")
    shutil.copytree(project, target / "project", ignore=shutil.ignore_patterns(".git", "*.lock"))
    for file in [file for file in (target / "project").rglob("*") if file.name in _LIVE]:
        file.rename(file.with_name(file.name + _DISARMED))


def put_back(kept, home, project):
    """As if the release had run in this home and this repository."""
    shutil.copytree(kept / "home", home, dirs_exist_ok=True)
    _move(home / "soneca.db", project.resolve())
    shutil.copyfile(kept / "project-key", project / ".git/soneca-project")
    put_back_files(kept, project)


def put_back_files(kept, project):
    shutil.copytree(kept / "project", project, dirs_exist_ok=True)
    for file in list(project.rglob(f"*{_DISARMED}")):
        file.rename(file.with_name(file.name.removesuffix(_DISARMED)))


def recorded(kept):
    return json.loads((kept / "recorded.json").read_text("utf-8"))


def contents(project):
    """What the owner and each end user can read, as JSON."""
    found = {}
    for user in (None, *END_USERS):
        with Memory.open(project, user=user, reflective=bool(user)) as memory:
            items, sessions = memory.items(), memory.sessions()
            found[user or "owner"] = {
                "items": items,
                "evidence": {item.id: memory.why(item.id).evidence for item in items},
                "turns": {session.id: memory.turns(session.id) for session in sessions},
                "identity": memory.identity(),
                "focus": memory.focus(),
                "handoffs": memory.routing(),
                "sleeps": memory.sleeps(),
                "exclusions": memory.exclusions(),
                "reflections": memory.reflections.all() if user else [],
            }
    return json.loads(msgspec.json.encode(found))


def _move(database, root):
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        connection.execute("UPDATE projects SET root = ?", [str(root)])
        connection.execute("UPDATE renderings SET checkout = ?", [str(root)])
        connection.execute("VACUUM")
