"""What a hook does, the same in the resident process and alone. `prepare` needs no database."""

import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from soneca.agents import clients, instructions
from soneca.agents.clients.base import Client
from soneca.agents.moment import Event, Moment
from soneca.agents.receipts import Given, Receipts, line_of
from soneca.host import hooklog, outbox
from soneca.host import project as projects
from soneca.host.caller import PERSON
from soneca.host.locale import tr
from soneca.language.faults import fault_lines

if TYPE_CHECKING:
    from soneca.memory import Memory
    from soneca.model.pack import Pack

SILENCE = {"output": "", "receipt": ""}

_LARGEST = 8900  # Bytes of one injection. Claude Code and Codex cut at about 10,000.
_MOST_FILES = 12
_START_TAKES = 1.0  # Seconds. Copilot runs the hooks of the start and of the first prompt side by side.
_SHELL_WORD = re.compile(r"[^\s'\"`;|&<>()=]*\.\w{1,8}\b")


@dataclass(frozen=True)
class Occasion:
    client: Client
    moment: Moment
    project: projects.Project

    @property
    def receipts(self) -> Receipts:
        return Receipts(self.project.key, f"{self.moment.session} {self.moment.subagent}")


def occasion_of(call: dict[str, Any]) -> Occasion | None:
    """None outside a project, in one that was uninstalled, and for what needs no answer."""
    client = clients.caller(call["client"], call["payload"])
    moment = client.read(call) if client else None
    project = _project_of(moment) if moment else None
    if not (client and moment and project) or switch_of(project).exists():
        return None
    return Occasion(client, moment, project)


def _project_of(moment: Moment) -> projects.Project | None:
    """A session that steps into a submodule or another project still belongs where it started."""
    here = projects.find(Path(moment.cwd))
    own = projects.find(Path(moment.started_in)) if moment.started_in not in ("", moment.cwd) else None
    return own if own and not (here and here.key == own.key) else here


def switch_of(project: projects.Project) -> Path:
    """While this file exists the hooks leave the project alone. They are the user's, and serve others."""
    return hooklog.folder_of(project.key) / "off"


def prepare(occasion: Occasion) -> bool:
    """Put on disk all that must not be lost if the time runs out. Returns whether the memory is needed."""
    moment = occasion.moment
    hooklog.ran(occasion.project.key, moment.agent, moment.name)
    if moment.event is Event.TOOL:
        return bool(_notice_compaction(occasion) or fault_lines(moment.failure) or _files(occasion))
    if moment.event is Event.START:
        if moment.source == "compact":
            occasion.receipts.note_compaction()
        elif moment.source != "fork":  # A fork's history holds its parent's brief.
            occasion.receipts.note(owed=True, started=time.time())
    elif moment.event is Event.PROMPT:
        _notice_compaction(occasion)
    if moment.event is not Event.START or moment.source == "compact":
        _leave_in_outbox(occasion)
    return moment.event is not Event.PROMPT or bool(moment.prompt)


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
        packs.append(memory.help(moment.failure, _files(occasion), known=known))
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

        overview = memory.status()
        count = overview.items - overview.statuses.get("deprecated", 0)
        line = tr(
            f"Session started. {count} {'memory' if count == 1 else 'memories'} available.",
            f"Sessão iniciada. {count} {'memória disponível' if count == 1 else 'memórias disponíveis'}.",
        )
        if not sleeps_by_itself(occasion.project) and memory.sleep_due():
            line += tr(
                ' To consolidate, say "consolidate memories".',
                ' Para consolidar, diga "consolidar memórias".',
            )
        return line
    if _asks_for_sleep(moment):
        return tr("Soneca: consolidating memories.", "Soneca: consolidando as memórias.")
    if not recalled:
        return ""
    return tr(
        f"Soneca: {recalled} {'memory' if recalled == 1 else 'memories'} recalled (soneca last).",
        f"Soneca: {recalled} {'memória lembrada' if recalled == 1 else 'memórias lembradas'} (soneca last).",
    )


def _notice_compaction(occasion: Occasion) -> bool:
    """For a client that has no event for it. It may come in the middle of a turn."""
    if not (mark := occasion.client.compaction_mark):
        return False
    receipts = occasion.receipts
    offset = receipts.read().offset
    try:
        with Path(occasion.moment.transcript).open("rb") as stream:
            stream.seek(offset)
            whole_lines = stream.read().rpartition(b"\n")[0]
    except (OSError, ValueError):
        return False
    if found := mark.search(whole_lines):
        receipts.note_compaction()
    receipts.note(offset=offset + len(whole_lines))
    return bool(found)


def _leave_in_outbox(occasion: Occasion) -> None:
    moment, key, root = occasion.moment, occasion.project.key, str(occasion.project.root)
    entry = outbox.Entry("capture", root, moment.agent, moment.session)
    if _asks_for_sleep(moment):
        outbox.put(key, entry._replace(task="sleep", agent=moment.agent if moment.headless else PERSON))
    # A session in which nothing was said has no transcript.
    points = moment.event is Event.STOP or (
        moment.event is not Event.PROMPT and Path(moment.transcript).is_file()
    )
    if moment.handed_over:
        outbox.put(key, entry, _redacted(moment.handed_over))
    elif points and moment.transcript:
        outbox.put(key, entry._replace(transcript=moment.transcript))
    if moment.event is Event.END:
        outbox.put(key, entry._replace(task="close"))


def _redacted(value: Any) -> Any:
    from soneca.language.secrets import redact

    if isinstance(value, dict):
        return {name: _redacted(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_redacted(inner) for inner in value]
    return redact(value) if isinstance(value, str) else value


def _asks_for_sleep(moment: Moment) -> bool:
    from soneca.sleep.asking import asks_for_sleep

    return bool(moment.prompt) and asks_for_sleep(moment.prompt)


def _files(occasion: Occasion) -> list[str]:
    """The project's files that a tool touched. Codex reads them with shell commands."""
    moment, root = occasion.moment, occasion.project.root
    found = []
    for name in [*moment.files, *_SHELL_WORD.findall(moment.command)][:_MOST_FILES]:
        try:
            path = Path(moment.cwd, name).resolve()
            if name in moment.files or path.is_file():
                found.append(path.relative_to(root).as_posix())
        except (OSError, ValueError):
            continue
    return found
