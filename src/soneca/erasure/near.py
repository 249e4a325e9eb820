"""What is close to a topic without naming it, for a person to pick from."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches

from soneca.language.entities import entities_in
from soneca.language.terms import STOP_WORDS, fold, terms
from soneca.language.topics import Topic, words_of
from soneca.model.search import Hit, Query
from soneca.recall import embedding, indexing
from soneca.recall.search import search
from soneca.recall.settings import SearchSettings
from soneca.store.access import Access

_WORD = re.compile(r"[^\W\d_]{3,30}")
_MOST_WORDS, _MOST_HITS, _HITS_READ = 12, 8, 40
_ALIKE = 0.78
_EMBEDDED_FIRST = 500  # passages
_MOST_COMPARED, _TRANSLATIONS = 400, 3
_STANDING_OUT = 3.0  # standard deviations above the other words


def near(
    access: Access, asked: str, topic: Topic, vocabulary: Collection[str]
) -> tuple[list[str], list[Hit]]:
    """Words of this memory that may mean the same, and turns and items that may be about it."""
    # A topic that is about to be erased is not sent to another machine.
    keywords_only = bool(access.settings.section(SearchSettings).embedder_url)
    if not keywords_only:
        indexing.index(access, _EMBEDDED_FIRST, fetch=False)
    found = search(access, Query(text=asked, limit=_HITS_READ, history=True, keywords_only=keywords_only))
    # Without a model, a hit that shares no word with the topic only stands beside one that does.
    has_meaning = not keywords_only and embedding.embedder_of(access) is not None
    stems = set(terms(asked))
    akin_hits = (hit for hit in found if has_meaning or not stems.isdisjoint(terms(hit.text)))
    hits = [hit for hit in akin_hits if not topic.is_in(hit.text)]
    words = [] if keywords_only else _translations(access, asked, hits)
    aliases = (alias for entity in entities_in(asked) for alias in (entity.name, *entity.aliases))
    words += [alias for alias in aliases if all(word in vocabulary for word in words_of(alias))]
    for word in set(words_of(asked)) - STOP_WORDS:
        stem = terms(word)
        akin = sorted(other for other in vocabulary if other[:3] == word[:3])
        words += [other for other in akin if terms(other) == stem]
        words += get_close_matches(word, akin, cutoff=_ALIKE)
    return [word for word in dict.fromkeys(words) if not topic.is_in(word)][:_MOST_WORDS], hits[:_MOST_HITS]


def _translations(access: Access, asked: str, hits: Sequence[Hit]) -> list[str]:
    """Return the hits' words that embed unusually close to the topic, as its translations do."""
    said = dict.fromkeys(word.lower() for hit in hits for word in _WORD.findall(hit.text))
    words = [word for word in said if fold(word) not in STOP_WORDS][:_MOST_COMPARED]
    embedder = embedding.embedder_of(access)
    if embedder is None or len(words) < 2:
        return []
    vectors = embedder.embed([asked, *words])
    nearness = vectors[1:] @ vectors[0]
    ranked = nearness.argsort()[::-1]
    others = nearness[ranked[min(_TRANSLATIONS, len(words) - 1) :]]
    least = others.mean() + _STANDING_OUT * others.std()
    return [words[place] for place in ranked[:_TRANSLATIONS] if nearness[place] > least]
