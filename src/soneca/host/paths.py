"""Where Soneca keeps its files."""

from pathlib import Path

from soneca.host import environment
from soneca.host.environment import data_folder


def data_dir() -> Path:
    """The database and the user's settings."""
    return Path(data_folder())


def cache_dir() -> Path:
    """Model files, which can always be fetched again."""
    if chosen := environment.variable("SONECA_CACHE"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("soneca", appauthor=False)


def database_path() -> Path:
    return data_dir() / "soneca.db"
