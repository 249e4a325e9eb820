import json
import re
import subprocess
import sys

import pytest
from reflecting import SAVE, WHOLE, record
from support import ROOT

from soneca import BadInput, Memory, NotAllowed, NotFound, Turn


@pytest.fixture
def ana(project):
    with Memory.open(project, user="ana", reflective=True) as opened:
        yield opened


def test_a_record_comes_back_exactly_as_it_was_given(ana):
    partial = {"linguagem_usuario": {"metaforas_usadas": ["remar contra a maré"]}}
    for given in WHOLE, partial, WHOLE:
        ana.reflections.add(given, flags=SAVE)
    ana.rebuild()
    assert ana.reflections.search("elefante") == [WHOLE]
    assert ana.reflections.search("mare") == [partial]
    assert ana.reflections.search("kubernetes") == []


def test_the_schema_has_every_key_with_its_range(ana):
    schema = ana.reflections.schema(strict=True)
    assert schema["required"] == list(WHOLE)
    for name, section in WHOLE.items():
        definition = schema["$defs"][schema["properties"][name]["anyOf"][0]["$ref"].split("/")[-1]]
        assert (definition["required"], definition["additionalProperties"]) == (list(section), False)
    intensity = schema["$defs"]["EmotionalState"]["properties"]["intensidade"]["anyOf"][0]
    assert intensity == {"type": "integer", "minimum": 0, "maximum": 10}


def test_an_invalid_record_is_refused_with_the_path_of_each_bad_field(ana):
    bad = record(
        estado_emocional__intensidade=11,
        contexto__dominio_vida="lazer",
        padroes__elementos_sistema=[{"tipo": "outro"}],
        metadata__timestamp="ontem",
        insights__extra=1,
    )
    with pytest.raises(BadInput) as refusal:
        ana.reflections.add(bad, flags=SAVE)
    assert set(re.findall(r"\w+\.[\w.\[\]]+(?=:)", str(refusal.value))) == {
        "estado_emocional.intensidade",
        "contexto.dominio_vida",
        "padroes.elementos_sistema[0].tipo",
        "metadata.timestamp",
        "insights.extra",
    }
    for given, flags in ({}, SAVE), ("text", SAVE), (WHOLE, ["savememory"]):
        with pytest.raises(BadInput):
            ana.reflections.add(given, flags=flags)
    assert ana.reflections.all() == []


@pytest.mark.parametrize(
    ("intensity", "openness", "flags", "is_open"),
    [
        (7, 2, ["turningPoint"], True),
        (6, 3, SAVE, False),
        (9, 1, SAVE, False),
        (9, 3, [], False),
        (9, 3, ["resourceEmergence"], False),
        (2, 1, ["crisisProtocol"], True),
    ],
)
def test_the_gate_needs_intensity_openness_and_a_flag(ana, intensity, openness, flags, is_open):
    given = record(estado_emocional__intensidade=intensity, contexto__nivel_abertura=openness)
    assert (ana.reflections.add(given, flags) is not None) == is_open
    prompt = ana.reflections.prompt("Be kind.", intensity=intensity, openness=openness, flags=flags)
    assert prompt.startswith("Be kind.")
    assert ("estado_emocional" in prompt) == is_open
    assert ana.reflections.prompt(prompt, intensity=intensity, openness=openness, flags=flags) == prompt


def test_each_flag_asks_for_its_fields_and_says_which_are_missing(ana):
    flags = ["hasTechBlock", "significantInsight", "patternDetected", "turningPoint", "resourceEmergence"]
    prompts = {
        ana.reflections.prompt("", intensity=8, openness=3, flags=[*SAVE, *more])
        for more in [[], *([flag] for flag in [*flags, "crisisProtocol"])]
    }
    assert len(prompts) == 7
    kept = ana.reflections.add({"padroes": {"padrao_principal": "fuga"}}, [*SAVE, "patternDetected"])
    assert kept.missing == ("padroes.elementos_sistema",)


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_a_builder_adds_modules_from_files(ana, tmp_path, encoding, line_end):
    for name, text in {
        "a.md": "---\nminIntensity: 5\nflagsAny: [grief]\ninjectAs: header\nid: luto\n---\nVá devagar.",
        "b.md": "---\nid: B\ndedupeKey: luto\n---\nOutro texto.",
        "README.md": "Not a module.",
    }.items():
        (tmp_path / name).write_text(text, encoding=encoding, newline=line_end)
    prompt = ana.reflections.prompt("Base.", intensity=5, openness=1, flags=["grief"], modules_in=tmp_path)
    assert prompt.endswith("Vá devagar.\n\nBase.")
    (tmp_path / "c.md").write_text("---\nminIntensity: high\n---\n")
    with pytest.raises(BadInput, match=r"c\.md.*minIntensity"):
        ana.reflections.prompt("Base.", intensity=5, openness=1, modules_in=tmp_path)


