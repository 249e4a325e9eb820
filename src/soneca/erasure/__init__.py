"""Removing something from every place that Soneca keeps, and proving that it is gone."""

import os

from soneca.host.environment import in_data_folder

UNFINISHED = "erasing"  # A folder in the data directory.


def is_unfinished() -> bool:
    """Whether an erasure was interrupted. It is asked at every start, so it imports nothing."""
    try:
        return bool(os.listdir(in_data_folder(UNFINISHED)))  # noqa: PTH208 - the path is a str.
    except OSError:
        return False
