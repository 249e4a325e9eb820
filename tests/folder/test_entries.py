"""Lines as people and agents really type them."""

import pytest
from bedtime import append, current, cycle, day, write

from soneca.folder import entries

SIGNED = "[AGENTE:claude-code] [2026-01-20T14:30:00Z]"
SAID = "Guardar as sessões no Redis"


@pytest.mark.parametrize(
    "typed",
    [
        f"**[AGENTE:claude-code]** [2026-01-20T14:30:00Z]\n{SAID}",
        f"**{SIGNED}**\n{SAID}",
        f"`{SIGNED}`\n{SAID}",
        f"```\n{SIGNED}\n{SAID}\n```",
        f"### {SIGNED}\n{SAID}",
        f"### {SIGNED}\n\n- {SAID}",
        f"### Cache\n{SIGNED}\n{SAID}",
        f"### Cache [AGENTE:claude-code]\n- [2026-01-20] {SAID}",
        f"[AGENTE:Claude Code] [20/01/2026 14:30]\n{SAID}",
        f"### ADR-001: Cache\n**Data:** 2026-01-20\n**Agente:** Claude Code\n**Decisão:** {SAID}",
    ],
)
def test_however_an_agent_signs_its_entry_is_not_a_persons(project, memory, typed):
    memory.sleep()
    append(project, "consolidado/DECISOES.md", f"\n{typed}\n")
    memory.sleep()
    (item,) = memory.items()
    assert (item.author, item.status, f"{item.valid_from:%F}") == ("claude-code", "proposed", "2026-01-20")
    assert item.text.endswith(SAID)
    assert not set("[*`") & set(item.text)


def test_a_line_that_says_there_is_nothing_is_no_memory(project, memory):
    empty = [
        "Nenhum padrão identificado",
        "Nenhuma decisão tomada nesta sessão",
        "No new problems",
        "Tarefa 1",
    ]
    real = "Nenhum problema de rede pode derrubar o checkout"
    write(project, "APRENDIZADOS.md", "".join(f"- {line}\n" for line in [*empty, real]))
    memory.sleep()
    assert current(memory) == [real]


def test_an_importance_never_damages_the_words(project, memory):
    lines = f"- [ ] [{SAID}] → Importância: [8]\n- [ ] Cobrar só por Pix → Importância: 15\n"
    write(project, "sessoes/a.md", f"### Decisões Tomadas\n{lines}- [ ] [Descrição] → Importância: 5\n")
    memory.sleep()
    found = {item.text: item.salience for item in memory.items(kind="decision")}
    assert found == {SAID: 0.8, "Cobrar só por Pix → Importância: 15": 0.7}


def test_an_old_record_with_a_solution_is_a_known_fix_and_init_says_so(project, cli):
    record = "## Cache do Vite\n**Problema:** build antigo\n**Solução:** apagar dist/\n"
    write(project, "APRENDIZADOS.md", f"# Aprendizados\n\n{record}\n*Última atualização: 2026-01-03*\n")
    _, said, _ = cli("init", "--no-agents", "--keywords-only")
    assert "Read from .memoria/: 1." in said
    _, listed, _ = cli("list", "--kind", "troubleshoot", "--json")
    assert 'apagar dist/"' in listed


@pytest.mark.parametrize(
    ("typed", "salience"),
    [
        ("→ Importância: alta", 0.8),
        ("(importancia: MÉDIA)", 0.5),
        ("- **Importância**: muito baixa", 0.1),
        ("-> Importance: high", 0.8),
        ("→ Importância: 8,5", 0.85),
        ("→ Importância: 0.9", 0.9),
        ("→ Importância: 4/5", 0.8),
        ("→ Importância: 7 de 10", 0.7),
    ],
)
def test_an_importance_counts_in_words_and_on_any_scale(typed, salience):
    (entry,) = entries.parse(f"- [ ] {SAID} {typed}\n").entries
    assert (entry.text, entry.salience) == (SAID, salience)


@pytest.mark.parametrize(
    "line", ["Importância: alta disponibilidade", "[2026-01-20 14:30 falhou] Repetir", "[46000] Repetir"]
)
def test_words_that_only_look_like_a_mark_stay(line):
    assert [(entry.text, entry.at) for entry in entries.parse(f"- {line}\n").entries] == [(line, None)]


@pytest.mark.parametrize(
    "head",
    [
        "Agente: OpenCode\nInício: 01/03/2026 2:30 PM\n",
        "**Agente:** opencode (GPT-5) | **Início:** dom, 1 de mar. de 2026 às 14h30\n",
        "---\nagent: 'opencode'\n\ndate: 2026/03/01 14:30\n---\n",
        "| Campo | Valor |\n|---|---|\n| Agente | opencode |\n| Início | 2026-03-01 14:30 |\n",
        "# Sessão 01.03.2026 14:30\n- **Agente:** [o seu ID]\n\n*Gerado por [AGENTE:opencode]*\n",
    ],
)
def test_a_notes_agent_and_start_count_wherever_they_stand(project, memory, head):
    write(project, "sessoes/cache.md", f"{head}\n### Decisões Tomadas\n- [ ] {SAID}\n")
    memory.sleep()
    (item,) = memory.items(kind="decision")
    assert (item.author, f"{item.valid_from:%F %R}", memory.status().turns) == (
        "opencode",
        "2026-03-01 14:30",
        1,
    )


def test_a_notes_own_tags_and_answers_count(project, memory, clock):
    clock(day(0))
    plain = "- **Agente:** opencode\n\n## Resumo\nOlhamos os gráficos da semana.\n"
    write(project, "sessoes/a.md", plain)
    fields = "- **Início:** 2026-03-01T14:30Z\n- **Fim:** 2026-03-01T15:00Z\n- **Tags:** [fila, e-mail]\n"
    answers = "\n**Decisão?** Sim\n**Problema resolvido?** Não\n"
    write(project, "sessoes/b.md", fields + plain.replace("opencode", "chatgpt") + answers)
    assert {each.session: each.score for each in memory.sleep().sessions} == {"nota:a": 0.3, "nota:b": 0.5}
    metrics = cycle(project, "METRICAS")
    assert metrics["tags_frequentes"] == {"fila": 1, "e-mail": 1}
    assert metrics["agentes"]["chatgpt"]["ultima"] == "2026-03-01T15:00:00Z"
