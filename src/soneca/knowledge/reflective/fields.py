"""What each field of a record is for. A path is `section` or `section.field`."""

from collections.abc import Collection, Iterator
from typing import Any

from soneca.model.reflection import Flag, Sections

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
