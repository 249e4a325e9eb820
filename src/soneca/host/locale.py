"""Messages in English or Brazilian Portuguese."""

import sys
from contextvars import ContextVar

from soneca.host import environment

#: A server sets this to its caller's language for the length of a request.
request_language: ContextVar[str | None] = ContextVar("spoken", default=None)

_VARIABLES = ("SONECA_LANG", "LC_ALL", "LC_MESSAGES", "LANG")
_WINDOWS_PORTUGUESE = 0x16


def language() -> str:
    """The user's language, "pt" or "en"."""
    if chosen := request_language.get():
        return chosen
    for variable in _VARIABLES:
        if value := environment.variable(variable):
            return "pt" if value.lower().startswith("pt") else "en"
    if sys.platform == "win32":
        import ctypes

        if ctypes.windll.kernel32.GetUserDefaultUILanguage() & 0xFF == _WINDOWS_PORTUGUESE:
            return "pt"
    return "en"


def tr(english: str, portuguese: str) -> str:
    """Choose the user's language. Both versions stand side by side, so that neither can be forgotten."""
    return portuguese if language() == "pt" else english
