"""Taking secrets out of a text, in time linear in its length.

Every rule hangs on a keyword, and runs only where that keyword stands, over a bounded stretch.
"""

import re
from collections.abc import Iterable

from soneca.language.secrets import named, prose, shapes
from soneca.language.secrets.scanning import MARK, Scan, Stretch

__all__ = ["MARK", "is_redaction_of", "moved", "redact", "secrets_in", "without"]

_SHORTEST = len("pwd=abc")
_FINDERS = (shapes.find_blocks, shapes.find_tokens, named.find, prose.find, shapes.find_numbers)


def redact(text: str) -> str:
    """The text with a mark in place of each secret. Redacting it again changes nothing."""
    return without(text, secrets_in(text))


def is_redaction_of(stored: str, text: str) -> bool:
    """Whether `stored` is the text without its secrets, by these rules or by those of another version."""
    if stored in (text, redacted := redact(text)):
        return True
    # Where these rules find nothing, another version can have hidden a word, but not a whole remark.
    hidden = r".+?" if redacted != text else r"\S+?"
    first, *kept = map(re.escape, stored.split(MARK))
    middle = "".join(f"(?>{hidden}{piece})" for piece in kept[:-1])
    return bool(kept) and re.fullmatch(first + middle + hidden + kept[-1], text, re.DOTALL) is not None


def secrets_in(text: str) -> list[Stretch]:
    """Where the secrets are: in order, and without overlaps."""
    if len(text) < _SHORTEST:
        return []
    scan = Scan(text)
    found = [stretch for find in _FINDERS for stretch in find(scan)]
    found += shapes.env_values(scan, found)
    merged: list[Stretch] = []
    for start, end in sorted(found):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def without(text: str, secrets: Iterable[Stretch]) -> str:
    kept, position = [], 0
    for start, end in secrets:
        kept.append(text[position:start])
        position = end
    return MARK.join([*kept, text[position:]])


def moved(offsets: Iterable[int], secrets: list[Stretch]) -> list[int]:
    """Where ascending offsets stand once the secrets are gone. One inside a secret goes to its mark's end."""
    new, shift, passed = [], 0, 0
    for offset in offsets:
        while passed < len(secrets) and secrets[passed][0] < offset:
            shift += len(MARK) - (secrets[passed][1] - secrets[passed][0])
            passed += 1
        new.append(max(offset, secrets[passed - 1][1] if passed else 0) + shift)
    return new
