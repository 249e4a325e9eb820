"""The `[context]` table, the token budgets, and the retrieval plan for each depth and intent."""

import tomllib
from collections.abc import Mapping
from dataclasses import fields
from functools import cache
from importlib.resources import files
from typing import Any, ClassVar, Literal

import msgspec

from soneca.host.locale import tr
from soneca.host.settings import Section
from soneca.language.text import count_tokens
from soneca.model.errors import BadInput
from soneca.model.pack import Intent, Plan


class ContextSettings(Section, frozen=True):
    table: ClassVar[str] = "context"
    shared: ClassVar[tuple[str, ...]] = ("focus", "plans", "profiles")

    #: With "suggest", what the sessions say enters the focus only once a person accepts it.
    focus: Literal["auto", "suggest"] = "auto"
    plans: dict[str, Any] = msgspec.field(default_factory=dict)
    profiles: dict[str, Any] = msgspec.field(default_factory=dict)


IDENTITY = 200
FOCUS = 400
PROFILE = 800  # with the ways of working
BRIEF = 2400
WORKING = 2000
ALWAYS_ON = 2999
#: Clients cut a hook's output at about 10,000 bytes, and the hook wraps the text in JSON.
HOOK_BYTES = 8400


def cost_of_fields(fields: Mapping[str, str]) -> int:
    """As they stand in the brief, with their labels."""
    return sum(count_tokens(f"- {label}: “{text}”") + 1 for label, text in fields.items() if text)


def require_within_budget(fields: Mapping[str, str], budget: int, what: str) -> None:
    """Refuses with what to cut. What a person wrote is never cut for them."""
    total = cost_of_fields(fields)
    if total <= budget:
        return
    label = max(fields, key=lambda label: count_tokens(fields[label]))
    size = count_tokens(fields[label])
    words = max(1, len(fields[label].split()) * (total - budget) // size)
    raise BadInput(
        cause=tr(
            f"{what} would take {total} tokens, and its budget is {budget}. Nothing was changed.",
            f"{what} ocuparia {total} tokens, e o orçamento é {budget}. Nada foi alterado.",
        ),
        remedy=tr(
            f"Cut {total - budget} tokens (about {words} words); the longest field is {label}, with {size}.",
            f"Corte {total - budget} tokens (umas {words} palavras); o maior campo é {label}, com {size}.",
        ),
    )


Tables = Mapping[str, Any]

_KEYS = [field.name for field in fields(Plan)]


def plan_for(depth: int, intent: Intent, settings: ContextSettings, *, risky: bool) -> Plan:
    """Whatever the user sets wins over every default."""
    defaults = _defaults()
    _check("plans", settings.plans)
    _check("profiles", settings.profiles)
    names = ("default", *(["risky"] if risky else []), f"D{depth}")
    merged: dict[str, Any] = {}
    for plans, profiles in ((defaults["plans"], defaults["profiles"]), (settings.plans, settings.profiles)):
        for table in (*map(plans.get, names), profiles.get(intent)):
            for key, value in (table or {}).items():
                merged[key] = {**merged.get(key, {}), **value} if isinstance(value, Mapping) else value
    return msgspec.convert(merged, Plan)


@cache
def _defaults() -> Tables:
    return tomllib.loads(files(__package__).joinpath("plans.toml").read_text("utf-8"))


def _check(section: str, tables: Tables) -> None:
    for name, table in tables.items():
        where = f"context.{section}.{name}"
        if name not in _defaults()[section]:
            raise _unknown(where, list(_defaults()[section]))
        try:
            plan = msgspec.convert(table, Plan)
        except msgspec.ValidationError as error:
            raise _unusable(where, str(error)) from error
        if unknown := [key for key in table if key not in _KEYS]:
            raise _unknown(f"{where}.{unknown[0]}", _KEYS)
        counts = (plan.excerpts, plan.hops, plan.evidence, plan.principles, *plan.lines.values())
        if min(counts) < 0 or not all(0 <= share <= 1 for share in plan.shares.values()):
            raise _unusable(where, tr("a number is out of range", "um número está fora da faixa"))


def _unknown(where: str, known: list[str]) -> BadInput:
    return BadInput(
        cause=tr(f"There is no setting {where}.", f"Não existe a configuração {where}."),
        remedy=tr(f"Use one of: {', '.join(known)}.", f"Use uma destas: {', '.join(known)}."),
    )


def _unusable(where: str, why: str) -> BadInput:
    return BadInput(
        cause=tr(f"The setting {where} cannot be used: {why}.", f"A configuração {where} não serve: {why}."),
        remedy=tr(
            "Counts are whole numbers from 0, and shares go from 0 to 1.",
            "Contagens são inteiros a partir de 0, e frações vão de 0 a 1.",
        ),
    )
