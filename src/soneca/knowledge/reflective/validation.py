"""Checking a record against the format. A problem names its field and never repeats its value."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from soneca.host.locale import tr
from soneca.knowledge.reflective import fields
from soneca.knowledge.reflective.spelling import TWICE, respelled
from soneca.model.errors import BadInput
from soneca.model.reflection import Flag, Sections
from soneca.model.reflection_record import Record

#: In characters. A record with every field filled in has about 3,000.
LONGEST = 100_000

_MOST_PROBLEMS = 20


class InvalidRecord(BadInput):
    def __init__(
        self, problems: Iterable[str], rest: Sections | None = None, *, only_extras: bool = False
    ) -> None:
        self.problems = tuple(problems)[:_MOST_PROBLEMS]
        self.rest = rest or {}  # the fields that are valid
        self.only_extras = only_extras  # nothing is wrong but keys that the format lacks
        listed = "; ".join(self.problems)
        super().__init__(
            tr(f"The record is not valid: {listed}.", f"O registro não é válido: {listed}."),
            tr(
                "Correct or leave out those fields; `reflections.schema()` lists them all.",
                "Corrija ou omita esses campos; `reflections.schema()` lista todos.",
            ),
        )


def checked(given: object) -> Sections:
    """The record in the format's own spelling, without its nulls."""
    record = respelled(given)
    try:
        sections = _sections(record)
    except ValidationError as error:
        faults = error.errors(include_url=False)
        problems = (f"{_path(fault['loc'])}: {_explained(fault)}" for fault in faults[:_MOST_PROBLEMS])
        rest = _without(record, {fault["loc"][:2] for fault in faults})
        only_extras = all(fault["type"] == "extra_forbidden" for fault in faults)
        raise InvalidRecord(problems, rest, only_extras=only_extras) from None
    if not sections:
        raise refusal("it is empty", "está vazio")
    if sum(map(len, fields.texts_in(sections))) > LONGEST:
        raise too_long()
    return sections


def refusal(english: str, portuguese: str) -> InvalidRecord:
    """For what is wrong with the record as a whole."""
    return InvalidRecord([f"{_path(())}: {tr(english, portuguese)}"])


def too_long() -> InvalidRecord:
    return refusal(f"it has over {LONGEST} characters", f"tem mais de {LONGEST} caracteres")


def flags_of(names: Iterable[str]) -> tuple[Flag, ...]:
    try:
        return tuple(dict.fromkeys(map(Flag, [names] if isinstance(names, str) else names)))
    except (ValueError, TypeError) as error:
        known = ", ".join(Flag)
        raise BadInput(
            cause=tr(f"Unknown flag in {names!r:.80}.", f"Flag desconhecida em {names!r:.80}."),
            remedy=tr(f"Use a list of: {known}.", f"Use uma lista de: {known}."),
        ) from error


def _sections(record: Any) -> Sections:
    valid = Record.model_validate(record).model_dump(exclude_none=True)
    return {name: section for name, section in valid.items() if section}


def _without(record: Any, paths: set[tuple[int | str, ...]]) -> Sections:
    if () in paths:
        return {}
    return _sections(
        {
            name: {field: value for field, value in section.items() if (name, field) not in paths}
            for name, section in record.items()
            if section and (name,) not in paths
        }
    )


def _explained(fault: Mapping[str, Any]) -> str:
    """Pydantic's own messages are in English only."""
    kind, bound = fault["type"], next(iter(fault.get("ctx", {}).values()), None)
    if fault["input"] is TWICE:
        return tr("it is given twice", "aparece duas vezes")
    if fault["loc"] == ("metadata", "timestamp"):
        return tr(
            "it is not one sure date; write it as 2026-03-02T10:00:00Z",
            "não é uma data inequívoca; escreva como 2026-03-02T10:00:00Z",
        )
    most = fault.get("ctx", {}).get("max_length")
    english, portuguese = {
        "extra_forbidden": ("there is no such field", "esse campo não existe"),
        "literal_error": (f"it must be {bound}", f"deve ser {str(bound).replace(' or ', ' ou ')}"),
        "greater_than_equal": (f"it must be at least {bound}", f"deve ser no mínimo {bound}"),
        "less_than_equal": (f"it must be at most {bound}", f"deve ser no máximo {bound}"),
        "string_too_long": (f"it has over {most} characters", f"tem mais de {most} caracteres"),
        "too_long": (f"it has over {most} entries", f"tem mais de {most} itens"),
        "int_type": ("it must be a whole number", "deve ser um número inteiro"),
        "float_type": ("it must be a number from 0 to 1", "deve ser um número de 0 a 1"),
        "bool_type": ("it must be true or false", "deve ser true ou false"),
        "string_type": ("it must be text", "deve ser um texto"),
        "list_type": ("it must be a list", "deve ser uma lista"),
        "model_type": ("it must be one JSON object", "deve ser um único objeto JSON"),
    }.get(kind, ("it cannot be used", "não serve"))
    return tr(english, portuguese)


def _path(steps: tuple[int | str, ...]) -> str:
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:60]}" for step in steps)
    return path.removeprefix(".") or tr("the record", "o registro")
