"""The sentences of an episode that could stand in an item, reworded just enough to stand alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from soneca.knowledge.compiler.at_once import is_prompt
from soneca.knowledge.compiler.cues import reports, statements
from soneca.knowledge.compiler.drafting import listed, prose, shorten
from soneca.knowledge.compiler.episodes import Episode
from soneca.knowledge.compiler.sentences import Sentence
from soneca.knowledge.compiler.statements import asserted
from soneca.knowledge.findings import LONGEST_ITEM

CODE = re.compile(r"`[^`]+`|\b[A-Za-z]+[a-z][A-Z]\w+|\b\w+_\w+|(?<!\w)--\w[\w-]+|\b\w+\.[a-z]{2,4}\b")
_AFTER_PREAMBLE = re.compile(r" ?[,:!.–—-] ")
_FOLDERS = re.compile(r"(?<![\w/.~:-])(?:[\w.-]+/){2,}(?=[\w-]+/[\w-]+\.\w+)")
_FEWEST_TERMS = 4
_LONGEST_TITLE = 60
_MOST_SYMBOLS = 0.12


@dataclass(frozen=True, eq=False)
class Remark:
    said: Sentence
    covers: tuple[Sentence, ...]  # the sentences of the turn that it is made from
    needs: "Remark | None" = None  # the remark that its "this" or "it" points to
    dangles: bool = False  # it led into a block of code, which is left out

    @property
    def text(self) -> str:
        return shorten(prose([self.said.text]))


def remarks_in(episode: Episode) -> list[Remark]:
    remarks: list[Remark] = []
    for turn in episode.turns:
        sentences = episode.said.get(turn.key, [])
        remarks += _remarks(sentences, is_prompt(turn))
    return remarks


def _remarks(sentences: Sequence[Sentence], by_person: bool) -> Iterator[Remark]:
    entries: dict[Sentence, list[Sentence]] = {}
    for sentence in sentences:
        if sentence.marker and sentence.under:
            entries.setdefault(sentence.under, []).append(sentence)
    last: Remark | None = None
    for sentence in sentences:
        before, last = last, None
        said = _stated(sentence) if by_person else _reported(sentence)
        if said is None:
            continue
        covers = (sentence,)
        listing = entries.get(sentence, [])
        opens_list = bool(listing) and (sentence.is_heading or said.text.endswith(":"))
        if opens_list:
            if len(said.terms) < _FEWEST_TERMS or any(entry.asks for entry in listing):
                continue
            said = replace(said, text=listed(said.text, listing))
            covers += tuple(entry for entry in listing if entry.text.rstrip(".;:,") in said.text)
        elif sentence.is_heading:
            continue
        elif sentence.marker and (title := _title(sentence)):
            said = replace(said, text=f"{title}: {said.text}")
        leans = said.has(statements.LEANS_BACK)
        if (before or not leans) and _is_prose(said):
            said = replace(said, text=_FOLDERS.sub("", said.text))
            last = Remark(said, covers, before if leans else None, dangles=said.text.endswith(":"))
            yield last


def _stated(sentence: Sentence) -> Sentence | None:
    said = None if sentence.asks else asserted(sentence)
    return None if said is None or said.has(statements.ORDER) or len(said.text) > LONGEST_ITEM else said


def _reported(sentence: Sentence) -> Sentence | None:
    said = sentence
    while (opener := reports.PREAMBLE.find(said.words)) and _AFTER_PREAMBLE.match(said.text, opener.end):
        said = said.part(opener.end + 2)
    if said.asks or said.has(reports.NARRATES) or said.has(reports.STATUS) and not said.has(reports.CAUSE):
        return None
    return said


def _title(entry: Sentence) -> str:
    """The file or function that a list is about, which its entries leave unsaid."""
    under = entry.under
    if under is None or len(under.text) > _LONGEST_TITLE or not (name := CODE.search(under.text)):
        return ""
    return "" if name[0] in entry.text else name[0]


def _is_prose(said: Sentence) -> bool:
    symbols = sum(map(said.text.count, '{}=<>|"→'))
    return len(said.terms) >= _FEWEST_TERMS and symbols <= _MOST_SYMBOLS * len(said.text) / 3 + 2
