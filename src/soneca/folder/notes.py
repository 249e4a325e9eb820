"""A session's note, by the template, at each stage of its decay."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import count

from soneca.context import episodes
from soneca.context.desk import Desk
from soneca.folder.consolidated import may_be_written
from soneca.folder.entries import STATUSES
from soneca.folder.markdown import escaped, one_line
from soneca.folder.wording import CHECKLISTS
from soneca.host import clock
from soneca.language.terms import terms
from soneca.language.tokens import clip
from soneca.model.item import Item, Kind, Status
from soneca.model.sleep import Stage
from soneca.model.turn import Form, Message, Role, Session
from soneca.store import ledger, turns
from soneca.store.ledger import Note
from soneca.store.transaction import Tx

TYPED_TURN = "nota-"  # How the id starts of a turn that was typed into a note.

_MOST_INTERACTIONS = 12
_MOST_FILES = 8
_TOPIC_TOKENS, _LINE_TOKENS = 20, 60
_FEWEST_TERMS = 2
# The label, and a value that is the template's or a sleep's. Other words after it are someone's own.
_FIELDS = {
    name: re.compile(
        rf"(?im)^([^\w\n]{{0,12}}{name}[*_ ]{{0,3}}:[*_]{{0,2}}[^\S\n]?)(?:\[[^\]\n]{{0,40}}\]|{value}|$)"
    )
    for name, value in {
        "score calculado": r"\d(?:[.,]\d+)?|n/a|-",
        "consolidada": r"n[aã?]\u0303?o\b|no\b|sim\b(?: [-–] [\d/-]+)?",
    }.items()
}


def free_name(tx: Tx, started: datetime, is_on_disk: Callable[[str], bool]) -> str:
    """Sessions that start in one minute are told apart by a number."""
    stem = f"{clock.local(started):%Y-%m-%d_%H-%M}"

    def name(number: int) -> str:
        return f"{stem}_{number}.md" if number > 1 else f"{stem}.md"

    def is_free(number: int) -> bool:
        return not (ledger.of_file(tx, name(number)) or is_on_disk(name(number)))

    # An import with no dates starts thousands in one minute, too many to try each.
    free = next(2**power for power in count() if is_free(2**power))
    return name(bisect_left(range(free), True, lo=free // 2 + 1, key=is_free))


def id_line(session: str) -> str:
    return f"- **ID:** {one_line(session)}"


def draw(tx: Tx, note: Note) -> str | None:
    """None once the session's turns are gone."""
    session = turns.session(tx, note.session)
    if session is None:
        return None
    whole = Desk.of(tx, note.session)
    learned = [
        item for item in reversed(whole.learned) if may_be_written(item) and not item.details.get("undone")
    ]
    parts = [f"# Sessão {clock.local(session.started):%Y-%m-%d %H:%M}", _metadata(note, session), "---"]
    summary = _summary(tx, whole)
    if note.stage in (Stage.WHOLE, Stage.SUMMARY):
        parts.append("\n".join(["## Resumo", *summary]))
        if note.stage is Stage.WHOLE:
            parts += ["## Interações Principais", *_interactions(whole)]
        parts += ["---", "## Para Consolidação", *_checklists(learned, note), "---"]
    else:
        parts.append(f"## Resumo\n{clip(summary[0], _LINE_TOKENS)}")
    added = [turn for turn in whole.turns if turn.id.startswith(TYPED_TURN) and turn.role is Role.USER]
    parts.append("\n".join(["## Notas", *(f"- {escaped(turn.text)}" for turn in added)]))
    parts.append(f"---\n*Gerado por [AGENTE:{one_line(session.agent)}] via Sistema MemOS*")
    return "\n\n".join(parts) + "\n"


def stamped(text: str, note: Note) -> str:
    """A note that someone else wrote, with the two fields that a sleep fills in."""
    values = {"score calculado": f"{note.score:.2f}", "consolidada": _consolidated(note)}
    for name, pattern in _FIELDS.items() if note.slept else ():
        text = pattern.sub(rf"\g<1>{values[name]}", text, 1)
    return text


