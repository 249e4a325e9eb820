"""Finds secrets by their shape: keys and tokens, card numbers and CPFs, and blocks of several lines."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from re import Match

from soneca.language.secrets.scanning import (
    HASH_OR_UUID,
    Scan,
    Stretch,
    is_opaque,
    is_stand_in,
    occurrences,
    pattern,
)

_TAG = r"(?:<|&lt;)(/?)priva(?:te|do)(?: \w{1,20}=\"[^\"<>]{0,100}\"){0,3} ?(?:>|&gt;)"
_KEY_EDGE = r"-{4,5} ?(begin|end) [a-z0 ]{0,20}private key(?: block)? ?-{4,5}"
# Lines of base64, whose ends may be escaped as in JSON, after any headers.
_KEY_BODY = (
    r"(?:(?:\s|\\[nr]|[>\"',])*+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*+))++"
    r"(?:(?:\r?\n|\\n)[A-Za-z0-9+/=]++(?![^\r\n]))?"
)
_LONGEST_KEY = 20_000
_ENV_LINE = (
    r"""(?m)^[ \t>+]*+(?:\d{1,4}[→\t:] ?)?(?:\#[ ]?)?(?:export[ ])?"""
    r"""(?:[A-Z][A-Z0-9_]*+(?:=| = (?=[^\s(\[{]++\r?$))|[a-z][a-z0-9_]{2,}+=(?=[^\s(\[{,]++\r?$))"""
    r"""(?:"([^"\n]*+)"|'([^'\n]*+)'|([^\s"'`]*+(?: [^\W\d_]++){0,8}))[ \t]*+(?:\#[^\n]*+)?(?:`{3})?\r?$"""
)
#: Long, and of mixed case with digits, as no hash, id or word is.
_RANDOM_VALUE = (
    r"(?m)^(?:export )?[A-Z][A-Z0-9_]*+=[\"']?"
    r"((?=\S{0,40}\d)(?=\S{0,40}[a-z][A-Z])[A-Za-z0-9+]{24,}+=*+)[\"']?\r?$"
)
_LONE_VARIABLE = r"""(?<![\w$])([A-Z][A-Z0-9_]{1,60}+)=["']?([^\s"'`,;]{8,200}+)"""
_NAMES_NO_SECRET = (
    r"(?:\w*_)?(?:ID|UUID|SHA\d*|HASH|COMMIT|REF|REV|DIGEST|CHECKSUM|VERSION|TAG|MODEL|NAME|HOST"
    r"|REGION|ENGINE|IMAGE|CHARSET|ENCODING)"
)
#: Digits in the midst of letters, twice over. With a `.env` in view, it is enough that it has both.
_SCRAMBLED = r"(?=.{16})[A-Za-z0-9_+=-]*?(?:[A-Za-z]++\d++){3}[A-Za-z0-9_+/=-]*+"
_MIXED = r"(?=.*\d)(?=.*[A-Za-z])[A-Za-z0-9!@#%&*+=]++"
_BETWEEN_ENV_LINES = r"(?:\s|\#[^\n]*+|\w++ ?=[^\n]*+)*+"


def find_blocks(scan: Scan) -> Iterator[Stretch]:
    if "=" in scan.shape:
        yield from (found.span(1) for found in pattern(_RANDOM_VALUE).finditer(scan.text))
        yield from _lone_variables(scan)
    if "priva" in scan.shape:
        yield from _marked_private(scan.shape)
        if "private key" in scan.shape:
            yield from _private_keys(scan)


def _lone_variables(scan: Scan) -> Iterator[Stretch]:
    """One line of a `.env` has no neighbours to give it away, so its value has to look like a secret."""
    shape = f"{_SCRAMBLED}|{_MIXED}" if _names_an_env(scan) else _SCRAMBLED
    for found in pattern(_LONE_VARIABLE).finditer(scan.text):
        name, value = found[1], found[2].rstrip(".)")
        is_plain = pattern(_NAMES_NO_SECRET).fullmatch(name) or pattern(HASH_OR_UUID).fullmatch(value)
        if pattern(shape).fullmatch(value) and not (is_plain or is_stand_in(value)):
            yield found.start(2), found.start(2) + len(value)


