"""Environment variables as shells and `.env` files leave them. The hook imports this, so it stays light."""

import os

_NO = ("0", "false", "no", "off", "não", "nao")


def variable(name: str) -> str:
    """Return a variable or "", without the quotes and space that Windows' `set` keeps, or a trailing CR."""
    value = os.environ.get(name, "").strip()
    return value[1:-1].strip() if value[:1] + value[1:][-1:] in ('""', "''", "“”") else value


def is_automatic() -> bool:
    """Whether work may start by itself in the background."""
    return variable("SONECA_AUTO").lower() not in _NO
