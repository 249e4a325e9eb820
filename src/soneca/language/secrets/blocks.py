"""Secrets that fill several lines: what is marked private, private keys, and a pasted `.env`."""

from bisect import bisect_left
from collections.abc import Iterator
from re import Match

from soneca.language.secrets.scanning import HASH_OR_UUID, Scan, Stretch, is_stand_in, pattern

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


def find(scan: Scan) -> Iterator[Stretch]:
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
