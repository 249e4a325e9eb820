"""Accents that a system took apart or garbled. Text that is merely unusual stays as it was written."""

import codecs
import re
import unicodedata

from soneca.host.files import wide_encoding

_NOT_ASCII = re.compile(r"[^\0-\x7f\ufeff]+")
_ACCENTED_WORD = re.compile(r"(?<![A-Za-z])[A-Za-z]*+[^\0-\x7f\ufeff](?:[A-Za-z]|[^\0-\x7f])*+")
#: What Windows PowerShell takes UTF-8 for: the first in `Get-Content`, the others in `program > file`.
_CODE_PAGES = ("cp1252", "cp850", "cp437")
#: Windows reads the five bytes that its code page leaves out as control characters.
_CP1252 = codecs.charmap_build("".join(bytes([n]).decode("cp1252", "ignore") or chr(n) for n in range(256)))
#: So many different garbled words are more than a quotation: in the encodings that PowerShell writes,
#: and in a file that only has the line ends of Windows.
_FEWEST_IF_MARKED, _FEWEST_IF_CRLF = 3, 10


def composed(text: str) -> str:
    """With each accent joined to its letter, if all stand apart, as macOS leaves them.

    Plain NFC would also change the ohm sign, some ideographs, and a text that contrasts the two forms.
    """
    return unicodedata.normalize("NFC", text) if unicodedata.is_normalized("NFD", text) else text


def misreading_of(head: bytes, text: str) -> str | None:
    """The code page that a tool of Windows took a file's UTF-8 for, so that "não" became "nÃ£o".

    People also quote such words, so every accent must be garbled, in several words.
    """
    is_marked = head.startswith(codecs.BOM_UTF8) or wide_encoding(head)
    if not (is_marked or b"\r\n" in head):
        return None
    # The last one may have been cut where the head ends.
    runs = {found[0] for found in _NOT_ASCII.finditer(text) if found.end() < len(text)}
    page = next((page for page in _CODE_PAGES if all(_restored(run, page) for run in runs)), None)
    fewest = _FEWEST_IF_MARKED if is_marked else _FEWEST_IF_CRLF
    return page if page and runs and len(set(_ACCENTED_WORD.findall(text))) >= fewest else None


def likeliest_misreading(text: str) -> str:
    """Guess the code page of a text that is known to be garbled, though perhaps not all of it."""
    runs = set(_NOT_ASCII.findall(text))
    return max(_CODE_PAGES, key=lambda page: sum(bool(_restored(run, page)) for run in runs))


def repaired(text: str, misread_as: str | None) -> str:
    """Undo the garbling, and keep what was typed correctly afterwards."""
    if misread_as is None:
        return text
    return _NOT_ASCII.sub(lambda found: _restored(found[0], misread_as) or found[0], text)


def _restored(run: str, page: str) -> str | None:
    try:
        data = codecs.charmap_encode(run, "strict", _CP1252)[0] if page == "cp1252" else run.encode(page)
        return data.decode()
    except UnicodeError:
        return None
