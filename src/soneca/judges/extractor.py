"""The local model that finds the lasting statements of a session, and the drafts made from its labels."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from soneca.judges import drafting
from soneca.judges.drafting import Sentence
from soneca.judges.exchanges import OF_THE_ASSISTANT, Exchange, Label, Word, exchanges_in, window_of
from soneca.judges.findings import LONGEST_ITEM, Draft, Finding, Mistake, Retraction
from soneca.language.models.encoder import Encoder, Floats, load_adapter
from soneca.language.terms import terms
from soneca.model.item import Authority, Kind, Scope, Span
from soneca.model.turn import Action, Message, Role

ADAPTER = Path(__file__).with_suffix(".safetensors")
_LABELS = list(Label)
_TOPIC, _ASSISTANT_LABELS = [Label.TOPIC], sorted(OF_THE_ASSISTANT)
_PERSON_LABELS = sorted(set(Label) - {Label.NOTHING, Label.TOPIC, *OF_THE_ASSISTANT})
_KINDS = {
    **dict.fromkeys((Label.ME, Label.HEALTH, Label.OTHER, Label.FACT, Label.FINDING), Kind.FACT),
    **dict.fromkeys((Label.LIKE, Label.RULE, Label.ASK), Kind.PREFERENCE),
    **dict.fromkeys((Label.DECISION, Label.ACCEPTED), Kind.DECISION),
    Label.TASK: Kind.TASK,
    Label.FIX_FACT: Kind.CORRECTION,
    Label.CAUSE: Kind.TROUBLESHOOT,
}
PERSONAL = frozenset({Label.ME, Label.HEALTH, Label.LIKE})
# The mean chance of its words from which a statement is kept.
_SURE_OF_A_PERSON = 0.55
_SURE_OF_THE_ASSISTANT = 0.1  # Low, since the chance is spread over the sentences that would do as well.
_SURE_OF_A_YES = 0.3
_SURE_TO_FORGET = 0.8
_SURE_OF_A_TOPIC = _SURE_OF_A_REQUEST = 0.25
_WORTH_COMPARING = 0.05  # A person's statement under its bar is still kept if it changes an item.
_LEANING = 1.5, 3.0  # Added to each word's log-odds: the second only where the first finds nothing.
_MOST_IN_A_TURN = 6
_FEWEST_TERMS = 3
_SAID_AGAIN = 0.5  # of its terms
_LONGEST_TOPIC, _LONGEST_CLAIM = 80, 240
_SURELY_OPENS = 0.2
_SHARE_OF_PEAK = 0.03, 0.5  # that the words of a finding, and of an accepted option, must reach
_SENTENCE_END = re.compile(
    r"(?:(?<=[.!?])|(?<=[.!?][*`)\"”]))(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.)|[ \t]*(?:\n|\Z)"
)
_LIST_MARK = re.compile(r"^\s*(?:[-*•]|\d+[.)]|#+) +|(?<=\*\*)\n", re.M)


@dataclass(frozen=True)
class Marked:
    """A stretch of one turn that the model labelled."""

    label: Label
    chance: float
    said: Sentence


@dataclass(frozen=True)
class ModelExtractor:
    encoder: Encoder

    def __call__(
        self, messages: Sequence[Message], actions: Sequence[Action], first_new: int
    ) -> list[Finding]:
        new = {message.key for message in messages[first_new:]}
        unread = [
            each
            for each in exchanges_in(messages)
            if (last := each.prompt or each.answer) and last.key in new
        ]
        at_work = bool(actions)
        found: list[Finding] = []
        for exchange, marks in zip(unread, self.marks(unread, at_work=at_work), strict=True):
            found += [
                each for each in findings_of(exchange, marks, at_work=at_work) if not _is_retold(each, found)
            ]
        return found

    def marks(self, exchanges: Sequence[Exchange], *, at_work: bool) -> Iterator[list[Marked]]:
        adapter = load_adapter(ADAPTER)
        for start in range(0, len(exchanges), 16):
            windows = [
                window_of(e, self.encoder.tokenize, at_work=at_work) for e in exchanges[start : start + 16]
            ]
            for window, encoded in zip(
                windows, self.encoder.run([w.ids for w in windows], adapter), strict=True
            ):
                states = encoded.hidden[[word.token for word in window.words]]
                yield marks_in(window.words, states @ adapter["head.weight"] + adapter["head.bias"])


def marks_in(words: Sequence[Word], logits: Floats) -> list[Marked]:
    """The likeliest statements and topics, given each word's logits of the labels, a start and an end."""
    odds = np.exp(logits[:, :-2] - logits[:, :-2].max(axis=1, keepdims=True, initial=-np.inf))
    odds /= odds.sum(axis=1, keepdims=True)
    found = []
    for stretch in dict.fromkeys(word.stretch for word in words):
        places = [place for place, word in enumerate(words) if word.stretch == stretch]
        own, turn = [words[place] for place in places], words[places[0]].turn
        for labels in (_ASSISTANT_LABELS if turn.role is Role.ASSISTANT else _PERSON_LABELS, _TOPIC):
            chances = odds[places][:, [_LABELS.index(label) for label in labels]]
            inside, edges = chances.sum(axis=1), logits[places, -2:]
            if labels is not _ASSISTANT_LABELS:
                spans = _joined(_best_spans(own, inside, edges), chances)
            else:  # Beside a finding stands its context, and beside an accepted option the rejected ones.
                is_option = labels[int(chances.sum(axis=0).argmax())] is Label.ACCEPTED
                spans = _best_sentences(own, inside - _SHARE_OF_PEAK[is_option] * inside.max(), edges)
            for first, last in spans:
                mean = chances[first : last + 1].mean(axis=0)
                said = _sentence(turn, own[first].start, own[last].end)
                found.append(Marked(labels[int(mean.argmax())], float(mean.sum()), said))
    return found