def _names_an_env(scan: Scan) -> bool:
    return ".env" in scan.shape and pattern(r"(?<!\w)\.env\b").search(scan.shape) is not None


def env_values(scan: Scan, secrets: list[Stretch]) -> Iterator[Stretch]:
    """Every value of a run of `NAME=value` lines, if it holds a secret or the text speaks of `.env`.

    Any value of such a file may be secret, whatever its name. Other runs are taken for shell scripts.
    """
    is_named = _names_an_env(scan)
    if not (secrets or is_named) or scan.shape.count("=") < 2:
        return
    starts = sorted(start for start, _ in secrets)
    for lines in _env_runs(scan.text):
        has_secret = bisect_left(starts, lines[0].start()) < bisect_left(starts, lines[-1].end())
        if len(lines) > 1 and (is_named or has_secret):
            for line in lines:
                if not is_stand_in(line[line.lastindex or 0]):
                    yield line.span(line.lastindex or 0)


def _env_runs(text: str) -> list[list[Match[str]]]:
    runs: list[list[Match[str]]] = []
    for line in pattern(_ENV_LINE).finditer(text):
        if runs and pattern(_BETWEEN_ENV_LINES).fullmatch(text, runs[-1][-1].end(), line.start()):
            runs[-1].append(line)
        else:
            runs.append([line])
    return runs


def _marked_private(shape: str) -> Iterator[Stretch]:
    """A tag that is never closed hides all that follows, unless it is only being named, as `<private>`."""
    depth = start = 0
    for tag in pattern(_TAG).finditer(shape):
        if shape[tag.start() - 1 : tag.start()] == shape[tag.end() : tag.end() + 1] == "`":
            continue
        if not tag[1]:
            start = start if depth else tag.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield start, tag.end()
    if depth:
        yield start, len(shape)


def _private_keys(scan: Scan) -> Iterator[Stretch]:
    edges = list(pattern(_KEY_EDGE).finditer(scan.shape))
    for edge, following in zip(edges, [*edges[1:], None], strict=False):
        if edge[1] == "end":
            continue
        body = pattern(_KEY_BODY).match(
            scan.text, edge.end(), following.start() if following else len(scan.text)
        )
        if following and following[1] == "end" and following.start() - edge.end() < _LONGEST_KEY:
            yield edge.start(), following.end()
        elif body:
            yield edge.start(), body.end()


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


def find_numbers(scan: Scan) -> Iterator[Stretch]:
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


# The patterns are those of detect-secrets. It takes 170 ms to import, so it waits for one of these keywords.
_DETECTORS = {
    "artifactory.ArtifactoryDetector": "AKCp",
    "aws.AWSKeyDetector": "AKIA ASIA ABIA ACCA",
    "azure_storage_key.AzureStorageKeyDetector": "AccountKey=",
    "github_token.GitHubTokenDetector": "ghp_ gho_ ghu_ ghs_ ghr_",
    "gitlab_token.GitLabTokenDetector": "glpat- gldt- glft- glsoat- glrt- glcbt- glptt- glagent- gloas-",
    "jwt.JwtTokenDetector": "eyJ",
    "pypi_token.PypiTokenDetector": "pypi-Ag",
    "sendgrid.SendGridDetector": "SG.",
    "slack.SlackDetector": "xox https://hooks.slack.com/",
    "square_oauth.SquareOAuthDetector": "sq0csp-",
    "stripe.StripeDetector": "sk_live_ rk_live_",
}
# These have no prefix of their own, so they are sought in texts that name their service.
_UNPREFIXED = {
    "discord": "discord.DiscordBotTokenDetector",
    "mailchimp": "mailchimp.MailchimpDetector",
    "telegram": "telegram_token.TelegramBotTokenDetector",
    "0:aa": "telegram_token.TelegramBotTokenDetector",  # The shape of where its two parts meet.
    "twilio": "twilio.TwilioKeyDetector",
}
# Prefixes that are newer than that library, or whose lengths have changed since. An opaque tail must follow.
_PREFIXES = """
    sk- sk_ rk_test_ whsec_ github_pat_ ghp_ gho_ ghs_ xoxb- xoxp- xapp- AIza GOCSPX- ya29. hf_ gsk_ xai-
    pplx- r8_ npm_ dckr_pat_ dop_v1_ shpat_ shpss_ sbp_ sb_secret_ lin_api_ ntn_ hvs. dp.pt. glsa_ sntrys_
    figd_ dapi 1//0
    tvly- lsv2_ nvapi- pcsk_ ATATT PMAK- APP_USR- AGE-SECRET-KEY- https://discord.com/api/webhooks/
"""
_BY_KEYWORD: dict[str, str | None] = dict.fromkeys(_PREFIXES.split()) | {
    keyword: detector for detector, keywords in _DETECTORS.items() for keyword in keywords.split()
}
_NEWER = frozenset(_PREFIXES.split())
_SHORTEST_TAIL = 16
_LONGEST_MATCH = 1000

