"""The three JSON files of `ciclo/`. Keys that someone added stay, and a broken file is left as it is."""

import json
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from soneca.folder.layout import BACKUPS, HISTORY, METRICS, STATE, Folder, text_of
from soneca.folder.marks import moment_in
from soneca.folder.wording import KINDS
from soneca.host import clock
from soneca.host.locale import tr
from soneca.model.item import Status
from soneca.model.sleep import Stage
from soneca.store import items, ledger, renderings, surveys, turns
from soneca.store.renderings import Base

LOCK_LASTS = timedelta(minutes=30)

_AGENTS = ("claude-code", "opencode", "chatgpt")
_MOST_TAGS = 20
_FREE = {"ativo": False, "agente": None, "inicio": None, "timeout_minutos": 30}

Json = dict[str, Any]


class Lock(NamedTuple):
    agent: str
    since: datetime


def foreign_lock(folder: Folder) -> Lock | None:
    """A live lock that an agent wrote in the file. One that Soneca wrote only mirrors the lease."""
    lock = (_load(folder, STATE)[1] or {}).get("lock")
    if not isinstance(lock, dict) or str(lock.get("ativo")).lower() not in ("true", "sim", "1"):
        return None
    with folder.access.read() as tx:
        mirrored = renderings.get(tx, STATE)
    if mirrored and mirrored.stamp == f"{lock.get('agente')} {lock.get('inicio')}":
        return None
    since = moment_in(str(lock.get("inicio"))) or datetime.fromtimestamp(
        (folder.path / STATE).stat().st_mtime, UTC
    )
    return Lock(str(lock.get("agente") or "?")[:60], since) if abs(clock.now() - since) < LOCK_LASTS else None


def write_lock(folder: Folder, agent: str | None, state: Mapping[str, Any]) -> None:
    """Mirror the lease, or with no agent its end. A lock that another agent wrote meanwhile stays."""
    now, other = iso(clock.now()), foreign_lock(folder)
    lock = _FREE | {"ativo": True, "agente": agent, "inicio": now} if agent else _FREE
    if agent:
        with folder.access.write(durable=False) as tx:
            renderings.put(tx, STATE, Base(stamp=f"{agent} {now}"))
    write_state(folder, {**state, **({} if other else {"lock": lock})})
    if not agent:
        with folder.access.write(durable=False) as tx:
            renderings.drop(tx, STATE)


def write_state(folder: Folder, changed: Mapping[str, Any]) -> None:
    now = iso(clock.now())
    first = {
        "versao": "2.0",
        "estado_atual": "vigilia",
        "ultima_mudanca": now,
        "ciclos_completos": 0,
        "em_consolidacao": False,
        "fase_atual": None,
        "progresso_fase": 0,
        "gatilhos": {},
        "lock": _FREE,
        "proxima_verificacao": None,
    }
    _update(folder, STATE, lambda old: first | old | {"ultima_mudanca": now} | dict(changed))


def write_metrics(folder: Folder) -> None:
    with folder.access.read() as tx:
        totals, counts, pending = ledger.totals(tx), items.counts(tx), len(ledger.pending(tx))
        total, archived = turns.counts(tx)[0], surveys.archived(tx)
    forgotten = totals.stages[Stage.FORGOTTEN] + totals.stages[Stage.DELETED]
    agents = {
        name: {"sessoes": count, "ultima": iso(last)} for name, (count, last) in sorted(totals.agents.items())
    }
    metrics = {
        "versao": "2.0",
        "ultima_atualizacao": iso(clock.now()),
        "sessoes": {
            "total": total,
            "consolidadas": total - pending,
            "esquecidas": forgotten,
            "pendentes": pending,
        },
        "memorias": {
            "episodicas": max(0, total - forgotten),
            "semanticas": sum(
                n for (kind, status), n in counts.items() if kind in KINDS and status is not Status.DEPRECATED
            ),
            "arquivadas": archived + totals.stages[Stage.ARCHIVED],
        },
        "scores": {
            name: round(score, 2)
            for name, score in zip(("media", "maximo", "minimo"), totals.scores, strict=True)
        },
        "agentes": {name: {"sessoes": 0, "ultima": None} for name in _AGENTS} | agents,
        "tags_frequentes": dict(totals.tags.most_common(_MOST_TAGS)),
    }
    _update(folder, METRICS, lambda old: old | metrics)


def write_history(
    folder: Folder, known: Callable[[], Iterable[Json]], new: Iterable[Json] = ()
) -> int | None:
    """Add to the history, which starts from the `known` sleeps if it is missing. Returns its length."""

    kept = {f"{BACKUPS}/{file}" for file in folder.files_in(BACKUPS)}

    def without_lost_backup(entry: Any) -> Any:
        backup = str(entry.get("backup")) if isinstance(entry, dict) else ""
        is_lost = backup.startswith(BACKUPS) and backup.endswith(".zip") and backup not in kept
        return entry | {"backup": None} if is_lost else entry

    def extended(old: Json) -> Json:
        past, added = old.get("consolidacoes"), list(new)
        if not isinstance(past, list):
            past, added = [], list(known())
        last = max((e["id"] for e in past if isinstance(e, dict) and isinstance(e.get("id"), int)), default=0)
        entries = past + [{"id": n, **e} for n, e in enumerate(added, last + 1)]
        return {"versao": "1.0"} | old | {"consolidacoes": list(map(without_lost_backup, entries))}

    history = _update(folder, HISTORY, extended)
    return len(history["consolidacoes"]) if history else None


def check(folder: Folder) -> None:
    for name in (STATE, METRICS, HISTORY):
        _load(folder, name)


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def _update(folder: Folder, name: str, change: Callable[[Json], Json]) -> Json | None:
    data, old = _load(folder, name)
    if old is None:
        return None
    new = change(old)
    folder.write(name, json.dumps(new, indent=2, ensure_ascii=False) + "\n", data)
    return new


def _load(folder: Folder, name: str) -> tuple[bytes | None, Json | None]:
    data = folder.read(name)
    try:
        value = json.loads(text_of(data).strip() or "{}")
    except (ValueError, RecursionError) as error:
        value = error
    if isinstance(value, dict):
        return data, value
    detail = f" ({value})" if isinstance(value, Exception) else ""
    reason = tr(
        f"it is not a JSON object{detail}; mend or delete it",
        f"não é um objeto JSON{detail}; corrija ou apague",
    )
    folder.complain(name, reason)
    return data, None
