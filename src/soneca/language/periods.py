"""The period that a search is confined to, from what its caller wrote."""

from datetime import date, datetime

from soneca.host import clock
from soneca.host.locale import tr
from soneca.language.dates import parse_day
from soneca.model.errors import BadInput

When = str | date | datetime


def period_of(
    since: When | None, until: When | None, on: When | None
) -> tuple[datetime | None, datetime | None]:
    if on and (since or until):
        raise BadInput(
            cause=tr(
                "`on` was given with `since` or `until`.", "`on` foi dado junto com `since` ou `until`."
            ),
            remedy=tr("Give either one day or a range.", "Informe ou um dia ou um intervalo."),
        )
    if on:
        return _span(on.date() if isinstance(on, datetime) else on)
    start, end = _span(since)[0] if since else None, _span(until)[1] if until else None
    if start and end and start > end:
        raise BadInput(
            cause=tr("The period ends before it starts.", "O período termina antes de começar."),
            remedy=tr("Swap `since` and `until`.", "Troque `since` e `until`."),
        )
    return start, end


def _span(when: When) -> tuple[datetime, datetime]:
    text = str(when).strip()
    if ":" in text:
        try:
            moment = clock.aware(datetime.fromisoformat(text))
            return moment, moment
        except (ValueError, OverflowError):
            pass  # The refusal below says how to write it.
    day = parse_day(text, clock.now())
    return day.since, day.until
