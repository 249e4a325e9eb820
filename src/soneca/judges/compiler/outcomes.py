"""What the tools showed: a command that failed and later passed, and work that was reverted."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from soneca.judges.compiler.corrections import mistake, mistaken
from soneca.judges.compiler.cues import replies, reports, statements
from soneca.judges.compiler.drafting import draft, prose, related, shorten
from soneca.judges.compiler.episodes import Episode
from soneca.judges.compiler.remarks import remarks_in, wording
from soneca.judges.compiler.selection import cause_and_fix, names_a_cause
from soneca.judges.compiler.sentences import Sentence, terms_of
from soneca.judges.findings import Draft, Mistake
from soneca.language.terms import language_of
from soneca.model.item import Authority, Kind
from soneca.model.turn import Action

_PLUMBING = re.compile(r"^(?:cd \S+ *(?:&&|;) *)+| *2>&1| *\| *(?:head|tail|tee)\b.*")
#: These fail whenever they find nothing, so their failure and success show nothing.
_LOOKS_AROUND = re.compile(
    r"(?:ls|cat|grep|rg|find|head|tail|sed|awk|wc|which|echo|test|diff|cd|rm|gh|sleep|\[|https?:\S+"
    r"|git (?:log|diff|show|status|add|branch|grep|checkout|stash))(?: |$)"
)
_REVERT = re.compile(r"\bgit (?:revert|restore (?!--staged)|reset --hard|checkout (?:\S+ )?-- )")
_SETS_UP = re.compile(r"\b(?:install|add|sync|migrate|up|start|generate|chmod|export|tidy|login)\b")
_ERROR_LINE = re.compile(r"(?im)^.*(?:error|exception|not found|denied|refused|cannot|no such|fail).*$")
#: By language, and by whether the remedy took the failed command's place.
_WORKED = {
    ("en", True): "`{failed}` failed ({error}); it worked as `{remedy}`.",
    ("en", False): "`{failed}` failed ({error}); it worked after `{remedy}`.",
    ("pt", True): "`{failed}` falhou ({error}); funcionou como `{remedy}`.",
    ("pt", False): "`{failed}` falhou ({error}); funcionou depois de `{remedy}`.",
}
_LONGEST_COMMAND = 70
_LONGEST_ERROR = 110


@dataclass(frozen=True)
class Recovery:
    failed: Action
    passed: Action
    between: Sequence[Action]

    @property
    def command(self) -> str:
        return _command(self.passed)


def recoveries_in(actions: Sequence[Action]) -> Iterator[Recovery]:
    """Each command that failed and then passed, as it was or with words added to it."""
    failing: dict[str, int] = {}
    for position, action in enumerate(actions):
        command = _command(action)
        if action.result is None or not command or action.call.changed or _LOOKS_AROUND.match(command):
            continue
        if not action.result.ok:
            failing.setdefault(command, position)
            continue
        for failed in [failed for failed in failing if _repeats(command, failed)]:
            since = failing.pop(failed)
            between = actions[since + 1 : position]
            # With nothing done in between, the same command passing shows only that it is flaky.
            if command != failed or any(step.call.changed or _sets_up(step) for step in between):
                yield Recovery(actions[since], action, between)


def _repeats(command: str, failed: str) -> bool:
    """Narrowing a run to the tests that pass is no fix, so what is added must lead it or be a flag."""
    flags = command.removeprefix(failed).split() if command.startswith(f"{failed} ") else [""]
    widened = all(flag.startswith("--") and "=" not in flag for flag in flags)
    return command == failed or command.endswith(f" {failed}") or widened


def fix_in(episode: Episode, recovery: Recovery | None) -> Draft | None:
    """A fault with its cause and its fix, told by the agent. A `recovery` is what confirms it."""
    remarks = [remark for remark in remarks_in(episode) if remark.said.message in episode.answers]
    if recovery:
        remarks = [remark for remark in remarks if remark.said.message.at >= recovery.failed.call.at]
    # The last explanation is the one that survived.
    causes = [remark for remark in remarks if names_a_cause(remark)]
    told = cause_and_fix(remarks[::-1]) or (causes[-1:] if recovery else [])
    if not told:
        return _worked_around(episode, recovery) if recovery else None
    held = terms_of(remark.said for remark in told)
    evidence = [remark.covers[0] for remark in told] + episode.frame(held)
    text = wording(told)
    if recovery is None:
        thanks = [said for said in episode.asked[1:] if said.affirms(replies.CONFIRMS)][:1]
        return draft(Kind.TROUBLESHOOT, text, evidence + thanks, by=thanks[0].message if thanks else None)
    fix = draft(Kind.TROUBLESHOOT, text, evidence, authority=Authority.OUTCOME)
    return replace(fix, outcome=recovery.command, mistake=_refuted(episode, recovery))


def _worked_around(episode: Episode, recovery: Recovery) -> Draft | None:
    """A fix that nobody put in words, because it was itself a command."""
    failed, error = _command(recovery.failed), _error(recovery.failed)
    steps = [_command(step) for step in recovery.between if _sets_up(step)]
    evidence = episode.told[-1:] + episode.asked[:1]
    remedy = recovery.command if recovery.command != failed else steps[-1] if steps else ""
    edited = any(step.call.changed for step in recovery.between)
    if edited or not (remedy and error and evidence) or max(len(failed), len(remedy)) > _LONGEST_COMMAND:
        return None
    language = language_of(" ".join(said.text for said in episode.asked + evidence))
    text = _WORKED[language, remedy == recovery.command].format(failed=failed, error=error, remedy=remedy)
    # The error is a tool's text, which nothing but a person may validate.
    return replace(
        draft(Kind.TROUBLESHOOT, text, evidence, authority=Authority.AGENT), outcome=recovery.command
    )


def _refuted(episode: Episode, recovery: Recovery) -> Mistake | None:
    """The agent's claim to have fixed something, made just before the check failed."""
    told = (episode.previous.told if episode.previous else []) + episode.told
    before = [said for said in told if said.message.at < recovery.failed.call.at]
    last_turn = [said for said in before if said.message is before[-1].message]
    claims = [said for said in last_turn if said.affirms(reports.CLAIMS_SUCCESS) and len(said.terms) > 2]
    if not claims:
        return None
    reason = f"`{shorten(_command(recovery.failed), _LONGEST_COMMAND)}`: {_error(recovery.failed)}"
    return replace(mistake(claims[-1], claims[-1]), reason=reason.rstrip(": "), severity="medium")


