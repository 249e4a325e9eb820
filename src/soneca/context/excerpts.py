"""Cutting a passage down to the part that a prompt asks about."""

from bisect import bisect_right
from dataclasses import replace

from soneca.context.desk import SENTENCE
from soneca.language.terms import terms
from soneca.model.search import Hit

_NARROW = 240  # characters


def narrowed_to(said: set[str], hit: Hit) -> Hit:
    """The sentences of a passage that hold most of the prompt's terms. A runner-up only has to be a lead."""
    spans = [sentence.span() for sentence in SENTENCE.finditer(hit.text)]
    if len(hit.text) <= _NARROW * 1.2 or not spans:
        return hit
    held = [said.intersection(terms(hit.text[start:end])) for start, end in spans]
    ends = [end for _, end in spans]
    runs = []
    for first, (start, _) in enumerate(spans):
        stop = bisect_right(ends, start + _NARROW, lo=first + 1)
        end = ends[stop - 1]
        runs.append((len(set().union(*held[first:stop])), end - start > _NARROW / 2, -start, end))
    *_, start, end = max(runs)
    return replace(hit, text=hit.text[-start:end], start=hit.start - start, end=hit.start + end)
