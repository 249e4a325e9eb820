"""The alternatives that an agent offers, and which of them a reply picks."""

import re
from collections.abc import Sequence

from soneca.judges.compiler.cues import replies, reports
from soneca.judges.compiler.drafting import listed, prose
from soneca.judges.compiler.sentences import Sentence

_LONGEST_BARE_CHOICE = 4  # terms
_NAMED = re.compile(r"(?i)(?:option|op[cç][aã]o|approach|abordagem|alternativ[ae]) (\d|[a-d])\b[\s:.)–—-]*")
_INLINE = re.compile(r"(?:^|(?<=[ :]))\(?([1-9a-d])\) ")
# "A" and "a" are also articles, so they name an option only where no article could stand.
_LABEL = re.compile(
    r"(?<![\w.-])(?:[1-9]|[B-Dbc]|(?<=\w )A|^A(?=$|[,.!])|(?<=ion )a|(?<=[aã]o )a$)(?![\w-]|\.\d)"
)
_VERDICT = re.compile(r"(?i) ?\((?:recommended|simplest|recomendad[oa]|preferred)[^)]*\)")


def options_in(offered: Sequence[Sentence]) -> dict[str, Sentence]:
    """The last set of alternatives in a turn, by label, however it is laid out."""
    named: dict[str, Sentence] = {}
    for said in offered:
        if found := _NAMED.match(said.text):
            named.setdefault(found[1].lower(), said.part(found.end()))
    for options in (named, _numbered(offered), *map(_inline, reversed(offered))):
        if len(options) > 1:
            return options
    return {}


def _numbered(offered: Sequence[Sentence]) -> dict[str, Sentence]:
    options: dict[str, Sentence] = {}
    line = -1
    for said in offered:
        if said.marker.isalnum() and said.line != line:
            options = {} if said.marker.lower() in ("1", "a") else options
            options[said.marker.lower()], line = said, said.line
    # A list of what was done offers nothing.
    return {} if any(said.has(reports.DID) for said in options.values()) else options


def _inline(said: Sentence) -> dict[str, Sentence]:
    if marks := list(_INLINE.finditer(said.text)):
        ends = [mark.start() for mark in marks[1:]] + [len(said.text)]
        return {mark[1]: bare(said.part(mark.end(), end)) for mark, end in zip(marks, ends, strict=True)}
    if (opener := replies.PROPOSES.find(said.words)) and (split := replies.ALTERNATIVE.find(said.words)):
        return {"1": said.part(opener.end, split.start), "2": bare(said.part(split.end))}
    return {}


def bare(said: Sentence) -> Sentence:
    """Without the "or" or the question mark that it ends in."""
    return said.part(0, len(re.sub(r"(?:,? (?:or|ou)|\?)$", "", said.text)))


def picked(answer: Sentence, options: dict[str, Sentence], *, by_name: bool) -> list[Sentence]:
    """By number, by letter, by place or, with `by_name`, by a word that only one of them holds."""
    if not options or answer.has(replies.DROPS):
        return []
    is_bare = sum(not term.isdigit() for term in answer.terms) <= _LONGEST_BARE_CHOICE
    labels = dict.fromkeys(label for label in map(str.lower, _LABEL.findall(answer.text)) if label in options)
    if labels and (is_bare or _NAMED.search(answer.text)):
        return [options[label] for label in labels]
    if not is_bare:
        return []
    places = [replies.ORDINALS[word] for word in answer.words.words if word in replies.ORDINALS]
    if places and places[0] < len(options):
        return [list(options.values())[places[0]]]
    named = [said for said in options.values() if said.terms & answer.terms]
    return named if by_name and answer.has(replies.CHOOSES) and len(named) == 1 else []


def described(chosen: Sequence[Sentence], offered: Sequence[Sentence]) -> tuple[str, list[Sentence]]:
    """The choice in words, and the sentences that they come from."""
    option = chosen[0]
    if len(chosen) > 1:
        topic = option.under.without(replies.PRESENTS) if option.under else None
        if topic and len(topic.terms) > 2 and not (topic.has(reports.COUNTS) or topic.has(replies.OFFERS)):
            return prose([listed(topic.text, chosen)]), list(chosen)
        return prose(said.text for said in chosen), list(chosen)
    details = []
    for said in offered:
        if said.start > option.start and _NAMED.match(said.text):
            break
        belongs = said.line == option.line or (said.under and said.under.start == option.start)
        is_aside = said.asks or any(map(said.has, (reports.ASIDE, reports.NARRATES, replies.PROPOSES)))
        if said.start > option.start and belongs and not is_aside:
            details.append(said)
    title = _VERDICT.sub("", option.text)
    return prose([listed(title, details) if details else title]), [option, *details]
