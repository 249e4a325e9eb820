"""The format of a reflective record: its fields, its schema, the spellings accepted, and validation.

Only what leaves no doubt is changed. Anything else is passed on as it came, for `validation` to refuse.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from math import isnan
from numbers import Real
from typing import Any
from uuid import UUID

from pydantic import ValidationError

from soneca.host.locale import tr
from soneca.host.parsing import normalize_key
from soneca.language.terms import fold
from soneca.language.times import time_of
from soneca.model.errors import BadInput
from soneca.model.reflection import Flag, Sections
from soneca.model.reflection_record import Record
from soneca.store.filters import storable

#: What the person said or the assistant did. All the rest is the assistant's reading of it.
OBSERVED = frozenset(
    """
    metadata.timestamp metadata.session_id metadata.turn_number estado_emocional.corpo_localizacao
    contexto.gatilho_identificado contexto.dominio_vida contexto.tempo_referencia contexto.contexto_relacional
    movimento.experimento_proposto movimento.resposta_inicial linguagem_usuario.palavras_chave
    linguagem_usuario.metaforas_usadas linguagem_usuario.frases_significativas intervencao_eco.tipo_resposta
    intervencao_eco.modulos_usados intervencao_eco.pergunta_feita seguranca.sinais_alerta
    seguranca.protocolo_ativado seguranca.recursos_sugeridos continuidade.threads_relacionadas
    """.split()  # noqa: SIM905 - a table of words reads better unquoted.
)
#: Names of sessions and times: never altered, never searched.
REFERENCES = ("metadata", "continuidade.threads_relacionadas")
#: Short names, which may be capitalised without being anyone's.
LABELS = (
    "estado_emocional",
    "padroes.padrao_principal",
    "continuidade.temas_emergentes",
    "linguagem_usuario.metaforas_usadas",
    "movimento.recursos_disponiveis",
    "seguranca.recursos_sugeridos",
)
#: Choices from a list, which say too little to find a record by.
NOT_SEARCHED = frozenset(
    """
    estado_emocional.qualidade estado_emocional.energia_nivel contexto.tempo_referencia
    movimento.resposta_inicial movimento.qualidade_movimento insights.nivel insights.qualidade
    insights.integracao_necessaria linguagem_usuario.vocabulario_emocional
    linguagem_usuario.estilo_comunicacao intervencao_eco.tipo_resposta intervencao_eco.modulos_usados
    seguranca.nivel_risco seguranca.protocolo_ativado continuidade.relevancia_futura
    """.split()  # noqa: SIM905
)
EMOTIONS = ("estado_emocional.emocao_primaria", "estado_emocional.emocoes_secundarias")
THEMES = ("continuidade.temas_emergentes", "padroes.padrao_principal", "linguagem_usuario.palavras_chave")
OWN_WORDS = (
    "linguagem_usuario.frases_significativas",
    "linguagem_usuario.metaforas_usadas",
    "linguagem_usuario.palavras_chave",
)
#: What a record is to hold when it has each flag.
CALLED_FOR = {
    Flag.HAS_TECH_BLOCK: (
        "estado_emocional",
        "contexto",
        "padroes",
        "movimento",
        "insights",
        "metricas_qualidade",
    ),
    Flag.SAVE_MEMORY: (),
    Flag.SIGNIFICANT_INSIGHT: ("insights", "notas_processuais"),
    Flag.PATTERN_DETECTED: ("padroes.padrao_principal", "padroes.elementos_sistema"),
    Flag.TURNING_POINT: ("continuidade.evolucao_observada",),
    Flag.CRISIS_PROTOCOL: ("seguranca.nivel_risco", "seguranca.protocolo_ativado"),
    Flag.RESOURCE_EMERGENCE: ("movimento.recursos_disponiveis",),
}


def value_at(record: Sections, path: str) -> Any:
    section, _, name = path.partition(".")
    return record.get(section, {}).get(name) if name else record.get(section)


def is_among(section: str, name: str, paths: Collection[str]) -> bool:
    return section in paths or f"{section}.{name}" in paths


def parted(record: Sections, paths: Collection[str]) -> tuple[Sections, Sections]:
    """The fields at these paths, and the others."""
    parts: tuple[Sections, Sections] = {}, {}
    for section, fields in record.items():
        for name, value in fields.items():
            parts[not is_among(section, name, paths)].setdefault(section, {})[name] = value
    return parts


def texts_at(record: Sections, paths: Collection[str]) -> list[str]:
    return [text for path in paths for text in texts_in(value_at(record, path))]


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str) and value.strip():
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from texts_in(inner)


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


#: Stands for a field that was given twice, with different values.
_TWICE = object()

_NOTHING = frozenset({"", "-", "null", "none", "nan", "undefined", "n/a", "nulo"})
_UNFILLED = re.compile(r"\{\{[^{}]*\}\}")
_NUMBER = re.compile(r"(\d{1,9}(?:[.,]\d{1,20})?|[.,]\d{1,20}) ?(?:(%)|/ ?(\d{1,3}))?", re.ASCII)
_BETWEEN_CHOICES = re.compile(r"[,;]")
_TRUTH = dict.fromkeys(("true", "yes", "sim", "verdadeiro", "1"), True)
_TRUTH |= dict.fromkeys(("false", "no", "nao", "falso", "0"), False)
_NOT_DATA = ("$schema",)


def _respelled(record: Any) -> Any:
    """It goes no deeper than the format does, so no nesting in the record can make it slow."""
    record = _only(record)
    if isinstance(record, Mapping) and len(record) == 1:
        ((name, inner),) = record.items()
        if normalize_key(name) not in map(normalize_key, form()["properties"]) and isinstance(
            _only(inner), Mapping
        ):
            record = inner  # It came wrapped, as in {"registro": {...}}.
    return _section(record, form())


def gathered(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """As `dict`, except that a repeated key does not quietly take the place of the first."""
    found: dict[str, Any] = {}
    for name, value in pairs:
        earlier = found.get(name)
        if earlier is None:
            found[name] = value
        elif value is not None and earlier != value:
            found[name] = _TWICE
    return found


def _value(value: Any, part: Part) -> Any:
    if _is_left_out(value, part):
        return None
    match part["type"]:
        case "object":
            return _section(value, part)
        case "array":
            return _list(value, part)
        case "integer" | "number":
            return _number(value, part)
        case "boolean":
            return _truth(value)
    return _choice(_only(value), part["enum"]) if "enum" in part else _text(value)


def _is_left_out(value: Any, part: Part) -> bool:
    """In free text, "none" may be what the person said."""
    if isinstance(value, str):
        is_free = part["type"] == "string" and "enum" not in part
        return bool(_UNFILLED.fullmatch(value)) or (not is_free and value.strip().lower() in _NOTHING)
    if isinstance(value, list | tuple):
        return not value and part["type"] != "array"
    return value is None or (isinstance(value, float) and isnan(value))


def _section(value: Any, part: Part) -> Any:
    value, known = _only(value), part["properties"]
    if not isinstance(value, Mapping):
        return value
    names = {normalize_key(name): name for name in known}
    given = ((names.get(normalize_key(key), storable(str(key))), inner) for key, inner in value.items())
    return gathered(
        (name, _field(name, inner, known[name]) if name in known else inner)
        for name, inner in given
        if name not in _NOT_DATA
    )


def _field(name: str, value: Any, part: Part) -> Any:
    return _timestamp(value) if name == "timestamp" else _value(value, part)


def _list(value: Any, part: Part) -> Any:
    each = part["items"]
    if isinstance(value, str) and "enum" in each:
        value = _BETWEEN_CHOICES.split(value)
    entries = [value] if isinstance(value, str | Mapping) else value
    if not isinstance(entries, list | tuple | set | frozenset):
        return value
    if len(entries) > part["maxItems"]:
        return list(entries)
    if each["type"] == "object":
        entries = [
            {"descricao": e} if isinstance(e, str) and not _is_left_out(e, each) else e for e in entries
        ]
    return [entry for entry in (_value(entry, each) for entry in entries) if entry is not None]


def _number(value: Any, part: Part) -> Any:
    number, is_whole = value, part["type"] == "integer"
    if isinstance(value, str) and (written := _NUMBER.fullmatch(value.strip())):
        digits, percent, out_of = written.groups()
        if (percent and is_whole) or (out_of and int(out_of) != part["maximum"]):
            return value
        number = Decimal(digits.replace(",", ".")) / (100 if percent else 1)
    if isinstance(number, bool) or not isinstance(number, Real | Decimal):
        return value
    try:
        number = float(number)
    except (OverflowError, ValueError):
        return value
    return int(number) if is_whole and number.is_integer() else number


def _truth(value: Any) -> Any:
    if isinstance(value, str):
        return _TRUTH.get(fold(value).strip(), value)
    return bool(value) if isinstance(value, int | float) and value in (0, 1) else value


def _choice(value: Any, choices: list[str]) -> Any:
    """Whatever its gender and number: "médio" is `media`. No two choices of a field differ only in those."""
    if not isinstance(value, str):
        return value
    return next((choice for choice in choices if _stem(choice) == _stem(value)), value)


def _stem(choice: str) -> str:
    return re.sub(r"[ao]?s?$", "", normalize_key(choice))


def _text(value: Any) -> Any:
    if isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
        value = " / ".join(value)
    elif isinstance(value, UUID) or (type(value) is int and value.bit_length() <= 128):
        value = str(value)
    return unicodedata.normalize("NFC", storable(value)) if isinstance(value, str) else value


def _timestamp(value: Any) -> Any:
    """ISO 8601 stays as it was written."""
    if isinstance(value, date):
        return value.isoformat()
    if _is_left_out(value, {"type": "time"}):
        return None
    if isinstance(value, str) and not value.isdigit():
        with suppress(ValueError):
            datetime.fromisoformat(value)
            return value
    moment = None if isinstance(value, bool) else time_of(value)
    return moment.isoformat() if moment else value


def _only(value: Any) -> Any:
    return value[0] if isinstance(value, list | tuple) and len(value) == 1 else value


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
    record = _respelled(given)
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
    if sum(map(len, texts_in(sections))) > LONGEST:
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
    if fault["input"] is _TWICE:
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
