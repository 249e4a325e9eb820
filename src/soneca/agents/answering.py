"""What a hook answers, the same in the resident process and alone."""

import time
from typing import TYPE_CHECKING, Any

from soneca.agents import instructions
from soneca.agents.moment import Event
from soneca.agents.occasion import Occasion
from soneca.agents.receipts import Given, line_of
from soneca.host.locale import tr

if TYPE_CHECKING:
    from soneca.memory import Memory
    from soneca.model.pack import Pack

SILENCE = {"output": "", "receipt": ""}

_LARGEST = 8900  # Bytes of one injection. Claude Code and Codex cut at about 10,000.
_START_TAKES = 1.0  # Seconds. Copilot runs the hooks of the start and of the first prompt side by side.


def reply(occasion: Occasion, memory: "Memory", *, keywords_only: bool) -> dict[str, Any]:
    """What the hook is to print, and the receipt that it is then to append to a file."""
    moment = occasion.moment
    if moment.event in (Event.STOP, Event.END) or moment.source == "compact":
        memory.catch_up(keep=True)
    if moment.event in (Event.STOP, Event.END):
        return SILENCE
    receipts = occasion.receipts
    given = receipts.read()
    packs, briefed = _packs(occasion, memory, given, keywords_only)
    sources = [source for pack in packs for source in pack.sources]
    text = "\n".join(pack.text for pack in packs if pack.text)
    facts = {"ids": sources, "owed": False} if briefed else {"ids": sources}
    return {
        "output": occasion.client.write(moment, text, _notice(occasion, memory, len(sources))),
        "receipts": str(receipts.ready()),
        "receipt": line_of(**facts) if sources or briefed else "",
    }


def _packs(
    occasion: Occasion, memory: "Memory", given: Given, keywords_only: bool
) -> tuple[list["Pack"], bool]:
    moment, client = occasion.moment, occasion.client
    session = None if moment.subagent else moment.session
    written = instructions.read(client.instruction_files(occasion.project.root))
    known = given.ids.union(memory.held(session, given.compacted, written))
    packs = []
    # A start hook that ran out of time leaves the brief to the next one.
    briefs = given.owed and (moment.event is Event.START or time.time() - given.started > _START_TAKES)
    if briefs:
        had = known if client.keeps_the_brief else memory.held(None, None, written)
        packs.append(memory.brief(session if given.compacted else None, known=had))
        known.update(packs[0].sources)
    if moment.event is Event.TOOL:
        packs.append(memory.help(moment.failure, occasion.files(), known=known))
    # A token is at most about five bytes.
    room = min(1000, (_LARGEST - sum(len(pack.text.encode()) for pack in packs)) // 6)
    if moment.prompt and room > 100:
        packs.append(memory.context(moment.prompt, session, room, known=known, keywords_only=keywords_only))
    fits = sum(len(pack.text.encode()) for pack in packs) < _LARGEST
    return packs if fits else packs[:1], briefs


def _notice(occasion: Occasion, memory: "Memory", recalled: int) -> str:
    """The one line that the person sees."""
    moment = occasion.moment
    if moment.event is Event.START and moment.source != "compact":
        from soneca.agents.afterwards import sleeps_by_itself

        count = memory.status().available
        line = tr(
            f"Session started. {count} {'memory' if count == 1 else 'memories'} available.",
            f"Sessão iniciada. {count} {'memória disponível' if count == 1 else 'memórias disponíveis'}.",
        )
        if not sleeps_by_itself(occasion.project) and memory.sleep_due():
            line += tr(
                ' Consolidate now? Say "consolidate memories".',
                ' Consolidar agora? Diga "consolidar memórias".',
            )
        return line
    if occasion.asks_for_sleep():
        return tr("Soneca: consolidating memories.", "Soneca: consolidando as memórias.")
    if not recalled:
        return ""
    return tr(
        f"Soneca: {recalled} {'memory' if recalled == 1 else 'memories'} recalled (soneca last).",
        f"Soneca: {recalled} {'memória lembrada' if recalled == 1 else 'memórias lembradas'} (soneca last).",
    )
