"""The one place that reads the time."""

from datetime import UTC, datetime

from soneca.host import environment
from soneca.host.locale import tr
from soneca.model.errors import BadInput


def now() -> datetime:
    """The local time, or that of `SONECA_NOW`. Always aware."""
    fixed = environment.variable("SONECA_NOW")
    if not fixed:
        return datetime.now(UTC).astimezone()
    try:
        return aware(datetime.fromisoformat(fixed))
    except ValueError as error:
        raise BadInput(
            cause=tr(f"SONECA_NOW is not a date: {fixed!r}.", f"SONECA_NOW não é uma data: {fixed!r}."),
            remedy=tr("Write it as 2026-03-01T09:00:00Z.", "Escreva como 2026-03-01T09:00:00Z."),
        ) from error


def aware(moment: datetime) -> datetime:
    """Give a naive time the local zone, or UTC where the system knows no local time."""
    try:
        return moment if moment.utcoffset() is not None else moment.astimezone()
    except (OverflowError, OSError, ValueError):  # Outside the system's calendar: on Windows, before 1970.
        return moment.replace(tzinfo=UTC)


def local(moment: datetime) -> datetime:
    """The time as its speaker saw it: clients log in UTC, while any other offset was given on purpose."""
    try:
        return moment if moment.utcoffset() else moment.astimezone()
    except (OverflowError, OSError, ValueError):  # outside the range of the system's calendar
        return moment


def day(moment: datetime) -> str:
    return local(moment).date().isoformat()
