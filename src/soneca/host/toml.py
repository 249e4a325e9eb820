"""TOML as people type it: the slips that have only one meaning are mended before it is parsed."""

import json
import re
import tomllib
from typing import Any

from soneca.host.locale import tr
from soneca.host.nesting import DEEPEST, is_too_deep, too_deep
from soneca.host.saving import has_conflict_markers

_QUOTED = r'''"""(?s:.*?)(?:"""|\Z)|\'\'\'(?s:.*?)(?:\'\'\'|\Z)|"(?:[^"\\\n]|\\.)*+"?|'[^'\n]*'?|#.*'''
_SLIPS = re.compile(
    "|".join(
        (
            # Between double quotes, the "\t" of C:\temp would be a tab.
            r'''"(?P<path>(?:[A-Za-z]:|\.\.?|~|%\w+%|\\\\[\w.-]+)\\[^\\"\n][^"\n]*)"''',
            _QUOTED,
            r"[“”‘](?P<curly>[^“”‘’\n]*)[“”’]",
            r"""^[^\S\n]*+(?P<key>[\w.-]++)[^\S\n]*+=[^\S\n]*+(?P<bare>[^\s"'“”‘\[{#](?:[^\n#]|(?<=\S)#)*)""",
            r"(?P<space>[\xa0\u202f\u200b\ufeff]|^```\w* *$)",
        )
    ),
    re.MULTILINE,
)
# A thousand in Portuguese and one in English, so it is left for the key's type to judge.
_ROUND_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.000")


def loads(text: str) -> dict[str, Any]:
    """Parse TOML, repairing plain mistakes. Raises `ValueError`, with a reason fit to show."""
    if has_conflict_markers(text):
        raise ValueError(tr("it has merge-conflict markers", "há marcas de conflito de merge"))
    text = mended(text)
    # The parser's memory grows with the square of a dotted key's length.
    if any(line.count(".") > 4 * DEEPEST for line in re.sub(_QUOTED, "", text).split("\n")):
        raise too_deep()
    try:
        tables = tomllib.loads(text)
    except RecursionError:
        raise too_deep() from None
    if is_too_deep(tables):
        raise too_deep()
    return tables


def mended(text: str) -> str:
    """Repair Windows paths, curly quotes, unquoted words, odd spaces and a code fence."""
    return _SLIPS.sub(_mend, text)


def _mend(found: re.Match[str]) -> str:
    if (literal := found["path"] or found["curly"]) is not None:
        return json.dumps(literal, ensure_ascii=False)
    if found["bare"]:
        value = found["bare"].rstrip()
        if _is_toml(found[0]) and not _ROUND_THOUSANDS.fullmatch(value):
            return found[0]
        return f"{found['key']} = {json.dumps(value, ensure_ascii=False)}{' ' * (value != found['bare'])}"
    return " " if found["space"] else found[0]


def _is_toml(line: str) -> bool:
    try:
        return line.count(".") <= DEEPEST and bool(tomllib.loads(line))
    except ValueError:
        return False
