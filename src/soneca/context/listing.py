"""A prompt that asks for a whole kind, such as "what have we decided?", names no subject to search for."""

from collections.abc import Iterator
from dataclasses import replace

from soneca.context import lines
from soneca.context.frame import Line
from soneca.context.signals import Signals
from soneca.language.cues import Words
from soneca.language.terms import fold, terms
from soneca.model.item import CURRENT, Kind
from soneca.store import items
from soneca.store.transaction import Tx

_MOST = 30
_NAMES = {
    Kind.DECISION: "decisions decided decide decisão decisões decidimos decidiu decidido",
    Kind.PREFERENCE: "preferences preferências",
    Kind.RULE: "rules conventions regras convenções",
    Kind.TASK: "tasks tarefas pendências",
    Kind.DEFINITION: "definitions glossary definições glossário",
}
_ASKS_TO_SEE = frozenset(terms("list show remind recap lista liste mostra mostre lembra"))
_PADDING = """
    made taken far still open pending current latest recent main project repo please gente tomamos tomadas
    agora abertas aberto pendentes atuais últimas recentes principais projeto repositório favor
"""
_NO_SUBJECT = _ASKS_TO_SEE.union(terms(_PADDING), *map(terms, _NAMES.values()))


def kinds_asked_for(prompt: str, signals: Signals) -> list[Kind]:
    said = set(terms(prompt))
    if signals["general"] or signals["asks_why"] or not (signals["question"] or said & _ASKS_TO_SEE):
        return []
    if said - _NO_SUBJECT:
        return []
    # As written: "which do you prefer?" has the stem of "preferences".
    words = set(Words(prompt).words)
    return [kind for kind, names in _NAMES.items() if words.intersection(fold(names).split())]


def listed(tx: Tx, kinds: list[Kind]) -> Iterator[Line]:
    """The newest first, as many as the budget holds."""
    for item in items.where(tx, kinds=kinds, statuses=CURRENT, limit=_MOST):
        if lines.may_be_served(item):
            yield replace(lines.item_line(item), quota="")
