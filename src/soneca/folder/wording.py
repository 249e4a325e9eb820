"""The words of the folder: its sections, the other names that people give them, and what is no memory."""

import re
import unicodedata
from functools import lru_cache

from soneca.folder.layout import CONSOLIDATED
from soneca.language.terms import fold
from soneca.model.item import Kind

#: Each file's title and sections. The last is its main one, so that a line added at the end lands there.
FILES: dict[str, tuple[str, dict[Kind, str]]] = {
    f"{CONSOLIDATED}/DECISOES.md": ("Decisões", {Kind.DECISION: "Decisões em vigor"}),
    f"{CONSOLIDATED}/PADROES.md": (
        "Padrões",
        {
            Kind.RULE: "Regras",
            Kind.PREFERENCE: "Preferências",
            Kind.PROCEDURE: "Procedimentos",
            Kind.PATTERN: "Convenções",
        },
    ),
    f"{CONSOLIDATED}/PROBLEMAS.md": (
        "Problemas",
        {Kind.CORRECTION: "Erros corrigidos", Kind.TROUBLESHOOT: "Soluções"},
    ),
    f"{CONSOLIDATED}/CONTEXTO.md": (
        "Contexto",
        {
            Kind.TASK: "Pendências",
            Kind.MILESTONE: "Marcos",
            Kind.DEFINITION: "Glossário",
            Kind.CODEINDEX: "Mapa do código",
            Kind.FACT: "Visão do projeto",
        },
    ),
}
KINDS = tuple(kind for _, sections in FILES.values() for kind in sections)

#: The checklists of a session's note.
CHECKLISTS = {
    "Decisões Tomadas": (Kind.DECISION,),
    "Problemas Resolvidos": (Kind.TROUBLESHOOT, Kind.CORRECTION),
    "Padrões Identificados": (Kind.PATTERN, Kind.PREFERENCE, Kind.PROCEDURE, Kind.RULE),
    "Contexto Aprendido": (Kind.FACT, Kind.DEFINITION, Kind.CODEINDEX, Kind.TASK, Kind.MILESTONE),
}

# Folded. A heading names a kind if it starts with one of these.
_HEADINGS = {
    Kind.DECISION: ("decisoes", "decisao", "decisions", "adrs"),
    Kind.RULE: ("regras", "rules"),
    Kind.PREFERENCE: ("preferencias", "preferences"),
    Kind.PROCEDURE: ("procedimentos", "procedures", "comandos"),
    Kind.CORRECTION: ("erros corrigidos", "correcoes", "corrections"),
    Kind.TROUBLESHOOT: ("problemas", "solucoes", "erros", "bugs", "problems", "solutions", "troubleshooting"),
    Kind.PATTERN: ("padroes", "convencoes", "boas praticas", "patterns", "conventions"),
    Kind.TASK: ("pendencias", "proximos passos", "tarefas", "tasks", "next steps", "todo", "a fazer"),
    Kind.MILESTONE: ("marcos", "milestones"),
    Kind.DEFINITION: ("glossario", "glossary"),
    Kind.CODEINDEX: ("mapa do codigo",),
    Kind.FACT: ("contexto", "visao", "aprendizados", "fatos", "context", "learnings", "facts"),
}
_NOTE_SECTIONS = ("metadados", "resumo", "interacoes principais", "para consolidacao", "notas")
_OWN = frozenset(fold(name) for title, sections in FILES.values() for name in (title, *sections.values()))
_SECTIONS = _OWN.union(_NOTE_SECTIONS, map(fold, CHECKLISTS), *_HEADINGS.values())

#: Fields that describe a file or a note, and say nothing of the project.
_FILE_FIELDS = frozenset({"ultima atualizacao", "atualizado em", "criado em", "last updated"})
_NOTE_FIELDS = _FILE_FIELDS | {
    "id",
    "agente",
    "agent",
    "inicio",
    "fim",
    "score calculado",
    "score",
    "tags",
    "consolidada",
}
_ANSWER = re.compile(r"(decisao|problema resolvido) (?:(sim|yes)|nao|no)")
#: How each remark starts that Soneca puts after a memory's words, even if its accents were lost.
REMARK = (
    r"(?:n\S{1,2}o )?confirmado|contestado|por [\w.@-]+[;)]|em conflito com|recorrente"
    r"|substitu\S+ por|feita\)|n\S{1,2}o vale mais"
)

