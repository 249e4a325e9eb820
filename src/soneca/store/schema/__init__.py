"""The tables, a module for each area. Every key leads with the space, which is the tenant."""

from datetime import UTC, datetime, timedelta
from importlib import import_module
from pkgutil import iter_modules

from sqlalchemy import MetaData

metadata = MetaData(naming_convention={"pk": "%(table_name)s_key"})

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def complete() -> MetaData:
    """The metadata with every area's tables in it."""
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return metadata


def micros(moment: datetime) -> int:
    """Times are integers in columns, so that they sort alike in every database."""
    return (moment - _EPOCH) // _MICROSECOND


def moment(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND
