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

from soneca.knowledge.compiler.at_once import is_prompt
from soneca.knowledge.compiler.cues import replies, reports, statements
from soneca.knowledge.compiler.episodes import Episode
from soneca.knowledge.compiler.remarks import CODE, Remark
from soneca.knowledge.compiler.sentences import Sentence

Features = Mapping[str, float]

_CUES = {
    "cause": reports.CAUSE,
    "fix": reports.FIX,
    "changed": reports.CHANGED,
    "behaves_now": reports.BEHAVES_NOW,
    "reason": reports.REASON,
    "instead": reports.INSTEAD,
    "limit": reports.LIMIT,
    "wish": reports.WISH,
    "trivia": reports.TRIVIA,
    "tests": reports.TESTS,
    "unsure": statements.UNSURE,
}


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
    asked = _terms(episode.asked)
    repeats = Counter(term for said in (*episode.asked, *episode.told) for term in said.terms)
    turns = Counter(term for sentences in episode.said.values() for term in _terms(sentences))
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
                "dangles": remark.dangles,
                "leans": remark.needs is not None,
                "code": min(3, len(CODE.findall(said.text))) / 3,
                "shares_request": 0 if is_prompt(turn) else math.log1p(len(said.terms & asked)),
                "centrality": central / size,
                "share_of_topic": math.sqrt(central / whole),
                "across_turns": sum(turns[term] > 1 for term in said.terms) / size,
                "summing_up": bool(said.under and said.under.has(reports.SUMMING_UP)),
                "aside": bool(said.under and said.under.has(reports.ASIDE)),
            }
        )
        seen[turn.key] += 1
    return found


def digest_features(
    episode: Episode, chosen: Sequence[Remark], scores: Sequence[float], rank: int
) -> Features:
    asked, first = episode.asked, episode.asked[:1]
    held = _terms([remark.said for remark in chosen])
    earlier = _terms(episode.previous.told) if episode.previous else frozenset()
    return {
        "best_remark": max(scores),
        "mean_remark": sum(scores) / len(scores),
        "size": math.log(len(held)),
        "rank": rank,
        "changed_files": bool(episode.changed),
        "actions": math.log1p(len(episode.actions)),
        "request_size": math.log1p(min(40, len(_terms(asked)))),
        "request_asks": any(said.asks for said in asked),
        "request_wishes": any(said.has(reports.WISH) for said in asked),
        "request_complains": any(said.has(statements.TROUBLE) for said in asked),
        "request_is_chore": any(said.has(reports.CHORE) for said in first),
        "request_accepts": any(said.affirms(replies.ACCEPTS) for said in asked),
        "cause": any(remark.said.has(reports.CAUSE) for remark in chosen),
        "tests": sum(remark.said.has(reports.TESTS) for remark in chosen) / len(chosen),
        "trivia": sum(remark.said.has(reports.TRIVIA) for remark in chosen) / len(chosen),
        "said_before": len(held & earlier) / len(held),
        "opens_session": episode.previous is None,
    }


def _terms(sentences: Sequence[Sentence]) -> frozenset[str]:
    return frozenset().union(*(said.terms for said in sentences))
