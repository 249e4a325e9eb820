"""INDEX.md: the portal, short whatever the size of the memory."""

from collections.abc import Iterator
from urllib.parse import quote

from soneca.folder.consolidated import Shelf
from soneca.folder.layout import INDEX, SESSIONS, Folder, digest
from soneca.folder.markdown import one_line
from soneca.folder.wording import plain
from soneca.host import clock
from soneca.host.files import text_of
from soneca.language.tokens import clip
from soneca.model.item import Kind
from soneca.model.sleep import Stage
from soneca.store import ledger, renderings
from soneca.store.renderings import Base

_HEAD = """\
# Memória do projeto

> O Soneca escreve este índice de novo a cada sono. Para registrar algo, siga o [protocolo](PROTOCOLO.md).

| Onde | O que há |
|---|---|
| [consolidado/DECISOES.md](consolidado/DECISOES.md) | As decisões em vigor |
| [consolidado/PADROES.md](consolidado/PADROES.md) | Regras, preferências, procedimentos e convenções |
| [consolidado/PROBLEMAS.md](consolidado/PROBLEMAS.md) | Soluções e erros corrigidos |
| [consolidado/CONTEXTO.md](consolidado/CONTEXTO.md) | Visão do projeto, pendências e glossário |
| `sessoes/` | Uma nota para cada sessão |
| `ciclo/` | Estado, lock, métricas e histórico dos sonos |
| `arquivo/` | Backups, notas antigas e o que foi esquecido |"""
#: With the head and the sessions, these come to under 150 lines.
_SECTIONS = (
    ("Regras", (Kind.RULE,), 20),
    ("Decisões recentes", (Kind.DECISION,), 30),
    ("Padrões recentes", (Kind.PATTERN, Kind.PREFERENCE, Kind.PROCEDURE), 15),
    ("Problemas recentes", (Kind.TROUBLESHOOT, Kind.CORRECTION), 15),
    ("Contexto recente", (Kind.FACT, Kind.DEFINITION), 15),
    ("Pendências", (Kind.TASK,), 10),
)
_RECENT = "## Sessões recentes"
_MOST_SESSIONS = 10
_LINE_TOKENS = 50


def write(folder: Folder, shelf: Shelf, *, has_news: bool) -> None:
    data = folder.read(INDEX)
    text = text_of(data)
    is_generated = _is_ours(text)
    if not folder.is_legible(INDEX, text) or (
        folder.shared and is_generated and not has_news and _RECENT not in text
    ):
        return
    page = "\n".join([_HEAD, *_sections(shelf), *([] if folder.shared else _counts(folder, shelf))]) + "\n"
    if page == text or (
        text.strip() and data and _was_typed(folder, text) and not folder.keep_original(INDEX, data)
    ):
        return
    if folder.write(INDEX, page, data):
        with folder.access.write(durable=False) as tx:
            renderings.put(tx, f"./{INDEX}", Base(stamp=digest(plain(page))))


def _is_ours(text: str) -> bool:
    """However a formatter has padded its table."""
    return plain(text[: 3 * len(_HEAD)]).startswith(plain(_HEAD))


def _was_typed(folder: Folder, text: str) -> bool:
    with folder.access.read() as tx:
        base = renderings.get(tx, f"./{INDEX}")
    if base and base.stamp in (digest(text), digest(plain(text))):  # As it is, or reformatted.
        return False
    return not (_is_ours(text) and folder.committed(INDEX) == text)


def _sections(shelf: Shelf) -> Iterator[str]:
    for heading, kinds, most in _SECTIONS:
        if newest := shelf.newest(kinds, most):
            yield f"\n## {heading}\n"
        for item in newest:
            yield f"- [{clock.day(item.valid_from)}] {one_line(clip(item.text, _LINE_TOKENS))}"


def _counts(folder: Folder, shelf: Shelf) -> Iterator[str]:
    """Only in a private folder: they would change at each sleep, and the notes are not shared."""
    with folder.access.read() as tx:
        recent = ledger.in_stages(tx, (Stage.WHOLE, Stage.SUMMARY, Stage.LINE), _MOST_SESSIONS)
    yield f"\n{_RECENT}\n\nMemórias disponíveis: {len(shelf.items)}.\n"
    for note in recent:
        link = f"[{one_line(note.file)}]({SESSIONS}/{quote(note.file)})"
        yield f"- {link} {one_line(', '.join(note.tags))}".rstrip()
