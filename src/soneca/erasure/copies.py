"""Telling the copies of an erased text, which need not name the topic: by what only the erased said."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from soneca.language.terms import STOP_WORDS
from soneca.language.topics import Phrase, Topic, sentences_of, words_of
from soneca.model.event import ItemAdded, Payload
from soneca.model.item import Item
from soneca.model.turn import Message, Origin, ToolCall, ToolResult

Said = Message | ToolCall

_QUOTE_WORDS, _FEWEST_QUOTE_WORDS = 7, 4
_QUOTED_SENTENCES = 6
_MOST_QUOTED, _MOST_COMPARED = 1000, 3000  # turns
_SHORTEST_TELLING_WORD = 3


def quotes(
    turns: Sequence[Message], items: Collection[Item], kept: Sequence[Said], kept_items: Collection[Item]
) -> set[Phrase]:
    """Return how the erased sentences start, as copies are often clipped. What others say is left out."""
    openings = {words_of(item.text)[:_QUOTE_WORDS] for item in items}
    openings.update(opening for turn in turns[-_MOST_QUOTED:] for opening in _openings(turn.text))
    # An older turn that opens alike risks only a sentence of a summary. Typed notes are all compared.
    typed = (
        said for said in kept[:-_MOST_COMPARED] if isinstance(said, Message) and said.origin is Origin.FILE
    )
    texts = [*map(words_in, (*typed, *kept[-_MOST_COMPARED:])), *(item.text for item in kept_items)]
    sought = Topic(openings)
    return set(sought.phrases) - {quote for text in texts for quote in sought.found_in(text)}


def orphans(
    gone: Iterable[Said], items: Collection[Item], kept: Sequence[Said], kept_items: Collection[Item]
) -> dict[str, set[Phrase]]:
    """By session, the words that only its erased part had. Its summary and its tags may have taken them."""
    erased, left = _by_session(gone, items), _by_session(kept, kept_items)
    return {
        session: {
            (word,)
            for word in vocabulary_of(texts) - vocabulary_of(left[session]) - STOP_WORDS
            if len(word) >= _SHORTEST_TELLING_WORD
        }
        for session, texts in erased.items()
    }


def words_in(payload: Payload) -> str:
    match payload:
        case Message():
            return payload.text
        case ToolCall():
            todos = (text for text, _ in payload.todos)
            return " ".join((payload.command, *payload.read, *payload.changed, *todos))
        case ToolResult():
            return payload.error
        case ItemAdded():
            return payload.item.text
    return ""


def vocabulary_of(texts: Iterable[str]) -> set[str]:
    return set(words_of(" ".join(set(" ".join(texts).split()))))


def _by_session(said: Iterable[Said], items: Iterable[Item]) -> dict[str, list[str]]:
    texts = defaultdict(list)
    for each in said:
        texts[each.session].append(words_in(each))
    for item in items:
        if item.session:
            texts[item.session].append(item.text)
    return texts


def _openings(text: str) -> Iterator[Phrase]:
    sentences = [each for line in text.splitlines()[:_QUOTED_SENTENCES] for each in sentences_of(line)]
    for sentence in sentences[:_QUOTED_SENTENCES]:
        if len(words := words_of(sentence[:200])) >= _FEWEST_QUOTE_WORDS:
            yield words[:_QUOTE_WORDS]
