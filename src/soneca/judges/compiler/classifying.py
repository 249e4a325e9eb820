"""Whether a person's sentence states something that lasts, and of what kind."""

import re
from collections.abc import Collection

from soneca.judges.compiler.cues import kinds, replies, reports, statements
from soneca.judges.compiler.sentences import Sentence
from soneca.judges.findings import LONGEST_ITEM
from soneca.model.item import Kind

#: Up to these lengths a turn is about one thing, and a weak cue, or none, is enough.
_SHORT_TURN = 200
_TURN_OF_ONE_FACT = 140
_LONGEST_FACT = 17  # words
_LONGEST_SUBJECT = 6
_FEW_TERMS = 4
_VALUE = re.compile(r"\d|(?<=\w)[._@](?=\w)|\w/|(?<=[^,] )[A-Z]\w")
_NAMED_SUBJECT = re.compile(
    r"(?:[OA] )?[A-Z][a-z]+ (?:owns|leads|manages|maintains|cuida|lidera)|\S+[./_]\S+ \w+"
)
_LABELLED_VALUE = re.compile(r" (?:on|in|at|under|em|n[oa]) (?:(?:porta?|vers\w+|dia) \d|[A-Z]|\w+/\w)")
# As people jot them down: "Usar Clerk para auth", "KeyError → the migration had not run".
_NOTED_CHOICE = re.compile(
    r"(?:[Uu]s(?:e|ar)|[Aa]dotar|[Aa]dopt) (?:[oa] )?[A-Z][\w.+#-]+ (?:for|as|para|pra|como)"
    r"(?! \w+[aei]r\b)(?: [\w-]+){1,3}\.?"
)
_NOTED_CAUSE = re.compile(
    r"(?:\w+(?:Error|Exception)|E(?:CONN|ADDR|HOST|NO|ACCES|PERM|PIPE|EXIST|TIMED|MFILE|RESOLVE)[A-Z]*)"
    r"(?: [^→=>]{1,60})? (?:→|->|=>)(?! (?:please|can you|could you|por favor|pode)\b)(?: [^ →=>]+){3,}"
)
_CLAUSE_BREAK = re.compile(r"[,;] | [-–—] ")
_SEEKS_ASSENT = re.compile(r"(?i), (?:ok|okay|t[aá]|t[aá] bom|beleza|blz|combinado|pode ser|got it)\?+$")
#: Words that point outside the sentence, which then cannot be read alone.
_DEICTIC = frozenset(
    {"this", "that", "these", "it", "you", "your", "here", "line", "still", "i", "if", "when", "there"}
    | {"isso", "esse", "essa", "este", "voce", "aqui", "linha", "ainda", "eu", "se", "quando", "ele"}
)
_ARTICLES = frozenset({"the", "a", "an", "o", "os", "as", "um", "uma"})
_ASSERTED_EVEN_IF_NEGATED = (kinds.STANDING, kinds.ABOUT_THE_PERSON)


def asserted(sentence: Sentence) -> Sentence | None:
    """The part of a sentence that its speaker stands by: no question, guess or passing wish."""
    if sentence.is_heading or len(sentence.text) > 2 * LONGEST_ITEM:
        return None
    said = sentence.without(statements.FILLER)
    if tag := _SEEKS_ASSENT.search(said.text):
        said = said.part(0, tag.start())
    # "Can you always answer in Portuguese?" is an instruction.
    request = said.without(statements.POLITELY)
    if request is not said and request.has(statements.EVERY_TIME) and request.has(kinds.STANDING):
        said = request.part(0, len(request.text.rstrip("?")))
    if said.has(statements.QUESTION):
        return None
    if said.asks:
        said = _before_the_question(said)
    if not said.text or said.has(statements.UNSURE) or sentence.words.line.startswith(" e se "):
        return None
    passes = said.has(statements.PASSING) and (
        _cued(said) is not Kind.DECISION or said.has(statements.PROBING)
    )
    return None if passes else said


def _before_the_question(said: Sentence) -> Sentence:
    """As in "moro em Recife, onde posso correr?"."""
    breaks = [found.end() for found in _CLAUSE_BREAK.finditer(said.text)]
    asking = (
        at for at in breaks if said.part(at).has(statements.QUESTION) or said.part(at).has(statements.ORDER)
    )
    return said.part(0, next(asking, breaks[0] if breaks and said.has(kinds.ABOUT_THE_PERSON) else 0))


