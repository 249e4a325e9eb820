"""Cuts the passages that a search found down to their telling sentences, so that a pack holds many."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from soneca.language.terms import terms
from soneca.language.text import cut_at_a_word
from soneca.model.search import Hit

_SENTENCE = re.compile(r"\S.*?(?:[.!?]+(?=\s|$)|$)", re.MULTILINE)
_IN_AN_ANSWER, _IN_A_REMARK = 180, 140  # characters
_LEEWAY = 1.3  # A passage or a sentence that is only a little longer stays whole.
_STANDS_OUT = 0.25  # of all the scores together


def narrowed(prompt: str, hits: Sequence[Hit], *, is_answer: bool) -> list[Hit]:
    """An answer keeps its best passage whole, and any that stands out. A remark keeps none."""
    said, total = set(terms(prompt)), sum(hit.score for hit in hits)
    holders = Counter(term for hit in hits for term in said.intersection(terms(hit.text)))
    rarity = {term: count**-0.5 for term, count in holders.items()}
    best = max((hit for hit in hits if hit.key), key=lambda hit: hit.score, default=None)

    def stays_whole(hit: Hit) -> bool:
        return bool(hit.kind) or (is_answer and (hit is best or hit.score >= _STANDS_OUT * total))

    width = _IN_AN_ANSWER if is_answer else _IN_A_REMARK
    return [hit if stays_whole(hit) else _telling_part(hit, rarity, width) for hit in hits]


def opening_of(hit: Hit) -> Hit:
    return _part(hit, 0, len(hit.text), _IN_A_REMARK)


def _telling_part(hit: Hit, rarity: Mapping[str, float], width: int) -> Hit:
    """The run of sentences that holds most of the prompt's terms, the rarer counting for more."""
    spans = [sentence.span() for sentence in _SENTENCE.finditer(hit.text)]
    if len(hit.text) <= width * _LEEWAY or not spans:
        return hit
    held = [rarity.keys() & terms(hit.text[start:end]) for start, end in spans]
    ends = [end for _, end in spans]
    runs = []
    for first, (start, _) in enumerate(spans):
        stop = bisect_right(ends, start + width, lo=first + 1)
        weight = sum(rarity[term] for term in sorted(set().union(*held[first:stop])))
        runs.append((weight, ends[stop - 1] - start > width / 2, -start, ends[stop - 1]))
    *_, start, end = max(runs)
    return _part(hit, -start, end, width)


def _part(hit: Hit, start: int, end: int, width: int) -> Hit:
    text = cut_at_a_word(hit.text[start:end], int(width * _LEEWAY))
    first = hit.start + start
    return replace(hit, text=text, start=first, end=first + len(text.removesuffix("…")))
