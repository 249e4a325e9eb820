"""Summaries. Each is built from items, intent and files, and keeps every decision."""

from collections.abc import Sequence

from soneca.context.frame import plain
from soneca.context.lines import claim
from soneca.host.locale import tr
from soneca.language.tokens import clip
from soneca.model.item import Item, Kind, Status
from soneca.model.layers import Summary

_FILES_NAMED = 6
_OTHERS_NAMED = 2
_OTHER_TOKENS = 40
_DECISION_TOKENS = 300  # Far above a real one. A line typed in a file may have any length.

_SECTIONS = {
    "facts": (Kind.FACT, Kind.PATTERN, Kind.PROCEDURE, Kind.CODEINDEX),
    "decisions": (Kind.DECISION,),
    "open_tasks": (Kind.TASK,),
    "corrections": (Kind.CORRECTION, Kind.TROUBLESHOOT),
    "preferences": (Kind.PREFERENCE, Kind.RULE),
    "glossary": (Kind.DEFINITION,),
}
SUMMARISED = tuple(kind for kinds in _SECTIONS.values() for kind in kinds)


def headings() -> dict[str, str]:
    return {
        "facts": tr("Facts", "Fatos"),
        "decisions": tr("Decisions", "Decisões"),
        "open_tasks": tr("Open tasks", "Pendências"),
        "corrections": tr("Corrected mistakes", "Erros corrigidos"),
        "preferences": tr("Preferences", "Preferências"),
        "glossary": tr("Glossary", "Glossário"),
    }


def section_of(item: Item) -> str:
    return next(name for name, kinds in _SECTIONS.items() if item.kind in kinds)


def structured(current: Sequence[Item], intent: str = "", files: Sequence[str] = ()) -> Summary:
    sections = {
        name: tuple(item for item in current if item.kind in kinds) for name, kinds in _SECTIONS.items()
    }
    parts = [f"{tr('Goal', 'Objetivo')}: {plain(intent)}"] if intent else []
    for name, heading in headings().items():
        if sections[name]:
            parts.append("\n".join([f"## {heading}", *(f"- {claim(item)}" for item in sections[name])]))
    if files:
        parts.append("\n".join([f"## {tr('Files', 'Arquivos')}", *(f"- {plain(file)}" for file in files)]))
    return Summary(intent=intent, files=tuple(files), text="\n\n".join(parts), **sections)


def named_in_digest(current: Sequence[Item]) -> list[Item]:
    """Every decision, oldest first, and the newest few of what was mended or left open."""
    mended = [item for item in current if item.kind in _SECTIONS["corrections"]][:_OTHERS_NAMED]
    tasks = [item for item in current if item.kind is Kind.TASK][:_OTHERS_NAMED]
    return [item for item in reversed(current) if item.kind is Kind.DECISION] + mended + tasks


def _said(item: Item) -> str:
    return clip(item.text, _DECISION_TOKENS if item.kind is Kind.DECISION else _OTHER_TOKENS).rstrip(".")


def digest(
    *, intent: str, topics: Sequence[str], named: Sequence[Item], files: Sequence[str], left: Sequence[str]
) -> str:
    """At most three lines: what it was about, what was settled, and where it stopped."""

    def texts(*kinds: Kind) -> list[str]:
        doubt = tr(" (unconfirmed)", " (não confirmado)")
        chosen = [item for item in named if item.kind in kinds]
        return [_said(item) + ("" if item.status is Status.VALIDATED else doubt) for item in chosen]

    more = [f"+{len(files) - _FILES_NAMED}"] if len(files) > _FILES_NAMED else []
    lines = (
        {tr("Goal", "Objetivo"): [intent], tr("About", "Sobre"): [", ".join(topics)]},
        {
            tr("Decided", "Decidido"): texts(Kind.DECISION),
            tr("Mended", "Corrigido"): texts(*_SECTIONS["corrections"]),
        },
        {
            tr("Files", "Arquivos"): [", ".join([*files[:_FILES_NAMED], *more])],
            tr("Left open", "Em aberto"): [*texts(Kind.TASK), *left],
        },
    )
    rows = (
        " | ".join(f"{label}: {'; '.join(said)}" for label, said in line.items() if any(said))
        for line in lines
    )
    return "\n".join(" ".join(row.split()) for row in rows if row)