def kind_of(said: Sentence, expected: Collection[str] = ()) -> Kind | None:
    """By a strong cue, else by a weak one, else by its shape. A vague or fleeting sentence has none."""
    kind = _cued(said) or _hinted(said, expected) or _by_shape(said)
    if kind is None or said.has(kinds.IDIOMS):
        return None
    # "Pode fazer, decidido" seals a decision without saying which.
    if kind is Kind.DECISION and len(said.terms) < _FEW_TERMS and said.has(replies.SEALS):
        return None
    if kind is Kind.MILESTONE:
        return None if said.words.words[0] in ("if", "se") else kind
    is_vague = (
        len(said.terms) <= _FEW_TERMS and said.has(statements.POINTS) and not said.has(statements.THE_PROJECT)
    )
    is_firm = said.words.words[0] in ("we", "i") and (
        kind is Kind.DECISION or said.has(kinds.ABOUT_THE_PERSON)
    )
    is_fleeting = said.has(statements.FLEETING) and not is_firm
    complains = kind is Kind.FACT and (said.has(statements.TROUBLE) or said.has(statements.OPINION))
    return None if is_vague or is_fleeting or complains or said.has(statements.LEANS_BACK) else kind


def _cued(said: Sentence) -> Kind | None:
    if said.has(kinds.WHENEVER):
        clauses = (said.part(found.end()) for found in _CLAUSE_BREAK.finditer(said.text))
        instructs = said.has(statements.TO_THE_AGENT) or any(
            clause.has(statements.ORDER) for clause in clauses
        )
        return Kind.PREFERENCE if instructs else None
    for kind, table in kinds.KINDS:
        if said.has(table) if table in _ASSERTED_EVEN_IF_NEGATED else said.affirms(table):
            return kind
    return None


def _hinted(said: Sentence, expected: Collection[str]) -> Kind | None:
    is_short = len(said.message.text) <= _SHORT_TURN
    for kind, table in kinds.HINTS:
        if (is_short or kind in expected) and said.has(table) and not said.has(statements.TROUBLE):
            return kind if not said.has(statements.POINTS) or said.has(statements.THE_PROJECT) else None
    for kind, table in kinds.AWAITED.items():
        if kind in expected and said.has(table) and len(said.terms) > 2:
            return kind
    return None


def _by_shape(said: Sentence) -> Kind | None:
    """A short sentence with a subject and a verb, and with nothing that points outside it."""
    words = said.words.words
    if len(said.message.text) > _TURN_OF_ONE_FACT or len(words) > _LONGEST_FACT or said.marker:
        return None
    if _NOTED_CAUSE.fullmatch(said.text):
        return Kind.TROUBLESHOOT
    if _NOTED_CHOICE.fullmatch(said.text) and _DEICTIC.isdisjoint(words):
        return Kind.DECISION
    if said.has(statements.ORDER) or said.has(reports.STATUS):
        return None
    if said.has(kinds.AROUND_HERE) and len(said.terms) > _FEW_TERMS and not said.has(statements.TROUBLE):
        return Kind.PATTERN
    if not _DEICTIC.isdisjoint(words):
        return None
    if _holds_for_a_class(said):
        return Kind.PATTERN
    return Kind.FACT if _gives_a_value(said) and not said.has(reports.WISH) else None


def _holds_for_a_class(said: Sentence) -> bool:
    """A subject in the plural, or with no article, is a whole class of things and not the one at hand."""
    words = said.words.words
    habit = kinds.FOLLOWS.find(said.words)
    if habit and 0 < habit.first < _FEW_TERMS and any(word.endswith("s") for word in words[: habit.first]):
        return True
    norm = kinds.OBLIGES.find(said.words)
    return bool(norm and 0 < norm.first < _FEW_TERMS and words[0] not in _ARTICLES and words[0] != "we")


def _gives_a_value(said: Sentence) -> bool:
    """Whether it says of its subject a number, a path or a proper name."""
    verb = kinds.STATES.find(said.words)
    if not verb or not 0 < verb.first <= _LONGEST_SUBJECT:
        return bool(_LABELLED_VALUE.search(said.text)) and said.words.words[0] in _ARTICLES
    # A bare "e" is "and", unless it follows a subject and its writer uses no accents.
    if said.text[verb.start : verb.end] == "e" and not (
        said.text.isascii() and said.words.words[0] in _ARTICLES
    ):
        return False
    return bool(_VALUE.search(said.text, verb.end - 1) or _NAMED_SUBJECT.fullmatch(said.text, 0, verb.end))