_PLACEHOLDER = re.compile(
    r"(?<![\w\]])\[[^\[\]\n]*\](?![(\[])|\{\{?[^{}\n]*\}\}?|<[^<>\n]*>|\b(?:YYYY|AAAA)\S*|\bDD/MM\S*"
    r"|\$[A-Z][A-Z_]+\b"
)
_LABEL = re.compile(r"(?:^|(?<=[→|;>?]))[\s*_]{0,20}+[^\W\d][\w /()-]{0,40}[*_]{0,4}[:?][*_]*", re.MULTILINE)
_NOTHING = re.compile(
    "|".join(
        (
            r"(?:nenhum\w*|nada|none|nothing|no \w+|sem \w+)(?: \w+){0,3} (?:ainda|yet|registrad\w+|momento)",
            r"(?:nenhum\w?|no) (?:nov[oa] |new )?(?:decis|problem|padr|pattern|context|pendenc)\w*"
            r"(?: nov[oa])?(?: foi)?"
            r"(?: tomada| identificado| resolvido| aprendido| made| found| identified| solved)?"
            r"(?: (?:nest|ness|dest)a sessao| (?:in )?this session)?",
            r"(?:item|tarefa|task|passo|step|exemplo|example) \d|em breve|lorem ipsum.*",
            r"ainda (?:nao ha|sem|vazio)(?: \w+){0,3}",
            r"nenhum\w?|nada|none|vazi[oa]|empty|todo|tbd|n a|x+|(?:adr|dec) ?(?:\d*|[nx]+)|",
            r"(?:a |sera |a ser )?(?:preench|defin|descrev|adicion)\w+(?: aqui| automaticamente| depois)?",
            r"(?:descreva|liste|adicione|preencha|escreva|describe|add|list|conteudo) .* (?:aqui|here)",
        )
    )
)
_ABOUT_THE_FILE = re.compile(
    r"(?:este|esse|neste) (?:arquivo|documento)\b|this (?:file|document)\b|gerado por\b"
)


def plain(text: str) -> str:
    """Folded, with no marks or emoji."""
    return " ".join(re.findall(r"[^\W_]+", fold(text)))


@lru_cache(maxsize=256)
def is_section(heading: str) -> bool:
    return plain(heading) in _SECTIONS


@lru_cache(maxsize=256)
def kind_under(heading: str) -> Kind | None:
    name = plain(heading).lstrip("0123456789 ") + " "
    return next(
        (kind for kind, starts in _HEADINGS.items() if name.startswith(tuple(f"{s} " for s in starts))), None
    )


def is_unfilled(text: str) -> bool:
    """Whether a template's placeholders and labels are all that it holds."""
    bare, placeholders = _PLACEHOLDER.subn("", text)
    if placeholders or not text.rstrip().endswith("?"):
        bare = _LABEL.sub("", bare)
    return _NOTHING.fullmatch(plain(bare)) is not None


def agent_named(value: str) -> str | None:
    """The agent in a field such as "Agente: Claude Code", unless it is the template's or a person."""
    value = re.sub(
        r"(?i)^\W*agente?\s*:|\s[(–—-].*|\(.*", "", unicodedata.normalize("NFC", value[:200])
    )  # "opencode (GPT-5)"
    name = "-".join(value.strip("[]`*_\"'“”. ").lower().split())
    is_name = re.fullmatch(r"[\w.@-]{1,60}", name) and plain(name) not in (
        "id",
        "o seu id",
        "usuario",
        "humano",
    )
    return name if is_name else None


def is_dateline(text: str) -> bool:
    return plain(text.partition(":")[0]) in _FILE_FIELDS


def is_field(text: str) -> bool:
    """Whether it starts as a line of a note's metadata does."""
    name, colon, _ = text.partition(":")
    return bool(colon) and not name.startswith("[") and plain(name) in _NOTE_FIELDS


def affirmed_in(text: str) -> set[str]:
    """The template's questions that it answers with a yes."""
    return {question for question, yes in _ANSWER.findall(plain(text)) if yes}


def is_about_the_file(text: str, *, in_note: bool) -> bool:
    if is_field(text) and (in_note or is_dateline(text)):
        return True
    return bool(_ABOUT_THE_FILE.match(words := plain(text)) or _ANSWER.fullmatch(words))
