"""Whether a text names a topic: as whole words or parts of an identifier, blind to case and accents.

"Ana" is in "Ana's" and "AnaService", and not in "banana". No stems: "Carla" and "Carlos" share one.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from soneca.language.terms import STOP_WORDS, fold
from soneca.model.turn import key_of

Phrase = tuple[str, ...]

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_RUN = re.compile(rf"[{_UNSPACED}]|(?:(?![{_UNSPACED}])[^\W_])++(?:\+\+|#(?!\w))?")
_JOINT = re.compile(
    r"(?<=[a-zà-ÿ])(?=[A-ZÀ-Þ])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=\d)(?=[^\W\d])|(?<=[^\W\d])(?=\d)"
)
_ESCAPE = re.compile(r"\\[nrt]")
_CODE = re.compile(r"\w[/\\_.@]\w")
_HASH = re.compile(r"[0-9a-f]{7,}")
_SENTENCE_END = re.compile(r"(?<=[.!?…;])[ \t]+")
_LINKS = frozenset({"of", "the", "de", "da", "do", "das", "dos", "s"})
_DETERMINERS = frozenset(
    {"my", "our", "a", "an", "o", "os", "as", "meu", "minha", "meus", "minhas", "nosso", "nossa"}
)
_PLURALS = (("ao", "oes"), ("ao", "aes"), ("m", "ns"), ("l", "is"), ("y", "ies"), ("", "s"))
_HISSING = ("s", "x", "z", "r", "ch", "sh")
_MOST_PARTS, _SHORTEST_MEAN_PART = 8, 2.5  # Beyond these it is an encoded blob, where any word may turn up.
_TELLING, _TELLING_IN_CODE, _SHORTEST_AFFIX = 8, 6, 3  # letters
_MOST_ANCHORS = 24
_CODE_LENGTH = 12


class _Reading(NamedTuple):
    """What stands between two spaces."""

    words: Phrase
    parts: Phrase  # with identifiers taken apart
    joins: Phrase  # neighbouring parts, such as "github" in "GitHubClient"


class Topic:
    """Some phrases to look for. With a `salt` they are given as its hashes, and the words are not known."""

    def __init__(self, phrases: Iterable[Phrase], salt: str = "") -> None:
        self.phrases = frozenset(filter(None, phrases))
        self._salt = salt
        self._lengths: dict[str, set[int]] = {}
        for phrase in self.phrases:
            self._lengths.setdefault(phrase[0], set()).add(len(phrase))
        # Looking for a few first words as plain substrings rules out most texts at a tenth of the cost.
        is_few = not salt and len(self._lengths) <= _MOST_ANCHORS
        self._anchors = list(self._lengths) if is_few or not self.phrases else None
        self._readings: dict[str, _Reading] = {}
        self._openers: set[str] = set()

    def is_in(self, text: str) -> bool:
        return next(self.found_in(text), None) is not None

    def found_in(self, text: str) -> Iterator[Phrase]:
        if self._anchors is not None and not any(map(fold(text).__contains__, self._anchors)):
            return
        chunks = text.split()
        for chunk in set(chunks).difference(self._readings):
            self._learn(chunk)
        if self._openers.isdisjoint(chunks):
            return
        words, parts, joins = (
            tuple(chain.from_iterable(column))
            for column in zip(*map(self._readings.__getitem__, chunks), strict=True)
        )
        for sequence in {words, parts}:
            for position, word in enumerate(sequence):
                for length in self._lengths.get(word, ()):
                    if sequence[position : position + length] in self.phrases:
                        yield sequence[position : position + length]
        yield from ((join,) for join in joins if (join,) in self.phrases)

    def taken_out_of(self, text: str) -> str:
        """The text without the sentences that name the topic."""
        if not self.is_in(text):
            return text
        lines = []
        for line in text.split("\n"):
            if not self.is_in(line):
                lines.append(line)
            elif rest := " ".join(each for each in sentences_of(line) if not self.is_in(each)):
                lines += [] if self.is_in(rest) else [rest]
        # A phrase may also run over the end of a line.
        wrapped = {n + m for n in range(len(lines)) if self.is_in(" ".join(lines[n : n + 2])) for m in (0, 1)}
        rest = "\n".join(line for n, line in enumerate(lines) if n not in wrapped)
        return "" if self.is_in(rest) else rest

    def _learn(self, chunk: str) -> None:
        reading = _read(chunk)
        if self._salt:
            reading = _Reading(*(hashed(words, self._salt) for words in reading))
        if not self._lengths.keys().isdisjoint(chain(*reading)):
            self._openers.add(chunk)
        self._readings[chunk] = reading


def words_of(text: str) -> Phrase:
    return tuple(chain.from_iterable(map(_words_between_spaces, text.split())))


def sentences_of(line: str) -> list[str]:
    return _SENTENCE_END.split(line)


def hashed(phrase: Phrase, salt: str) -> Phrase:
    return tuple(key_of(salt, word)[:_CODE_LENGTH] for word in phrase)


def revealed(phrases: Iterable[Phrase], salt: str, chunks: Iterable[str]) -> set[Phrase]:
    """Those of some hashed phrases whose words all stand in these stretches of text."""
    words = tuple({word for chunk in chunks for word in chain(*_read(chunk))})
    known = dict(zip(hashed(words, salt), words, strict=True))
    return {tuple(known[code] for code in phrase) for phrase in phrases if known.keys() >= set(phrase)}


def phrases_for(topic: str) -> set[Phrase]:
    """The ways to write a topic: apart or joined, singular or plural, and two words in either order."""
    words = words_of(topic)
    if len(words) > 1 and words[0] in _DETERMINERS and not STOP_WORDS.issuperset(words[1:]):
        words = words[1:]
    if not words:
        return set()
    phrases = {words, (*words[:-1], words[-1].removesuffix("s"))} if _is_plural(topic) else {words}
    if len(words) == 1:
        phrases.add(_read(topic.split()[-1]).parts or words)
    if len(words) == 2 and all(word.isalpha() and len(word) > 2 for word in words):
        phrases.add(words[::-1])
    if len(words) <= _MOST_PARTS:
        phrases |= {("".join(words),), ("".join(map(fold, _runs(topic))),)}
    return phrases | {
        (*phrase[:place], plural, *phrase[place + 1 :])
        for phrase in phrases
        for place in {0, len(phrase) - 1}
        for plural in _plurals(phrase[place])
    }


def compounds(phrases: Iterable[Phrase], texts: Iterable[str]) -> set[Phrase]:
    """Longer words of these texts that surely mean the topic: "postgresql", "divorced", or "geminicli".

    A short word inside another is more often chance, as "secret" is in "secretaria".
    """
    parts = [phrase[0] for phrase in phrases if len(phrase) == 1 and len(phrase[0]) >= _TELLING_IN_CODE]
    holding = (text for text in map(fold, texts) if any(map(text.__contains__, parts))) if parts else ()
    return {
        (word,)
        for chunk in {chunk for text in holding for chunk in text.split()}
        for word in words_of(chunk)
        for part in parts
        if part in word
        and (
            len(part) >= _TELLING
            or word == part.removesuffix("e") + "ed"
            or (len(word) - len(part) >= _SHORTEST_AFFIX and _CODE.search(chunk))
        )
    }


def _is_plural(topic: str) -> bool:
    """A name such as "Marcos" is not one."""
    last = topic.split()[-1]
    return last.islower() and len(last) > 4 and last.endswith("s") and not last.endswith(("ss", "is", "us"))


def _plurals(word: str) -> list[str]:
    if len(word) < 3 or not word.isalpha():
        return []
    made = [word.removesuffix(end) + plural for end, plural in _PLURALS if word.endswith(end)]
    return [plural for plural in made + [word + "es"] * word.endswith(_HISSING) if plural not in STOP_WORDS]


def _runs(chunk: str) -> list[str]:
    return _RUN.findall(chunk if chunk.isascii() else unicodedata.normalize("NFKC", chunk))


def _words(runs: Iterable[str]) -> Phrase:
    return tuple(word for word in map(fold, runs) if word not in _LINKS)


@lru_cache(1 << 15)
def _words_between_spaces(chunk: str) -> Phrase:
    return _words(_runs(chunk))


def _read(chunk: str) -> _Reading:
    words = _words_between_spaces(chunk)
    if chunk.isalpha() and (chunk.islower() or chunk.istitle()):
        return _Reading(words, words, ())
    split = [_parts_of(run) for run in _runs(_ESCAPE.sub(" ", chunk))]
    joins = (
        fold("".join(parts[first:stop]))
        for parts in split
        for first in range(len(parts))
        for stop in range(first + 2, len(parts) + 1)
    )
    return _Reading(words, _words(chain.from_iterable(split)), tuple(joins))


def _parts_of(run: str) -> list[str]:
    parts = _JOINT.split(run)
    is_noise = len(parts) > _MOST_PARTS or (len(parts) > 3 and len(run) < _SHORTEST_MEAN_PART * len(parts))
    return [run] if is_noise or _HASH.fullmatch(run) else parts
