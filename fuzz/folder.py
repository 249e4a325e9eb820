"""The folder's Markdown: no file crashes its reader, and any item's text comes back from its own line."""

import harness

with harness.watching("soneca.folder", "soneca.host.files"):
    from soneca.folder import entries, intake, markdown
    from soneca.folder.consolidated import line_of
    from soneca.host import clock, files

NOTE = """\
---
tags: [fila]
---
# Sessão 2026-03-01 14:30
- **Agente:** opencode
**Início:** 1 de março de 2026 às 14h30

### Decisões Tomadas
- [ ] Cobrar só por Pix → Importância: 8,5
[AGENTE:chatgpt] [2026-01-20T14:30:00Z]
O worker lê a fila

## ADR-001: Cache
| a | b |
|---|---|
| 1 | 2 |
"""
SEEDS = [NOTE.encode(), NOTE.encode("utf-16"), b"Deploy:\n- build\n\n```\nmake\n```", b"a `b` *c* <d>"]
WORDS = [
    *("\n", "\r", "\t", "\xa0", "- ", "1. ", "# ", "```", "---", "\\", "~~", "[x] ", "<<<<<<< ", "\x1b[1m"),
    *(
        "<!-- id:aaaaaaaa -->",
        "[AGENTE:x]",
        "**[agent: a b]**",
        "*(recorrente)*",
        "_(por x)_",
        "[2026-01-01]",
    ),
    *("\ufeff", "\u200b", "\u0301", "Ã£", "Importância: alta"),
]


def target(data):
    text = files.text_of(data)
    assert files.encode_like(data, text) == data
    document = entries.parse(text, is_note=bool(len(data) % 2))
    entries.started(document, "a.md", clock.now())
    entries.summary(document)
    if markdown.squashed(text):
        round_trip(text)


def round_trip(text):
    lines = (
        line_of(text, "2026-01-05", "abcd2345", ["recorrente"] * (len(text) % 2)),
        line_of("Next", "2026-01-05", "bbcd2345"),
    )
    page = "# Decisões\n\n" + "\n".join(lines) + "\n"
    assert not files.has_conflict_markers(page)
    document = entries.parse(files.text_of(page.encode(errors="replace")))
    assert [(entry.id, entry.agent, entry.status, entry.checked) for entry in document.entries] == [
        (id, None, "validated", False) for id in ("abcd2345", "bbcd2345")
    ], page
    assert intake.is_resaved(document.entries[0].text, text), page
    assert not document.asides, page


harness.run(target, SEEDS, [word.encode() for word in WORDS])
