"""`init` and `uninstall` for the clients.

Hooks and MCP go in the user's settings, once for all projects: they reach every worktree, are trusted
once, and nothing that runs is ever committed. The project gets only the marked block.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from soneca.agents import clients
from soneca.agents.clients.base import Client
from soneca.agents.instructions import Block
from soneca.agents.occasion import switch_of
from soneca.agents.setup.edits import Edit
from soneca.agents.setup.ledger import Ledger
from soneca.agents.setup.program import Program
from soneca.host import hooklog
from soneca.host import project as projects
from soneca.host.files import private_folder
from soneca.host.locale import tr
from soneca.host.project import Project

_INSTRUCTION_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", "AGENTS.override.md", "GEMINI.md")


@dataclass(frozen=True)
class Outcome:
    file: str
    changed: bool
    problem: str = ""  # why it was left untouched


@dataclass(frozen=True)
class Connection:
    client: str
    title: str
    files: tuple[Outcome, ...]
    left_to_do: str


def connect(project: Project, names: Sequence[str] = ()) -> list[Connection]:
    """Connect the clients named, or else all that are installed."""
    chosen = [clients.named(name) for name in names] or [
        c for c in clients.CLIENTS.values() if c.is_installed()
    ]
    program, connections = Program.this_one(), []
    with Ledger.changing() as ledger:
        hooklog.prepare()
        switch_of(project).unlink(missing_ok=True)
        if chosen:
            ledger.projects[str(project.root)] = project.key
        for client in chosen:
            ledger.clients += [] if client.name in ledger.clients else [client.name]
            done = [
                _attempt(edit.file, partial(ledger.apply, edit, private=True))
                for edit in client.edits(program)
            ]
            block = client.block(project.root)
            done.append(_attempt(block.file, partial(_write_block, ledger, project, block)))
            connections.append(Connection(client.name, client.title, _by_file(done), client.left_to_do()))
    return connections


def disconnect(project: Project | None, *, everywhere: bool = False) -> tuple[list[Outcome], list[str]]:
    """Returns what was done, and the other projects for whose sake the user's hooks stay."""
    with Ledger.changing() as ledger:
        known = filter(None, (projects.find(Path(root)) for root in ledger.projects if Path(root).is_dir()))
        leaving, staying = {project} if project else set(), []
        for other in known:
            if everywhere or (project and other.key == project.key):
                leaving.add(other)
            else:
                staying.append(other)
        ledger.projects = {str(other.root): other.key for other in staying}
        edits: list[Edit] = []
        for gone in leaving:
            private_folder(switch_of(gone).parent)
            switch_of(gone).touch()
            files = {*(gone.root / name for name in _INSTRUCTION_FILES)}
            files |= {client.block(gone.root).file for client in clients.CLIENTS.values()}
            edits += (Block(file) for file in sorted(files) if file.is_file() and _is_inside(gone, file))
        if not staying:
            edits += (
                edit for client in clients.CLIENTS.values() for edit in client.edits(Program.this_one())
            )
            ledger.clients = []
        by_file: dict[Path, list[Edit]] = {}
        for edit in edits:
            by_file.setdefault(edit.file.resolve(), []).append(edit)
        inherited = {str(group[0].file) for file, group in by_file.items() if ledger.was_there(file)}
        done = [_attempt(group[0].file, partial(ledger.undo, group)) for group in by_file.values()]
    worth_telling = [each for each in done if each.changed or each.problem or each.file in inherited]
    return worth_telling, list(ledger.projects)


def connected(project: Project) -> list[Client]:
    """The clients that `init` set up, if it did so for this project."""
    ledger = Ledger.load()
    names = ledger.clients if project.key in ledger.projects.values() else []
    return [client for client in clients.CLIENTS.values() if client.name in names]


def reason_for(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error)


def _write_block(ledger: Ledger, project: Project, block: Block) -> bool:
    if not _is_inside(project, block.file):
        raise ValueError(tr("it links to another place", "é um link para outro lugar"))
    if project.checkout and project.checkout.is_merging():
        raise ValueError(tr("a merge or rebase is under way", "há um merge ou rebase em andamento"))
    return ledger.apply(block, private=False)


def _is_inside(project: Project, file: Path) -> bool:
    """Whether the file is safe to write: a cloned link must not lead Soneca to any other kind of file."""
    target = file.resolve()
    return target.is_relative_to(project.root) and target.suffix.lower() == ".md"


def _attempt(file: Path, change: Callable[[], bool]) -> Outcome:
    try:
        return Outcome(str(file), change())
    except (ValueError, OSError, RecursionError) as error:
        return Outcome(str(file), False, reason_for(error))


def _by_file(outcomes: list[Outcome]) -> tuple[Outcome, ...]:
    merged: dict[str, Outcome] = {}
    for new in outcomes:
        old = merged.get(new.file, new)
        merged[new.file] = Outcome(new.file, old.changed or new.changed, old.problem or new.problem)
    return tuple(merged.values())