def _metadata(note: Note, session: Session) -> str:
    fields = {
        "Agente": one_line(session.agent),
        "Início": clock.local(session.started).isoformat(timespec="seconds"),
        "Fim": clock.local(session.ended).isoformat(timespec="seconds"),
        "Score Calculado": f"{note.score:.2f}",
        "Tags": f"[{one_line(', '.join(note.tags))}]",
        "Consolidada": _consolidated(note) if note.seq >= session.last_seq else "Não",
    }
    return "\n".join(["## Metadados", id_line(note.session), *(f"- **{k}:** {v}" for k, v in fields.items())])


def _consolidated(note: Note) -> str:
    return f"Sim - {clock.day(note.slept)}" if note.slept else "Não"


def _summary(tx: Tx, desk: Desk) -> list[str]:
    stored = next(iter(episodes.stored(tx, Kind.SESSION, desk.session)), None)
    summary = stored or episodes.summarise(tx, Kind.SESSION, desk, ())
    lines = episodes.as_of_now(tx, summary).splitlines() if summary else []
    return [f"- {one_line(line)}" for line in lines] or ["- Conversa breve, sem assunto a registrar."]


def _interactions(desk: Desk) -> Iterator[str]:
    """The exchanges that decided, mended or changed the most, in their order."""
    starts = [position for position, turn in enumerate(desk.turns) if _is_request(turn)]
    parts = [
        desk.part(start, stop) for start, stop in zip(starts, [*starts[1:], len(desk.turns)], strict=False)
    ]
    main = sorted(parts, key=lambda part: (not part.learned, not _changed(part)))[:_MOST_INTERACTIONS]
    for part in (part for part in parts if any(part is other for other in main)):
        asked = part.intent() or next(part.sentences(part.turns[0]), None)
        kinds = {item.kind for item in part.learned}
        replies = [turn for turn in part.turns if turn.role is Role.ASSISTANT and turn.form is Form.SPEECH]
        answer = [
            said.text for turn in replies[-1:] for said in part.sentences(turn) if said.text[-1:] != ":"
        ][:2]
        quoted = [asked.text if asked else "", " ".join(answer)]
        files = _changed(part)
        topic = clip(asked.text, _TOPIC_TOKENS) if asked else ", ".join(part.topics()) or "Conversa"
        yield "\n".join(
            [
                f"### [{clock.local(part.turns[0].at):%H:%M}] {one_line(topic)}",
                "\n>\n".join(f"> {one_line(text)}" for text in quoted if text),
                "",
                f"**Decisão?** {'Sim' if Kind.DECISION in kinds else 'Não'}",
                f"**Problema resolvido?** {'Sim' if Kind.TROUBLESHOOT in kinds else 'Não'}",
                f"**Arquivos alterados:** [{one_line(', '.join(files[:_MOST_FILES]))}]",
            ]
        )


def _is_request(turn: Message) -> bool:
    is_prompt = turn.role is Role.USER and turn.form is Form.SPEECH and not turn.id.startswith(TYPED_TURN)
    return is_prompt and len(terms(turn.text[:300])) >= _FEWEST_TERMS


def _changed(desk: Desk) -> list[str]:
    done = (action.call for action in desk.actions if not action.result or action.result.ok)
    return list(dict.fromkeys(file for call in done for file in call.changed))


def _checklists(learned: Sequence[Item], note: Note) -> Iterator[str]:
    for heading, kinds in CHECKLISTS.items():
        yield "\n".join([f"### {heading}", *(_checked(item, note) for item in learned if item.kind in kinds)])


def _checked(item: Item, note: Note) -> str:
    text = one_line(item.text)
    if item.status is Status.DEPRECATED:
        fate = "feita" if item.details.get("done") else "não vale mais"
        text = f"~~{text}~~ *({f'substituída por {item.superseded_by}' if item.superseded_by else fate})*"
    elif item.status in STATUSES:
        text += f" *({STATUSES[item.status]})*"
    if item.kind is Kind.DECISION and item.status is not Status.DEPRECATED:
        text += f" → Importância: {max(1, round(item.salience * 10))}"
    return f"- [{'x' if note.slept else ' '}] {text} <!-- id:{item.id} -->"
