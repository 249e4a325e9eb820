"""Which files can be read as someone's words, and what to say of one that cannot."""

import re
from itertools import islice
from typing import NamedTuple

from soneca.host.locale import tr
from soneca.host.saving import has_conflict_markers


class Limit(NamedTuple):
    megabytes: int
    lines: int

    @property
    def size(self) -> int:
        return self.megabytes << 20


WHOLE_MEMORY = Limit(64, 500_000)
TYPED = Limit(8, 50_000)
READ_BY_HOOKS = Limit(1, 50_000)

_PROSE = (".md", ".markdown", ".txt")
_DOCUMENTS = (".doc", ".docx", ".odt", ".rtf")
_BINARY = re.compile("[\x00-\x08\x0e-\x19]")
_STRAY_CONTROLS = 20  # as a paste from a terminal may bring


def is_written_by_someone(file: str) -> bool:
    """Not an image, nor an editor's swap, lock or backup file."""
    return file.lower().endswith(_PROSE + _DOCUMENTS) and not file.startswith("~$")


def fault_in_name(file: str) -> str | None:
    if file.lower().endswith(_DOCUMENTS):
        return _not_text()
    if "\n" in file or not "".join(file.split()).isprintable():
        return tr("its name cannot be read; rename it", "o nome é ilegível; renomeie-o")
    return None


def fault_in_size(size: int, limit: Limit) -> str | None:
    most = f"{limit.megabytes} MB"
    return (
        tr(f"it is larger than {most}; split it", f"tem mais de {most}; divida-o")
        if size > limit.size
        else None
    )


def fault_in_text(text: str, limit: Limit) -> str | None:
    if text.count("\n") > limit.lines:
        return tr(f"it has over {limit.lines} lines; split it", f"tem mais de {limit.lines} linhas; divida-o")
    if text.startswith("{\\rtf") or any(islice(_BINARY.finditer(text), _STRAY_CONTROLS, None)):
        return _not_text()
    if has_conflict_markers(text):
        return tr(
            "it has merge-conflict markers; resolve them", "tem marcas de conflito de merge; resolva-as"
        )
    return None


def _not_text() -> str:
    return tr("it is not plain text; save it as such", "não é texto simples; salve-o como tal")
