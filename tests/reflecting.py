"""A reflective record with every field filled in."""

from copy import deepcopy

WHOLE = {
    "metadata": {
        "timestamp": "2026-03-02T10:00:00Z",
        "session_id": "s1",
        "turn_number": 4,
        "registro_tipo": "insight",
    },
    "estado_emocional": {
        "emocao_primaria": "ansiedade",
        "emocoes_secundarias": ["vergonha"],
        "intensidade": 8,
        "qualidade": "contrativa",
        "corpo_localizacao": "peito",
        "energia_nivel": "baixa",
    },
    "contexto": {
        "dominio_vida": "trabalho",
        "gatilho_identificado": "Reunião de avaliação",
        "tempo_referencia": "presente",
        "contexto_relacional": "profissional",
        "nivel_abertura": 3,
    },
    "padroes": {
        "padrao_principal": "Síndrome do Impostor",
        "descricao": "Atribui os acertos à sorte",
        "frequencia_historica": "recorrente",
        "elementos_sistema": [{"tipo": "crenca", "descricao": "não sou capaz"}],
        "funcao_adaptativa": "evita a crítica",
        "custo_atual": "exaustão",
    },
    "movimento": {
        "direcao_observada": "evitacao",
        "qualidade_movimento": "hesitante",
        "resistencias_identificadas": ["pedir ajuda"],
        "recursos_disponiveis": ["humor"],
        "experimento_proposto": "anotar três acertos",
        "resposta_inicial": "aceito",
    },
    "insights": {
        "nivel": "estrutura",
        "conteudo": "O medo vem antes do fato",
        "qualidade": "cognitivo",
        "acao_potencial": "respirar",
        "integracao_necessaria": "curto_prazo",
    },
    "linguagem_usuario": {
        "palavras_chave": ["sufocada", "FRAUDE"],
        "metaforas_usadas": ["um elefante no peito"],
        "frases_significativas": "Tô  sempre devendo… né?",
        "vocabulario_emocional": "rico",
        "estilo_comunicacao": "direto",
    },
    "intervencao_eco": {
        "tipo_resposta": "exploracao",
        "modulos_usados": ["espelho", "pergunta"],
        "pergunta_feita": "Devendo a quem?",
        "efetividade_percebida": 4,
        "ajuste_necessario": "ir mais devagar",
    },
    "seguranca": {
        "nivel_risco": "verde",
        "sinais_alerta": [],
        "protocolo_ativado": "nenhum",
        "recursos_sugeridos": ["0800 123 4567"],
        "followup_necessario": False,
    },
    "continuidade": {
        "threads_relacionadas": ["5511912345678"],
        "temas_emergentes": ["autocobrança"],
        "evolucao_observada": "nomeia o medo",
        "proxima_exploracao": "a infância",
        "relevancia_futura": "alta",
    },
    "metricas_qualidade": {
        "precisao_espelhamento": 0.8,
        "profundidade_alcancada": 3,
        "ressonancia_estimada": 0.7,
        "movimento_gerado": 0,
        "seguranca_mantida": 1.0,
    },
    "notas_processuais": {
        "observacoes_clinicas": "fala rápido",
        "hipoteses_trabalho": "herança familiar",
        "contradicoes_notadas": "diz que não liga",
        "intuicoes_nao_verbalizadas": "luto",
        "aprendizado_sistema": "perguntas curtas",
    },
}
SAVE = ["saveMemory"]


def record(**changes):
    """The whole record, with `section__field=value` changed."""
    made = deepcopy(WHOLE)
    for path, value in changes.items():
        section, name = path.split("__")
        made[section][name] = value
    return made
