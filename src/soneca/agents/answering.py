"""What a hook answers, the same in the resident process and alone."""

import time
from typing import TYPE_CHECKING, Any, Protocol

from soneca.agents import instructions, preparing
from soneca.agents.moment import Event
from soneca.agents.occasion import Occasion, occasion_of
from soneca.agents.receipts import Given, line_of
from soneca.host.locale import tr

if TYPE_CHECKING:
    from soneca.memory import Memory
    from soneca.model.pack import Pack

SILENCE = {"output": "", "receipt": ""}

_LARGEST = 8900  # Bytes of one injection. Claude Code and Codex cut at about 10,000.
_START_TAKES = 1.0  # Seconds. Copilot runs the hooks of the start and of the first prompt side by side.


class HookProcess(Protocol):
    """The process that handles a hook: the resident one, or the hook's own when there is none."""

    @property
    def keywords_only(self) -> bool:
        """Whether to search without the embedder."""

    def begin(self, call: Occasion) -> None:
        """Called once the project is known, before anything is written."""

    def memory_for(self, call: Occasion) -> "Memory | None":
        """Schedule the work that follows the hook, and return the memory to answer from, if any."""


def handle(request: dict[str, Any], process: HookProcess) -> dict[str, Any] | None:
    """Handle a hook's request. Returns the reply, or None if the memory was not needed."""
    call = occasion_of(request)
    if call is None:
        return None
    process.begin(call)
    if not preparing.prepare(call) or (memory := process.memory_for(call)) is None:
        return None
    return _reply(call, memory, process.keywords_only)


def _reply(call: Occasion, memory: "Memory", keywords_only: bool) -> dict[str, Any]:
    """Return what the hook prints, and the receipt that it then appends to a file."""
    payload = call.payload
    if payload.event in (Event.STOP, Event.END) or payload.source == "compact":
        memory.catch_up(keep=True)
    if payload.event in (Event.STOP, Event.END):
        return SILENCE
    receipts = call.receipts
    given = receipts.read()
    packs, briefed = _packs(call, memory, given, keywords_only)
    sources = [source for pack in packs for source in pack.sources]
    text = "\n".join(pack.text for pack in packs if pack.text)
    facts = {"ids": sources, "owed": False} if briefed else {"ids": sources}
    return {
        "output": call.client.write(payload, text, _notice(call, memory, len(sources))),
        "receipts": str(receipts.ready()),
        "receipt": line_of(**facts) if sources or briefed else "",
    }


def _packs(call: Occasion, memory: "Memory", given: Given, keywords_only: bool) -> tuple[list["Pack"], bool]:
    payload, client = call.payload, call.client
    session = None if payload.subagent else payload.session
    written = instructions.read(client.instruction_files(call.project.root))
    known = given.ids.union(memory.held(session, given.compacted, written))
    packs = []
    # A start hook that ran out of time leaves the brief to the next one.
    briefs = given.owed and (payload.event is Event.START or time.time() - given.started > _START_TAKES)
    if briefs:
        had = known if client.keeps_the_brief else memory.held(None, None, written)
        packs.append(memory.brief(session if given.compacted else None, known=had))
        known.update(packs[0].sources)
    if payload.event is Event.TOOL:
        packs.append(memory.help(payload.failure, call.files(), known=known))
    # A token is at most about five bytes.
    room = min(1000, (_LARGEST - sum(len(pack.text.encode()) for pack in packs)) // 6)
    if payload.prompt and room > 100:
        packs.append(memory.context(payload.prompt, session, room, known=known, keywords_only=keywords_only))
    fits = sum(len(pack.text.encode()) for pack in packs) < _LARGEST
    return packs if fits else packs[:1], briefs


def _notice(call: Occasion, memory: "Memory", recalled: int) -> str:
    """Return the one line that the person sees."""
    payload = call.payload
    if payload.event is Event.START and payload.source != "compact":
        from soneca.agents.afterwards import sleeps_by_itself

        count = memory.status().available
        line = tr(
            f"Session started. {count} {'memory' if count == 1 else 'memories'} available.",
            f"Sessão iniciada. {count} {'memória disponível' if count == 1 else 'memórias disponíveis'}.",
        )
        if not sleeps_by_itself(call.project) and memory.sleep_due():
            line += tr(
                ' Consolidate now? Say "consolidate memories".',
                ' Consolidar agora? Diga "consolidar memórias".',
            )
        return line
    if call.asks_for_sleep():
        return tr("Soneca: consolidating memories.", "Soneca: consolidando as memórias.")
    if not recalled:
        return ""
    return tr(
        f"Soneca: {recalled} {'memory' if recalled == 1 else 'memories'} recalled (soneca last).",
        f"Soneca: {recalled} {'memória lembrada' if recalled == 1 else 'memórias lembradas'} (soneca last).",
    )
