"""The sentences of an episode that could stand in an item, reworded just enough to stand alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from soneca.judges.compiler.at_once import is_prompt
from soneca.judges.compiler.classifying import asserted
from soneca.judges.compiler.cues import replies, reports, statements
from soneca.judges.compiler.drafting import files_in, listed, prose
from soneca.judges.compiler.episodes import Episode
from soneca.judges.compiler.sentences import Sentence
from soneca.judges.findings import LONGEST_ITEM

CODE = re.compile(r"`[^`]+`|\b[A-Za-z]+[a-z][A-Z]\w+|\b\w+_\w+|(?<!\w)--\w[\w-]+|\b\w+\.[a-z]{2,4}\b")
_AFTER_PREAMBLE = re.compile(r" ?[,:!.–—-] ")
_FOLDERS = re.compile(r"(?<![\w/.~:-])(?:[\w.-]+/){2,}(?=[\w-]+/[\w-]+\.\w+)")
_LABEL = re.compile(r"^(?:[A-Z][a-z]+ )?(?:[Ii]nsight|[Pp]oint|[Dd]iscovery|[Bb]ehaviou?r|[Rr]ationale): ")
_NO_SUBJECT = re.compile(r"[A-Z][a-z-]+[^s\W]s (?:an?|the|that|it|to|all) ")
_LINE_NUMBER = re.compile(r"(?:\w+ ){0,2}(?:[Ll]ines?|[Ll]inhas?) \d")
_FEWEST_TERMS = 4
_LONGEST_TITLE = 60
_LONGEST_LIST = 4
_MOST_SYMBOLS = 0.03


@dataclass(frozen=True, eq=False)
class Remark:
    said: Sentence
    position: int  # among the sentences of its turn
    covers: tuple[Sentence, ...]  # the sentences of the turn that it is made from
    needs: "Remark | None" = None  # the remark that its "this" or "it" points to
    title: str = ""  # what its list is about, if it leaves that unsaid


def wording(remarks: Sequence[Remark]) -> str:
    """The remarks as one text, in which entries of the same list share their title."""
    parts = []
    for title, group in groupby(remarks, key=lambda remark: remark.title):
        texts = [_LABEL.sub("", remark.said.text) for remark in group]
        parts += [f"{title}: {'; '.join(text.rstrip('.:') for text in texts)}"] if title else texts
    return prose(parts)


def remarks_in(episode: Episode) -> list[Remark]:
    remarks: list[Remark] = []
    for turn in episode.turns:
        sentences = episode.said.get(turn.key, [])
        found = _remarks(sentences, is_prompt(turn))
        # Until the work is done and reported, an imperative or a proposal is only an intention.
        is_done = is_prompt(turn) or (sentences is episode.report and episode.changed)
        remarks += (
            remark
            for remark in found
            if is_done or not _is_intention(remark.said, sentences is episode.report)
        )
    return remarks


def _remarks(sentences: Sequence[Sentence], by_person: bool) -> Iterator[Remark]:
    entries: dict[Sentence, list[Sentence]] = {}
    for before, sentence in pairwise(sentences):
        if sentence.marker and sentence.under and sentence.line != before.line:
            entries.setdefault(sentence.under, []).append(sentence)
    last: Remark | None = None
    for position, sentence in enumerate(sentences):
        previous, last = last, None
        said = _stated(sentence) if by_person else _reported(sentence)
        whole = said and _completed(said, entries.get(sentence, []))
        if not whole or not _is_prose(whole):
            continue
        leans = whole.has(statements.LEANS_BACK) or whole.has(reports.CONTINUES)
        title = _title(whole)
        if sentence.marker and not title and _NO_SUBJECT.match(whole.text):
            continue
        if previous or not leans:
            covers = (
                sentence,
                *(entry for entry in entries.get(sentence, []) if entry.text[:-1] in whole.text),
            )
            whole = replace(whole, text=_FOLDERS.sub("", whole.text))
            last = Remark(whole, position, covers, previous if leans else None, title)
            yield last


def _completed(said: Sentence, entries: Sequence[Sentence]) -> Sentence | None:
    """A line with the short list that it opens. None if it is only half of something."""
    if said.is_heading or (not entries and said.text.endswith(":") and said.has(reports.TRAILS_OFF)):
        return None
    if not (entries and said.text.endswith(":")):
        return said
    text = listed(said.text, entries)
    is_short = len(entries) <= _LONGEST_LIST and entries[-1].text[:-1] in text
    stands_alone = (
        len(said.terms) > 2
        and not said.has(reports.COUNTS)
        and all(_reported(entry) and not entry.is_heading for entry in entries)
    )
    return replace(said, text=text) if is_short and stands_alone else None


def _stated(sentence: Sentence) -> Sentence | None:
    """Only how the person wants things to be: the rest of a prompt is a request or a symptom."""
    said = None if sentence.asks or sentence.marker else asserted(sentence)
    if said is None or said.has(statements.ORDER) or len(said.text) > LONGEST_ITEM:
        return None
    return said if said.has(reports.SETTLES) else None


def _reported(sentence: Sentence) -> Sentence | None:
    said = sentence
    while (opener := reports.PREAMBLE.find(said.words)) and _AFTER_PREAMBLE.match(said.text, opener.end):
        said = said.part(opener.end + 2)
    said = said.without(reports.CONNECTIVE)
    if said.asks or any(map(said.has, (reports.NARRATES, reports.SUPPOSES, reports.ADDRESSES))):
        return None
    if (
        said.is_under(reports.ASIDE)
        or said.is_under(reports.LEFT_OPEN)
        or said.has(reports.BOOKKEEPING)
        or (said.has(reports.STATUS) and not said.has(reports.CAUSE) and not said.has(reports.MENDED))
    ):
        return None
    return said


def _title(entry: Sentence) -> str:
    under = entry.under
    if not entry.marker or under is None or CODE.match(entry.text):
        return ""
    if paths := files_in(under.text):
        return "" if paths[0] in entry.text else f"`{_FOLDERS.sub('', paths[0])}`"
    said = _reported(under)
    if said is None or len(said.text) > _LONGEST_TITLE or len(said.terms) < 2:
        return ""
    return "" if said.has(reports.COUNTS) or said.has(statements.LEANS_BACK) else said.text.rstrip(":.")


def _is_prose(said: Sentence) -> bool:
    symbols = sum(map(said.text.count, '{}=<>|"→×'))
    is_clause = said.text.count(" ") >= _FEWEST_TERMS - 1 and len(said.terms) >= _FEWEST_TERMS - 1
    return is_clause and not _LINE_NUMBER.match(said.text) and symbols <= 2 + _MOST_SYMBOLS * len(said.text)


def _is_intention(said: Sentence, is_last_word: bool) -> bool:
    # In the middle of the work, "Now the router:" leads into a tool call.
    leads_on = said.words.words[0] in ("now", "agora")
    return said.has(reports.TO_DO) or said.has(replies.PROPOSES) or (leads_on and not is_last_word)
