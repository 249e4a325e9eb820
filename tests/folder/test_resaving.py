"""What editors, formatters, shells, crashes and file syncs do to the folder's files."""

import re
import textwrap
import unicodedata

import pytest
from bedtime import append, claim, current, day, edit, files, names, read, say, write
from support import git

from soneca import Memory

DECISIONS, DRAWN, TYPED = "consolidado/DECISOES.md", "sessoes/2026-03-02_10-00.md", "sessoes/fila.md"
TEXTS = (
    'A cobrança usa "Pix" → nunca boleto - nem cartão... 🚀',
    "Os testes de *carga* rodam com __dois__ workers, 2 * 3 vezes, em https://example.invalid/a_b",
    "Deploy em três passos:\n* Gerar a imagem\n* Migrar o banco\n\n| a | b |\n|---|---|",
    "Os webhooks da Stripe ficam na Fila de Eventos do Redis — Nunca no Banco Principal da Loja",
)
NOTE = """\
## Metadados
- **Agente:** opencode

**Decisão?** Sim
**Problema resolvido?** Sim
**Arquivos alterados:** cobranca/fila.py

## Resumo
Investigamos a lentidão dos boletos → era o "retry" da Fila de Cobrança, que Ninguém Limitava.

### Problemas Resolvidos
- [ ] Boleto duplicado na Remessa Noturna → Causa: retry sem chave → Solução: Chave de Idempotência
"""


def wrapped(text, indent):
    def wrap(line):
        margin = "> " if line.startswith(">") else indent if line.startswith(("- ", "  ")) else ""
        return textwrap.fill(
            line, 50, subsequent_indent=margin, break_long_words=False, break_on_hyphens=False
        )

    return "\n".join(line if line.startswith("#") else wrap(line) for line in text.split("\n"))


def prettified(text):
    text = re.sub(r"(?<![*\\])\*([^*\s][^*\n]*)\*(?!\*)", r"_\1_", text).replace("__", "**")
    text = text.replace(" * 3", r" \* 3").replace("\n  * ", "\n  - ").replace("|---|---|", "| --- | --- |")
    text = re.sub(r"\n(?=\*\*(?:Problema|Arquivos))", " ", text)
    return re.sub(r"(?m)^(#.*)\n(?=.)", r"\1\n\n", text)


def underlined(heading):
    return f"{heading[2]}\n{'=-'[heading[1] != '#'] * len(heading[2])}"


RESAVED = {
    "utf-16 and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-be"),
    "lone cr": lambda text: text.replace("\n", "\r"),
    "cp1252": lambda text: text.encode("cp1252", "replace"),
    "utf-8 opened as cp1252": lambda text: "".join(
        bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in text.encode()
    ),
    "utf-8 opened as cp850": lambda text: text.encode().decode("cp850").encode("utf-16"),
    "utf-8 opened as cp437": lambda text: text.encode("utf-8-sig").decode("cp437"),
    "nfd": lambda text: unicodedata.normalize("NFD", text),
    "no final newline": str.rstrip,
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "tabs": lambda text: text.replace("\n- ", "\n-\t").replace("\n  ", "\n\t"),
    "autocorrected": lambda text: (
        re.sub(r'"(.*?)"', r"“\1”", text).replace("...", "…").replace("boleto - ", "boleto – ")
    ),
    "plus": lambda text: text.replace("\n- ", "\n+ "),
    "setext": lambda text: re.sub(r"(?m)^(#+) (.*)", underlined, text),
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "prettier": prettified,
    "prettier, wrapping": lambda text: wrapped(prettified(text), "  "),
    "hard wrap": lambda text: wrapped(text, "  "),
    "markdownlint": lambda text: re.sub(r"https://\S+", r"<\g<0>>", text),
    "escaped brackets": lambda text: re.sub(r"\[(\d{4}-\d\d-\d\d|[x ])\]", r"\\[\1\\]", text),
    "front matter": lambda text: f"---\ntitle: Memória\n\naliases:\n  - loja\n---\n{text}",
}


@pytest.fixture
def filled(project, memory, clock):
    clock(day(0))
    for text in TEXTS:
        memory.remember(text, "decision")
    claim(project, "O estoque fica no Galpão Norte, ao lado da Doca de Devoluções", "decision")
    say(
        memory,
        "s",
        "We decided to use PostgreSQL for the orders of the North Warehouse.",
        "I will set it up.",
    )
    write(project, TYPED, NOTE)
    write(project, "APRENDIZADOS.md", "- Limpar o Redis → zera os Carrinhos de Todos os Clientes da Loja\n")
    memory.sleep()


