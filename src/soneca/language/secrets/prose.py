"""Secrets that people say in a sentence, in English or Portuguese."""

from collections.abc import Iterator
from re import Match

from soneca.language.secrets.scanning import (
    CLAUSE_END,
    TECHNICAL,
    Scan,
    Stretch,
    end_of_several,
    is_opaque,
    is_predicate,
    is_stand_in,
    pattern,
)

_PASSWORDS = ("password", "passphrase", "passcode", "passwd", "pwd", "senha", "palavra-passe", "pin ", "pin:")
#: These also mean other things, so what follows them has to look like nothing but a password.
_CLIPPED = ("pw", "pass:", "pass ", "cred", "login ", "log in ")
_AFTER_CLIPPED = (
    r"(?<![\w-])(?:(?:[Pp]w|[Pp]ass)(?:: | is | (?=\w+[!@#$%&*]\w))"
    r"|(?:[Cc]red(?:s|en\w+)(?::| are| são)|[Ll]og ?in (?:with|as|com|como)) [\w.@-]{1,60}+ ?[:/] ?)"
    r"([^\s,;\"'`]{6,100}+)"
)
_KEYS = ("token", "key", "secret", "chave", "segredo")
_IS = "is|are|was|é|e\u0301|eh|era|será|seria|ficou|são|sendo"
_LEADS = f"{_IS}|be|e|to|as|para|pra|como|por"
_FILLERS = "now|still|just|actually|set to|changed to|agora|ainda|essa|esta|this|a seguinte"
_CODE = (
    r"[\w.]+\((?!\w+\)\w).*|<.*|[a-z]+(?:[./_]+[a-z]+)+|[A-Z]+(?:_[A-Z]+)+"
    r"|[./~](?![A-Z]\w*\d).*|https?:.*|--?[a-z-]+"
)

_VALUE = (
    r"(?:\*\*|```\w{0,9}\r?\n)?"
    r"""(?:["“«]([^"”»\n]{1,200})["”»]|['‘]([^'’\n]{1,200})['’]|`([^`\n]{1,200})`|(\S{1,2000}+))"""
)
_SAID = (
    rf"(?i)(?:'s|(?P<about>(?:,? {{1,2}}[\w@/'’()-]{{1,40}}+(?:\.\w{{1,20}}+){{0,4}}){{0,10}}?)"
    rf"(?:,? {{1,2}}(?P<lead>{_LEADS})(?: (?:{_FILLERS}))?:?| ?:| (?:[-=]>|[-–—→|])))\s{{1,4}}{_VALUE}"
)
_ADJACENT = rf" {_VALUE}"
_BEFORE = r"(?i)(?<!\S)(\S{4,60}+) (?:is|as|é|eh|como) (?:(?:the|my|our|a|minha|nossa) ){0,2}(?:\w{1,20} )?$"
_ABOUT = (
    r"(?i)|,? (?:for|of|to|on|in|at|i|we|here|now"
    r"|do|da|de|dos|das|no|na|para|pro|pra|que|dele|dela|atual|nova|aqui|agora"
    r"|mestra|provis.ria|tempor.ria|padr.o|antiga|inicial|correta|certa|continua)\b.*"
)
_SETTING = r"(?i)\b(?:set|changed?|tro(?:c|qu)\w+|mud\w+|alter\w+) (?:[\w-]+ ){0,3}(?:password|senha)$"
_LONGEST_LOOK_BACK = 100
_SHORTEST_PASSWORD = 4
_SHORTEST_KEY = 16
_SHORTEST_STATED_KEY = 8
_MOST_LEADS = 3


def find(scan: Scan) -> Iterator[Stretch]:
    text = scan.text
    for start, end in scan.around(_PASSWORDS):
        end -= not text[end - 1].isalpha()
        if text.startswith(("s are ", "s são "), end):
            end += 1
        if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
            yield from _passwords(text, start, end)
    for start, _ in scan.around(_CLIPPED):
        found = pattern(_AFTER_CLIPPED).match(text, start)
        if found and _is_unusual(found[1]) and pattern(r"[A-Za-z].*\d|\d.*[A-Za-z]").search(found[1]):
            yield found.span(1)
    for start, end in scan.around(_KEYS):
        if not text[start - 1 : start].isalpha() and text[end : end + 1] in (" ", ":"):
            yield from _keys(text, start, end)


def _passwords(text: str, start: int, end: int) -> Iterator[Stretch]:
    noun = text[start:end].lower()
    for found in _candidates(text, end):
        first, last = _value_of(found)
        value = text[first:last]
        if noun == "pin":
            if value.isdigit() and len(value) >= _SHORTEST_PASSWORD and _is_stated(found):
                yield first, last
        elif _is_unusual(value) or (not noun.endswith("s") and _is_plain_password(found, value)):
            yield first, last
            return
        elif (
            (_is_stated(found) or _ends_in_a_colon(found))
            and not noun.endswith("s")
            and (last_word := end_of_several(text, first))
        ):
            yield first, last_word
            return
        elif noun == "passphrase" and _is_stated(found) and not is_predicate(value):
            words = pattern(r"[^.,;!?\n]{0,200}").match(text, last)
            yield first, words.end() if words else last
            return
    before = pattern(_BEFORE).search(text, max(0, start - _LONGEST_LOOK_BACK), start)
    if before and noun != "pin" and _is_unusual(before[1].strip("\"'`“”")):
        yield before.span(1)


