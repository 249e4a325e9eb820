"""Keys and tokens that can be told by their shape alone."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from soneca.language.secrets.scanning import Scan, Stretch, is_opaque, is_stand_in, occurrences, pattern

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


def find(scan: Scan) -> Iterator[Stretch]:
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
