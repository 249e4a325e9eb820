"""The folders in which a project's sessions may have run."""

from collections.abc import Sequence
from pathlib import Path

from soneca.host.project import Project


def roots_of(project: Project) -> list[Path]:
    """The project's folder, and those of its other worktrees."""
    listing = project.checkout.run("worktree", "list", "--porcelain") if project.checkout else None
    lines = (listing or "").splitlines()
    trees = [Path(line.removeprefix("worktree ")).resolve() for line in lines if line.startswith("worktree ")]
    return list(dict.fromkeys([project.root, *trees]))


def is_within(folder: str, roots: Sequence[Path]) -> bool:
    try:
        return Path(folder).is_absolute() and any(map(Path(folder).resolve().is_relative_to, roots))
    except (OSError, ValueError):
        return False
