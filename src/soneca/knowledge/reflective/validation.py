"""Checking a record against the format, and the format as a JSON Schema."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any

from pydantic import ValidationError

from soneca.host.locale import tr
from soneca.language.terms import fold
from soneca.model.errors import BadInput
from soneca.model.reflection import Flag, Sections
from soneca.model.reflection_record import Record

_MENDING_ROUNDS = 3


class InvalidRecord(BadInput):
    def __init__(self, problems: Iterable[str]) -> None:
        self.problems = tuple(problems)
        listed = "; ".join(self.problems)
        super().__init__(
            tr(f"The record is not valid: {listed}.", f"O registro não é válido: {listed}."),
            tr(
                "Correct or leave out those fields; `reflections.schema()` lists them all.",
                "Corrija ou omita esses campos; `reflections.schema()` lista todos.",
            ),
        )


def checked(record: object) -> Sections:
    """The record without its nulls. A problem names its field and never repeats its value."""
    try:
        valid = Record.model_validate(dict(record) if isinstance(record, Mapping) else record)
    except ValidationError as error:
        raise InvalidRecord(f"{_path(each['loc'])}: {each['msg']}" for each in error.errors()) from None
    sections = {name: fields for name, fields in valid.model_dump(exclude_none=True).items() if fields}
    if not sections:
        raise InvalidRecord([f"{_path(())}: {tr('it is empty', 'está vazio')}"])
    return sections


def mended(record: Any) -> Any:
    """Undo a model's slips that leave no doubt: "Família", "8", or one text where a list belongs."""
    record = deepcopy(record)
    for _ in range(_MENDING_ROUNDS):
        try:
            Record.model_validate(record)
        except ValidationError as error:
            for each in (each for each in error.errors() if each["loc"]):
                holder = record
                for step in each["loc"][:-1]:
                    holder = holder[step]
                if each["loc"][-1] in (holder if isinstance(holder, dict) else range(len(holder))):
                    holder[each["loc"][-1]] = _as_meant(each["type"], each["input"])
        else:
            break
    return record


def flags_of(names: Iterable[str]) -> tuple[Flag, ...]:
    try:
        return tuple(dict.fromkeys(map(Flag, [names] if isinstance(names, str) else names)))
    except (ValueError, TypeError) as error:
        known = ", ".join(Flag)
        raise BadInput(
            cause=tr(f"Unknown flag in {names!r:.80}.", f"Flag desconhecida em {names!r:.80}."),
            remedy=tr(f"Use a list of: {known}.", f"Use uma lista de: {known}."),
        ) from error


def schema(*, strict: bool) -> dict[str, Any]:
    """With `strict`, every field is required and may be null, as some structured-output APIs demand."""
    made = Record.model_json_schema()
    for section in (made, *made["$defs"].values()) if strict else ():
        section["required"] = list(section["properties"])
        for each in section["properties"].values():
            del each["default"]
    return made


def outline() -> Any:
    """The record as a model is shown it: each field with its choices or its range."""
    made = Record.model_json_schema()
    return _outline(made, made["$defs"])


def _outline(part: dict[str, Any], definitions: dict[str, Any]) -> Any:
    part = part.get("anyOf", [part])[0]
    part = definitions[part["$ref"].rpartition("/")[2]] if "$ref" in part else part
    if "properties" in part:
        return {name: _outline(inner, definitions) for name, inner in part["properties"].items()}
    if "items" in part:
        return [_outline(part["items"], definitions)]
    if "maximum" in part:
        return f"{part['type']} {part['minimum']}-{part['maximum']}"
    return "|".join(part.get("enum", [part["type"]]))


def _as_meant(problem: str, value: Any) -> Any:
    match problem, value:
        case _, "":
            return None
        case "literal_error", str():
            return fold(value.strip()).replace(" ", "_")
        case "int_type", str() if value.strip().isdecimal() and len(value) < 10:
            return int(value)
        case "int_type", float() if value.is_integer():
            return int(value)
        case "float_type", str() if value.replace(",", ".").replace(".", "", 1).isdecimal():
            return float(value.replace(",", "."))
        case "bool_type", str():
            return {"true": True, "false": False}.get(value.lower(), value)
        case "list_type", str() | dict():
            return [value]
        case "string_type", list() if all(isinstance(each, str) for each in value):
            return " / ".join(value)
    return value


def _path(steps: tuple[int | str, ...]) -> str:
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:60]}" for step in steps)
    return path.removeprefix(".") or tr("the record", "o registro")
