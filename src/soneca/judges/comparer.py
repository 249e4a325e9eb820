"""The local model that says what a later statement does to an earlier one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from soneca.host.locale import tr
from soneca.judges.findings import Comparison, Relation
from soneca.judges.relation import may_merge
from soneca.language.models.encoder import Encoder, Floats, load_adapter, pair_ids
from soneca.language.terms import terms

ADAPTER = Path(__file__).with_suffix(".safetensors")
_TEMPERATURE = 1.4  # It gives the least log loss on the held-out writer's pairs.
# Retiring a true item is the worse error, and a link costs only a line in a pack.
_SURE_TO_RETIRE = 0.96
_SURE_WITH_NO_WORD_IN_COMMON = 0.99
_SURE_TO_MERGE = 0.7
_SURELY_ENTAILED = 0.8
_WORTH_A_LINK = 0.4
_LONGEST_QUOTATION = 256  # tokens


@dataclass(frozen=True)
class ModelComparer:
    encoder: Encoder

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[Comparison]:
        odds = self.odds(pairs)
        # The adapter takes a shorter statement for another one. It is a repeat if the first entails it.
        shorter = [n for n, (old, new) in enumerate(pairs) if set() < set(terms(new)) <= set(terms(old))]
        for n, chances in zip(shorter, self.entailment([pairs[n] for n in shorter]), strict=True):
            odds[n] = chances if chances[0] >= _SURELY_ENTAILED > odds[n, 2] + odds[n, 0] else odds[n]
        return [_decide(*pair, *each) for pair, each in zip(pairs, odds.tolist(), strict=True)]

    def odds(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        """For each earlier and later statement, the chances of same, independent and replaces."""
        adapter = load_adapter(ADAPTER)
        encoded = self.encoder.run([pair_ids(self.encoder.tokenize, new, old) for old, new in pairs], adapter)
        logits = [each.pooled @ adapter["head.weight"] + adapter["head.bias"] for each in encoded]
        return _chances(logits, _TEMPERATURE)

    def entailment(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        """For each quotation and claim, the base model's chances of entailment, neutral and contradiction."""
        ids = [pair_ids(self.encoder.tokenize, quoted, claim, _LONGEST_QUOTATION) for quoted, claim in pairs]
        return _chances([each.entailment for each in self.encoder.run(ids)])


def _chances(logits: Sequence[Floats], temperature: float = 1.0) -> Floats:
    odds: Floats = np.exp(np.array(logits, np.float32).reshape(-1, 3) / np.float32(temperature))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def _decide(old: str, new: str, same: float, independent: float, replaces: float) -> Comparison:
    shares_a_word = not set(terms(old)).isdisjoint(terms(new))
    if replaces >= (_SURE_TO_RETIRE if shares_a_word else _SURE_WITH_NO_WORD_IN_COMMON):
        reason = tr(
            f"a later statement replaces it ({replaces:.0%})",
            f"uma afirmação mais nova o substitui ({replaces:.0%})",
        )
        return Comparison(Relation.REPLACES, replaces, reason)
    mergeable = may_merge(old, new)
    if same >= _SURE_TO_MERGE and mergeable:
        return Comparison(Relation.SAME, same, tr("the same in other words", "o mesmo em outras palavras"))
    if replaces >= _WORTH_A_LINK or (same > independent and not mergeable):
        reason = tr(f"may have changed ({replaces:.0%})", f"pode ter mudado ({replaces:.0%})")
        return Comparison(Relation.CONFLICTS, 1 - independent, reason)
    return Comparison(
        Relation.INDEPENDENT, independent, tr("about different things", "tratam de coisas diferentes")
    )