def _keys(text: str, start: int, end: int) -> Iterator[Stretch]:
    """A commit hash or a UUID is a key only where the sentence leaves no doubt."""
    is_plain = text[start:end].lower() in ("key", "chave")
    is_sure = not is_plain or "api" in text[max(0, start - 5) : end + 8].lower()
    for found in _candidates(text, end):
        first, last = _value_of(found)
        value = text[first:last]
        if len(value) < _SHORTEST_KEY or not pattern(r"[\w+/=.-]+").fullmatch(value) or is_stand_in(value):
            is_mixed = len(value) >= _SHORTEST_STATED_KEY and pattern(r"[A-Za-z][#@!$%&*]?\d").search(value)
            if is_mixed and is_sure and "-" not in value and _is_stated(found) and _is_unusual(value):
                yield first, last
        elif pattern(r"[0-9a-f-]+").fullmatch(value):
            if is_sure and _is_stated(found):
                yield first, last
        elif any(map(is_opaque, pattern(r"[A-Za-z0-9]{12,}").findall(value))) and _is_unusual(value):
            yield first, last


def _candidates(text: str, end: int) -> Iterator[Match[str]]:
    """The word after the noun, and those after the next few words such as "is" or "para"."""
    if found := pattern(_ADJACENT).match(text, end):
        yield found
    for _ in range(_MOST_LEADS):
        if not (found := pattern(_SAID).match(text, end)):
            return
        yield found
        if not found["lead"]:
            return
        end = found.end("lead")


def _value_of(found: Match[str]) -> Stretch:
    group = found.lastindex or 0
    start, end = found.span(group)
    if group < found.re.groups:
        return start, end
    value = found[group].rstrip(".,;:?)*\"'`")
    return start, start + len(value.rstrip("!") if value.rstrip("!").isalpha() and value.islower() else value)


def _is_stated(found: Match[str]) -> bool:
    """As in "the password [of the database] is", and not "the password field is"."""
    parts = found.groupdict()
    after_a_preposition = found.string.endswith((" to", " para", " pra"), 0, found.start())
    if not parts or not (after_a_preposition or pattern(_ABOUT).fullmatch(parts["about"] or "")):
        return False
    lead = (parts["lead"] or "").lower()
    if lead in ("to", "para", "pra"):  # But "troque a senha para continuar" tells why.
        is_set = pattern(_SETTING).search(found.string, max(0, found.start() - 60), found.start())
        return bool(is_set) and not pattern(r"[a-z]+[aei]r\W*").fullmatch(found[found.lastindex or 0])
    return pattern(_IS).fullmatch(lead) is not None


def _is_unusual(value: str) -> bool:
    """Not a word, a small number or a piece of code."""
    if len(value) < _SHORTEST_PASSWORD or " " in value or is_stand_in(value):
        return False
    if pattern(TECHNICAL).fullmatch(value) or pattern(_CODE).fullmatch(value):
        return False
    return pattern(r"\d|\w[!@#$%^&*+]|[!@#$%^&+]\w").search(value) is not None


def _is_plain_password(found: Match[str], value: str) -> bool:
    if len(value) < _SHORTEST_PASSWORD or is_stand_in(value) or pattern(TECHNICAL).fullmatch(value):
        return False
    if (found.lastindex or 0) < found.re.groups:  # It is in quotes.
        is_variable = pattern(r"[A-Z]+(?:_[A-Z]+)+|\w+\(.*|\w+\.[a-z]+").fullmatch(value)
        return not is_variable and (_is_stated(found) or not found.groupdict().get("about"))
    # At the start of a line, "password: word," is more likely code.
    is_labelled = found.groupdict().get("about") or pattern(r"(?i)[^\s{,(] (?:senha|password)$").search(
        found.string, max(0, found.start() - 12), found.start()
    )
    if (
        not (_is_stated(found) or (is_labelled and _ends_in_a_colon(found) and value.islower()))
        or is_predicate(value)
        or not pattern(r"[\w-]+").fullmatch(value)
        or (value.isupper() and "_" in value)
    ):
        return False
    ends_the_clause = value != found[found.re.groups] or pattern(CLAUSE_END).match(found.string, found.end())
    return bool(ends_the_clause) or value.count("-") > 1


def _ends_in_a_colon(found: Match[str]) -> bool:
    """As in "minha senha:" and "minha senha do banco:"."""
    return pattern(r"(?: (?:for|d[oa])(?: \S+){1,3})?:").match(found[0]) is not None
