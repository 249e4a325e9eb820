"""Decisions that nobody announces: a proposal and a yes, a choice among options, an approved plan."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from soneca.knowledge.compiler.cues import replies as cues
from soneca.knowledge.compiler.cues import reports, statements
from soneca.knowledge.compiler.drafting import draft, listed, prose
from soneca.knowledge.compiler.sentences import Sentence, sentences_of, terms_of
from soneca.knowledge.findings import LONGEST_ITEM, Draft

from soneca.model.item import Kind
from soneca.model.turn import Message

_LONGEST_BARE_CHOICE = 5
_LONGEST_REPLY = 16  # words; a longer sentence says something of its own
_LONGEST_BARE_YES = 3  # terms
_NAMED_OPTION = re.compile(
    r"(?i)(?:option|op[cç][aã]o|approach|abordagem|alternativ[ae]) (\d|[a-d])\b[\s:.)–—-]*"
)
_INLINE_OPTION = re.compile(r"(?:^|(?<=[ :]))\(?([1-9a-d])\) ")
_LABEL = re.compile(
    r"(?<![\w.-])(?:[1-9]|[B-Dbc]|(?<=\w )A|^A(?=$|[,.!])|(?<=ion )a|(?<=[aã]o )a$)(?![\w-]|\.\d)"
)
_VERDICT = re.compile(r"(?i) ?\((?:recommended|simplest|recomendad[oa]|preferred)[^)]*\)")
_PLAN_TITLE = re.compile(r"(?i)^(?:implementation )?plano?\b[^:]{0,20}: *")


@dataclass(frozen=True)
class _Option:
    label: str
    said: Sentence


def agreement_in(reply: Sequence[Sentence], proposal: Message, *, by_name: bool = True) -> Draft | None:
    """The decision made by answering `proposal` with `reply`. `by_name` lets a word pick an option."""
    if not reply or len(reply[0].words.words) > _LONGEST_REPLY:
        return None
    answer = reply[0]
    if answer.asks or answer.has(statements.QUESTION) or any(said.has(cues.HOLDS_BACK) for said in reply[:2]):
        return None
    if not (
        answer.affirms(cues.ACCEPTS)
        or answer.has(cues.CHOOSES)
        or len(answer.words.words) <= _LONGEST_BARE_CHOICE
    ):
        return None
    offered = sentences_of(proposal)
    if chosen := _chosen(answer, _options(offered), by_name):
        text, evidence = _described(chosen, offered)
    elif answer.affirms(cues.ACCEPTS) and (proposed := _proposed(offered, answer)):
        text, evidence = prose(said.text for said in proposed), proposed
    else:
        return None
    if len(terms_of(evidence)) < 2:
        return None
    return draft(Kind.DECISION, text, [evidence[0], answer, *evidence[1:]], by=answer.message)


def plan_in(plan: Message) -> Draft | None:
    """An approved plan as one decision: its title, its approach and, if there is room, its reason."""
    sentences = sentences_of(plan)
    title = next((said for said in sentences if said.is_heading), None)
    body = [said for said in sentences if not said.is_heading and not said.text.endswith(":")]
    approach = [said for said in body if said.under and said.under.has(reports.APPROACH)]
    reason = [said for said in body if said.under and said.under.has(reports.BACKGROUND)]
    chosen = [title.part(len(title.text) - len(_PLAN_TITLE.sub("", title.text)))] if title else []
    if chosen and len(chosen[0].terms) < 2:
        chosen = []
    for said in (approach[:1] + reason[:2] + approach[1:3]) or body[:3]:
        if len(chosen) < 2 or len(prose(part.text for part in [*chosen, said])) <= LONGEST_ITEM:
            chosen.append(said)
    # A plan to fix a list of faults is work, not a decision.
    if not chosen or (chosen[0].has(reports.FIXES_A_LIST)):
        return None
    return draft(Kind.DECISION, prose(said.text for said in chosen), chosen)


def _options(offered: Sequence[Sentence]) -> list[_Option]:
    """The last set of alternatives in a turn, however it is laid out."""
    named = [
        _Option(found[1].lower(), said.part(found.end()))
        for said in offered
        if (found := _NAMED_OPTION.match(said.text))
    ]
    if len(named) > 1:
        return named
    numbered: list[_Option] = []
    for said in offered:
        if said.marker.isalnum() and not (numbered and numbered[-1].said.line == said.line):
            numbered = [] if said.marker.lower() in ("1", "a") else numbered
            numbered.append(_Option(said.marker.lower(), said))
    if len(numbered) > 1:
        return numbered
    for said in reversed(offered):
        if len(marks := list(_INLINE_OPTION.finditer(said.text))) > 1:
            ends = [mark.start() for mark in marks[1:]] + [len(said.text)]
            return [
                _Option(mark[1], _bare(said.part(mark.end(), end)))
                for mark, end in zip(marks, ends, strict=True)
            ]
        if (opener := cues.PROPOSES.find(said.words)) and (split := cues.ALTERNATIVE.find(said.words)):
            return [
                _Option("1", said.part(opener.end, split.start)),
                _Option("2", _bare(said.part(split.end))),
            ]
    return []


def _bare(said: Sentence) -> Sentence:
    return said.part(0, len(re.sub(r"(?:,? (?:or|ou)|\?)$", "", said.text)))


def _chosen(answer: Sentence, options: Sequence[_Option], by_name: bool) -> list[Sentence]:
    if not options:
        return []
    by_label = {option.label: option.said for option in reversed(options)}
    if labelled := [
        by_label[label] for found in _LABEL.findall(answer.text) if (label := found.lower()) in by_label
    ]:
        return [] if answer.has(cues.DROPS) else list(dict.fromkeys(labelled))
    places = [cues.ORDINALS[word] for word in answer.words.words if word in cues.ORDINALS]
    if (
        places
        and places[0] < len(options)
        and len(answer.terms) <= _LONGEST_BARE_YES
        and not answer.has(cues.DROPS)
    ):
        return [options[places[0]].said]
    if by_name and answer.has(cues.CHOOSES) and len(answer.words.words) <= _LONGEST_REPLY // 2:
        # By name, as in "pode ser o Redis".
        named = [option.said for option in options if option.said.terms & answer.terms]
        return named if len(named) == 1 else []
    return []


def _described(chosen: Sequence[Sentence], offered: Sequence[Sentence]) -> tuple[str, list[Sentence]]:
    if len(chosen) > 1:
        opening = chosen[0].under
        topic = opening.without(cues.PRESENTS) if opening else None
        if topic and len(topic.terms) > 2 and not topic.has(reports.COUNTS):
            return prose([listed(topic.text, chosen)]), list(chosen)
        return prose(said.text for said in chosen), list(chosen)
    [option] = chosen
    title = _VERDICT.sub("", option.text)
    others = (said.start for said in offered if said.start > option.start and _NAMED_OPTION.match(said.text))
    end = next(others, len(option.message.text))
    details = [
        said
        for said in offered
        if said.start > option.start
        and said.start < end
        and (said.line == option.line or (said.under and said.under.start == option.start))
        and not (said.asks or said.has(reports.ASIDE) or said.has(reports.NARRATES))
    ]
    return prose([listed(title, details) if details else title]), [option, *details]


def _proposed(offered: Sequence[Sentence], answer: Sentence) -> list[Sentence]:
    """What a plain yes agrees to: the last proposal of substance, and its reason."""
    for position in reversed(range(len(offered))):
        said = offered[position]
        opener = cues.PROPOSES.find(said.words)
        if opener is None or said.is_heading or said.has(cues.ALTERNATIVE) and said.asks:
            continue
        what = _bare(said.part(opener.end))
        if what.has(cues.ERRAND) or len(what.terms) < 2:
            continue
        # "Ok, now add a test" opens a new request; it does not answer this one.
        rest = answer.without(cues.ACCEPTS)
        if rest.terms and not rest.terms & what.terms and not _is_only_yes(rest):
            return []
        topic = said.part(0, opener.start)
        if len(topic.terms) > 1 and not topic.has(reports.PREAMBLE):
            what = replace(what, text=f"{topic.text}: {what.text}")
        after = [
            told for told in offered[position + 1 : position + 2] if told.line == said.line and not told.asks
        ]
        if what.text.endswith(":"):
            steps = [told for told in offered if told.under is said]
            return [replace(what, text=listed(what.text, steps) if steps else what.text)]
        return [what, *(told for told in after if not told.has(reports.NARRATES))]
    return []


def _is_only_yes(rest: Sentence) -> bool:
    is_brief = len(rest.terms) < 2 and not rest.has(statements.ORDER)
    return is_brief or (rest.has(cues.ACCEPTS) and len(rest.terms) <= _LONGEST_BARE_YES + 1)
