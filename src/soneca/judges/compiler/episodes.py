"""A session cut into episodes: a request, and all that was said and done until the next one."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from soneca.judges.compiler.at_once import is_answer, is_prompt
from soneca.judges.compiler.cues import replies, reports
from soneca.judges.compiler.drafting import related
from soneca.judges.compiler.sentences import Sentence, sentences_of
from soneca.judges.compiler.statements import own_sentences
from soneca.model.turn import Action, Form, Message

#: A prompt with no more terms than this, as "yes, fix it", carries the episode on.
_LONGEST_NUDGE = 2
_FEWEST_SHARED = 4
_ECHO = 0.4  # of a sentence's terms


@dataclass(eq=False)
class Episode:
    previous: "Episode | None"
    following: "Episode | None" = None
    turns: list[Message] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(turn.key for turn in self.turns)

    @cached_property
    def said(self) -> dict[str, list[Sentence]]:
        """The sentences of each turn of speech, by its key."""
        return {
            turn.key: own_sentences(turn) if is_prompt(turn) else sentences_of(turn)
            for turn in self.turns
            if turn.form is Form.SPEECH
        }

    @cached_property
    def asked(self) -> list[Sentence]:
        return [said for turn in self.turns if is_prompt(turn) for said in self.said[turn.key]]

    @cached_property
    def answers(self) -> list[Message]:
        return [turn for turn in self.turns if is_answer(turn)]

    @cached_property
    def told(self) -> list[Sentence]:
        return [said for turn in self.answers for said in self.said[turn.key]]

    @cached_property
    def changed(self) -> tuple[str, ...]:
        done = [action for action in self.actions if action.result is None or action.result.ok]
        return tuple(dict.fromkeys(path for action in done for path in action.call.changed))

    @cached_property
    def consulted(self) -> tuple[str, ...]:
        """The files that were read and the addresses that were fetched."""
        calls = [action.call for action in self.actions if action.result is None or action.result.ok]
        addresses = [call.command for call in calls if call.command.startswith(("http://", "https://"))]
        return tuple(dict.fromkeys([*addresses, *(path for call in calls for path in call.read)]))

    @property
    def report(self) -> list[Sentence]:
        """The agent's last word."""
        return self.said[self.answers[-1].key] if self.answers else []

    @cached_property
    def objection(self) -> Sentence | None:
        """The person's denial, if the agent then gave way."""
        if not any(said.has(reports.ADMITS) for said in self.told[:2]):
            return None
        return next((said for said in self.asked if said.has(reports.PUSHES_BACK) and not said.asks), None)

    def around(self, reach: int) -> list["Episode"]:
        """This episode and those within so many steps of it."""
        found = [self]
        for _ in range(reach):
            found = [near for near in (found[0].previous, *found, found[-1].following) if near]
        return found

    def echoes(self, about: frozenset[str]) -> list[Sentence]:
        """Where other turns, here and just before and after, say much the same; the closest first."""
        best = [
            said
            for episode in self.around(1)
            for turn in episode.said.values()
            for said in related(about, turn)
        ]
        close = [
            said for said in best if len(said.terms & about) >= max(_FEWEST_SHARED, len(said.terms) * _ECHO)
        ]
        return sorted(close, key=lambda said: -len(said.terms & about))

    def frame(self, about: frozenset[str]) -> list[Sentence]:
        """More evidence for something said here: the request, the report that it stood, and repeats."""
        return (
            (related(about, self.asked) or self.asked[:1]) + related(about, self.report) + self.echoes(about)
        )


def episodes_of(messages: Sequence[Message], actions: Sequence[Action]) -> list[Episode]:
    episodes: list[Episode] = []
    for message in messages:
        if not (is_prompt(message) or is_answer(message) or message.form is Form.PLAN):
            continue
        if not episodes or _opens_another(message, episodes[-1]):
            episodes.append(Episode(episodes[-1] if episodes else None))
        episodes[-1].turns.append(message)
    for episode, following in pairwise(episodes):
        episode.following = following
    starts = [episode.turns[0].at for episode in episodes]
    for action in actions if episodes else ():
        episodes[max(0, bisect_right(starts, action.call.at) - 1)].actions.append(action)
    return episodes


def _opens_another(message: Message, current: Episode) -> bool:
    if not is_prompt(message):
        return False
    if all(map(is_prompt, current.turns)):
        return message.speaker != current.turns[-1].speaker
    sentences = own_sentences(message)
    is_bare = len(sentences) == 1 and len(sentences[0].terms) <= _LONGEST_NUDGE
    return not (
        is_bare and any(map(sentences[0].affirms, (replies.ACCEPTS, replies.NUDGES, replies.CONFIRMS)))
    )
