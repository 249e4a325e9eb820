"""Lines as people and agents really type them."""

import pytest
from bedtime import append, current, write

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
