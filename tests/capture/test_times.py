from datetime import UTC, datetime

import pytest

from soneca.language.times import time_of

MOMENT = datetime(2026, 3, 25, 13, 5, tzinfo=UTC)
SECONDS = int(MOMENT.timestamp())
ZONED = [
    *(SECONDS * 1000**n for n in range(4)),
    *(str(SECONDS), f"{SECONDS}000", f"{SECONDS},0", f"/Date({SECONDS}000-0300)/"),
    *({"$date": {"$numberLong": f"{SECONDS}000"}}, {"_seconds": SECONDS}),
    "2026-03-25 10:05-03:00",
    *("2026-03-25t13:05z", "2026-03-25 13:05:00,000 UTC", "2026-03-25T10:05:00.0000000-0300"),
    *(
        "Wed, 25 Mar 2026 13:05:00 GMT",
        "Wed Mar 25 2026 10:05:00 GMT-0300 (BRT)",
        "Wed Mar 25 13:05:00 UTC 2026",
    ),
]
LOCAL = [
    *("2026-03-25 13:05", "2026/3/25 13:05", "25/03/2026 13:05", "25.03.2026 13:05", "25-Mar-2026 13:05"),
    *("3/25/26, 1:05\u202fPM", "March 25th, 2026 at 1:05 p.m.", "25 de MARÇO de 2026 às 13h05"),
    *("20260325130500", 46106.545139),
    *("2026-03-25_13-05", "2026-03-25T13-05-00", "25/03/2026 13.05", "25-Mar-26 13:05"),
    *("2026-03-25 13:05-14:30", "25/03/2026 13:05-14:30"),
]


def test_every_spelling_is_the_same_moment():
    assert [written for written in ZONED if time_of(written) != MOMENT] == []
    assert [
        written for written in LOCAL if time_of(written) != MOMENT.replace(tzinfo=None).astimezone()
    ] == []
    assert time_of("20260325") == time_of(20260325) == time_of("2026-03-25")


def test_what_names_no_day_is_not_guessed():
    unclear = ["02/03/2026", "31/02/2026", "yesterday", "2026", "10:00", "0001-01-01T00:00:00", "9" * 5000]
    assert not any(map(time_of, [*unclear, True, -1, 10**400, float("nan"), [], {}]))


@pytest.mark.parametrize(("day_first", "month"), [(True, 3), (False, 2)])
def test_the_caller_may_tell_the_order(day_first, month):
    assert time_of("02/03/2026", day_first=day_first).month == month
