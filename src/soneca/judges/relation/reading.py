"""A statement read as its parts: what it is about, what it says of that, and what it denies."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise, takewhile

from soneca.judges.relation import small_words
from soneca.judges.relation.marking import cues_in
from soneca.judges.relation.names import language_in, named_parts
from soneca.judges.relation.parts import VALUES, Part, Sort, Statement
from soneca.judges.relation.vocabulary import LONGEST_PHRASE, VERBS, Meaning, Role, stem_of, vocabulary
from soneca.judges.relation.wording import ACTS, MOVES_HOUSE, Cue
from soneca.language.cues import Words
from soneca.language.glossary import glossary
from soneca.language.terms import STOP_WORDS

_LONGEST_READ = 1000
_MOST_PARTS = 60  # Comparing is quadratic, and a longer text is no single claim.

_VERB_SHAPES = {
    "en": re.compile(r"\w{3,}ed"),
    "pt": re.compile(r"\w{3,}(?:amos|emos|imos|ou|ei|ando|endo|indo|am)"),
}
_DROPS = (Cue.SWAPS, Cue.QUITS, Cue.REJECTS)


@lru_cache(maxsize=4096)
def read(text: str) -> Statement:
    return _Reader(text[:_LONGEST_READ]).statement()


def _drop_the_former(parts: list[Part], changed: set[int]) -> None:
    """In "moved to Firefox, Chrome was slow", the rival outside the clause of change is what was left."""
    values = [part for part in parts if part.sort in (Sort.KNOWN, Sort.AMOUNT) and not part.denied]
    for first, second in pairwise(parts):  # "renamed master to main"
        rivals = first.sort in VALUES and first.slots & second.slots and first.key != second.key
        first.dropped |= bool(rivals) and first.subject and not second.subject and first.clause in changed
    heirs = [part for part in values if part.clause in changed]
    for part in values:
        if part.clause not in changed and not part.setting:
            part.dropped = any(part.slots & heir.slots and part.key != heir.key for heir in heirs)


def _narrow_the_subject(parts: list[Part]) -> None:
    """With no verb, as in "beta cap 1k", the subject is the words and any opening name, not the values."""
    for part in parts:
        leads = part.sort == Sort.NAME and part.phrase == parts[0].phrase != parts[-1].phrase
        part.subject = part.subject and (part.sort not in VALUES or leads)


def _extends_a_name(word: str) -> bool:
    """pytest-mock is not pytest, though "Redis-backed" is about Redis."""
    head, _, tail = word.partition("-")
    return bool(tail) and head in glossary().entries and not tail.endswith(("ed", "only", "like", "style"))


@dataclass
class _Clause:
    """What holds for the words that come next."""

    parts: list[Part] = field(default_factory=list)
    setting: bool = False
    negated: bool = False
    dropping: bool = False
    changing: bool = False
    comparing: bool = False  # after "prefer"


class _Reader:
    """Walks the words once, left to right. Cues and small words change its state; the rest become parts."""

    def __init__(self, text: str) -> None:
        self.line = Words(f"{text.strip()}.")
        self.was_cut = len(text) == _LONGEST_READ
        self.words = self.line.words
        self.language = language_in(self.line)
        self.vocabulary = vocabulary(self.language)
        self.named_at = named_parts(self.line, self.language)
        self.parts: list[Part] = []
        self.clause = _Clause()
        self.phrase = self.clauses = 0
        self.before_verb, self.personal, self.aside = True, False, False
        self.changed_clauses: set[int] = set()
        self.cues, self.cue_at, self.denies_change = cues_in(self.line)

    def statement(self) -> Statement:
        at = 0
        while at < len(self.words):
            at = self._step(at)
        if self.before_verb:
            _narrow_the_subject(self.parts)
        if Cue.ADDS not in self.cues:
            _drop_the_former(self.parts, self.changed_clauses)
        goes_to_a_place = any(part.slots & {"city", "country"} for part in self.parts)
        if MOVES_HOUSE.occurs(self.line) or (self.personal and goes_to_a_place and Cue.MOVES in self.cues):
            self.parts.insert(0, Part.of_meaning(self.vocabulary.words["live"], ""))
        return Statement(
            parts=tuple(self.parts[:_MOST_PARTS]),
            whole=not self.was_cut and len(self.parts) <= _MOST_PARTS,
            cues=frozenset(self.cues),
            denies_change=self.denies_change,
            personal=self.personal,
            has_verb=not self.before_verb,
            language=self.language,
            words=tuple(self.words),
            text=self.line.text,
        )

    def _step(self, at: int) -> int:
        """Read what starts at this word, and return where the next thing starts."""
        if at in self.cue_at:
            return self._follow_cue(at)
        if self.words[at] == "back" and self.clause.changing and self.words[at + 1] == "to":
            return at + 1
        if at in self.named_at:
            parts, stop = self.named_at[at]
            for part in parts:
                self._add(part)
            return stop
        for stop in range(min(at + LONGEST_PHRASE, len(self.words)), at + 1, -1):
            if meaning := self.vocabulary.words.get(" ".join(self.words[at:stop])):
                self._add_meaning(meaning, at, stop)
                return stop
        if not (self._follow_polarity(at) or self._follow_grammar(at)):
            self._add_word(at)
        return at + 1

    def _follow_cue(self, at: int) -> int:
        cue, stop = self.cue_at[at]
        self.phrase += 1
        if cue == Cue.ENDED:
            for part in self.clause.parts:
                part.dropped = True
        if cue in (Cue.EXPLAINS, Cue.ENDED):
            self.clause = _Clause()
            self.aside |= cue == Cue.EXPLAINS
        self.clause.dropping |= cue in _DROPS
        if cue in (Cue.MOVES, Cue.ADJUSTS, Cue.NOW):
            self.changed_clauses.add(self.clauses)
        if cue == Cue.NOW and self._is_content(self.words[at]):  # "became", "passou a"
            self._pass_verb()
        if cue in ACTS:
            self.clause.changing = True
            self.personal |= not self.parts
            # In "moved the blog to Ghost", the blog is what the statement is about.
            self.before_verb = not self.parts and cue in (Cue.ADJUSTS, Cue.MOVES)
        # A cue with a gap, such as "cut the timeout to", leaves its middle to be read.
        if self.words[stop - 1] in ("mais", "fora") or self.words[stop - 2] == "any":
            self.words[stop - 1] = "anymore"  # A filler: "mais de" would read as "more than".
        has_gap = cue in ACTS and self.words[stop - 1] in small_words.TOWARDS | {
            "anymore",
            "from",
            "de",
            "out",
        }
        return at + 1 if has_gap and self.words[at] not in ("used", "ran") else stop

    def _follow_polarity(self, at: int) -> bool:
        """Whether the word was one that denies or gives up others: "not", "without", the "from" of a move."""
        word, clause = self.words[at], self.clause
        if word in small_words.NEGATIONS or (word == "no" and self.language == "en"):
            clause.negated = True
        elif word in small_words.WITHOUT:
            clause.negated = not clause.negated
        elif word in small_words.THAN and clause.comparing and clause.parts[-1].sort != Sort.VERB:
            clause.negated = True
        elif word in small_words.ARROWS and clause.parts:
            clause.parts[-1].dropped = True
            self.cues.add(Cue.SWAPS)
        elif word in ("it", "them") and clause.dropping and self.parts and not self.parts[-1].dropped:
            self.parts[0].dropped, clause.dropping = True, False  # "Heroku got dear, so we left it"
        elif clause.changing and self._names_the_source(at):
            clause.dropping, self.before_verb = True, False
        else:
            return False
        self.phrase += 1
        return True

    def _names_the_source(self, at: int) -> bool:
        """Whether this is the "de" of "de 30 pra 12", and not that of "timeout do gateway pra 12"."""
        if self.words[at] == "from":
            return not any(part.dropped for part in self.clause.parts)
        if self.words[at] not in small_words.OF:
            return False
        source, stop = self.named_at.get(at + 1, ((), 0))
        if at - 1 in self.cue_at:  # "mudei de dentista" names what changed, and not what was left.
            return bool(stop) or not small_words.TOWARDS.isdisjoint(self.words[at:])
        target, _ = self.named_at.get(stop + 1, ((), 0))
        if source and target and source[-1].sort != Sort.AMOUNT == target[0].sort:
            return False  # "a memória do Redis pra 4GB"
        return bool(stop) and any(word in small_words.TOWARDS for word in self.words[stop : stop + 2])

    def _follow_grammar(self, at: int) -> bool:
        """Whether the word was a mark or a small word, which ends a phrase, a clause or the subject."""
        word = self.words[at]
        self.clauses += bool(self.parts) and (word in small_words.BREAKS or self._written(at) in ("and", "e"))
        if word in small_words.BREAKS:
            self.clause = _Clause()
            self.phrase += 1
        elif word == ":" or self._written(at).lower() in ("é", "eh"):
            self._pass_verb()
        elif word in small_words.SWITCHES and self._is_a_switch(at):
            self._add_meaning(self.vocabulary.words[small_words.SWITCHES[word]], at, at + 1)
        elif word == "of" or (word in small_words.OF and self.language == "pt"):
            self._end_drop()
        elif word in STOP_WORDS | small_words.PREPOSITIONS and not self._is_content(word):
            self._pass_small_word(at)
        else:
            return False
        return True

    def _is_a_switch(self, at: int) -> bool:
        """The "on" of "strict mode is on in CI", and not that of "CI is on Jenkins"."""
        following = self.words[at + 1]
        return following in small_words.BREAKS or following in ("in", "for", "by", "at", "on", "now")

    def _is_content(self, word: str) -> bool:
        meaning = self.vocabulary.words.get(word)
        return meaning is not None and meaning.role != Role.FILLER

    def _pass_small_word(self, at: int) -> None:
        word = self.words[at]
        if word in small_words.ARTICLES:
            # An article straight after a word shows that word to be a verb: "Gustav chairs the committee".
            last = self.clause.parts[-1] if self.clause.parts else None
            if self.before_verb and last and last.sort == Sort.WORD and last.written == self._written(at - 1):
                last.subject = False
                self._pass_verb()
            return
        self.phrase += 1
        self.clause.setting = word in small_words.SETTINGS
        if word in small_words.SPEAKER and not any(part.subject and not part.setting for part in self.parts):
            self.personal, self.before_verb = True, False
        if word in small_words.PREPOSITIONS | small_words.SETTINGS | {"and", "e"}:
            self._end_drop()
        if word in small_words.TOWARDS and self.clause.changing:
            self.before_verb = self.clause.setting = False

    def _end_drop(self) -> None:
        """In "removed jQuery from the shop", the shop stays."""
        if any(part.dropped and part.sort != Sort.VERB for part in self.clause.parts):
            self.clause.dropping = False

    def _add_word(self, at: int) -> None:
        word, written = self.words[at].removesuffix("'s"), self._written(at)
        if meaning := self.vocabulary.words.get(word):
            self._add_meaning(meaning, at, at + 1)
        elif word in glossary().english_words:
            entry = glossary().entries[word]
            self._add(Part.of_known_name(entry.name, written, tuple(entry.categories)))
        elif any(letter.isdigit() for letter in word) or _extends_a_name(word):
            self._add(Part.of_name(word, written, "code"))
        else:
            first = len(self.parts)
            for piece in re.split(r"[-/_.:]", word):
                self._add_piece(piece, at)
            ends_a_claim = not self.before_verb and self.words[at + 1] in small_words.BREAKS
            if ends_a_claim and "-" in word and not word.endswith("ed"):  # a name such as "assets-eu"
                pieces, self.parts[first:] = self.parts[first:], []
                self._add(Part.of_name(word, written, "code"))
                self.parts[-1].implies = frozenset(piece.key for piece in pieces)

    def _add_piece(self, word: str, at: int) -> None:
        written = self._written(at)
        if word in STOP_WORDS or not word:
            return
        if meaning := self.vocabulary.meaning_of(word):
            self._add_meaning(meaning, at, at + 1)
        elif entry := None if word in glossary().common_words else glossary().entries.get(word):
            self._add(Part.of_known_name(entry.name, written, tuple(entry.categories)))
        elif at == 0 and written.istitle() and self._opens_with_a_name():
            self._add(Part.of_name(word, written, "proper"))
        elif _VERB_SHAPES[self.language].fullmatch(word):
            self._add_verb(Part(Sort.VERB, stem_of(word), written))
        else:
            self._add(Part(Sort.WORD, stem_of(word), written))

    def _opens_with_a_name(self) -> bool:
        first, second = self.words[:2]
        meaning = self.vocabulary.words.get(second)
        is_verb = 1 in self.cue_at or self._written(1) == "é" or (meaning and meaning.role in VERBS)
        return bool(is_verb) and not first.endswith("s")

    def _add_meaning(self, meaning: Meaning, at: int, stop: int) -> None:
        if meaning.key == "hate":
            self.clause.negated = not self.clause.negated
            meaning = self.vocabulary.words["like"]
        if meaning.key == "required":  # "requires" and "exige" are verbs, and values too
            self._pass_verb()
        if meaning.role == Role.LINK:
            self._pass_verb()
        elif meaning.role != Role.FILLER:
            part = Part.of_meaning(
                meaning, self.line.text[self.line.offsets[at][0] : self.line.offsets[stop - 1][1]]
            )
            if part.sort == Sort.VERB and not self._is_noun(at):
                self._add_verb(part)
            else:
                self._add(part)
            self.clause.comparing |= part.key == "prefer"

    def _is_noun(self, at: int) -> bool:
        """A verb's form serves as a noun in "o preço do plano" and "the read timeout is 2s"."""
        if self.words[at - 1] in small_words.ARTICLES | small_words.OF:
            return self.language == "en" or not self.words[at].endswith(("ar", "er", "ir"))
        ahead = takewhile(
            lambda later: self.words[later] not in small_words.BREAKS, range(at + 1, len(self.words))
        )
        return self.before_verb and any(self._written(later) in small_words.COPULAS for later in ahead)

    def _add_verb(self, part: Part) -> None:
        self._pass_verb()
        self._add(part)
        self.phrase += 1

    def _add(self, part: Part) -> None:
        clause = self.clause
        part.clause, part.phrase, part.aside = self.clauses, self.phrase, self.aside
        part.subject = self.before_verb and (part.sort != Sort.AMOUNT or "number" in part.slots)
        part.setting, part.negated, part.dropped = clause.setting, clause.negated, clause.dropping
        clause.parts.append(part)
        self.parts.append(part)

    def _pass_verb(self) -> None:
        self.personal |= self.before_verb and not self.parts
        self.before_verb = self.clause.setting = False
        self.phrase += 1

    def _written(self, at: int) -> str:
        return self.line.text[slice(*self.line.offsets[at])]
