"""The activation gate, and the blocks of instructions that it lets into a system prompt."""

import json
import re
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from typing import Any, Literal

import msgspec
import yaml

from soneca.host.files import read_text
from soneca.host.locale import tr
from soneca.host.spelling import bare
from soneca.knowledge.reflective import fields, form
from soneca.model.errors import BadInput, NotFound
from soneca.model.reflection import Flag, Module

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
_LISTS = ("opennessIn", "flagsAny")
_ASKED = {
    Flag.HAS_TECH_BLOCK: "Give the complete technical analysis",
    Flag.SAVE_MEMORY: "This moment is to be remembered, so do not omit the record",
    Flag.SIGNIFICANT_INSIGHT: "Describe the discovery in detail",
    Flag.PATTERN_DETECTED: "Map the whole pattern, with its elements",
    Flag.TURNING_POINT: "Mark the change of phase",
    Flag.CRISIS_PROTOCOL: "Document the safety intervention",
    Flag.RESOURCE_EMERGENCE: "Record the inner strength or resource that appeared",
}


class _FrontMatter(msgspec.Struct, rename="camel"):
    id: str = ""
    dedupe_key: str = ""
    min_intensity: int = 0
    openness_in: tuple[int, ...] = ()
    flags_any: tuple[str, ...] = ()
    inject_as: Literal["footer", "header"] = "footer"


@cache
def built_in() -> Module:
    return _read(Path(__file__).with_name("record.md"))


def load(path: Path) -> list[Module]:
    """One file, or a folder's Markdown files that have front matter, by name."""
    if path.is_file():
        return [_read(path)]
    if not path.is_dir():
        raise NotFound(
            cause=tr(f"There is no module or folder {path}.", f"Não existe o módulo ou a pasta {path}."),
            remedy=tr("Check the path.", "Confira o caminho."),
        )
    files = sorted(file for file in path.iterdir() if file.suffix.lower() == ".md" and file.name[0] != ".")
    return [_read(file) for file in files if file.is_file() and read_text(file).lstrip().startswith("---")]


def admits(module: Module, intensity: float | None, openness: int | None, flags: Collection[str]) -> bool:
    """Intensity, openness and one flag, all together. A measure that is None is not held against it."""
    return (
        (intensity is None or intensity >= module.min_intensity)
        and (openness is None or not module.openness_in or openness in module.openness_in)
        and (not module.flags_any or any(flag in flags for flag in module.flags_any))
    )


def inject(
    system: str, own: Iterable[Module], intensity: float, openness: int, flags: Collection[str]
) -> str:
    """Each key's first active module joins the prompt, once. A crisis always asks for a record."""
    modules = list(own)
    record = built_in()
    if all(module.dedupe_key != record.dedupe_key for module in modules):
        modules.append(record)
    for module in modules:
        mark = f"<!-- module: {module.dedupe_key} -->"
        is_forced = module.dedupe_key == record.dedupe_key and Flag.CRISIS_PROTOCOL in flags
        if mark not in system and (is_forced or admits(module, intensity, openness, flags)):
            block = f"{mark}\n{_filled(module.text, flags)}"
            system = "\n\n".join(filter(None, (system, block) if module.is_footer else (block, system)))
    return system


def _filled(text: str, flags: Collection[str]) -> str:
    asked = (
        f"- {_ASKED[flag]}{': fill in ' if paths else ''}{', '.join(paths)}."
        for flag, paths in fields.CALLED_FOR.items()
        if flag in flags
    )
    outline = form.outline(form.form())
    # A model knows neither the time nor the session, and would make them up.
    outline["metadata"] = {"registro_tipo": outline["metadata"]["registro_tipo"]}
    del outline["continuidade"]["threads_relacionadas"]
    sections = ",\n".join(f'"{name}": {json.dumps(section)}' for name, section in outline.items())
    return text.replace("{{flags}}", "\n".join(asked)).replace("{{record}}", f"{{\n{sections}\n}}")


def _read(file: Path) -> Module:
    parts = _FRONT_MATTER.match(read_text(file))
    try:
        if parts is None:
            raise ValueError(tr("it has no front matter", "não tem front matter"))
        header = msgspec.convert(
            _respelled(yaml.safe_load(parts[1].expandtabs(2))), _FrontMatter, strict=False
        )
    except (ValueError, RecursionError, yaml.YAMLError, msgspec.ValidationError) as error:
        raise BadInput(
            cause=tr(f"{file} is not a module: {error}.", f"{file} não é um módulo: {error}."),
            remedy=tr(
                "Start with id, minIntensity, opennessIn, flagsAny, injectAs, dedupeKey between --- lines.",
                "Comece com id, minIntensity, opennessIn, flagsAny, injectAs e dedupeKey entre linhas ---.",
            ),
        ) from error
    return Module(
        text=parts[2].strip(),
        dedupe_key=header.dedupe_key or header.id or file.stem,
        min_intensity=header.min_intensity,
        openness_in=header.openness_in,
        flags_any=header.flags_any,
        is_footer=header.inject_as == "footer",
    )


def _respelled(header: Any) -> Any:
    """A key in another case would be passed over, and its module would then always be active."""
    if not isinstance(header, dict):
        return header or {}
    names = {bare(name): name for name in _FrontMatter.__struct_encode_fields__}
    given = {names.get(bare(key), ""): value for key, value in header.items() if value is not None}
    for name, value in given.items():
        if name in _LISTS and isinstance(value, str | int):
            given[name] = [each.strip() for each in str(value).split(",")]
        elif isinstance(value, str | int):
            given[name] = str(value).lower() if name == "injectAs" else str(value)
    return given