_IN_A_TOKEN = bytes(ord("x") if chr(c).isalnum() or chr(c) in "_-" else 0 for c in range(256))
_LONG_RUN = b"x" * _SHORTEST_TAIL
_REST = r"(?:[\w+/-]|\.(?=[\w-]))*+=*+"
_UNBROKEN = r"[A-Za-z0-9]{12}|[a-z][A-Z]\w{0,9}[a-z][A-Z]"
_RUN = r"(?<![\w.:-])[\w.:-]{30,200}+"


def find_tokens(scan: Scan) -> Iterator[Stretch]:
    text = scan.text
    if _LONG_RUN not in scan.shape.encode().translate(_IN_A_TOKEN):
        return
    for keyword in [keyword for keyword in _BY_KEYWORD if keyword in text]:
        taken = 0
        for start, tail in occurrences(text, keyword):
            if start >= taken and _starts_a_word(text, start) and _is_token(text, keyword, start, tail):
                taken = _end_of(text, tail)
                yield start, taken
    for service, detector in _UNPREFIXED.items():
        if service in scan.shape:
            for run in pattern(_RUN).finditer(text):
                if is_opaque(run[0]) and (found := _search(detector, run[0])):
                    yield run.start() + found.start(), run.start() + len(run[0].rstrip(".:"))


def _starts_a_word(text: str, start: int) -> bool:
    """An escaped line end, as in pasted JSON, also ends a word."""
    return start == 0 or not text[start - 1].isalnum() or text[start - 2 : start] in ("\\n", "\\t", "3D")


def _is_token(text: str, keyword: str, start: int, tail: int) -> bool:
    rest = text[tail : _end_of(text, tail, tail + 100)]
    if len(rest) < _SHORTEST_TAIL or is_stand_in(rest):
        return False
    if keyword in _NEWER and is_opaque(rest) and pattern(_UNBROKEN).search(rest):
        return True
    detector = _BY_KEYWORD[keyword]
    # The space is for the patterns that begin with a boundary.
    stretch = " " + text[start : start + _LONGEST_MATCH]
    return detector is not None and any(
        known.match(stretch, 1) or known.match(stretch) for known in _patterns_of(detector)
    )


def _end_of(text: str, position: int, limit: int | None = None) -> int:
    rest = pattern(_REST).match(text, position, limit or len(text))
    return rest.end() if rest else position


def _search(detector: str, run: str) -> re.Match[str] | None:
    return next(filter(None, (known.search(run) for known in _patterns_of(detector))), None)


@cache
def _patterns_of(detector: str) -> tuple[re.Pattern[str], ...]:
    module, name = detector.split(".")
    return tuple(getattr(import_module(f"detect_secrets.plugins.{module}"), name)().denylist)