SLIPS = """{'estado_emocional': {emocao_primaria: "medo", "intensidade": "8",}, // a comment
 "contexto": {"dominio_vida": "Família", "nivel_abertura": 2}, "seguranca": {"followup_necessario": False}"""


@pytest.mark.parametrize(
    "reply",
    [
        f"Estou aqui.\n\n```json\n{SLIPS}}}\n```\n",
        f"Estou aqui.\n\n---\n**Registro:**\n```\n{SLIPS}",
        f"{SLIPS}}}\nEstou aqui.",
        f'Estou aqui.\n~~~JSON\n{{"registro": {SLIPS}}}}}\n~~~',
    ],
)
def test_the_record_is_taken_out_of_a_reply_despite_small_slips(ana, reply):
    taken = ana.reflections.take(reply, SAVE)
    assert (taken.text, taken.problems) == ("Estou aqui.", ())
    assert taken.reflection.record == {
        "estado_emocional": {"emocao_primaria": "medo", "intensidade": 8},
        "contexto": {"dominio_vida": "familia", "nivel_abertura": 2},
        "seguranca": {"followup_necessario": False},
    }


def test_the_reply_is_returned_even_if_its_record_is_invalid_and_other_code_stays(ana):
    code = 'Try this:\n```json\n{"metadata": {"name": "x"}}\n```'
    assert ana.reflections.take(code).text == code
    taken = ana.reflections.take(f'{code}\n```json\n{{"contexto": {{"nivel_abertura": 9}}}}\n```', SAVE)
    assert (taken.text, taken.reflection) == (code, None)
    assert taken.problems[0].startswith("contexto.nivel_abertura: ")


def test_a_crisis_is_always_kept_and_its_follow_up_opens_the_next_session(ana):
    crisis = {"estado_emocional": {"intensidade": 2}, "seguranca": {"nivel_risco": "vermelho"}}
    kept = ana.reflections.add(crisis, session="s1")
    assert kept.crisis
    assert ana.context("oi", session="s1").text == ""
    for pack in ana.brief(), ana.context("oi", session="s2"):
        assert "Follow-up pending" in pack.text
        assert pack.sources == (kept.id,)
    ana.reflections.followed_up(kept.id)
    assert (ana.reflections.follow_ups(), ana.brief().text) == ([], "")
    with pytest.raises(NotFound):
        ana.reflections.followed_up("nothing")


def test_records_are_recalled_by_theme_emotion_domain_and_time(ana):
    other = record(
        metadata__timestamp="2026-05-10T09:00:00-03:00",
        estado_emocional__emocao_primaria="tristeza",
        contexto__dominio_vida="familia",
        continuidade__temas_emergentes=["saudades de casa"],
    )
    for given in WHOLE, other:
        ana.reflections.add(given, SAVE)
    search = ana.reflections.search
    assert search(theme="saudade") == search(emotion="Tristeza") == search(domain="família") == [other]
    assert search("elefante", since="2026-05-01") == [other]
    assert search(until="2026-03-02") == [WHOLE]
    assert search(emotion="vergonha") == [other, WHOLE]


def test_a_record_is_found_by_its_meaning_in_the_other_language(ana, models):
    ana.remember("Prefers short answers")
    ana.index()
    lonely = {"insights": {"conteudo": "Sente muita solidão desde que se mudou de cidade"}}
    debts = {"insights": {"conteudo": "As dívidas do cartão tiram o sono"}}
    for given in lonely, debts:
        ana.reflections.add(given, SAVE)
    assert ana.reflections.search("money worries") == [debts]


