"""Two small linear scorers: how telling a remark is, and whether a digest is worth keeping.

They see structure and classes of cue, never the words of a project. `benchmarks/fit_compiler.py` fits them.
"""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from soneca.judges.compiler.at_once import is_prompt
from soneca.judges.compiler.cues import reports
from soneca.judges.compiler.episodes import Episode
from soneca.judges.compiler.remarks import CODE, Remark
from soneca.judges.compiler.sentences import terms_of

Features = Mapping[str, float]

_CUES = {
    "cause": reports.CAUSE,
    "fix": reports.FIX,
    "changed": reports.CHANGED,
    "behaves_now": reports.BEHAVES_NOW,
    "reason": reports.REASON,
    "instead": reports.INSTEAD,
    "limit": reports.LIMIT,
    "trivia": reports.TRIVIA,
    "tests": reports.TESTS,
}


_EXPLAINING = (reports.CAUSE, reports.BEHAVES_NOW, reports.INSTEAD, reports.REASON, reports.LIMIT)
_MOST_ECHOES = 5


@dataclass(frozen=True)
class Weights:
    remark: Features
    digest: Features
    threshold: float


@cache
def fitted() -> Weights:
    return Weights(**json.loads((files(__package__) / "weights.json").read_text("utf-8")))


def score(features: Features, weights: Features) -> float:
    return weights["bias"] + sum(value * weights.get(name, 0.0) for name, value in features.items())


def remark_features(episode: Episode, remarks: Sequence[Remark]) -> list[Features]:
    asked = terms_of(episode.asked)
    repeats = Counter(term for said in (*episode.asked, *episode.told) for term in said.terms)
    turns = Counter(term for sentences in episode.said.values() for term in terms_of(sentences))
    # What an episode keeps coming back to is what it is about.
    topic = {term: math.log(count) for term, count in repeats.items()}
    whole = sum(topic.values()) + 1
    last = episode.answers[-1] if episode.answers else None
    seen: Counter[str] = Counter()
    found: list[Features] = []
    for remark in remarks:
        said, turn = remark.said, remark.said.message
        size = len(said.terms)
        central = sum(topic.get(term, 0) for term in said.terms)
        found.append(
            {
                **{name: said.has(cues) for name, cues in _CUES.items()},
                "size": math.log(min(size, 30)),
                "by_person": is_prompt(turn),
                "in_last_turn": turn is last,
                "first_of_turn": seen[turn.key] == 0,
                "depth_in_turn": math.log1p(seen[turn.key]),
                "listed": bool(said.marker),
                "whole_list": len(remark.covers) > 1,
                "dangles": said.text.endswith(":"),
                "leans": remark.needs is not None,
                "code": min(3, len(CODE.findall(said.text))) / 3,
                "shares_request": 0 if is_prompt(turn) else math.log1p(len(said.terms & asked)),
                "centrality": central / size,
                "share_of_topic": math.sqrt(central / whole),
                "across_turns": sum(turns[term] > 1 for term in said.terms) / size,
                "summing_up": bool(said.under and said.under.has(reports.SUMMING_UP)),
            }
        )
        seen[turn.key] += 1
    return found


def digest_features(episode: Episode, chosen: Sequence[Remark], scores: Sequence[float]) -> Features:
    said = [remark.said for remark in chosen]
    held, asked = terms_of(said), terms_of(episode.asked)
    later = terms_of(episode.following.told) if episode.following else frozenset()
    return {
        "best_remark": max(scores),
        "size": math.log(len(held)),
        "echoes": min(_MOST_ECHOES, len(episode.echoes(held))),
        "changed_files": bool(episode.changed),
        "actions": math.log1p(len(episode.actions)),
        "request_is_chore": any(request.has(reports.CHORE) for request in episode.asked[:1]),
        "answers_request": len(held & asked) / math.sqrt(len(held) * (len(asked) + 1)),
        "said_again": len(held & later) / len(held),
        "explains": sum(any(part.has(cues) for part in said) for cues in _EXPLAINING),
        "tests": sum(part.has(reports.TESTS) for part in said) / len(said),
        "trivia": sum(part.has(reports.TRIVIA) for part in said) / len(said),
    }
