"""The periods that words name."""

from datetime import datetime

import pytest

from soneca.language.dates import find_dates

WEDNESDAY = datetime.fromisoformat("2026-05-20T15:00:00-03:00")


@pytest.mark.parametrize(
    ("text", "since", "until"),
    [
        ("o que quebrou ontem?", "2026-05-19", "2026-05-20"),
        ("antes de ontem", "2026-05-18", "2026-05-19"),
        ("na semana passada", "2026-05-11", "2026-05-18"),
        ("last weekend", "2026-05-16", "2026-05-18"),
        ("há dois meses", "2026-03-01", "2026-04-01"),
        ("3 days ago", "2026-05-17", "2026-05-18"),
        ("in March", "2026-03-01", "2026-04-01"),
        ("em dezembro", "2025-12-01", "2026-01-01"),
        ("on May 3rd, 2024", "2024-05-03", "2024-05-04"),
        ("dia 3 de maio", "2026-05-03", "2026-05-04"),
        ("na sexta-feira", "2026-05-15", "2026-05-16"),
        ("o deploy de 25/12/2025", "2025-12-25", "2025-12-26"),
        ("in 2024", "2024-01-01", "2025-01-01"),
    ],
)
def test_a_date_is_read_as_the_period_it_names(text, since, until):
    (found,) = find_dates(text, WEDNESDAY, past=True)
    assert (str(found.since.date()), str(found.until.date())) == (since, until)


@pytest.mark.parametrize(
    "text", ["option 3 may work", "a segunda opção", "3/4 of it", "v2.1.0", "on 31 February", "port 2024"]
)
def test_what_only_looks_like_a_date_is_none(text):
    assert find_dates(text, WEDNESDAY) == []
