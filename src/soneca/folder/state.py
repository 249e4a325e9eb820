"""ESTADO.json: the lock as agents that only have files see it, and the thresholds for a sleep."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from soneca.folder import json_files
from soneca.folder.json_files import Json, iso, number_in, spelled_as
from soneca.folder.layout import STATE, Folder
from soneca.folder.marks import moment_in
from soneca.folder.wording import agent_named, plain
from soneca.host import clock
from soneca.store import renderings
from soneca.store.renderings import Base

LOCK_LASTS = timedelta(minutes=30)

_LONGEST_LOCK = 24 * 60  # Minutes. An agent that died holding it must not stop every sleep.
_MOST = 100_000  # sessions or hours, as in the settings
_FREE = {"ativo": False, "agente": None, "inicio": None}
_FIRST: Json = {
    "versao": "2.0",
    "estado_atual": "vigilia",
    "ultima_mudanca": None,
    "ciclos_completos": 0,
    "em_consolidacao": False,
    "fase_atual": None,
    "progresso_fase": 0,
    "gatilhos": {"sessoes_para_consolidar": 10, "horas_desde_ultima": 24},
    "lock": _FREE | {"timeout_minutos": 30},
    "proxima_verificacao": None,
}
_THRESHOLDS = f"{STATE}#gatilhos"  # Its rendering holds what the settings said when the file was written.


class Lock(NamedTuple):
    agent: str
    since: datetime
    lasts: timedelta


def foreign_lock(folder: Folder) -> Lock | None:
    """A live lock that an agent wrote in the file. One that Soneca wrote only mirrors the lease."""
    lock = _whole(json_files.read(folder, STATE))["lock"]
    if plain(str(lock["ativo"])) not in ("true", "sim", "yes", "1"):
        return None
    with folder.access.read() as tx:
        mirrored = renderings.get(tx, STATE)
    if mirrored and mirrored.stamp == f"{lock['agente']} {lock['inicio']}":
        return None
    started = str(lock["inicio"])[:60]
    # A day with no hour says less than the moment at which the file was saved.
    since = moment_in(started) if re.search(r"\d[:hT]\d", started) else None
    since = since or datetime.fromtimestamp(folder.where(STATE).stat().st_mtime, UTC)
    minutes = number_in(lock["timeout_minutos"])
    lasts = timedelta(minutes=min(minutes, _LONGEST_LOCK)) if minutes else LOCK_LASTS
    agent = agent_named(str(lock["agente"] or "")) or "?"
    return Lock(agent, since, lasts) if abs(clock.now() - since) < lasts else None


def write_lock(folder: Folder, agent: str | None, state: Mapping[str, Any]) -> None:
    """Mirror the lease, or with no agent its end. A lock that another agent wrote meanwhile stays."""
    now, other = iso(clock.now()), foreign_lock(folder)
    lock = {"ativo": True, "agente": agent, "inicio": now} if agent else _FREE
    if agent:
        with folder.access.write(durable=False) as tx:
            renderings.put(tx, STATE, Base(stamp=f"{agent} {now}"))
    write(folder, {**state, **({} if other else {"lock": lock})})
    if not agent:
        with folder.access.write(durable=False) as tx:
            renderings.drop(tx, STATE)


def write(folder: Folder, changed: Mapping[str, Any]) -> None:
    def change(old: Json) -> Json:
        state: Json = _whole(old) | {"ultima_mudanca": iso(clock.now())}
        return state | {k: state[k] | v if isinstance(v, dict) else v for k, v in changed.items()}

    json_files.update(folder, STATE, change)


def thresholds(folder: Folder, configured: tuple[int, int]) -> tuple[int, int]:
    """Sessions and hours: what the file says, unless the setting has changed since it was written."""
    with folder.access.read() as tx:
        base = renderings.get(tx, _THRESHOLDS)
    typed, defaults = _whole(json_files.read(folder, STATE))["gatilhos"], _FIRST["gatilhos"]
    before = map(int, base.parts) if base else defaults.values()
    sessions, hours = (
        max(1, round(min(number_in(typed.get(key)) or now, _MOST))) if now == then else now
        for key, now, then in zip(defaults, configured, before, strict=True)
    )
    return sessions, hours


def write_thresholds(folder: Folder, configured: tuple[int, int], next_check: datetime) -> None:
    limits = dict(zip(_FIRST["gatilhos"], thresholds(folder, configured), strict=True))
    write(folder, {"gatilhos": limits, "proxima_verificacao": iso(next_check)})
    with folder.access.write(durable=False) as tx:
        renderings.put(tx, _THRESHOLDS, Base(parts=tuple(map(str, configured))))


def _whole(typed: Json) -> Json:
    """With every key, each in its own spelling. A threshold that is missing is left to the settings."""
    state: Json = _FIRST | {"gatilhos": {}} | spelled_as(_FIRST, typed)
    return state | {
        "gatilhos": spelled_as(_FIRST["gatilhos"], state["gatilhos"]),
        "lock": _FIRST["lock"] | spelled_as(_FIRST["lock"], state["lock"]),
    }