def revert_in(episode: Episode) -> Draft | None:
    """Why a change was taken back, with the change as the mistake."""
    ordered = [said for said in episode.asked if said.affirms(replies.UNDO)]
    ran = any(
        _REVERT.search(action.call.command) and action.result and action.result.ok
        for action in episode.actions
    )
    if not (ran or (ordered and episode.changed)):
        return None
    reasons = _reasons_to_revert(episode, ordered)
    if not reasons:
        return None
    first = reasons[0].message
    told = (episode.previous.told if episode.previous else []) + episode.told
    done = [said for said in told if said.message.at < first.at and said.has(reports.CHANGED)]
    about = terms_of(reasons)
    wrong = mistaken(about, done, surely=True)
    lesson = draft(
        Kind.CORRECTION, prose(said.text for said in reasons), reasons + related(about, episode.told)
    )
    return replace(lesson, mistake=mistake(wrong, (ordered or reasons)[0]) if wrong else None)


def _reasons_to_revert(episode: Episode, ordered: Sequence[Sentence]) -> list[Sentence]:
    reasons: list[Sentence] = []
    for said in episode.asked if ordered else ():
        if undo := replies.UNDO.find(said.words):
            # Only the clauses on either side of "can you revert that" hold a reason.
            start, end = said.text.rfind(",", 0, undo.start), said.text.find(",", undo.end)
            reasons += [said.part(0, max(0, start)), said.part(end if end > 0 else len(said.text))]
        else:
            reasons.append(said)
    reasons = [
        said for said in reasons if len(said.terms) > 2 and not said.asks and not said.has(statements.ORDER)
    ]
    if reasons and not reasons[0].has(statements.LEANS_BACK):
        return reasons
    explains = (reports.REASON, reports.CAUSE, statements.TROUBLE)
    return [said for said in episode.told if said.has(replies.UNDO) and any(map(said.has, explains))][-1:]


def _command(action: Action) -> str:
    return " ".join(_PLUMBING.sub("", action.call.command).split())


def _sets_up(action: Action) -> bool:
    command = _command(action)
    done = action.result is not None and action.result.ok
    return done and bool(_SETS_UP.search(command)) and not _LOOKS_AROUND.match(command)


def _error(action: Action) -> str:
    lines = _ERROR_LINE.findall(action.result.error if action.result else "")
    return shorten(" ".join(lines[-1].split()), _LONGEST_ERROR).rstrip(".") if lines else ""
