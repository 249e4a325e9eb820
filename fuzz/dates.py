"""The readers of dates: in a sentence, in a flag, and in a field of a file."""

from contextlib import suppress
from datetime import UTC, datetime

import harness

with harness.watching("soneca.language.dates", "soneca.language.times"):
    from soneca.language import dates
    from soneca.language.dates import find_dates, parse_day
    from soneca.language.times import day_in, time_of
    from soneca.model.errors import BadInput

NOW = datetime(2028, 2, 29, 12, tzinfo=UTC)
SEEDS = [
    "antes de 3 de maio de 2025, e na sexta-feira passada",
    "in 9000 years, or 2 weekends ago, on May 31st",
    "2026-03",
    "25/03/2026 10h30",
    "Mon, 02 Mar 2026 10:00:00 PM GMT-0300",
    "/Date(1772445600000)/",
    "9999-12-31T23:59:59-23:00",
]


def target(data):
    text = data.decode(errors="replace")
    end = 0
    for mention in find_dates(text, NOW, past=len(data) % 2 == 0):
        assert end <= mention.start < mention.end <= len(text)
        assert mention.since < mention.until
        end = mention.end
    with suppress(BadInput):
        day = parse_day(text, NOW)
        assert day.since < day.until
    for moment in filter(None, (time_of(text), time_of(text, day_first=True), day_in(text))):
        assert moment.astimezone(UTC)


words = [word.encode() for word in (*sorted(dates.OPENERS), *dates.UNITS, "²", "٣", "º", "ﬁ", "½")]
harness.run(target, [seed.encode() for seed in SEEDS], words)
