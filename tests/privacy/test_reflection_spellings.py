"""A record as people, programs and models save it reads as the clean one."""

import json
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from reflecting import SAVE, WHOLE, record

from soneca import BadInput, Memory

TEXT = json.dumps(WHOLE, ensure_ascii=False, indent=2)


@pytest.fixture
def ana(project):
    with Memory.open(project, user="ana", reflective=True) as opened:
        yield opened


def with_keys(value, spell):
    if isinstance(value, dict):
        return {spell(key): with_keys(inner, spell) for key, inner in value.items()}
    return [with_keys(inner, spell) for inner in value] if isinstance(value, list) else value


def camel(key):
    return key[0] + key.title().replace("_", "")[1:]


def accented(key):
    return key.replace("cao", "ção").replace("nca", "nça").replace("nivel", "nível").replace("_", " ").title()


def test_a_saved_record_reads_as_the_clean_one(ana):
    saved = {
        "text": TEXT,
        "escaped": json.dumps(WHOLE),
        "notepad": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        "read with its mark": "\ufeff" + TEXT,
        "powershell": TEXT.encode("utf-16"),
        "windows-1252": TEXT.encode("cp1252"),
        "garbled by powershell": TEXT.encode().decode("cp850").encode("utf-16"),
        "decomposed": unicodedata.normalize("NFD", TEXT),
        "python": repr(WHOLE),
        "word processor": "".join(f"{part}{'“”'[n % 2]}" for n, part in enumerate(TEXT.split('"')))[:-1],
        "decimal commas": TEXT.replace("0.8", "0,8").replace("0.7", "0,7"),
        "comments": TEXT.replace('"insight"', '"insight", // a comment'),
        "fenced": f"Here it is:\n```json\n{TEXT}\n```\n",
        "wrapped": {"registro": WHOLE},
        "a list of one": f"[{TEXT}]",
        "with a schema": {"$schema": "record.json"} | WHOLE,
        **{spell.__name__: with_keys(WHOLE, spell) for spell in (camel, accented, str.upper)},
    }
    for how, each in saved.items():
        assert ana.reflections.add(each, SAVE).record == WHOLE, how


@pytest.mark.parametrize("spell", [camel, accented, str.upper])
def test_a_record_with_other_keys_does_not_reach_the_person(ana, spell):
    block = json.dumps(with_keys(WHOLE, spell), ensure_ascii=False)
    for reply in f"Estou aqui.\n```json\n{block}\n```", f"Estou aqui. {block}":
        taken = ana.reflections.take(reply, SAVE)
        assert (taken.text, taken.reflection.record) == ("Estou aqui.", WHOLE)


def test_a_value_in_another_spelling_is_read_as_meant(ana):
    left_out = None
    for path, spellings, meant in [
        ("estado_emocional.intensidade", ["8", " 8 ", 8.0, "8,0", "8/10", Decimal(8)], 8),
        ("estado_emocional.intensidade", [None, "", "N/A", float("nan"), "{{0-10}}"], left_out),
        ("estado_emocional.energia_nivel", ["Média", "MEDIA ", "médio", ["media"]], "media"),
        ("estado_emocional.emocoes_secundarias", ["culpa", ("culpa",), ["culpa", None]], ["culpa"]),
        ("estado_emocional.corpo_localizacao", ["{{SOMATIC_LOCATION}}", []], left_out),
        ("metricas_qualidade.movimento_gerado", ["0.8", "0,8", ".8", "80%", Decimal("0.80")], 0.8),
        ("padroes.frequencia_historica", ["Primeira vez", "primeiraVez", "primeira-vez"], "primeira_vez"),
        ("padroes.elementos_sistema", ["evita", ["evita"], {"Descrição": "evita"}], [{"descricao": "evita"}]),
        ("intervencao_eco.modulos_usados", ["Espelho, padrão"], ["espelho", "padrao"]),
        ("linguagem_usuario.frases_significativas", [["cansei", "chega"]], "cansei / chega"),
        ("linguagem_usuario.frases_significativas", ["none"], "none"),
        ("seguranca.followup_necessario", ["Não", "false", "FALSE", 0], False),
        ("seguranca.followup_necessario", ["sim", "True", 1], True),
        ("metadata.session_id", [17], "17"),
    ]:
        section, name = path.split(".")
        for spelling in spellings:
            kept = ana.reflections.add(record(**{f"{section}__{name}": spelling}), SAVE)
            assert repr(kept.record[section].get(name)) == repr(meant), (path, spelling)


