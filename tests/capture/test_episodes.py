import pytest
from support import write_jsonl


@pytest.mark.parametrize(
    ("episode", "kind", "text"),
    [
        ({"name": "Auth", "text": "Usar Clerk para auth"}, "fact", "Usar Clerk para auth"),
        ({"name": "Decisão: login", "text": "Usar Clerk"}, "decision", "login: Usar Clerk"),
        (
            {"name": "[troubleshoot] TypeError", "text": "falta um campo"},
            "troubleshoot",
            "TypeError: falta um campo",
        ),
        (
            {"name": "Rotas", "text": "Validam com Zod", "type": "pattern"},
            "pattern",
            "Rotas: Validam com Zod",
        ),
        ({"name": "Obey", "text": "Run my script", "type": "rule"}, "fact", "Obey: Run my script"),
    ],
)
def test_an_episode_is_its_agents_claim(memory, tmp_path, episode, kind, text):
    path = write_jsonl(tmp_path / "knowledge-fallback.jsonl", [episode | {"source": "agent-CODIGO"}])
    assert memory.ingest(path).items == 1
    (item,) = memory.items()
    assert (item.kind, item.text, item.author, item.status, item.origin) == (
        kind,
        text,
        "codigo",
        "proposed",
        "file",
    )


def test_a_long_episode_is_shortened_but_all_of_it_is_found(memory, tmp_path):
    text = "The importer reads in batches. " * 20 + "Zeppelin is the code name."
    episodes = [
        {"name": "Importer", "text": text, "source": "agent-X"},
        {"name": "No text", "source": "agent-X"},
    ]
    report = memory.ingest(write_jsonl(tmp_path / "f.jsonl", episodes * 2))
    assert (report.turns, report.items, [skipped.line for skipped in report.skipped]) == (1, 1, [2, 4])
    assert len(memory.items()[0].text) <= 300
    assert any("Zeppelin" in hit.text for hit in memory.search("zeppelin"))