def held(memory):
    return sorted((item.id, item.status, item.text) for item in memory.items()), memory.status().turns


def test_a_file_that_was_only_saved_again_changes_nothing(project, memory, filled):
    before = held(memory)
    clean = {name: read(project, name) for name in (DECISIONS, DRAWN, TYPED, "APRENDIZADOS.md")}
    for way, resaved in RESAVED.items():
        for name, text in clean.items():
            if not way.startswith("utf-8 opened as") or name in (DECISIONS, DRAWN):
                write(project, name, resaved(text))
        report = memory.sleep()
        assert (report.changes, report.problems, held(memory)) == ((), (), before), way
        for name, text in clean.items():
            write(project, name, text)
        memory.sleep()


@pytest.mark.parametrize(
    ("old", "new"), [("dois", "três"), ("2 * 3", "2 + 3"), ("workers,", "workers *(só em produção)*,")]
)
def test_a_small_edit_is_still_an_edit(project, memory, old, new):
    memory.remember(TEXTS[1], "decision")
    memory.sleep()
    edit(project, DECISIONS, old, new)
    memory.sleep()
    assert current(memory) == [TEXTS[1].replace(old, new)]


@pytest.mark.parametrize("text", ["O título saiu `# SessÃ£o` e nÃ£o", "Medir em \u2126 e \ufa10, NÃO em SÃO"])
def test_a_note_keeps_what_it_only_quotes_and_unusual_letters(project, memory, text):
    write(project, TYPED, f"# Sessão\r\n\r\n### Decisões Tomadas\r\n- [ ] {text}\r\n")
    memory.sleep()
    assert [item.text for item in memory.items(kind="decision")] == [text]


def test_a_typed_note_that_powershell_garbled_reads_as_the_clean_one(project, memory):
    note = "# Sessão\n\n### Padrões Identificados\n- [ ] Migrações são reversíveis\n"
    write(project, TYPED, note.encode().decode("cp850").encode("utf-16"))
    memory.sleep()
    assert [item.text for item in memory.items(kind="pattern")] == ["Migrações são reversíveis"]


def test_a_half_saved_file_retires_and_adds_nothing(project, memory, filled):
    before, whole = held(memory), files(project / ".memoria")
    for name, words in [
        *((DECISIONS, words) for words in ("cobran\xc3", "workers", "<!-- id:", "Gerar a")),
        *((DRAWN, words) for words in ("", "Metad", "] We decided to use Post")),
    ]:
        end = whole[name].index(words.encode("latin-1")) + len(words)
        for padding in (b"", bytes(512)):
            write(project, name, whole[name][:end] + padding)
            memory.sleep()
            assert (held(memory), read(project, name)) == (before, whole[name].decode()), words


def test_the_last_line_can_be_deleted_with_its_line_end(project, memory):
    for text in TEXTS[:2]:
        memory.remember(text, "decision")
    memory.sleep()
    write(project, DECISIONS, read(project, DECISIONS).rstrip().rpartition("\n")[0])
    memory.sleep()
    assert len(current(memory)) == 1


def test_an_editors_indentation_after_the_last_line_is_no_cut(project, memory, filled):
    append(project, DECISIONS, "- Invoices are numbered by year\n  ")
    assert memory.sleep().problems == ()
    assert "Invoices are numbered by year" in current(memory)


def test_a_line_appended_in_another_encoding_is_read(project, memory, filled):
    text = read(project, DECISIONS)
    for line, data in {
        "As faturas são anuais": text.encode() + "- As faturas são anuais\r\n".encode("utf-16-le"),
        "O frete é grátis": text.encode("utf-16") + "- O frete é grátis\n".encode(),
        "A devolução leva um mês": text.encode() + "- A devolução leva um mês\n".encode("utf-8-sig"),
        "Não há cupons": text.encode() + "- Não há cupons\n".encode("cp1252"),
    }.items():
        write(project, DECISIONS, data)
        assert line in [change.text for change in memory.sleep().changes if change.action == "read"]


def test_copies_and_editors_files_bring_only_what_was_typed_in_them(project, memory, filled):
    older = {name: read(project, name) for name in (DECISIONS, DRAWN, "INDEX.md", "PROTOCOLO.md")}
    memory.correct(next(i.id for i in memory.items(kind="decision") if "Postgre" in i.text), "Use DynamoDB")
    memory.sleep()
    before = current(memory)
    for name, text in older.items():
        place, slash, file = name.rpartition("/")
        stem = file.removesuffix(".md")
        for copy in (f"{stem} (conflicted copy).md", f"{stem}.sync-conflict-20260302-K7.md", f"{stem} 2.md"):
            write(project, place + slash + copy, text.encode("cp1252", "replace"))
        for litter in (f".{file}.swp", f"{file}~", f"#{file}#", f"~${file}", f"{file}.orig"):
            write(project, place + slash + litter, b"\0\1- Litter of an editor\n")
    write(project, "consolidado/DECISOES - Cópia.md", f"{older[DECISIONS]}- Invoices are numbered by year\n")
    assert memory.sleep().problems == ()
    assert current(memory) == sorted([*before, "Invoices are numbered by year"])


