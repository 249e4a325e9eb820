"""Who the user is: five short fields, which only they change."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict

from soneca.context import budgets
from soneca.context.frame import Line, quoted
from soneca.host.locale import tr
from soneca.model.event import Noted
from soneca.model.layers import Identity
from soneca.store import log, notes
from soneca.store.transaction import Tx

_NOTE = "identity/"  # A note for each field, so that erasing a topic takes only the field that names it.


def read(tx: Tx) -> Identity:
    return Identity(**notes.under(tx, _NOTE, personal=True))


def change(tx: Tx, fields: Mapping[str, str]) -> Identity:
    before = asdict(read(tx))
    budgets.within(before | dict(fields), budgets.IDENTITY, tr("The identity", "A identidade"))
    changed = (Noted(_NOTE + name, text or None) for name, text in fields.items() if text != before[name])
    log.append(tx, *changed, personal=True)
    return read(tx)


def lines(tx: Tx, block: str) -> Iterator[Line]:
    for name, text in asdict(read(tx)).items():
        if text:
            yield Line(id=name, block=block, text=f"{name}: {quoted(text)}", sources=("identity",))
