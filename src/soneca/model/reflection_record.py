"""The V3 reflective record. Its keys and values are a format, so they stay in Portuguese.

Any section or field may be left out. Only reflective memories import this, since pydantic is slow to load.
"""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


def _iso_8601(written: str) -> str:
    if not 1900 < datetime.fromisoformat(written).year < 9000:
        raise ValueError("the year is out of range")
    return written


Text = Annotated[str, Field(max_length=4000)]
Texts = Annotated[list[Text], Field(max_length=50)]
Share = Annotated[float, Field(ge=0, le=1)]
Technique = Literal["espelho", "padrao", "convite", "pergunta", "ordem"]
Domain = Literal[
    "trabalho",
    "relacionamentos",
    "familia",
    "saude",
    "identidade",
    "financeiro",
    "espiritual",
    "criativo",
    "outro",
]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Metadata(_Section):
    timestamp: Annotated[str, AfterValidator(_iso_8601)] | None = None
    session_id: Annotated[str, Field(max_length=300)] | None = None
    turn_number: Annotated[int, Field(ge=0, le=1_000_000)] | None = None
    registro_tipo: Literal["padrao", "insight", "decisao", "crise", "recurso"] | None = None


class EmotionalState(_Section):
    emocao_primaria: Text | None = None
    emocoes_secundarias: Texts | None = None
    intensidade: Annotated[int, Field(ge=0, le=10)] | None = None
    qualidade: Literal["expansiva", "contrativa", "mista", "neutra"] | None = None
    corpo_localizacao: Text | None = None
    energia_nivel: Literal["colapsada", "baixa", "media", "alta", "hiperativada"] | None = None


class Circumstances(_Section):
    dominio_vida: Domain | None = None
    gatilho_identificado: Text | None = None
    tempo_referencia: Literal["passado", "presente", "futuro", "atemporal"] | None = None
    contexto_relacional: Literal["sozinho", "intimo", "familiar", "social", "profissional"] | None = None
    nivel_abertura: Annotated[int, Field(ge=1, le=3)] | None = None


class Element(_Section):
    tipo: Literal["crenca", "comportamento", "relacional", "somatico"] | None = None
    descricao: Text | None = None


class Patterns(_Section):
    padrao_principal: Text | None = None
    descricao: Text | None = None
    frequencia_historica: Literal["primeira_vez", "esporadico", "recorrente", "cronico"] | None = None
    elementos_sistema: Annotated[list[Element], Field(max_length=50)] | None = None
    funcao_adaptativa: Text | None = None
    custo_atual: Text | None = None


class Movement(_Section):
    direcao_observada: Literal["aproximacao", "evitacao", "paralisia", "oscilacao"] | None = None
    qualidade_movimento: Literal["forcado", "natural", "hesitante", "fluido"] | None = None
    resistencias_identificadas: Texts | None = None
    recursos_disponiveis: Texts | None = None
    experimento_proposto: Text | None = None
    resposta_inicial: Literal["aceito", "hesitante", "recusado", "adaptado"] | None = None


class Insight(_Section):
    nivel: Literal["superficie", "estrutura", "sistema", "essencia"] | None = None
    conteudo: Text | None = None
    qualidade: Literal["cognitivo", "emocional", "somatico", "integral"] | None = None
    acao_potencial: Text | None = None
    integracao_necessaria: Literal["imediata", "curto_prazo", "longo_prazo", "processamento"] | None = None


class OwnWords(_Section):
    palavras_chave: Texts | None = None
    metaforas_usadas: Texts | None = None
    frases_significativas: Text | None = None
    vocabulario_emocional: Literal["basico", "moderado", "rico", "alexitimico"] | None = None
    estilo_comunicacao: Literal["direto", "elaborado", "evasivo", "fragmentado"] | None = None


class Intervention(_Section):
    tipo_resposta: Literal["acolhimento", "exploracao", "estruturacao", "acao"] | None = None
    modulos_usados: Annotated[list[Technique], Field(max_length=50)] | None = None
    pergunta_feita: Text | None = None
    efetividade_percebida: Annotated[int, Field(ge=1, le=5)] | None = None
    ajuste_necessario: Text | None = None


class Safety(_Section):
    nivel_risco: Literal["verde", "amarelo", "laranja", "vermelho"] | None = None
    sinais_alerta: Texts | None = None
    protocolo_ativado: Literal["nenhum", "monitoramento", "suporte", "crise"] | None = None
    recursos_sugeridos: Texts | None = None
    followup_necessario: bool | None = None


class Continuity(_Section):
    threads_relacionadas: Texts | None = None
    temas_emergentes: Texts | None = None
    evolucao_observada: Text | None = None
    proxima_exploracao: Text | None = None
    relevancia_futura: Literal["baixa", "media", "alta", "critica"] | None = None


class Metrics(_Section):
    precisao_espelhamento: Share | None = None
    profundidade_alcancada: Annotated[int, Field(ge=1, le=4)] | None = None
    ressonancia_estimada: Share | None = None
    movimento_gerado: Share | None = None
    seguranca_mantida: Share | None = None


class ProcessNotes(_Section):
    observacoes_clinicas: Text | None = None
    hipoteses_trabalho: Text | None = None
    contradicoes_notadas: Text | None = None
    intuicoes_nao_verbalizadas: Text | None = None
    aprendizado_sistema: Text | None = None


class Record(_Section):
    metadata: Metadata | None = None
    estado_emocional: EmotionalState | None = None
    contexto: Circumstances | None = None
    padroes: Patterns | None = None
    movimento: Movement | None = None
    insights: Insight | None = None
    linguagem_usuario: OwnWords | None = None
    intervencao_eco: Intervention | None = None
    seguranca: Safety | None = None
    continuidade: Continuity | None = None
    metricas_qualidade: Metrics | None = None
    notas_processuais: ProcessNotes | None = None
