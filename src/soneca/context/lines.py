"""How an item or an excerpt reads in a pack: its id, its date, its standing, and its words in quotes."""

from datetime import datetime

from soneca.context.desk import Said
from soneca.context.frame import Line, plain, quoted
from soneca.host.caller import PERSON
from soneca.host.clock import day
from soneca.host.locale import tr
from soneca.language.tokens import clip
from soneca.model.item import EPISODIC, Item, Kind, Span, Status
from soneca.model.pack import Block
from soneca.model.turn import Message, Origin

MOST_RIVALS = 4

_SHORT_ID = 8  # Commands take the start of an id, and a whole uuid costs as much as a sentence.
_LONGEST_ID = 16
_LONGEST_NAME = 24  # tokens
_BLOCKS = {
    Kind.DEFINITION: Block.DEFINITIONS,
    Kind.TASK: Block.OPEN_LOOPS,
    Kind.CORRECTION: Block.CORRECTIONS,
    **dict.fromkeys((Kind.PROCEDURE, Kind.TROUBLESHOOT, Kind.PATTERN, Kind.RULE), Block.PROCEDURES),
    **dict.fromkeys(EPISODIC, Block.EPISODES),
}


def headings() -> dict[str, str]:
    return {
        Block.GOAL: tr("Goal", "Objetivo"),
        Block.DEFINITIONS: tr("Definitions", "Definições"),
        Block.STATE: tr("Current state", "Estado atual"),
        Block.OPEN_LOOPS: tr("Open loops", "Em aberto"),
        Block.CORRECTIONS: tr("Corrections", "Correções"),
        Block.EPISODES: tr("Earlier", "Antes"),
        Block.PROCEDURES: tr("Procedures", "Procedimentos"),
    }


def may_be_served(item: Item) -> bool:
    """Not what is private, nor what still waits for a person's approval."""
    return not (item.sensitive or item.kind is Kind.REFLECTION or item.details.get("suggested"))


def block_of(item: Item) -> Block:
    if item.status is Status.DISPUTED:
        return Block.OPEN_LOOPS
    return Block.CORRECTIONS if "wrong" in item.details else _BLOCKS.get(item.kind, Block.STATE)


def stamp(id: str, at: datetime) -> str:
    return f"[{name(id[:_SHORT_ID] if len(id) > _LONGEST_ID else id)} {day(at)}]"


def name(given: str) -> str:
    """An id, speaker, agent or branch. Others chose it, and it stands outside the quotes."""
    return clip(
        "".join(c if c.isalnum() or c in " ._-/@" else "_" for c in plain(given[:100])), _LONGEST_NAME
    )


def claim(item: Item, replaced: Item | None = None) -> str:
    """The item as one line. With `replaced`, in contrast to what was held before."""
    wrong = item.details.get("wrong")
    said = f"{_standing(item, contrast=bool(wrong or replaced))}: {quoted(item.text)}"
    if before := wrong or (replaced and replaced.text):
        verdict = _ending(replaced) if replaced and not wrong else tr("wrong", "errado")
        said = f"{tr('assumed', 'assumiu-se')} {quoted(before)} ({verdict}); {said}"
    if item.conflicts:
        said += f" ({tr('may conflict with', 'pode conflitar com')} {' '.join(item.conflicts[:MOST_RIVALS])})"
    return f"{stamp(item.id, item.valid_from)} {said}"


def item_line(item: Item, block: str | None = None, replaced: Item | None = None) -> Line:
    block = block or (Block.CORRECTIONS if replaced else block_of(item))
    is_quoted = replaced is not None and item.details.get("wrong", replaced.text) == replaced.text
    return Line(
        id=item.id,
        block=block,
        text=claim(item, replaced),
        sources=(item.id, replaced.id) if replaced and is_quoted else (item.id,),
        order=item.valid_from.timestamp(),
        quota=block,
    )


def ended_line(item: Item) -> Line:
    """An item that was retired with nothing in its place."""
    text = f"{stamp(item.id, item.valid_until or item.valid_from)} {_ending(item)}: {quoted(item.text)}"
    block, order = Block.CORRECTIONS, item.valid_from.timestamp()
    return Line(id=item.id, block=block, text=text, sources=(item.id,), order=order, quota=block)


def turn_line(turn: Message, text: str, block: str, *, label: str = "", quota: str = "") -> Line:
    who = name(turn.speaker or turn.role.value)
    if turn.origin not in (Origin.TYPED, Origin.AGENT):
        who += f" ({turn.origin})"
    start = turn.text.find(words := text.removesuffix("…"))
    return Line(
        id=turn.key,
        block=block,
        text=f"{stamp(turn.id, turn.at)} {label}{who}: {quoted(text)}",
        sources=(turn.id,),
        order=turn.at.timestamp(),
        span=Span(turn.key, start, start + len(words)) if start >= 0 else None,
        quota=quota,
    )


def said_line(said: Said, block: str, quota: str = "") -> Line:
    return turn_line(said.turn, said.text, block, quota=quota)


def _standing(item: Item, *, contrast: bool = False) -> str:
    if item.status is Status.DISPUTED:
        marks = [tr("disputed", "contestado")]
    elif item.unmerged:
        marks = [
            tr("unconfirmed, only on the branch {}", "não confirmado, só no branch {}").format(
                name(item.branch or "")
            )
        ]
    elif item.status is Status.PROPOSED:
        marks = [tr("unconfirmed", "não confirmado")]
    else:
        marks = [tr("validated", "validado") if contrast else _settled(item)]
    if item.kind is Kind.TASK and item.status is not Status.VALIDATED:
        marks.append(tr("task", "tarefa"))
    if item.details.get("reported_done"):
        marks.append(tr("reported done", "dada como feita"))
    if file := item.details.get("file_gone"):
        marks.append(tr("but {} is gone", "mas {} não existe mais").format(name(file)))
    if item.origin is not Origin.TYPED:
        source = name(item.author) if item.origin is Origin.AGENT and item.author != PERSON else item.origin
        marks.append(tr(f"from {source}", f"vindo de {source}"))
    return ", ".join(marks)


def _settled(item: Item) -> str:
    match item.kind:
        case Kind.DECISION:
            return tr("decided", "decidido") if item.conflicts else tr("settled", "resolvido")
        case Kind.TROUBLESHOOT:
            return tr("known fix", "solução conhecida")
        case Kind.TASK:
            return tr("to do", "a fazer")
        case Kind.PREFERENCE:
            return tr("preference", "preferência")
        case Kind.RULE:
            return tr("rule", "regra")
        case Kind.MILESTONE:
            return tr("milestone", "marco")
    return tr("validated", "validado")


def _ending(item: Item) -> str:
    return tr("done", "feito") if item.details.get("done") else tr("no longer true", "não vale mais")