def test_a_section_may_be_null_or_empty(ana):
    kept = ana.reflections.add(
        WHOLE | {"padroes": None, "insights": [], "movimento": {}, "contexto": ""}, SAVE
    )
    assert WHOLE.keys() - kept.record.keys() == {"padroes", "insights", "movimento", "contexto"}


def test_a_time_in_any_sure_spelling_is_that_time(ana):
    moment = datetime(2026, 3, 25, 13, 30, tzinfo=UTC)
    seconds = int(moment.timestamp())
    for spelling in (
        moment,
        seconds,
        seconds * 1000,
        str(seconds),
        "2026-03-25 10:30:00-03:00",
        " 2026-03-25t13:30:00.0000000z",
        "2026-03-25 13:30:00 UTC",
        "Wed, 25 Mar 2026 13:30:00 GMT",
    ):
        assert ana.reflections.add(record(metadata__timestamp=spelling), SAVE).at == moment, spelling
    for spelling in (
        "25/03/2026 13:30",
        "2026/03/25 13:30",
        "March 25, 2026 1:30 PM",
        "25 de março de 2026 às 13:30",
    ):
        kept = ana.reflections.add(record(metadata__timestamp=spelling), SAVE)
        assert kept.record["metadata"]["timestamp"].startswith("2026-03-25T13:30"), spelling


def test_what_could_be_misread_is_refused_in_the_callers_language(ana, monkeypatch):
    for bad, english, portuguese in [
        (record(metadata__timestamp="02/03/2026"), "timestamp: it is not one sure date", "inequívoca"),
        (record(estado_emocional__intensidade="4/5"), "intensidade: it must be a whole", "número inteiro"),
        (record(estado_emocional__intensidade=6.5), "intensidade: it must be a whole", "número inteiro"),
        (record(estado_emocional__intensidade=True), "intensidade: it must be a whole", "número inteiro"),
        (record(estado_emocional__intensidade="11"), "at most 10", "no máximo 10"),
        (
            record(seguranca__nivel_risco="verde|amarelo"),
            "'laranja' or 'vermelho'",
            "'laranja' ou 'vermelho'",
        ),
        (record(seguranca__followup_necessario="-1"), "true or false", "true ou false"),
        (record(seguranca__followup_necessario=Decimal("sNaN")), "true or false", "true ou false"),
        (record(seguranca__nivelRisco="vermelho"), "nivel_risco: it is given twice", "aparece duas vezes"),
        ('{"insights": {"nivel": "sistema", "nivel": "essencia"}}', "given twice", "aparece duas vezes"),
        (record(insights__humor="bom"), "humor: there is no such field", "não existe"),
        (TEXT[:-200], "cut off", "cortado"),
        (f"{TEXT}\n{TEXT}", "more follows", "há mais"),
        ([WHOLE, WHOLE], "one JSON object", "único objeto"),
        (record(insights__conteudo="a" * 4001), "over 4000 characters", "mais de 4000 caracteres"),
        (record(continuidade__temas_emergentes=["a"] * 51), "over 50 entries", "mais de 50 itens"),
        (record(continuidade__temas_emergentes=["a" * 4000] * 50), "over 100000", "mais de 100000"),
        (TEXT.encode() + b" " * 5_000_000, "over 100000", "mais de 100000"),
        ('{"insights":' * 5000 + "1" + "}" * 5000, "over 16 levels", "mais de 16 níveis"),
    ]:
        for language, message in ("en", english), ("pt", portuguese):
            monkeypatch.setenv("SONECA_LANG", language)
            with pytest.raises(BadInput, match=message):
                ana.reflections.add(bad, SAVE)
    assert ana.reflections.all() == []


