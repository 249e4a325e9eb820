"""How a new statement stands to an old one, in Portuguese and English, with no model to load.

`reading` turns each statement into `parts`, and `comparison` pairs them off. A small `network` gives odds
from the comparison's `features`. The `verdict` follows them, unless `retiring` or `merging` forbids it.
"""

from soneca.host.locale import tr
from soneca.judges.relation.comparison import Comparison
from soneca.judges.relation.features import features_of
from soneca.judges.relation.marking import cues_in
from soneca.judges.relation.network import network
from soneca.judges.relation.parts import VALUES
from soneca.judges.relation.reading import read
from soneca.judges.relation.verdict import Relation, Verdict, judge, unrelated
from soneca.judges.relation.wording import CHANGES, HEDGES, Cue
from soneca.language.cues import Words
from soneca.language.entities import keys_for
from soneca.language.terms import terms

_MOST_TERMS = 48


def relate(old: str, new: str) -> Verdict:
    """Whether `new` repeats `old`, replaces it, may do either, or leaves it alone.

    No embedder takes part: as a feature, the cosine moved the classifier's AUC by only 0.01.
    """
    if old.split() == new.split():
        return Verdict(Relation.SAME, 1.0, tr("the same words", "as mesmas palavras"))
    pair = Comparison(read(old), read(new))
    if not pair.touches:
        return unrelated(1.0)
    return judge(pair, network().odds(features_of(pair)))


def tells_of_a_change(text: str) -> bool:
    """Whether a text says outright that something has changed. Far cheaper than `relate`."""
    cues, _, denies_change = cues_in(Words(f"{text.strip()}."))
    return bool(cues & CHANGES - {Cue.NEW}) and not (denies_change or cues & HEDGES)


def given_up(text: str) -> list[str]:
    """The names and amounts that a statement says were left behind, as it writes them."""
    parts = read(text).parts if tells_of_a_change(text) else ()
    return [part.written for part in parts if part.dropped and part.sort in VALUES]


def lookup_terms(text: str) -> list[str]:
    """Index terms that fetch what `text` may repeat or replace: its own first, then other words for them."""
    meanings = (part.meaning for part in read(text).parts if part.meaning)
    others = [*keys_for(text), *(head for meaning in meanings for head in meaning.heads)]
    return list(dict.fromkeys(terms(" ".join([text, *others]))))[:_MOST_TERMS]


__all__ = ["Relation", "Verdict", "given_up", "lookup_terms", "relate", "tells_of_a_change"]
