"""What git knows about a folder. The layout is read from its files, since starting git is slow."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

_PATIENCE = 20  # Seconds.
_NO_WINDOW = 0x08000000 if sys.platform == "win32" else 0
_BRANCH_PREFIX = "ref: refs/heads/"


class Checkout(NamedTuple):
    root: Path
    git_dir: Path  # this worktree's own
    common_dir: Path  # shared by every worktree

    def branch(self) -> str | None:
        """None on a detached HEAD."""
        head = _line_of(self.git_dir / "HEAD")
        if head == _BRANCH_PREFIX + ".invalid":  # The placeholder of a repository that keeps a reftable.
            return self.run("branch", "--show-current") or None
        return head.removeprefix(_BRANCH_PREFIX) if head.startswith(_BRANCH_PREFIX) else None

    def commit(self) -> str | None:
        """None before the first commit."""
        branch = self.branch()
        return self.ref(f"refs/heads/{branch}") if branch else _line_of(self.git_dir / "HEAD") or None

    def ref(self, name: str) -> str | None:
        """What a full name such as `refs/heads/main` holds: a commit, or `ref: ` and another name."""
        if ".." in name:
            return None
        if (self.common_dir / "reftable").is_dir():
            return self.run("rev-parse", "--quiet", "--verify", name)
        if loose := _line_of(self.common_dir / name):
            return loose
        before, found, _ = f"{_line_of(self.common_dir / 'packed-refs')}\n".partition(f" {name}\n")
        return before.rpartition("\n")[2] if found else None

    def is_merging(self) -> bool:
        """Whether a merge, rebase, cherry-pick or revert is under way."""
        marks = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
        return any((self.git_dir / mark).exists() for mark in marks)

    def run(self, *arguments: str, given: str | None = None) -> str | None:
        """What git prints, or None if it fails or is not installed."""
        printed = self.output(*arguments, given=given)
        return None if printed is None else printed.decode("utf-8", "replace").strip()

    def output(self, *arguments: str, given: str | None = None) -> bytes | None:
        import subprocess

        # Inside a git hook these point at whichever repository ran the hook.
        inherited = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
        environment = {name: value for name, value in os.environ.items() if name not in inherited}
        try:
            done = subprocess.run(
                ["git", "-c", "core.fsmonitor=false", "-c", "core.quotepath=false", *arguments],
                cwd=self.root,
                env={**environment, "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"},
                input=(given or "").encode(),
                capture_output=True,
                timeout=_PATIENCE,
                creationflags=_NO_WINDOW,
            )
        except (OSError, ValueError, subprocess.TimeoutExpired):
            return None
        return done.stdout if done.returncode == 0 else None


def checkout_around(start: Path) -> Checkout | None:
    return next(filter(None, map(_checkout_at, (start, *start.parents))), None)


def _checkout_at(folder: Path) -> Checkout | None:
    git_dir = folder / ".git"
    if pointer := _line_of(git_dir).removeprefix("gitdir:").strip():  # A worktree or a submodule.
        git_dir = (folder / pointer).resolve()
    if not (git_dir / "HEAD").is_file():
        return None
    return Checkout(folder, git_dir, (git_dir / _line_of(git_dir / "commondir")).resolve())


def _line_of(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except (OSError, ValueError):
        return ""