def _best_spans(words: Sequence[Word], inside: Floats, edges: Floats) -> Iterator[tuple[int, int]]:
    """The first and the last word of each span, the likeliest first."""
    inside = inside.clip(1e-4, 1 - 1e-4)
    odds = np.log(inside / (1 - inside))
    gain = np.concatenate(([0], np.cumsum(odds + _LEANING[bool(odds.max() + _LEANING[0] < 1)])))
    starts, ends = np.array([(word.start, word.end) for word in words]).T
    lengths, gains = ends[None, :] - starts[:, None], gain[None, 1:] - gain[:-1, None]
    is_possible = (lengths > 0) & (lengths <= LONGEST_ITEM) & (gains > 0)
    scores = np.where(is_possible, gains + 2 * (edges[:, :1] + edges[None, :, 1]), -np.inf)
    for _ in range(_MOST_IN_A_TURN):
        first, last = divmod(int(scores.argmax()), len(words))
        if scores[first, last] == -np.inf:
            return
        # A span that holds a likely end and then a likely start is two statements.
        seams = np.flatnonzero(np.minimum(edges[first:last, 1], edges[first + 1 : last + 1, 0]) > 0)
        last = first + int(seams[0]) if len(seams) else last
        yield first, last
        scores[: last + 1, first:] = -np.inf


def _joined(spans: Iterator[tuple[int, int]], chances: Floats) -> Iterator[tuple[int, int]]:
    """A few words beside a longer span of their label, such as "from now on", are part of it."""
    joined: list[tuple[int, int]] = []
    for first, last in sorted(spans):
        start, end = joined[-1] if joined else (-2, -2)
        short, long = sorted((end - start + 1, last - first + 1))
        is_alike = chances[end].argmax() == chances[first].argmax() if joined else False
        if is_alike and end + 1 == first and short <= _FEWEST_TERMS < long:
            joined[-1] = start, last
        else:
            joined.append((first, last))
    return iter(joined)


def _best_sentences(words: Sequence[Word], gains: Floats, edges: Floats) -> Iterator[tuple[int, int]]:
    """The one run of whole sentences of a paragraph that holds the most, and opens as a statement does."""
    text, opening = words[0].turn.text, 1 / (1 + np.exp(-edges[:, 0]))
    stops = [
        n
        for n, word in enumerate(words)
        if _SENTENCE_END.match(text, word.end) and not _LIST_MARK.match(text[word.start : word.end + 1])
    ]
    sentences = list(zip([0, *(stop + 1 for stop in stops)], stops, strict=False))
    runs = []
    for place, (start, stop) in enumerate(sentences):
        # It may open after a bullet or a lead-in such as "The problem is that".
        first = start + int(opening[start : stop + 1].argmax())
        first = first if opening[first] > _SURELY_OPENS else start
        for _, last in sentences[place:]:
            said = text[words[first].start : words[last].end]
            if len(said) > _LONGEST_CLAIM or "\n\n" in said:
                break
            if not said.rstrip("*").endswith((":", "?")):
                runs.append((gains[first : last + 1].sum(), first, last))
    if runs:
        yield max(runs)[1:]


def _sentence(turn: Message, start: int, end: int) -> Sentence:
    """The words on one line. The entries of a list become sentences; a wrapped line runs on."""
    entries = (drafting.plain(entry) for entry in _LIST_MARK.split(turn.text[start:end]))
    *others, last = [entry for entry in entries if entry] or [""]
    ended = (entry if entry.endswith((".", ":", "!", "?")) else f"{entry}." for entry in others)
    return Sentence(turn, start, end, " ".join([*ended, last]).strip(" ,;:("))