def test_names_count_whatever_their_case_and_accents(project, memory, filled):
    folder = project / ".memoria"
    (folder / DECISIONS).rename(folder / "consolidado/Decisões.MD")
    (folder / "consolidado").rename(folder / "Consolidado")
    (folder / "sessoes").rename(folder / "Sessões")
    append(project, "Consolidado/Decisões.MD", "- Invoices are numbered by year\n")
    write(project, "Sessões/10\u202fAM.MD", "[AGENTE:opencode] The mail worker polls twice a minute\n")
    assert {change.text for change in memory.sleep().changes if change.action == "read"} == {
        "Invoices are numbered by year",
        "The mail worker polls twice a minute",
    }
    assert "sessoes" not in names(project, "")
    assert "by year <!-- id:" in read(project, "Consolidado/Decisões.MD")


def test_what_cannot_be_read_is_named_and_starts_no_sleep(project, memory, configure):
    configure("[sleep]\nsessions = 1")
    memory.sleep()
    unread = {"sessoes/a.md": b"PK\3\4" + bytes(range(256)) * 4, "sessoes/b.docx": "x", "sessões/c.md": "- x"}
    for name, data in unread.items():
        write(project, name, data)
    named = {problem.file.removeprefix(".memoria/") for problem in memory.sleep().problems}
    assert named == {"sessoes/a.md", "sessoes/b.docx", "sessões"}
    assert (memory.status().turns, memory.sleep_due()) == (0, None)


def test_a_conflict_shown_in_a_code_fence_is_an_example(project, memory):
    write(project, TYPED, f"{NOTE}\n## Notas\n```\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n```\n")
    assert memory.sleep().problems == ()
    assert current(memory, "troubleshoot")


def test_a_stamped_note_keeps_every_other_character(project, memory, clock):
    clock(day(0))
    text = f"**Consolidada:** Não **Score Calculado:** 0,5 (meu palpite)\n{NOTE}"
    write(project, TYPED, text.encode() + "Até já\n".encode("cp1252"))
    memory.sleep()
    stamped = re.sub(r"0\.\d\d", "0,5", read(project, TYPED))
    assert stamped == text.replace("Não", "Sim - 2026-03-02") + "Até já\n"


def test_a_comment_in_a_drawn_note_is_set_aside(project, memory, filled):
    append(project, DRAWN, "<!-- ask Finance -->\n")
    memory.sleep()
    assert any(b"ask Finance" in data for data in files(project / ".memoria/arquivo/originais").values())


def test_a_line_committed_in_another_encoding_is_still_gits(project, memory):
    memory.set_up_folder(share=True)
    write(project, DECISIONS, f"{read(project, DECISIONS)}- A cobrança é mensal\n".encode("utf-16"))
    git(project, "add", "-A")
    git(project, "commit", "--message=Add a decision")
    memory.sleep()
    assert [item.origin for item in memory.items()] == ["git"]


def test_a_gitignore_that_git_cannot_read_is_mended(project, memory):
    memory.sleep()
    write(project, ".gitignore", "*\r\n".encode("utf-16"))
    memory.sleep()
    assert git(project, "status", "--porcelain") == ""


def test_the_block_of_rules_survives_a_formatter_and_an_edit(project, clock):
    rule = "Always validate the Request Bodies of the Public Storefront with Zod."
    mention = "Soneca writes between `<!-- soneca:regras -->` and `<!-- /soneca:regras -->`.\n"
    file = project / "CLAUDE.md"
    file.write_text(mention)
    with Memory.open(project) as memory:
        for number in range(3):
            clock(day(0, hours=number))
            say(memory, f"s{number}", rule)
        memory.sleep()
        block = file.read_text().removeprefix(mention).replace("Zod.", "Zod 4.")
        for way in ("lone cr", "no-break spaces", "plus", "setext", "blank lines", "prettier, wrapping"):
            file.write_bytes(saved := (mention + RESAVED[way](block)).encode())
            assert (memory.sleep().problems, file.read_bytes()) == ((), saved), way
        memory.undo_sleep()
    assert file.read_text().strip() == mention.strip()
