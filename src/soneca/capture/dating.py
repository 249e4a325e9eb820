"""The times of one file. What a single date leaves open, the others may settle."""

import re
from datetime import datetime
from functools import cached_property
from typing import Any

from soneca.capture import limits
from soneca.capture.source import Source
from soneca.host.locale import language, tr
from soneca.language import times
from soneca.language.terms import language_of

#: A date that opens a field, a cell or a line, or is in a heading. One in a sentence is its author's.
_DATED = re.compile(r'(?:^(?:#[^\n\d]{0,80}|\w+: )?|[",;\t] ?)(\d\d?[-/]\d\d?[-/]\d{2,4})', re.MULTILINE)
_AMERICAN = re.compile(r"/\d{2,4},? \d\d?:[\d:]+\s?[AP]M", re.IGNORECASE)


class Dating:
    def __init__(self, source: Source) -> None:
        self._source = source

    def time_of(self, value: Any) -> datetime | None:
        """Parse a time. Return None if it is missing, or, with a warning, if it cannot be read."""
        if not value or (moment := times.time_of(value)):
            return moment if value else None
        if times.time_of(value, day_first=True):
            return times.time_of(value, day_first=self._day_first(value))
        shown = repr(value)[:40] if isinstance(value, str | int) else type(value).__name__
        self._source.warn(
            "time",
            tr(
                f"{shown} is not a date, so the time before it or the file's was used; "
                "write it as 2026-03-02T10:00:00Z",
                f"{shown} não é uma data, e foi usada a hora anterior ou a do arquivo; "
                "escreva como 2026-03-02T10:00:00Z",
            ),
        )
        return None

    def day_in(self, title: str) -> datetime | None:
        if (day := times.day_in(title)) or not times.day_in(title, day_first=True):
            return day
        return times.day_in(title, day_first=self._day_first(title))

    def _day_first(self, written: Any) -> bool:
        if len(self._orders) == 1:
            return True in self._orders
        read, lido = ("day/month", "dia/mês") if self._guess_day_first else ("month/day", "mês/dia")
        self._source.warn(
            "order",
            tr(
                f"in {written!r:.40} either number could be the month, and it was read as {read}; "
                "write dates as 2026-03-02",
                f"em {written!r:.40} qualquer dos números pode ser o mês, e foi lido como {lido}; "
                "escreva as datas como 2026-03-02",
            ),
        )
        return self._guess_day_first

    @cached_property
    def _orders(self) -> set[bool]:
        """Whether the day comes first, in the file's dates that can only be read one way."""
        text = self._source.text(limits.NOTE) or self._source.head_text
        return {order for found in _DATED.finditer(text) for order in times.orders_in(found[1])}

    @cached_property
    def _guess_day_first(self) -> bool:
        head = self._source.head_text
        return not _AMERICAN.search(head) and "pt" in (language(), language_of(head))
