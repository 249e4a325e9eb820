"""The tools. A model reads each docstring and signature in every session, so they are terse."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

from soneca.host.locale import tr
from soneca.mcp import views
from soneca.mcp.callers import Caller, MemoryFor, agent_named
from soneca.model.errors import BadInput, SonecaError
from soneca.model.item import Item, Status
from soneca.model.search import Hit
from soneca.model.worksheet import ProposedKind

if TYPE_CHECKING:
    from soneca.memory import Memory

#: `Memory.search` with these arguments by other means, such as a process that has the model loaded.
SearchFor = Callable[[Caller, dict[str, Any]], list[Hit]]

_MOST_HITS = 25
_PAGE = 8000  # characters of a turn


class Tools:
    def __init__(self, memory_for: MemoryFor, search_for: SearchFor | None) -> None:
        self._memory_for = memory_for
        self._search_for = search_for or self._search_here

    def search(
        self,
        ctx: Context,
        query: str,
        limit: int = 8,
        only: Literal["items", "turns", "all"] = "all",
        since: str = "",
    ) -> str:
        """Search past decisions, fixes, preferences and conversations, in plain words. Results are short:
        open one with fetch. since: a date, or words such as "last week".
        """
        asked = {
            "query": query,
            "limit": min(limit, _MOST_HITS),
            "only": None if only == "all" else only,
            "since": since or None,
        }
        caller = _caller(ctx)
        with _as_tool_error():
            hits = self._search_for(caller, asked)
        return views.as_json(results=[_linked(views.of_hit(hit), caller) for hit in hits])

    def fetch(self, ctx: Context, id: str, offset: int = 0) -> str:
        """Open a memory by id: an item with its evidence and what replaced it, or a whole turn."""
        with self._memory(ctx) as memory:
            hit = memory.excerpt(id, offset, _PAGE)
            found = views.of_why(memory.why(hit.id), hit.text) if hit.kind else views.of_turn(hit, _PAGE)
        return views.as_json(**_linked(found, _caller(ctx)))

    def brief(self, ctx: Context) -> str:
        """The project's rules, focus, open tasks and any handoff to you. Call it once at the start, unless
        a <soneca-memory> block is already in the conversation.
        """
        with self._memory(ctx) as memory:
            return memory.brief().text or tr("Nothing is stored yet.", "Ainda não há nada guardado.")

    def remember(self, ctx: Context, text: str, kind: ProposedKind, supersedes: str = "") -> str:
        """Keep one thing that later sessions will need, such as a decision with its reason or a bug's cause
        and fix: up to 300 characters that read well alone, in the user's language. supersedes: the id of
        an item that was true and has changed.
        """
        with self._memory(ctx) as memory:
            return _stated(memory, memory.remember(text, kind, supersedes=supersedes or None))

    def correct(self, ctx: Context, id: str, text: str, reason: str) -> str:
        """Replace an item that was wrong with the true statement. The mistake is kept, so that it is not
        made again.
        """
        with self._memory(ctx) as memory:
            return _stated(memory, memory.correct(id, text, reason=reason))

    def handoff(self, ctx: Context, to: str, summary: str, reason: str = "") -> str:
        """Pass the work to another agent (claude-code, codex, gemini-cli, opencode...), whose next session
        opens with the summary: what is done, what is left, where.
        """
        with self._memory(ctx) as memory:
            return views.as_json(**views.of_item(memory.handoff(summary, to=to, reason=reason)))

    def consolidate(self, ctx: Context, sheet: str = "", answer: dict[str, Any] | None = None) -> str:
        """When the user asks to consolidate memories ("consolidar memórias"): call it bare for a worksheet
        of unread passages and conflicts, then with that sheet's id and your answer. Each call returns
        the next sheet.
        """
        with self._memory(ctx) as memory:
            if bool(sheet) != (answer is not None):
                raise BadInput(
                    cause=tr("An answer and its sheet go together.", "A resposta e a folha vão juntas."),
                    remedy=tr("Give both, or neither.", "Informe as duas, ou nenhuma."),
                )
            parts = [] if answer is None else [views.of_marked(memory.hand_in(sheet, answer))]
            following = memory.worksheet()
        if following.is_empty:
            return "\n".join([*parts, "Everything has been read. Tell the user what was added."])
        parts.append(
            f'Sheet "{following.id}"; sessions left after it: {following.sessions_left}. '
            "Pass your JSON as `answer`. After five sheets, ask the user whether to go on."
        )
        if answer is None:  # After that, the model has them.
            parts.append(following.instructions)
        return "\n\n".join([*parts, following.material])

    def sleep(self, ctx: Context) -> str:
        """Run Soneca's own consolidation by rules: compile new sessions, merge repeats, archive what is
        unused. Only when the user asks; it also runs by itself.
        """
        with self._memory(ctx) as memory:
            return views.of_sleep(memory.sleep())

    def _search_here(self, caller: Caller, asked: dict[str, Any]) -> list[Hit]:
        with self._memory_for(caller) as memory:
            return memory.search(**asked)

    @contextmanager
    def _memory(self, ctx: Context) -> Iterator["Memory"]:
        with _as_tool_error(), self._memory_for(_caller(ctx)) as memory:
            yield memory


def _caller(ctx: Context) -> Caller:
    opening = ctx.session.client_params
    return Caller(agent_named(opening.client_info.name if opening else ""), ctx.headers or {})


@contextmanager
def _as_tool_error() -> Iterator[None]:
    """Raise Soneca's errors as `ToolError`, since the SDK hides any other message from the model."""
    try:
        yield
    except SonecaError as error:
        raise ToolError(str(error)) from error


def _linked(found: dict[str, Any], caller: Caller) -> dict[str, Any]:
    """Add a URL for ChatGPT's deep research to cite. To any other client it is only tokens."""
    return found | {"url": f"soneca:{found['id']}"} if caller.agent == "chatgpt" else found


def _stated(memory: "Memory", item: Item) -> str:
    fields = views.of_item(item)
    near = (memory.get(id) for id in dict.fromkeys((*item.conflicts, *item.neighbours)))
    if shown := [views.of_item(other) for other in near if not other.sensitive]:
        fields["near"] = shown
        fields["note"] = "If it replaces one of these, call remember again with supersedes."
    if item.status is Status.DISPUTED:
        fields["note"] = "It goes against what has more authority, which stands. Ask the user which is true."
    return views.as_json(**fields)