def test_a_recurring_pattern_has_a_course(ana):
    for day, name, intensity in (
        (1, "Síndrome do Impostor", 9),
        (2, "fuga", 8),
        (3, "sindrome_do_impostor", 7),
    ):
        given = record(
            metadata__session_id=f"s{day}",
            metadata__timestamp=f"2026-03-0{day}T10:00:00Z",
            padroes__padrao_principal=name,
            estado_emocional__intensidade=intensity,
        )
        ana.reflections.add(given, ["turningPoint" if day == 3 else "patternDetected"])
    (pattern,) = ana.reflections.patterns()
    assert (pattern.sessions, pattern.intensity_change) == (2, -2)
    assert [(each.session, each.turning_point) for each in pattern.course] == [("s1", False), ("s3", True)]


def test_past_twenty_turns_old_records_keep_only_what_lasts(ana):
    gate = {"estado_emocional": {"intensidade": 8}, "contexto": {"nivel_abertura": 2}}
    for turn, given, flags in [
        (1, record(), SAVE),
        (2, record(insights__nivel="essencia"), SAVE),
        (3, record(), ["turningPoint"]),
        (4, record(seguranca__nivel_risco="vermelho"), []),
        (5, gate | {"notas_processuais": {"hipoteses_trabalho": "talvez"}}, ["hasTechBlock"]),
        (20, record(), SAVE),
    ]:
        ana.reflections.add(given | {"metadata": {"turn_number": turn}}, flags, session="s1")
    assert not any(each.compressed for each in ana.reflections.all())

    ana.reflections.add(record(metadata__turn_number=21), SAVE)
    kept = {each.turn: each.record for each in ana.reflections.all()}
    assert sorted(kept) == [1, 2, 3, 4, 20, 21]
    for turn in 1, 2, 3:
        assert kept[turn]["linguagem_usuario"]["palavras_chave"] == ["sufocada", "FRAUDE"]
        assert kept[turn]["padroes"]["padrao_principal"] == "Síndrome do Impostor"
        assert kept[turn]["movimento"]["recursos_disponiveis"] == ["humor"]
        assert kept[turn].keys().isdisjoint({"notas_processuais", "metricas_qualidade", "intervencao_eco"})
        assert ("insights" in kept[turn]) == (turn != 1)
    assert kept[4].keys() == kept[20].keys() == WHOLE.keys()
    assert len(ana.reflections.search("herança")) == 3


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("briga com minha chefe Zuleica Mendes", "briga com minha chefe [pessoa-1]"),
        ("Zuleica gritou, e a carla riu", "[pessoa-1] gritou, e a [pessoa-2] riu"),
        ("I told Dr. Okafor that Maria da Silva left", "I told Dr. [pessoa-1] that [pessoa-2] left"),
        (
            "Ana foi a São Paulo na Páscoa, em março de 2024",
            "Ana foi a São Paulo na Páscoa, em março de 2024",
        ),
        ("On Monday I felt low. Work was hard.", "On Monday I felt low. Work was hard."),
        ("escreva a z.m@example.com ou ligue (11) 91234-5678", "escreva a [redacted] ou ligue [redacted]"),
        ("mora na Rua das Flores, 120, apto 3 com a mãe", "mora na [redacted] com a mãe"),
        ("lives at 42 Maple Grove Street, +1 415 555 0100", "lives at [redacted], [redacted]"),
        ("saiu na rua sozinha, 3 vezes, em 2026-03-02", "saiu na rua sozinha, 3 vezes, em 2026-03-02"),
    ],
)
def test_other_people_and_contacts_are_not_recorded(ana, said, kept):
    stored = ana.reflections.add({"contexto": {"gatilho_identificado": said}}, SAVE)
    assert stored.record["contexto"]["gatilho_identificado"] == kept


