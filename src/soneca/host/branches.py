"""Whether the work of a branch has reached another: by a merge, a rebase or a squash."""

import re
from functools import lru_cache
from typing import NamedTuple

from soneca.host.git import Checkout

_TRUNKS = ("main", "master", "trunk", "develop")
_COMMITS_SEARCHED = 500
_COMMIT = re.compile(r"[0-9a-f]{40,64}")
_PLAIN_PATCH = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-renames")


class Work(NamedTuple):
    branch: str
    forked_at: str
    commit: str | None  # the branch's tip when the work was noted


def unmerged_work(checkout: Checkout, branch: str) -> Work | None:
    """Return a branch's own work. None for the main branch, and for one that is gone: most were merged."""
    trunk = _trunk_of(checkout)
    tip = checkout.ref(f"refs/heads/{branch}")
    if trunk is None or tip is None or branch == trunk[0]:
        return None
    base = _merge_base(checkout, trunk[1], tip)
    if base == tip and branch != checkout.branch() and _has_moved(checkout, branch):
        return None
    return Work(branch, base, tip) if base else None


def is_checked_out(checkout: Checkout, work: Work) -> bool:
    return checkout.branch() == work.branch or _has_reached(checkout, work, checkout.commit())


def is_merged(checkout: Checkout, work: Work) -> bool:
    trunk = _trunk_of(checkout)
    return trunk is None or trunk[0] == work.branch or _has_reached(checkout, work, trunk[1])


def _trunk_of(checkout: Checkout) -> tuple[str, str] | None:
    """The main branch's name and tip."""
    remote = (checkout.ref("refs/remotes/origin/HEAD") or "").partition("refs/remotes/origin/")[2]
    # A clone of a local checkout takes whichever branch was out for its HEAD, so the usual names come first.
    for name in (remote, *_TRUNKS) if remote in _TRUNKS else (*_TRUNKS, remote):
        if name and (
            tip := checkout.ref(f"refs/heads/{name}") or checkout.ref(f"refs/remotes/origin/{name}")
        ):
            return name, tip
    return None


def _has_moved(checkout: Checkout, branch: str) -> bool:
    """Whether a branch had commits of its own, which a fast-forward would otherwise hide."""
    try:
        return b"\tcommit" in (checkout.common_dir / "logs/refs/heads" / branch).read_bytes()
    except OSError:
        return True


def _has_reached(checkout: Checkout, work: Work, head: str | None) -> bool:
    tip = checkout.ref(f"refs/heads/{work.branch}") or _last_tip(checkout, work.branch, head) or work.commit
    if not (head and tip and _COMMIT.fullmatch(head) and _COMMIT.fullmatch(tip)) or tip == work.forked_at:
        return False
    # A long-lived branch may have gone on since: then the merge of what it had at the time counts.
    earlier = work.commit if work.commit not in (tip, work.forked_at) else None
    return _contains(checkout, head, tip) or bool(
        earlier and _COMMIT.fullmatch(earlier) and _contains(checkout, head, earlier)
    )


@lru_cache(256)
def _last_tip(checkout: Checkout, branch: str, head: str | None) -> str | None:
    """Where a deleted branch stood when it was last left. `head` is here to end the cache."""
    try:
        moves = (checkout.git_dir / "logs/HEAD").read_bytes().decode("utf-8", "replace").splitlines()
    except OSError:
        return None
    return next(
        (move.split()[0] for move in reversed(moves) if f"\tcheckout: moving from {branch} to " in move), None
    )


@lru_cache(1024)
def _merge_base(checkout: Checkout, one: str, other: str) -> str | None:
    return checkout.run("merge-base", "--end-of-options", one, other)


@lru_cache(1024)
def _contains(checkout: Checkout, head: str, tip: str) -> bool:
    base = _merge_base(checkout, head, tip)
    if base in (None, tip, head):
        return base == tip
    if "+" not in (checkout.run("cherry", head, tip) or "+"):  # Each commit was rebased.
        return True
    whole = _patch_ids(checkout, "diff", *_PLAIN_PATCH, f"{base}..{tip}")
    since = (
        "log",
        "--patch",
        "--no-merges",
        "--reverse",
        "--format=commit %H",
        f"--max-count={_COMMITS_SEARCHED}",
    )
    return bool(whole) and whole <= _patch_ids(checkout, *since, *_PLAIN_PATCH, f"{base}..{head}")


def _patch_ids(checkout: Checkout, *command: str) -> set[str]:
    listing = checkout.run("patch-id", "--stable", given=f"{checkout.run(*command) or ''}\n")
    return {line.split()[0] for line in (listing or "").splitlines()}