def findings_of(exchange: Exchange, marks: Sequence[Marked], *, at_work: bool) -> Iterator[Finding]:
    topics = [mark for mark in marks if mark.label is Label.TOPIC and mark.chance >= _SURE_OF_A_TOPIC]
    statements = [m for m in marks if m.label is not Label.TOPIC and m.said.message is not exchange.earlier]
    told = [
        m for m in statements if m.label in OF_THE_ASSISTANT and (at_work or m.label is not Label.FINDING)
    ]
    best = max(told, key=lambda mark: mark.chance, default=None)
    if best and best.label is Label.ACCEPTED:  # Only a likely yes lends the person's authority.
        best = best if best.chance >= _SURE_OF_A_YES else replace(best, label=Label.FINDING)
    if best and best.label is not Label.ACCEPTED and not at_work and best.chance < _SURE_OF_A_PERSON:
        best = None  # A chat's answers are mostly general knowledge.
    if best and best.chance >= _SURE_OF_THE_ASSISTANT and len(terms(best.said.text)) >= _FEWEST_TERMS:
        yield _assistant_draft(best, exchange, _topic_of(best, topics, exchange.earlier))
    for mark in sorted(statements, key=lambda mark: mark.said.start):
        if mark.label is Label.FORGET:
            if mark.chance >= _SURE_TO_FORGET and terms(mark.said.text):
                yield Retraction(said=mark.said.span, at=mark.said.message.at, topic=mark.said.text)
        elif mark.label not in OF_THE_ASSISTANT and _is_worth_a_draft(mark):
            yield _person_draft(mark, exchange, _topic_of(mark, topics, exchange.answer or exchange.earlier))


def _is_worth_a_draft(mark: Marked) -> bool:
    bar = _SURE_OF_A_REQUEST if mark.label is Label.ASK else _WORTH_COMPARING
    return mark.chance >= bar and " " in mark.said.text and bool(terms(mark.said.text))


def _is_retold(finding: Finding, earlier: Sequence[Finding]) -> bool:
    """An agent tells one thing several times in a session: on finding it, on fixing it and in its summary."""
    if not isinstance(finding, Draft) or finding.authority is not Authority.AGENT:
        return False
    own = set(terms(finding.text))
    others = (set(terms(each.text)) for each in earlier if isinstance(each, Draft) and not each.is_doubtful)
    return any(len(own & theirs) >= _SAID_AGAIN * len(own) for theirs in others)


def _topic_of(mark: Marked, topics: Sequence[Marked], before: Message | None) -> Sentence | None:
    """The likeliest topic in the statement's turn or the one before, unless the statement names it."""
    near = [topic for topic in topics if topic.said.message in (mark.said.message, before)]
    best = max(near, key=lambda topic: topic.chance, default=None)
    if best is None or len(best.said.text) > _LONGEST_TOPIC:
        return None
    return None if set(terms(best.said.text)) <= set(terms(mark.said.text)) else best.said


def _worded(said: Sentence, topic: Sentence | None) -> str:
    return drafting.prose([f"{topic.text.rstrip('.?!')}: {said.text}" if topic else said.text])


def _assistant_draft(mark: Marked, exchange: Exchange, topic: Sentence | None) -> Draft:
    reply = exchange.prompt if mark.label is Label.ACCEPTED else None
    # The request or the yes is evidence too.
    frame = reply or exchange.earlier
    evidence = [mark.said, *([Sentence(frame, 0, min(len(frame.text), LONGEST_ITEM), "")] if frame else ())]
    text = _worded(mark.said, topic)
    made = drafting.draft(
        _KINDS[mark.label], text if topic else _with_the_request(text, exchange.earlier), evidence, by=reply
    )
    return replace(made, details={"label": mark.label.value})


def _with_the_request(claim: str, request: Message | None) -> str:
    """An agent writes for someone who knows what they asked. The request's most telling sentence says it."""
    own, room = set(terms(claim)), LONGEST_ITEM - len(claim) - len(" (“”)")
    asked = (
        [said for said in drafting.sentences_of(request) if len(said.terms) > _FEWEST_TERMS]
        if request
        else []
    )
    best = max(asked, key=lambda said: len(said.terms & own), default=None)
    if best is None or not best.terms & own or best.terms <= own:
        return claim
    return f"{claim} (“{drafting.shorten(best.text, room)}”)"


def _person_draft(mark: Marked, exchange: Exchange, topic: Sentence | None) -> Draft:
    turn = mark.said.message
    if mark.label is Label.ASK:  # It is quoted, so it has to be whole.
        around = [said for said in drafting.sentences_of(turn) if said.span.overlaps(mark.said.span)]
        mark = replace(mark, said=_sentence(turn, around[0].start, around[-1].end)) if around else mark
    made = drafting.draft(
        _KINDS[mark.label], drafting.attributed(_worded(mark.said, topic), turn), [mark.said]
    )
    # A named speaker may be one of several, and so not the owner of this memory.
    is_personal = mark.label in PERSONAL and not turn.speaker and made.authority is Authority.PERSON
    return replace(
        made,
        scope=Scope.USER if is_personal else made.scope,
        mistake=_mistake(mark, exchange, topic) if mark.label is Label.FIX_FACT else None,
        details={"label": mark.label.value},
        is_doubtful=mark.chance < _SURE_OF_A_PERSON,
    )


def _mistake(mark: Marked, exchange: Exchange, topic: Sentence | None) -> Mistake | None:
    """The assistant's sentence that holds the correction's topic."""
    claims = drafting.sentences_of(exchange.answer) if topic and exchange.answer else []
    at: Span | None = topic.span if topic else None
    wrong = next(
        (claim for claim in claims if at and claim.span.overlaps(at) and "?" not in claim.text), None
    )
    return drafting.mistake(wrong, mark.said) if wrong else None
