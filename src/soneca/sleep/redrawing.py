"""Keeping the files in step with a change that is made between two sleeps."""

from collections.abc import Iterator
from contextlib import contextmanager

from soneca.folder import reading
from soneca.folder.layout import Folder
from soneca.host.caller import PERSON
from soneca.sleep import lease, promotion, waking
from soneca.store.access import Access


@contextmanager
def around(access: Access, folder: Folder | None) -> Iterator[None]:
    """Under the lock, read what was typed in the files before a change, and draw them again after it."""
    with lease.held(access, folder):
        if folder:
            reading.read_back(folder)
        yield
        if folder:
            waking.draw(folder)
            if access.agent == PERSON:
                waking.write_rules(folder)


def after_review(access: Access, folder: Folder | None) -> None:
    """A rule that a person has just accepted, rejected or corrected enters or leaves the block."""
    promotion.follow_reviews(access)
    if folder:
        waking.drop_retired(folder)
        if access.agent == PERSON:
            waking.write_rules(folder)
