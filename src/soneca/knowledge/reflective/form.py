"""The format of a record: as a JSON Schema, as a tree to walk, and as a model is shown it."""

from functools import cache
from typing import Any

from soneca.model.reflection_record import Record

#: The JSON Schema of a section or a field, without references and without its null.
Part = dict[str, Any]


def schema(*, strict: bool) -> dict[str, Any]:
    """With `strict`, every field is required and may be null, as some structured-output APIs demand."""
    made = Record.model_json_schema()
    for section in (made, *made["$defs"].values()) if strict else ():
        section["required"] = list(section["properties"])
        for each in section["properties"].values():
            del each["default"]
    return made


@cache
def form() -> Part:
    made = Record.model_json_schema()
    return _resolved(made, made["$defs"])


def outline(part: Part) -> Any:
    """Each field with its choices or its range."""
    if "properties" in part:
        return {name: outline(inner) for name, inner in part["properties"].items()}
    if "items" in part:
        return [outline(part["items"])]
    if "maximum" in part:
        return f"{part['type']} {part['minimum']}-{part['maximum']}"
    return "|".join(part.get("enum", [part["type"]]))


def _resolved(part: Part, definitions: dict[str, Part]) -> Part:
    part = part.get("anyOf", [part])[0]
    part = dict(definitions[part["$ref"].rpartition("/")[2]] if "$ref" in part else part)
    if "properties" in part:
        part["properties"] = {name: _resolved(each, definitions) for name, each in part["properties"].items()}
    if "items" in part:
        part["items"] = _resolved(part["items"], definitions)
    return part
