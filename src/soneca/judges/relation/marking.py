"""Which cues a statement holds, and where."""

from typing import NamedTuple

from soneca.judges.relation.small_words import BREAKS
from soneca.judges.relation.wording import ACTS, CHANGES, CUES, Cue
from soneca.language.cues import CueMatch, Words

# These cues use their words up. Those of the others are content as well: "tomorrow", "worked".
_SPENT = CHANGES | {Cue.REJECTS, Cue.CONTINUES, Cue.EXPLAINS}
_OPENING_WORDS = 4


class Marks(NamedTuple):
    cues: set[Cue]
    spent: dict[int, tuple[Cue, int]]  # by its first word, the longest cue there and the word after it
    denies_change: bool


def cues_in(line: Words) -> Marks:
    cues: set[Cue] = set()
    spent: dict[int, tuple[Cue, int]] = {}
    denies_change = False
    for cue, phrases in CUES.items():
        for match in phrases.matches(line):
            if cue in ACTS and (match.negated or line.words[match.first - 1] in ("nothing", "nada")):
                denies_change = True
            elif cue == Cue.HAS and (match.stop in spent or line.words[match.stop] in ("to", "que")):
                continue  # "has moved", "has to"
            elif cue == Cue.QUITS and _is_a_ceiling(line.words, match):
                continue
            elif not (cue == Cue.ADDS and _is_in_an_afterthought(line.words, match)):
                cues.add(cue)
                if cue in _SPENT and match.stop >= spent.get(match.first, (cue, 0))[1]:
                    spent[match.first] = cue, match.stop
    return Marks(cues, spent, denies_change)


def _is_a_ceiling(words: list[str], match: CueMatch) -> bool:
    """In "no more than 5" and "não tem mais de 5", nothing has ended."""
    last, link, after = (*words[match.stop - 1 : match.stop + 2], ".", ".")[:3]
    return last in ("more", "mais") and (link in ("than", "que") or (link == "de" and after[0].isdigit()))


def _is_in_an_afterthought(words: list[str], match: CueMatch) -> bool:
    ends_a_clause = not BREAKS.isdisjoint(words[match.stop - 1 : match.stop + 1])
    return "," in words[_OPENING_WORDS : match.first] and not ends_a_clause
