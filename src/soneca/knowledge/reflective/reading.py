"""A record from its text: JSON, or what a model or an editor made of it."""

import json
import re
from collections.abc import Iterator
from typing import Any

import json_repair

from soneca.host import accents
from soneca.host.files import text_of
from soneca.host.nesting import brackets_of, depth_of
from soneca.knowledge.reflective import validation
from soneca.knowledge.reflective.spelling import gathered

#: A record itself is four levels deep.
_DEEPEST = 16
_WIDEST_CHARACTER = 4  # bytes
_STRUCTURE = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[{}\[\],]')
_CURLY_QUOTES = str.maketrans("“”", '""')


def saved(given: object) -> object:
    """What a caller hands over as one whole record. Text is parsed; anything else stays as it is."""
    if isinstance(given, bytes | bytearray):
        data = bytes(given[: _WIDEST_CHARACTER * (validation.LONGEST + 2)])
        given = accents.repaired(text := text_of(data), accents.misreading_of(data, text))
    if not isinstance(given, str):
        return given
    text = _from_its_opening(given)
    end = end_of_object(text, 0)
    if end is None:
        raise validation.refusal("it is cut off", "está cortado")
    if "{" in text[end:] or text[end:].lstrip().startswith(("}", ",")):
        raise validation.refusal("more follows its closing brace", "há mais depois da chave que o fecha")
    return _parsed(text[:end])


def replied(block: str) -> Any:
    """From a model's reply, which may have been cut off. Then the field that it was writing is dropped."""
    text = _from_its_opening(block)
    if end_of_object(text, 0) is None:
        # A comma after a digit may be a decimal one.
        ends = (m for m, _ in _marks(text, 0) if m[0] in ",}]" and not _is_in_a_number(text, m.start()))
        text = text[: max((mark.end() for mark in ends), default=1)]
    return _parsed(text)


def end_of_object(text: str, start: int) -> int | None:
    return next((mark.end() for mark, depth in _marks(text, start) if depth == 0), None)


def _from_its_opening(text: str) -> str:
    if len(text) > validation.LONGEST:
        raise validation.too_long()
    if "{" not in text:
        raise validation.refusal("the text holds no JSON object", "o texto não tem um objeto JSON")
    text = text[text.index("{") :]
    # A word processor curls every quote. Beside straight ones, curly quotes are part of the text.
    return text if '"' in text else text.translate(_CURLY_QUOTES)


def _marks(text: str, start: int) -> Iterator[tuple[re.Match[str], int]]:
    """The punctuation outside strings, each mark with the number of objects that are open after it."""
    depth = 0
    for mark in _STRUCTURE.finditer(text, start):
        if mark[0][0] != '"':
            depth += (mark[0] == "{") - (mark[0] == "}")
            yield mark, depth


def _is_in_a_number(text: str, position: int) -> bool:
    return bool(re.fullmatch(r"\d,\d?", text[position - 1 : position + 2]))


def _parsed(text: str) -> Any:
    if depth_of(brackets_of(text.encode(errors="replace"))) > _DEEPEST:
        raise validation.refusal(f"it has over {_DEEPEST} levels", f"tem mais de {_DEEPEST} níveis")
    try:
        try:
            return json.loads(text, object_pairs_hook=gathered, strict=False)
        except json.JSONDecodeError:
            return json_repair.loads(text)
    except (ValueError, RecursionError):
        raise validation.refusal("it is not JSON", "não é JSON") from None
