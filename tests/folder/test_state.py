"""ESTADO.json as agents and people write it."""

import json

import pytest
from bedtime import cycle, day, files, say, write

from soneca.model.errors import Locked

STATE = "ciclo/ESTADO.json"
LOCK = '{\n"lock": {"ativo": true, "agente": "opencode", "inicio": "2026-03-02T10:00:00Z"}\n}\n'


@pytest.fixture(autouse=True)
def _today(clock):
    clock(day(0))


def is_locked(memory):
    try:
        assert memory.sleep().problems == ()
    except Locked as error:
        return "opencode" in error.cause
    return False


@pytest.mark.parametrize(
    ("timeout", "lasts"), [(5, 5), (120, 120), ("7,5 min", 7.5), (None, 30), (0, 30), (1e300, 24 * 60)]
)
def test_a_lock_lasts_as_long_as_it_says(project, memory, clock, timeout, lasts):
    lock = json.loads(LOCK)["lock"] | {"timeout_minutos": timeout}
    write(project, STATE, json.dumps({"lock": lock}))
    clock(day(0, minutes=lasts, seconds=-1))
    assert is_locked(memory)
    clock(day(0, minutes=lasts))
    assert not is_locked(memory)
    assert cycle(project, "ESTADO")["lock"] == lock | {"ativo": False, "agente": None, "inicio": None}


def test_a_lock_counts_however_it_was_typed(project, memory):
    for typed in (
        LOCK.encode("utf-16"),
        LOCK.replace("}\n}", ",},\n}"),
        f"// Meu lock\n{LOCK}",
        f"```json\n{LOCK}```\n",
        LOCK.replace('"ativo"', "“ativo”").replace(" ", "\xa0"),
        LOCK.replace("lock", "Lock").replace("inicio", "Início").replace("true", '"Sim"'),
        LOCK.replace("opencode", "OpenCode (GPT-5)"),
        LOCK.replace("2026-03-02T10:00:00Z", "02/03/2026 07:00 BRT"),
    ):
        write(project, STATE, typed)
        assert is_locked(memory), typed


def test_a_comment_is_set_aside_before_the_file_is_written(project, memory):
    write(project, STATE, '{"Versão": "2.0", // perguntar ao financeiro\n}')
    memory.sleep()
    assert "Versão" not in cycle(project, "ESTADO")
    assert any(b"financeiro" in data for data in files(project / ".memoria/arquivo/originais").values())


def test_a_threshold_typed_in_the_file_counts_until_the_setting_changes(project, memory, configure):
    write(project, STATE, '{"gatilhos": {"sessoes_para_consolidar": 2, "horas_desde_ultima": "6"}}')
    memory.sleep()
    assert cycle(project, "ESTADO")["proxima_verificacao"] == "2026-03-02T16:00:00Z"
    for session in "ab":
        say(memory, session, f"Please tidy the changelog of module {session}")
    assert memory.sleep_due() == "sessions"
    for setting, sessions in (("sessions = 5", 5), ("", 10)):
        configure(f"[sleep]\n{setting}")
        assert memory.sleep_due() is None
        memory.sleep()
        assert cycle(project, "ESTADO")["gatilhos"] == {
            "sessoes_para_consolidar": sessions,
            "horas_desde_ultima": 6,
        }
