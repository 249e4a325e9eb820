"""The state of the work: tasks opened and closed, releases, and which file does what."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from soneca.judges.compiler.cues import reports, statements
from soneca.judges.compiler.drafting import draft, files_in, prose, related
from soneca.judges.compiler.episodes import Episode
from soneca.judges.compiler.sentences import Sentence
from soneca.judges.findings import Completion, Draft
from soneca.language.terms import terms
from soneca.model.item import Authority, Kind

_SHIPS = re.compile(
    r"\b(?:gh (?:release create|pr merge)|(?:npm|pnpm|yarn|cargo|uv|poetry) publish|twine upload"
    r"|git push .*(?:--tags|v\d)|(?:fly|firebase|wrangler|netlify) deploy|vercel .*--prod)\b"
)
_DESCRIBED = re.compile(
    r"(?i)(?:(?:new file|novo arquivo|created|criado):? )?`?(\S+?)`?(?: \(\w+\))?(?: [-–—]|:) (.+)"
)
_LONGEST_REPORT = 20  # sentences
_MOST_TASKS = 3
_MOST_FILES = 3
_FEWEST_TERMS = 3


def completions_in(episode: Episode) -> Iterator[Completion]:
    """What the agent ticked off its list, or else the line in which it reports its work done."""
    if not episode.told:
        return
    ticked = {text: None for action in episode.actions for text, done in action.call.todos if done}
    report = episode.report or episode.told
    for text in ticked:
        [said] = related(frozenset(terms(text)), report) or report[:1]
        yield Completion(text=text, said=said.span, at=said.message.at, authority=Authority.AGENT)
    done = [said for said in report if said.affirms(reports.DID) and not said.has(reports.LEFT_OPEN)]
    for said in done[:1] if episode.actions and not ticked else ():
        yield Completion(text=said.text, said=said.span, at=said.message.at, authority=Authority.AGENT)


def open_tasks_in(last: Episode) -> list[Draft]:
    """What the agent left undone when the session stopped."""
    if not last.told:
        return []
    report = last.report
    left = [
        draft(Kind.TASK, prose([said.text]), [said])
        for said in report
        if (said.has(reports.LEFT_OPEN) or (said.marker and said.under and said.under.has(reports.LEFT_OPEN)))
        and len(said.terms) >= _FEWEST_TERMS
        and not (said.asks or said.text.endswith(":"))
    ]
    lists = [action.call.todos for action in last.actions if action.call.todos]
    for text, done in lists[-1] if lists and not left else ():
        held = frozenset(terms(text))
        if not done and len(held) >= _FEWEST_TERMS and not any(said.has(reports.STATUS) for said in report):
            left.append(draft(Kind.TASK, prose([text]), related(held, last.told) or last.told[-1:]))
    return left[:_MOST_TASKS]


def milestone_in(episode: Episode) -> Draft | None:
    if not any(
        _SHIPS.search(action.call.command) and action.result and action.result.ok
        for action in episode.actions
    ):
        return None
    told = [
        said for said in episode.told if said.affirms(reports.RELEASED) and not said.has(reports.NARRATES)
    ]
    return (
        draft(Kind.MILESTONE, prose([told[-1].text]), told[-1:]) if told and len(told[-1].terms) > 1 else None
    )


def code_index_in(episode: Episode) -> list[Draft]:
    """The agent's descriptions of files that it really opened: what they are for, not what it did to them."""
    opened = episode.changed + episode.consulted
    found: dict[str, Draft] = {}
    for said in episode.told:
        named = files_in(said.text)
        paths = full_paths(named, opened)
        if len(named) == 1 and paths and (text := _description(said, named[0], paths[0])):
            found[paths[0]] = replace(draft(Kind.CODEINDEX, prose([text]), [said]), files=paths)
    return list(found.values())[:_MOST_FILES]


def full_paths(names: Sequence[str], known: Sequence[str]) -> tuple[str, ...]:
    """The known path that each name, which may be only its end, stands for."""
    matches = ([path for path in dict.fromkeys(known) if f"/{path}".endswith(f"/{name}")] for name in names)
    return tuple(paths[0] for paths in matches if len(paths) == 1)


def _description(said: Sentence, name: str, path: str) -> str:
    unfit = (reports.NARRATES, reports.CAUSE, reports.LIMIT, reports.TESTS, statements.LEANS_BACK)
    is_foreign = "node_modules" in path or path.startswith("/")
    if said.asks or is_foreign or any(map(said.has, unfit)):
        return ""
    described = _DESCRIBED.fullmatch(said.text)
    if described and described[1] == name:
        role = said.part(described.start(2))
        is_new = described.start(1) > 1 or said.is_under(reports.NEW_FILES)
        is_fit = _is_whole(role) and (is_new or role.has(reports.HOUSES))
        return f"`{path}`: {role.text}" if is_fit else ""
    return said.text if _is_whole(said) and said.affirms(reports.HOUSES) and not said.is_heading else ""


def _is_whole(said: Sentence) -> bool:
    return len(said.terms) >= _FEWEST_TERMS and not said.text.endswith(":") and not said.has(reports.CHANGED)


def reports_work(episode: Episode) -> bool:
    """Whether the agent says that it mended something, as opposed to explaining how that might be done."""
    is_explanation = len(episode.told) > _LONGEST_REPORT
    return not is_explanation and any(
        said.affirms(reports.DID) or said.affirms(reports.MENDED) for said in episode.told
    )
