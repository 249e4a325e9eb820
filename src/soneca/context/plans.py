"""The retrieval plan for a depth and an intent: the defaults of `plans.toml` under the user's settings."""

import tomllib
from collections.abc import Mapping
from dataclasses import fields
from functools import cache
from importlib.resources import files
from typing import Any

import msgspec

from soneca.context.settings import ContextSettings
from soneca.host.locale import tr
from soneca.model.errors import BadInput
from soneca.model.pack import Intent, Plan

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
