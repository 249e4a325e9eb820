"""Where Soneca keeps its files."""

import os
from pathlib import Path

import platformdirs


def data_dir() -> Path:
    """The database and the user's settings."""
    return _from_environment("SONECA_HOME") or platformdirs.user_data_path("soneca", appauthor=False)


def cache_dir() -> Path:
    """Model files, which can always be fetched again."""
    return _from_environment("SONECA_CACHE") or platformdirs.user_cache_path("soneca", appauthor=False)


def database_path() -> Path:
    return data_dir() / "soneca.db"


def _from_environment(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None
