"""A statement read as its parts: what it is about, what it says of that, and what it denies."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache

from soneca.knowledge.relation.amounts import Amount, amounts_in
from soneca.knowledge.relation.vocabulary import LONGEST_PHRASE, Meaning, Role, stem_of, vocabulary
from soneca.knowledge.relation.wording import CHANGES, CUES, Cue
from soneca.language.cues import Words
from soneca.language.entities import Entity, EntityType, entities_in
from soneca.language.glossary import glossary
from soneca.language.terms import STOP_WORDS, fold, language_of

LONGEST_READ = 1000

_NEGATIONS = frozenset(
    {"not", "never", "nao", "nunca", "nem", "jamais", "nenhum", "nenhuma", "nor", "nobody"}
)
_WITHOUT = frozenset({"without", "sem"})
_OF = frozenset({"of", "de", "do", "da", "dos", "das"})
_TOWARDS = frozenset({"to", "para", "pro", "p", "pros", "pras", "into", "→", "->", "=>"})
_IN_EXCHANGE = _TOWARDS | {"with", "for", "by", "por", "pelo", "pela", "pelos", "pelas"}
_SETTINGS = frozenset(
    {"for", "para", "pro", "in", "on", "at", "no", "na", "nos", "nas", "em", "when", "quando"}
)
_ARTICLES = frozenset({"the", "a", "an", "o", "os", "as", "our", "my", "meu", "minha", "nosso", "nossa"})
_SPEAKER = frozenset({"i", "we", "eu", "gente", "me"})
_BREAKS = frozenset({",", ";", ".", "!", "?", "(", ")", "but", "mas", "porem"})
_VERB_SHAPE = re.compile(r"\w{3,}(?:ed|amos|emos|imos|ou|ei|aram|ando|endo|indo|ad[oa]s?|am)")
_CUES_THAT_DROP = (Cue.SWAPS, Cue.QUITS, Cue.REJECTS)
# The other cues are content as well: "new", "tomorrow", "worked".
_SPENT_CUES = CHANGES | {Cue.REJECTS, Cue.CONTINUES, Cue.EXPLAINS}


class Sort(StrEnum):
    WORD = "word"
    VERB = "verb"
    FRAME = "frame"
    SCOPE = "scope"
    CHOICE = "choice"
    AMOUNT = "amount"
    KNOWN = "known"  # a name in the glossary
    NAME = "name"


VALUES = frozenset({Sort.CHOICE, Sort.AMOUNT, Sort.KNOWN, Sort.NAME})
_SORTS = {
    Role.ONE: Sort.VERB,
    Role.MANY: Sort.VERB,
    Role.FRAME: Sort.FRAME,
    Role.TOPIC: Sort.WORD,
    Role.SCOPE: Sort.SCOPE,
    Role.VALUE: Sort.CHOICE,
}


@dataclass(eq=False)
class Part:
    sort: Sort
    key: str  # equal for two wordings of one thing
    written: str
    slots: frozenset[str] = frozenset()  # parts that share a slot are rivals: two databases, two weekdays
    implies: frozenset[str] = frozenset()  # keys of what it is: PostgreSQL implies "database"
    meaning: Meaning | None = None
    figure: str = ""
    clause: int = 0
    phrase: int = 0  # words of one noun phrase share it
    subject: bool = False
    setting: bool = False  # it follows "in" or "for"
    negated: bool = False
    dropped: bool = False  # named as what was given up
    aside: bool = False  # in the reason

    @property
    def denied(self) -> bool:
        return self.negated or self.dropped


@dataclass(frozen=True)
class Statement:
    parts: tuple[Part, ...]
    cues: frozenset[Cue]
    denies_change: bool  # "we have not switched"
    personal: bool  # its subject is the speaker
    portuguese: bool


@lru_cache(maxsize=4096)
def read(text: str) -> Statement:
    return _Reader(text[:LONGEST_READ].strip()).statement()


@dataclass
class _Clause:
    """What holds for the words that come next."""

    number: int = 0
    parts: list[Part] = field(default_factory=list)
    negated: bool = False
    dropping: bool = False
    changing: bool = False
    comparing: bool = False  # after "prefer"


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.line = Words(f"{text}.")
        self.words = self.line.words
        self.portuguese = self._is_portuguese()
        self.parts: list[Part] = []
        self.clause = _Clause()
        self.phrase = 0
        self.before_verb, self.personal, self.setting, self.aside = True, False, False, False
        self.cues: set[Cue] = set()
        self.denies_change = False
        self.cue_at: dict[int, tuple[Cue, int]] = {}
        self.named_at: dict[int, tuple[Part, int]] = {}

    def statement(self) -> Statement:
        self._find_cues()
        self._find_names()
        at = 0
        while at < len(self.words):
            at = self._step(at)
        if self.before_verb:  # With no verb, as in "beta cap 1k", the words are the subject of the values.
            for part in self.parts:
                part.subject = part.sort not in VALUES
        parts, cues = tuple(self.parts), frozenset(self.cues)
        return Statement(parts, cues, self.denies_change, self.personal, self.portuguese)

    def _is_portuguese(self) -> bool:
        if language_of(self.text) == "pt":
            return True
        if "no" not in self.words[1:]:
            return False
        # Only "no" turns on it, and a note such as "cache no Redis" has no other stop word to go by.
        english = language_of(f"de {self.text}") == "en"
        return not english and self.words[self.words.index("no", 1) - 1] not in _BREAKS | {":"}

    def _find_cues(self) -> None:
        for cue, phrases in CUES.items():
            for match in phrases.matches(self.line):
                if cue in CHANGES - {Cue.NOW, Cue.CORRECTS} and match.negated:
                    self.denies_change = True
                    continue
                self.cues.add(cue)
                if cue in _SPENT_CUES and match.stop >= self.cue_at.get(match.first, (cue, 0))[1]:
                    self.cue_at[match.first] = cue, match.stop

    def _find_names(self) -> None:
        amounts = list(amounts_in(self.text))
        counted = [amount for amount in amounts if not amount.periodic]
        spans = [(a.start, a.end, self._amount(a)) for a in amounts]
        for amount, (_, _, part) in zip(amounts, spans, strict=True):
            if counted and amount.periodic:
                part.sort = Sort.FRAME
        spans += [(e.start, e.end, part) for e in entities_in(self.text) if (part := self._entity(e))]
        for start, end, part in spans:
            covered = [at for at, span in enumerate(self.line.offsets) if span[0] < end and span[1] > start]
            if covered:
                self.named_at[covered[0]] = part, covered[-1] + 1

    def _amount(self, amount: Amount) -> Part:
        key, written = f"{amount.dimension}:{amount.value}", self.text[amount.start : amount.end]
        return Part(Sort.AMOUNT, key, written, frozenset({amount.dimension}), figure=amount.figure)

    def _entity(self, entity: Entity) -> Part | None:
        written, key = self.text[entity.start : entity.end], fold(entity.name)
        if entity.categories:
            return _known(key, written, entity.categories) if key not in vocabulary().by_word else None
        if entity.type == EntityType.SERVICE and "." not in key:
            return None  # "billing service" is compared word by word.
        if key in vocabulary().by_word:
            return None
        proper = entity.type in (EntityType.PERSON, EntityType.NAME)
        key = fold(entity.aliases[0]) if proper and entity.aliases else key
        return Part(Sort.NAME, key, written, frozenset({"proper" if proper else entity.type.value}))

    def _step(self, at: int) -> int:
        if at in self.cue_at:
            return self._follow_cue(at)
        if at in self.named_at:
            part, stop = self.named_at[at]
            self._add(part)
            rest = self.line.text[self.line.offsets[at][0] : self.line.offsets[stop - 1][1]]
            if part.sort == Sort.KNOWN and (version := re.search(r"\d[\d.]*$", rest[len(part.written) :])):
                self._add(self._amount(Amount("number", version[0], version[0], 0, 0)))
            return stop
        for stop in range(min(at + LONGEST_PHRASE, len(self.words)), at + 1, -1):
            if meaning := vocabulary().by_word.get(" ".join(self.words[at:stop])):
                self._add_meaning(meaning, at, stop)
                return stop
        if not self._follow_grammar(at):
            self._add_word(at)
        return at + 1

    def _follow_cue(self, at: int) -> int:
        cue, stop = self.cue_at[at]
        self.phrase += 1
        if cue == Cue.EXPLAINS:
            self._next_clause()
            self.aside = True
        elif cue == Cue.ENDED:
            for part in self.clause.parts:
                part.dropped = True
            self._next_clause()
        elif cue in _CUES_THAT_DROP:
            self.clause.dropping = True
        if cue in CHANGES - {Cue.NOW, Cue.CORRECTS}:
            self.clause.changing = True
            self.before_verb = self.before_verb and not self.parts
        # A cue with a gap, such as "cut the timeout to", leaves its middle to be read.
        has_gap = cue in (Cue.ADJUSTS, Cue.MOVES, Cue.QUITS) and self.words[stop - 1] in _TOWARDS | {"mais"}
        return at + 1 if has_gap and self.words[at] != "used" else stop

    def _follow_grammar(self, at: int) -> bool:
        word, clause = self.words[at], self.clause
        start, end = self.line.offsets[at]
        if word in _BREAKS:
            self._next_clause()
        elif word == ":" or self.line.text[start:end].lower() in ("é", "eh"):
            self._pass_verb()
        elif word in _NEGATIONS | _WITHOUT or (word == "no" and not self.portuguese):
            clause.negated = not clause.negated if word in _WITHOUT else True
            self.phrase += 1
        elif (
            clause.comparing
            and clause.parts[-1].sort != Sort.VERB
            and word in ("over", "to", "than", "a", "ao")
        ):
            clause.negated = True
        elif clause.changing and (word == "from" or (word in _OF and self._leads_to_target(at))):
            clause.dropping = True
            self.phrase += 1
        elif word in _OF and (self.portuguese or word == "of"):
            pass
        elif word in STOP_WORDS | _IN_EXCHANGE and not self._is_content(word):
            self._pass_small_word(word)
        else:
            return False
        return True

    def _is_content(self, word: str) -> bool:
        meaning = vocabulary().by_word.get(word)
        return meaning is not None and meaning.role != Role.FILLER and word not in ("to", "own")

    def _pass_small_word(self, word: str) -> None:
        if word in _ARTICLES:
            return
        self.phrase += 1
        self.setting = word in _SETTINGS
        if word in _SPEAKER and not any(part.subject and not part.setting for part in self.parts):
            self.personal = True
        if self.clause.parts and self.clause.parts[-1].dropped and word in _IN_EXCHANGE | {"and", "e"}:
            self.clause.dropping = False

    def _leads_to_target(self, at: int) -> bool:
        """Whether this is the "de" of "de 30 pra 12", and not that of "timeout do gateway pra 12"."""
        after_cue = any(stop == at for _, stop in self.cue_at.values())
        if at + 1 not in self.named_at:
            return after_cue
        stop = self.named_at[at + 1][1]
        return after_cue or any(word in _TOWARDS for word in self.words[stop : stop + 2])

    def _add_word(self, at: int) -> None:
        word = self.words[at].removesuffix("'s")
        written = self.line.text[slice(*self.line.offsets[at])]
        if meaning := vocabulary().by_word.get(word):
            self._add_meaning(meaning, at, at + 1)
        elif word in glossary().english_words:
            entry = glossary().entries[word]
            self._add(_known(fold(entry.name), written, tuple(entry.categories)))
        elif any(letter.isdigit() for letter in word):
            self._add(Part(Sort.NAME, word, written, frozenset({"code"})))
        else:
            for piece in re.split(r"[-/_.:]", word):
                self._add_piece(piece, at)

    def _add_piece(self, word: str, at: int) -> None:
        written = self.line.text[slice(*self.line.offsets[at])]
        if meaning := vocabulary().meaning_of(word):
            self._add_meaning(meaning, at, at + 1)
        elif word in STOP_WORDS or not word:
            return
        elif at == 0 and written.istitle() and self._is_verb(1):
            self._add(Part(Sort.NAME, word, written, frozenset({"proper"})))
        elif _VERB_SHAPE.fullmatch(word):
            self._pass_verb()
            self._add(Part(Sort.VERB, stem_of(word), written))
            self.phrase += 1
        else:
            self._add(Part(Sort.WORD, stem_of(word), written))

    def _is_verb(self, at: int) -> bool:
        word = self.words[at]
        meaning = vocabulary().by_word.get(word)
        singular = word.endswith("s") and word != "was" and self.words[0][-1] != "s"
        return at in self.cue_at or (
            singular and meaning is not None and meaning.role in (Role.LINK, Role.ONE, Role.MANY)
        )

    def _add_meaning(self, meaning: Meaning, at: int, stop: int) -> None:
        if meaning.role == Role.FILLER:
            return
        if meaning.role == Role.LINK:
            self._pass_verb()
            return
        written = self.line.text[self.line.offsets[at][0] : self.line.offsets[stop - 1][1]]
        slots = frozenset({meaning.slot} if meaning.slot else ())
        part = Part(_SORTS[meaning.role], meaning.words[0], written, slots, meaning=meaning)
        # After an article or "de" it is a noun: "o preço do plano".
        is_noun = at > 0 and self.words[at - 1] in _ARTICLES | _OF
        if part.sort == Sort.VERB and not is_noun:
            self._pass_verb()
            self._add(part)
            self.phrase += 1
        else:
            self._add(part)
        self.clause.comparing |= part.key == "prefer"

    def _add(self, part: Part) -> None:
        clause = self.clause
        part.clause, part.phrase, part.aside = clause.number, self.phrase, self.aside
        part.subject = self.before_verb and part.sort != Sort.AMOUNT
        part.setting, part.negated, part.dropped = self.setting, clause.negated, clause.dropping
        clause.parts.append(part)
        self.parts.append(part)

    def _pass_verb(self) -> None:
        self.personal |= self.before_verb and not self.parts
        self.before_verb = self.setting = False
        self.phrase += 1

    def _next_clause(self) -> None:
        self.clause = _Clause(self.clause.number + 1)
        self.setting = False
        self.phrase += 1


def _known(key: str, written: str, categories: tuple[tuple[str, ...], ...]) -> Part:
    words = [word for labels in categories for label in labels for word in fold(label).split()]
    meanings = [(word, vocabulary().meaning_of(word)) for word in words if word not in STOP_WORDS]
    implies = frozenset(meaning.words[0] if meaning else stem_of(word) for word, meaning in meanings)
    return Part(Sort.KNOWN, key, written, frozenset(labels[0] for labels in categories), implies)
