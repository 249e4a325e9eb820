"""Fit the classifier that reconciles statements, and report it by cross-validation.

With --write, it saves the weights into the package. A third of the benchmark data's update cases is
left out, for `knowledge_updates`.
"""

import argparse
import json
import math
import random
import warnings
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass

import numpy as np
from common import CASES, data, jsonl, table
from knowledge_updates import shared_cases
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction import DictVectorizer
from sklearn.neural_network import MLPClassifier

from soneca.judges.relation import lookup_terms
from soneca.judges.relation.comparison import Comparison
from soneca.judges.relation.features import features_of
from soneca.judges.relation.network import WEIGHTS, Network
from soneca.judges.relation.reading import read
from soneca.judges.relation.verdict import Relation, judge
from soneca.language.entities import keys_for
from soneca.language.terms import terms

FOLDS = 5
MEMBERS, UNITS = 4, 12  # Several small networks, averaged, vary less than one large one.
CANDIDATES = 20
FITTED_CANDIDATES = 4
# Two cases now and then do speak of one thing, so a cross pair's label is less sure than a case's.
WEIGHT = {"own": 1.0, "close": 1.5, "shared": 2.0, "own cross": 0.25, "shared cross": 0.4, "coding": 0.4}


@dataclass
class Example:
    source: str
    old: str
    new: str
    relation: str = "independent"
    cue: bool = False
    rank: int = 0  # among the new statement's candidates

    def __post_init__(self):
        self.pair = Comparison(read(self.old), read(self.new))
        self.features = features_of(self.pair)


def cross_pairs(source, news, olds):
    """Each new statement against the old ones of other cases that a keyword search would fetch for it."""
    postings = defaultdict(list)
    for number, (_, text) in enumerate(olds):
        for term in dict.fromkeys(terms(" ".join([text, *keys_for(text)]))):
            postings[term].append(number)
    for case, new in news:
        scores = Counter()
        for term in lookup_terms(new):
            for number in postings[term]:
                if olds[number][0] != case:
                    scores[number] += math.log(len(olds) / len(postings[term]))
        for rank, (number, _) in enumerate(scores.most_common(CANDIDATES)):
            yield Example(source, olds[number][1], new, rank=rank)


def load():
    sets = {
        "own": jsonl(CASES / "updates.jsonl"),
        "close": jsonl(CASES / "close_updates.jsonl"),
        "shared": shared_cases()[0],
    }
    examples = [
        Example(source, case["first"], case["second"], case["relation"], case["cue"])
        for source, cases in sets.items()
        for case in cases
    ]
    for source in ("own", "shared"):
        examples += cross_pairs(f"{source} cross", side(sets[source], "second"), side(sets[source], "first"))
    memories = [(line["text"], line["text"]) for line in jsonl(data("coding/memories.jsonl"))]
    return examples + list(cross_pairs("coding", memories + side(sets["shared"], "second"), memories))


def side(cases, name):
    return [(number, case[name]) for number, case in enumerate(cases)]


def fit(examples):
    examples = [e for e in examples if e.rank < FITTED_CANDIDATES and e.pair.touches]
    columns = DictVectorizer(sparse=False)
    rows = columns.fit_transform([example.features for example in examples])
    labels = [example.relation for example in examples]
    weights = np.array([WEIGHT[example.source] for example in examples])
    warnings.simplefilter("ignore", ConvergenceWarning)
    members = [
        MLPClassifier((UNITS,), solver="lbfgs", alpha=7, max_iter=80, random_state=seed).fit(
            rows, labels, sample_weight=weights
        )
        for seed in range(MEMBERS)
    ]
    hidden = np.hstack([np.vstack([m.coefs_[0], m.intercepts_[0]]) for m in members]).round(3)
    output = np.vstack([*(m.coefs_[1] for m in members), sum(m.intercepts_[1] for m in members)]) / MEMBERS
    names = [*columns.feature_names_, "bias"]
    return Network(dict(zip(names, hidden.tolist(), strict=True)), output.T.round(3).tolist())


def cross_validated(examples):
    """The odds of each example, by a network that never saw its new statement."""
    news = list(dict.fromkeys(example.new for example in examples))
    random.Random(0).shuffle(news)
    fold_of = {new: number % FOLDS for number, new in enumerate(news)}
    networks = [fit([e for e in examples if fold_of[e.new] != fold]) for fold in range(FOLDS)]
    return [networks[fold_of[example.new]].odds(example.features) for example in examples]


def report(examples, odds):
    tally = defaultdict(Counter)
    for example, its_odds in zip(examples, odds, strict=True):
        verdict = judge(example.pair, its_odds).relation if example.pair.touches else Relation.INDEPENDENT
        tally[example.source, example.relation][verdict] += 1
        if example.cue and example.relation == "replaces":
            tally[example.source, "replaces, with a cue"][verdict] += 1
    table(
        ["Cases", "Label", "Pairs", *Relation],
        [
            [*row, counts.total(), *(f"{counts[relation] / counts.total():.2%}" for relation in Relation)]
            for row, counts in sorted(tally.items())
        ],
    )


def write(network):
    weights = asdict(network)
    hidden = ",\n".join(f"{json.dumps(name)}: {json.dumps(row)}" for name, row in weights["hidden"].items())
    WEIGHTS.write_text(f'{{"hidden": {{\n{hidden}\n}},\n"output": {json.dumps(weights["output"])}}}\n')


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="save the weights into the package")
    arguments = parser.parse_args()
    examples = load()
    report(examples, cross_validated(examples))
    if arguments.write:
        write(fit(examples))


if __name__ == "__main__":
    main()