def test_a_stand_in_is_stable_and_the_name_is_nowhere_on_disk(ana, home):
    said = ["minha irmã Zuleica viajou", "saudade do amigo Teobaldo", "Zuleica. Sempre ela."]
    for phrase in said:
        ana.reflections.add({"linguagem_usuario": {"frases_significativas": phrase}}, SAVE)
    found = {each["linguagem_usuario"]["frases_significativas"] for each in ana.reflections.search("zuleica")}
    assert found == {"minha irmã [pessoa-1] viajou", "[pessoa-1]. Sempre ela."}
    assert not any(b"zuleica" in file.read_bytes().lower() for file in home.rglob("*") if file.is_file())


def test_a_pack_keeps_facts_apart_from_interpretations_and_leaves_private_records_out(ana):
    kept = ana.reflections.add(WHOLE, SAVE)
    ana.reflections.add({"linguagem_usuario": {"palavras_chave": ["elefante cinza"]}}, SAVE, private=True)
    pack = ana.context("o elefante voltou", session="s2")
    facts, interpretations = pack.text.split("## Interpretations")
    assert "“um elefante no peito”" in facts
    assert "Síndrome do Impostor" in interpretations
    assert pack.sources == (kept.id,)
    assert "padroes" in kept.interpreted.keys() - kept.observed.keys()
    assert len(ana.reflections.search("elefante")) == 2


@pytest.mark.parametrize("owner", ["ana", None])
def test_records_reach_no_folder_coding_agent_or_other_end_user(project, owner):
    with Memory.open(project, user=owner, reflective=True) as own:
        kept = own.reflections.add(record(seguranca__followup_necessario=True), SAVE)
        own.record("s1", [Turn(role="assistant", text=f"Entendo.\n```json\n{json.dumps(WHOLE)}\n```")])
        own.sleep()
        assert "elefante" in "".join(own.export())
    for agent, user, reflective in (
        ("claude-code", owner, False),
        ("user", None, False),
        ("user", "bia", True),
    ):
        with Memory.open(project, agent, user=user, reflective=reflective) as other:
            seen = other.items(), other.search("elefante"), other.context("elefante no peito"), other.brief()
            assert "elefante" not in f"{seen}{list(other.export())}"
            with pytest.raises(NotFound):
                other.get(kept.id)
    with Memory.open(project) as coding:
        coding.sleep()
    assert not any(b"elefante" in file.read_bytes() for file in project.rglob("*") if file.is_file())
    with pytest.raises(NotAllowed):
        Memory.open(project, "claude-code", user=owner, reflective=True)


def test_records_are_off_unless_turned_on(memory):
    with pytest.raises(NotAllowed, match="reflective=True"):
        memory.reflections.search("x")


def test_an_end_users_export_holds_all_that_is_theirs_and_restores_it(ana, memory, cli, tmp_path):
    memory.remember("Deploy on Tuesdays")
    ana.remember("Lives in Recife")
    ana.reflections.add(WHOLE, SAVE)
    assert cli("export", tmp_path / "ana.jsonl", "--user", "ana").code == 0
    (tmp_path / "new").mkdir()
    with Memory.open(tmp_path / "new", user="ana", reflective=True) as moved:
        moved.ingest(tmp_path / "ana.jsonl")
        assert [item.text for item in moved.items()] == ["Lives in Recife"]
        assert moved.reflections.search("elefante") == [WHOLE]


def test_the_example_assistant_runs(tmp_path):
    command = [sys.executable, ROOT / "examples/reflective_assistant.py", tmp_path]
    out = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Follow-up pending" in out
    assert "“swimming in wet cement”; what happened: cut off by manager [pessoa-1]" in out
    assert "Recurring: going silent, in 2 sessions" in out
    assert "estado_emocional" not in out


def test_the_guides_code_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, names = (ROOT / "docs/reflective.md").read_text(encoding="utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["reply"].text == "That sounds heavy."
    assert names["found"] == [names["reply"].reflection.record]


def test_a_title_is_not_taken_for_a_name(project):
    record = {"padroes": {"descricao": "Medo de Falhar no Trabalho"}}
    with Memory.open(project, user="ana", reflective=True) as memory:
        memory.reflections.add(record, flags=["saveMemory"])
        assert memory.reflections.search("falhar") == [record]