@pytest.mark.parametrize("end", ['"intensidade": 1', '"corpo_localizacao": "nas cos', '"qualidade":'])
def test_the_field_that_a_reply_was_cut_off_in_is_dropped(ana, end):
    taken = ana.reflections.take(
        f'Sei.\n```json\n{{"estado_emocional": {{"emocao_primaria": "medo", {end}', SAVE
    )
    assert (taken.text, taken.reflection.record) == (
        "Sei.",
        {"estado_emocional": {"emocao_primaria": "medo"}},
    )


def test_a_slip_in_another_field_does_not_lose_a_crisis(ana):
    slipped = {
        "seguranca": {"nivel_risco": "Vermelho", "urgente": True},
        "contexto": {"dominio_vida": "luto"},
    }
    taken = ana.reflections.take(f"Estou aqui.\n{json.dumps(slipped)}")
    assert taken.reflection.record == {"seguranca": {"nivel_risco": "vermelho"}}
    assert {each.split(":")[0] for each in taken.problems} == {"seguranca.urgente", "contexto.dominio_vida"}
    assert ana.reflections.follow_ups() == [taken.reflection]


def test_a_key_that_the_model_made_up_is_reported_and_the_rest_is_kept(ana):
    taken = ana.reflections.take(json.dumps(record(insights__humor="bom") | {"flags": SAVE}), SAVE)
    assert (taken.reflection.record, len(taken.problems)) == (WHOLE, 2)


def test_a_word_that_follows_markup_does_not_become_a_name(ana):
    ana.reflections.add(record(padroes__descricao="<b>Atribui os acertos à sorte</b>"), SAVE)
    assert ana.reflections.add(WHOLE, SAVE).record == WHOLE


def test_a_reply_of_endless_blank_lines_comes_back(ana):
    reply = "```" + "\n" * 300_000  # Looking for a key after each of them took minutes.
    assert ana.reflections.take(reply).text == reply


def test_a_modules_gate_holds_however_its_keys_are_spelled(ana, tmp_path):
    header = "Min_Intensity: 5\nopenness_in: 2\nFlagsAny: grief, loss\ninject-as: Header\nid: 7\ndedupeKey:"
    (tmp_path / "grief.md").write_text(f"---\n{header}\n---\nSlow down.")
    for intensity, openness, expected in (5, 2, True), (4, 2, False), (5, 1, False):
        prompt = ana.reflections.prompt(
            "Base.", intensity=intensity, openness=openness, flags=["loss"], modules_in=tmp_path
        )
        assert prompt.endswith("Slow down.\n\nBase.") == expected


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()) | st.datetimes(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=2),
    max_leaves=4,
)
PATHS = st.sampled_from([f"{section}__{name}" for section, fields in WHOLE.items() for name in fields])
SPLICES = st.lists(
    st.tuples(
        st.integers(0, len(TEXT)), st.integers(0, 30), st.text("{}[]\"',:\\/*`“”\n 0e-é\0", max_size=6)
    ),
    max_size=4,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(changes=st.dictionaries(PATHS, ANYTHING, max_size=2), splices=SPLICES)
def test_whatever_is_kept_of_a_damaged_record_is_a_valid_record(ana, changes, splices):
    text = TEXT
    for at, length, inserted in splices:
        text = text[:at] + inserted + text[at + length :]
    taken = ana.reflections.take(f"Sei.\n```json\n{text}\n```", SAVE)
    assert taken.text.startswith("Sei.")
    kept = [taken.reflection]
    for damaged in text, record(**changes):
        with suppress(BadInput):
            kept.append(ana.reflections.add(damaged, SAVE))
    for each in filter(None, kept):
        assert ana.reflections.add(json.dumps(each.record), SAVE).record.keys() == each.record.keys()
