"""Card numbers and CPFs, told from other numbers by their layout and their check digits."""

from collections.abc import Iterator

from soneca.language.secrets.scanning import Scan, Stretch, pattern

_KEYWORDS = ("0000", "000.000", "000 000")
# Not part of a word, a hash, a path, a decimal or a longer number.
_NUMBER = r"(?:(?<![\w/#])(?<!\w[.-])|(?<=cpf)|(?<=cpf[/#-])|(?<=card #))(?:{})(?!\w|/(?!00/00)|[.-]\w)"
_CARD = _NUMBER.format(r"0{13,19}|0{4}([ .-])0{4}\1{1}0{4}\1{1}0{4}|0{4}([ -])0{6}\2{1}0{4,5}")
_CPF = _NUMBER.format(r"000[. ]?000[. ]?000[-. ]?00") + r"|(?<![0.])000\.000\.000-00(?!0)"
_CALLED_A_CARD = r"\b(?:card|cart(?:a|a?\?)o|mastercard|amex)(?: (?:number|n[u?]mero|de cr\S+|is|\?))*\W*$"
# Visa, Mastercard, Amex, Diners, JCB, and the 5 and 6 of Elo, Hipercard, Maestro and Discover.
_ISSUED = r"4\d{12}(?:\d{3}){0,2}|(?:2[2-7]|35|[56]\d)\d{14}|3[47]\d{13}|3[068]\d{12}"
_SECURITY_CODE = (
    r"\b(?:cv[vc]0?|codigo de seguranca|c\?digo de seguran\?a|security code)\W{1,5}(?:is )?(0{3,4})\b"
)
_NAMED_WITHIN = 30


def find(scan: Scan) -> Iterator[Stretch]:
    text, shape = scan.text, scan.shape
    if "000" not in shape or shape.count("0") < 11 or not any(keyword in shape for keyword in _KEYWORDS):
        return
    # One that is called a card or a CPF goes even with a slip in it.
    cards = [
        (start, end)
        for start, end in (found.span() for found in pattern(_CARD).finditer(shape))
        if _is_card(text[start:end])
        or pattern(_CALLED_A_CARD).search(shape, max(0, start - _NAMED_WITHIN), start)
    ]
    yield from cards
    if cards:
        yield from (code.span(1) for code in pattern(_SECURITY_CODE).finditer(shape))
    for found in pattern(_CPF).finditer(shape):
        start, end = found.span()
        if "cpf" in shape[max(0, start - _NAMED_WITHIN) : start] or _is_cpf(text[start:end]):
            yield start, end


def _is_card(written: str) -> bool:
    number = "".join(filter(str.isdigit, written))
    doubled = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(number)))
    return bool(pattern(_ISSUED).fullmatch(number)) and sum(sum(divmod(n, 10)) for n in doubled) % 10 == 0


def _is_cpf(written: str) -> bool:
    digits = [int(digit) for digit in written if digit.isdigit()]
    return len(set(digits)) > 1 and all(
        sum(digit * (length + 1 - place) for place, digit in enumerate(digits[:length])) * 10 % 11 % 10
        == digits[length]
        for length in (9, 10)
    )
