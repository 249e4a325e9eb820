"""METRICAS.json and HISTORICO.json."""

from collections.abc import Callable, Iterable
from typing import Any

from soneca.folder import json_files
from soneca.folder.json_files import Json, iso, spelled_as
from soneca.folder.layout import BACKUPS, HISTORY, METRICS, Folder
from soneca.folder.wording import KINDS
from soneca.host import clock
from soneca.model.item import Status
from soneca.model.sleep import Stage
from soneca.store import items, ledger, surveys, turns

_AGENTS = ("claude-code", "opencode", "chatgpt")
_MOST_TAGS = 20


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
    json_files.update(folder, METRICS, lambda old: spelled_as(metrics, old) | metrics)


def write_history(
    folder: Folder, known: Callable[[], Iterable[Json]], new: Iterable[Json] = ()
) -> int | None:
    """Add to the history, which starts from the `known` sleeps if it is missing. Returns its length."""

    kept = {f"{BACKUPS}/{file}" for file in folder.names_in(BACKUPS)}

    def without_lost_backup(entry: Any) -> Any:
        backup = str(entry.get("backup")) if isinstance(entry, dict) else ""
        is_lost = backup.startswith(BACKUPS) and backup.endswith(".zip") and backup not in kept
        return entry | {"backup": None} if is_lost else entry

    def extended(old: Json) -> Json:
        old = spelled_as(dict.fromkeys(("versao", "consolidacoes")), old)
        past, added = old.get("consolidacoes"), list(new)
        if not isinstance(past, list):
            past, added = [], list(known())
        last = max((e["id"] for e in past if isinstance(e, dict) and isinstance(e.get("id"), int)), default=0)
        entries = past + [{"id": n, **e} for n, e in enumerate(added, last + 1)]
        return {"versao": "1.0"} | old | {"consolidacoes": list(map(without_lost_backup, entries))}

    history = json_files.update(folder, HISTORY, extended)
    return len(history["consolidacoes"]) if history else None
