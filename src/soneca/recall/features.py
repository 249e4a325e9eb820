"""The numbers that the ranker sees of each candidate. None tells one body of data from another by name."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from soneca.language.passages import Trait
from soneca.recall.arrays import TINY, Floats, Ints
from soneca.recall.candidates import Candidates, nearness, within
from soneca.recall.catalog import NOBODY
from soneca.recall.meaning import Meaning

Features = dict[str, Floats]

_REACH = 6
_NEIGHBOURS = {"second_previous": -2, "previous": -1, "next": 1, "second_next": 2}
# How much each turn from six before to six after counts. An answer leans on the question before it.
_NEAR: Floats = np.array([0, 0, 0, 0, 0.5, 1, 1, 0.5, 0, 0, 0, 0, 0], np.float32)
_WIDE: Floats = np.bartlett(2 * _REACH + 3)[1:-1].astype(np.float32)
_TRAITS = [trait for trait in Trait if trait is not Trait.SECOND_HAND]
_TRAIT_NAMES, _TRAIT_BITS = [trait.name.lower() for trait in _TRAITS], np.array(_TRAITS)[:, None]


def features_of(found: Candidates) -> Features:
    """An array for each name. Names that start with "meaning" are there only when vectors are."""
    around = found.catalog.around(found.entries, _REACH)
    features = _shape(found, around) | _keywords(found, around) | _asked(found)
    if found.meaning:
        features |= _meaning(found, found.meaning, around)
    return features


def _shape(found: Candidates, around: Ints) -> Features:
    """What the candidate is like, whatever was asked."""
    catalog, entries = found.catalog, found.catalog.entries
    traits, sizes = _at(entries.traits, around), _at(entries.size, around)
    is_turn = ~entries.is_item[found.entries]
    features = dict(zip(_TRAIT_NAMES, traits[:, _REACH] & _TRAIT_BITS > 0, strict=True))
    opener, closer = _exchange(found)
    return _floats(
        **features,
        # A short turn is often chatter. A short item is a good item.
        size=np.where(is_turn, sizes[:, _REACH], 5.5),
        relative_size=(sizes[:, _REACH] - catalog.usual_size) * is_turn,
        usual_size=np.where(is_turn, catalog.usual_size, 5.5),
        position=np.log1p(np.minimum(entries.position[found.entries], 100)),
        concludes=(closer == found.entries) & (opener != closer),
        exchange_size=np.log1p(entries.position[closer] - entries.position[opener]),
        previous_size=sizes[:, _REACH - 1],
        next_size=sizes[:, _REACH + 1],
        previous_asks=traits[:, _REACH - 1] & Trait.ASKS > 0,
        previous_by_user=traits[:, _REACH - 1] & Trait.BY_USER > 0,
        next_by_user=traits[:, _REACH + 1] & Trait.BY_USER > 0,
    )


def _keywords(found: Candidates, around: Ints) -> Features:
    keywords, entries = found.keywords, found.catalog.entries
    counts = keywords.counts(around)
    own = counts[..., _REACH]
    lengths: Floats = _at(entries.terms, around) / np.float32(found.catalog.usual_terms)
    scores = _at(keywords.of_entries, around)
    score = scores[:, _REACH]
    top = score.max() + TINY
    opener, closer = _exchange(found)
    near, wide = counts @ _NEAR, counts @ _WIDE
    return _floats(
        passage=score / top,
        passage_absolute=score / keywords.whole,
        passage_rank=_rank(score),
        opening=keywords.of_passages[entries.first[found.entries]] / top,
        **{
            f"passage_{name}": np.minimum(scores[:, _REACH + step] / top, 1)
            for name, step in _NEIGHBOURS.items()
        },
        passage_opener=np.minimum(keywords.of_entries[opener] / top, 1),
        passage_closer=np.minimum(keywords.of_entries[closer] / top, 1),
        near=_relative(keywords.bm25(near, lengths @ _NEAR / _NEAR.sum())),
        wide=_relative(keywords.bm25(wide, lengths @ _WIDE / _WIDE.sum())),
        session_best=_best_in_session(found, score) / top,
        coverage=keywords.coverage(own),
        near_coverage=keywords.coverage(np.ceil(near)),
        wide_coverage=keywords.coverage(np.ceil(wide)),
        query_known=np.full(len(score), keywords.known / keywords.whole),
        query_matched=np.full(len(score), top / keywords.whole),
        query_hits=np.full(len(score), np.minimum(own, 1).sum(axis=0).max() ** 0.5),
        memory_size=np.full(len(score), np.log(min(len(found.catalog), 300))),
        query_terms=np.full(len(score), np.log1p(min(len(own), 24))),
    )


def _asked(found: Candidates) -> Features:
    """Whether it is from the person and the time that the query names."""
    question, entries = found.question, found.catalog.entries
    speakers, moments = entries.speaker[found.entries], entries.at[found.entries]
    named = (speakers[:, None] == np.array(question.speakers, np.int64)).any(axis=1)
    near = nearness(question.dates, moments) if question.dates else np.zeros(len(moments))
    return _floats(
        named=named,
        named_first=speakers == (question.speakers or (NOBODY,))[0],
        another_named=~named & (speakers > 0) & bool(question.speakers),
        near_date=near,
        within_dates=within(question.dates, moments),
        off_date=(1 - near) * bool(question.dates),
    )


def _meaning(found: Candidates, meaning: Meaning, around: Ints) -> Features:
    scores = _at(meaning.of_entries, around)
    score = scores[:, _REACH]
    opener, closer = _exchange(found)
    return _floats(
        meaning=score,
        meaning_opener=meaning.of_entries[opener],
        meaning_closer=meaning.of_entries[closer],
        meaning_best=np.full(len(score), score.max()),
        meaning_gap=score - score.max(),
        meaning_rank=_rank(score),
        meaning_wide=scores @ _WIDE / _WIDE.sum(),
        meaning_session_best=_best_in_session(found, score) - score.max(),
        **{f"meaning_{name}": scores[:, _REACH + step] for name, step in _NEIGHBOURS.items()},
        meaning_absolute=meaning.absolute(found.passages),
        meaning_opening=meaning.standard(meaning.of_passages[found.catalog.entries.first[found.entries]]),
    )


def _exchange(found: Candidates) -> tuple[Ints, Ints]:
    """What the person asked and how the reply ended, which an agent's many turns can set far apart."""
    opener = found.catalog.entries.opener[found.entries]
    return opener, found.catalog.entries.closer[opener]


def _at(values: NDArray[Any], entries: Ints) -> NDArray[Any]:
    return np.where(entries == NOBODY, 0, values[entries])


def _relative(scores: Floats) -> Floats:
    return scores / float(scores.max() + TINY)


def _rank(scores: Floats) -> Floats:
    """The logarithm of how many are at least as good. No match at all ranks last of a long list."""
    ranks = len(scores) - np.searchsorted(np.sort(scores), scores)
    return np.log(np.where(scores > 0, np.minimum(ranks, 100), 100), dtype=np.float32)


def _best_in_session(found: Candidates, scores: Floats) -> Floats:
    entries = found.catalog.entries
    sessions, is_turn = entries.session[found.entries], ~entries.is_item[found.entries]
    highest = np.full(len(found.catalog.sessions), -np.inf, np.float32)
    np.maximum.at(highest, sessions[is_turn], scores[is_turn])
    return np.where(is_turn, highest[sessions], scores)


def _floats(**columns: ArrayLike) -> Features:
    return {name: np.asarray(column, np.float32) for name, column in columns.items()}
