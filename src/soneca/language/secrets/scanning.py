"""What the rules for secrets share: the search for keywords, and telling a value from talk about one."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

MARK = "[redacted]"
HASH_OR_UUID = r"[0-9a-f]{7,12}|[0-9a-f]{40}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"

Stretch = tuple[int, int]

_PLAIN = bytes.maketrans(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ123456789", b"abcdefghijklmnopqrstuvwxyz000000000")
_STAND_IN = r"""(?ix)
      \[redacted\].* | \[omitted\] | redacted | <.*> | \{.*\} | \$\{.* | \$\(.*
    | (?-i:\$[A-Z_]+|\$[a-z_]+) | \$env:\w+
    | %\w+% | %[sv] | [\w-]{0,12}(?:\.\.\.|…) | [\w-]{0,12}?(?:x{4,}|\*{3,}|•{3,}) | \W*
    | (?:your|seu|sua)[\W_][a-z_ -]* | [a-z_-]*[_-](?:here|aqui)
    | true | false | null | none | nil | undefined
"""


class Scan:
    """A text beside its shape: as long, in lower-case ASCII, and with every digit a zero."""

    def __init__(self, text: str) -> None:
        # Web pages and word processors put spaces that do not break inside numbers and sentences.
        self.text = text if text.isascii() else text.replace("\xa0", " ").replace("\u202f", " ")
        self.shape = self.text.encode("ascii", "replace").translate(_PLAIN).decode()

    def around(self, keywords: Iterable[str]) -> Iterator[Stretch]:
        """Each occurrence of each keyword in the shape."""
        for keyword in keywords:
            if keyword in self.shape:
                yield from occurrences(self.shape, keyword)


def occurrences(text: str, keyword: str) -> Iterator[Stretch]:
    end = 0
    while (start := text.find(keyword, end)) >= 0:
        end = start + len(keyword)
        yield start, end


@cache
def pattern(source: str) -> re.Pattern[str]:
    """Compiled at first use: a hook runs for one text, which seldom needs any."""
    return re.compile(source)


def is_stand_in(value: str) -> bool:
    """Such as `$TOKEN`, `<password>`, `your-key-here` or `****`."""
    return pattern(_STAND_IN).fullmatch(value) is not None


def is_opaque(value: str) -> bool:
    """Whether it looks made by a machine: letters with digits, or a case that keeps changing."""
    if any(map(str.isdigit, value)):
        return True
    return len(pattern(r"[a-z][A-Z]").findall(value)) * 5 > len(value)


#: What may follow "the password is" without being one.
_PREDICATES = """
    string text texto password senha only
    wrong right correct incorrect invalid valid weak strong short long empty blank null none secret private
    safe secure insecure optional mandatory unknown same different fine ok okay good bad old new there here
    set unset reset gone lost hidden sent shown kept not no it this that what too also still now plaintext
    public random simple easy hard important sensitive necessary known unique temporary ready case-sensitive
    enough mine in on a an the my your with for and or true false better default fraca forte curta longa
    vazia nula secreta segura insegura opcional obrigatória obrigatoria mesma outra igual diferente boa ruim
    nova antiga velha certa correta incorreta inválida válida essa esta isso minha sua simples fácil facil
    difícil dificil importante necessária necessaria única temporária aleatória pública padrão segredo o um
    uma que muito bem de do da para com salva aceita qual
    present absent part read written put left held given taken chosen stolen seen found built made blank just
    already always never back up down out off up-to-date identical similar specific common standard global
    local constant static clear open live active stale ok equal unsafe unique something anything whatever
    plain expire match somewhere elsewhere everywhere nowhere lowercase uppercase numeric alphanumeric
    presente ausente parte lida escrita posta vista feita dada pedida comum fixa local global sempre nunca
    apenas somente também ainda algo outro
"""
# Portuguese participles are listed by stem, since many a favourite password ends as they do: "goiabada".
_PARTICIPLE = (
    r"[\w-]+(?:(?<!se)ed|ble|ally|vel|mente)|\w{0,8}sed"
    r"|(?:miss|work|fail|noth|go|be|leak|show|appear)ing"
    r"|(?:\w*(?:graf|cifr|iz|ific|alid|he|que)|armazen|ger|envi|alter|guard|exig"
    r"|defin|expir|compartilh|err|troc|us|fornec|proteg|perd|ped|mascar)[ai]d[ao]"
)
TECHNICAL = (
    r"(?i)(?:sha|md|aes|rsa|argon|pbkdf|base|utf|oauth|hs|rs|v|x|ed)-?\d+\w{0,2}|2fa|1password|[bs]crypt"
    r"|\d{1,3}(?:-\w+|\+|x|%)?|\d+(?:st|nd|rd|th)"
)
CLAUSE_END = (
    r"(?i)[ \t]*(?:$|[\r\n(]|[-–—] |(?:and|but|so|if|btw|please|now|e|mas|se|ok|viu|tá|agora|por enquanto)\b)"
    # Before a preposition, what ends as a participle is one: "a senha é digitada no formulário".
    r"|(?<![ai]d[ao])(?<!ing) (?:for|on|in|at|until|para|pra|no|na|em|até)\b"
)
_WORD = r"[^\W_]{2,20}+|\d"
#: These describe a password, or carry a sentence on.
_ABOUT_ONE = (
    r"(?i)\w{3,}(?:ing|ly|ndo)|char(?:acter)?s?|digits?|letters?|words?|hash|field|input|user|value|required"
    r"|numbers|symbols|length|link|vault|minimum|maximum"
    r"|caracteres|d[ií]gitos?|letras?|n[uú]meros|campo|valor|cofre|tela|obrigat.rio|passwords?|senhas?"
    r"|is|are|was|be|has|have|can|must|should|will|of|to|by|from|as|at|when|every|each|you|we|they|our|their"
    r"|inside|within|behind|under|per|via|again|yesterday|today|tomorrow|much|very|use|see|ask"
    r"|ser|deve|pode|tem|não|nao|por|pel[oa]|em|n[oa]|aos?|quando|cada|mais|menos"
    r"|dentro|ontem|hoje|amanh[ãa]|demais|só|del[ea]s?|ver|veja|pedir|peça"
)
_FEWEST_WORDS, _MOST_WORDS = 2, 8
_TOO_MANY_FOR_A_REMARK = 4

_predicates = frozenset(_PREDICATES.split())


def is_predicate(value: str) -> bool:
    return (
        is_stand_in(value)
        or value.lower() in _predicates
        or (not value.istitle() and bool(pattern(_PARTICIPLE).fullmatch(value.lower())))
    )


def end_of_several(text: str, start: int, *, is_assigned: bool = False) -> int | None:
    """Where a password of several words ends, if one starts here: a clause of words that make no sentence."""
    words: list[str] = []
    while len(words) < _MOST_WORDS and (word := pattern(_WORD).match(text, start)):
        if words and not word[0].isdigit() and _is_of_a_sentence(word[0]):
            return None
        words.append(word[0])
        start = word.end() + 1
        if pattern(r"[.,;!?](?!\w)").match(text, word.end()) or pattern(CLAUSE_END).match(text, word.end()):
            # "Old" says something of a password, but not in "old yellow river boat".
            is_a_remark = _is_of_a_sentence(words[0]) and (
                len(words) < _TOO_MANY_FOR_A_REMARK or words[0].lower() not in _predicates
            )
            return None if (is_a_remark and not is_assigned) or len(words) < _FEWEST_WORDS else word.end()
        if text[word.end()] != " ":
            return None
    return None


def _is_of_a_sentence(word: str) -> bool:
    return is_predicate(word) or any(pattern(shape).fullmatch(word) for shape in (TECHNICAL, _ABOUT_ONE))
