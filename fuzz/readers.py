"""What the fuzzers of imported files share: the odd values, and a run of the readers with no store."""

from collections import Counter

import harness

from soneca import SonecaError
from soneca.capture import importing
from soneca.capture.messages import Claim
from soneca.store import filters
from soneca.store.events import ReadPosition

FILE = harness.WORK / "input"
ODD = [
    *(None, True, 0, -1, 1.5, 1e308, 2**63, 10**30, [], {}, [None], [[]], [{}], {"type": []}, {"text": 1}),
    *("", " ", "\0", "\ud83d", "\u2028", "x" * 5000, "user", "text", "t1", "²", "../..", "02/03/2026"),
    *("0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00", "1900-01-01T00:00:00Z", "2026-03-02"),
]


class Discarding:
    def cursor(self, file):
        return ReadPosition()

    def roots(self):
        return []

    def keep(self, source, batch, is_export):
        for payload in () if is_export else batch:
            if not isinstance(payload, Claim):
                filters.redact_and_encode(payload)
        return Counter()


def read(data):
    """Returns whether all of it was taken."""
    FILE.write_bytes(data)
    try:
        return not importing.read_into(Discarding(), [FILE], None).skipped
    except SonecaError:
        return False


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])
