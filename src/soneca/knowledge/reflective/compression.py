"""What is left of an old record once its session has grown long."""

from soneca.knowledge.reflective import fields
from soneca.model.reflection import Flag, Reflection, Sections

LONG_SESSION = 20  # turns
_RECENT = 10  # turns, whose records stay whole
_DEEP = ("sistema", "essencia")

#: Any of these makes a record worth keeping.
_LASTING = (
    *fields.OWN_WORDS,
    "padroes.padrao_principal",
    "padroes.descricao",
    "padroes.frequencia_historica",
    "movimento.recursos_disponiveis",
)
#: What a kept record is found by, and its pattern's course is drawn from.
_BEARINGS = (
    "metadata",
    "estado_emocional.emocao_primaria",
    "estado_emocional.intensidade",
    "contexto.dominio_vida",
    "movimento.direcao_observada",
    "continuidade.temas_emergentes",
)
_KEPT_FOR = {
    Flag.SIGNIFICANT_INSIGHT: ("insights", "notas_processuais.observacoes_clinicas"),
    Flag.PATTERN_DETECTED: ("padroes",),
    Flag.TURNING_POINT: ("contexto", "movimento", "insights", "continuidade"),
}


def is_due(reflection: Reflection, turn: int) -> bool:
    """What concerns someone's safety stays whole."""
    is_exempt = reflection.compressed or reflection.crisis or reflection.follow_up
    return turn > LONG_SESSION and reflection.turn <= turn - _RECENT and not is_exempt


def compressed(reflection: Reflection) -> Sections | None:
    """Without process details, hypotheses and metrics. None if nothing lasts and it was not to be saved."""
    record = reflection.record
    lasting = [*_LASTING, *(path for flag in reflection.flags for path in _KEPT_FOR.get(flag, ()))]
    if fields.value_at(record, "insights.nivel") in _DEEP:
        lasting.append("insights")
    if fields.parted(record, lasting)[0]:
        return fields.parted(record, [*lasting, *_BEARINGS])[0]
    if {Flag.SAVE_MEMORY, Flag.TURNING_POINT}.isdisjoint(reflection.flags):
        return None
    return (
        fields.parted(record, [*_BEARINGS, "contexto.gatilho_identificado", "insights.conteudo"])[0] or record
    )
