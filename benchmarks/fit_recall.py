"""Fit the rankers of search, and write src/soneca/search/weights.json.

Only numeric features are fitted on, never any text. `recall.py` scores the same fit on held-out corpora.
"""

import argparse
import json
from collections import Counter
from dataclasses import asdict, replace

import numpy as np
import recall_data
import recall_examples
from sklearn.linear_model import LogisticRegression

from soneca.model.search import Query
from soneca.search import engine, ranking

NETWORKS, WIDTH = 4, 16  # Averaged into one, since any single small network is partly luck.
EPOCHS, BATCH, RATE, DECAY = 12, 32, 5e-3, 2e-2
IMPORTANCE = {"coding": 1.3, "pira": 0.4, "lookups": 0.4, "items": 0.5, "mixed": 0.4, "small": 0.4}
CALIBRATED = 20  # The hits that anyone looks at.
DEEP_EVERY = 4  # The cross-encoder is slow, and its blend has few weights.


def fit(examples, fold=None):
    """A ranker fitted on the examples outside the fold."""
    examples = [example for example in examples if example.fold != fold]
    answerable = [example for example in examples if example.helps.any()]
    names = list(examples[0].features)
    table = np.concatenate([np.array([e.features[name] for name in names]).T for e in answerable])
    blank = ranking.Ranker(names, table.mean(axis=0), table.std(axis=0) + 0.05, *[None] * 4, {})

    longest = max(len(example.helps) for example in answerable)
    inputs = np.zeros((len(answerable), longest, len(names)), np.float32)
    wanted, unwanted = np.zeros((2, len(answerable), longest), np.float32)
    sizes = Counter(example.group for example in answerable)
    for row, example in enumerate(answerable):
        count = len(example.helps)
        inputs[row, :count], unwanted[row, :count] = blank.inputs(example.features), ~example.helps
        weight = IMPORTANCE.get(example.group, 1) / sizes[example.group] ** 0.5
        wanted[row, :count] = example.helps * weight / example.evidence
    wanted /= wanted.sum(axis=1).mean()
    hidden, bias, output, direct = zip(
        *(_train(inputs, wanted, unwanted, s) for s in range(NETWORKS)), strict=True
    )
    fitted = replace(
        blank,
        hidden=np.hstack(hidden),
        bias=np.hstack(bias),
        output=np.hstack(output) / NETWORKS,
        direct=np.mean(direct, axis=0),
    )
    rows = []
    for example in examples:
        scores = fitted.scores(example.features)
        top = np.argsort(-scores)[:CALIBRATED]
        given = ranking.calibration_inputs(scores, example.features)
        rows.append((given | {"score": scores[top]}, example.helps[top]))
    return replace(fitted, calibration=_regress(rows))


def _train(inputs, wanted, unwanted, seed):
    """Adam on a softmax loss that sets each piece of evidence against the non-evidence of its search."""
    chance, count = np.random.default_rng(seed), inputs.shape[2]
    shapes = {(count, WIDTH): 0.5 / count**0.5, (1, WIDTH): 0, (WIDTH,): 0.1, (count,): 0}
    weights = [chance.normal(0, scale, shape).astype(np.float32) for shape, scale in shapes.items()]
    hidden, bias, output, direct = weights
    means, squares, step = [0 * w for w in weights], [0 * w for w in weights], 0
    for epoch in range(EPOCHS):
        for batch in np.array_split(chance.permutation(len(inputs)), len(inputs) // BATCH):
            x = inputs[batch].reshape(-1, count)
            active = np.maximum(x @ hidden + bias, 0)
            scores = (active @ output + x @ direct).reshape(len(batch), -1)
            odds = np.exp(scores - scores.max(axis=1, keepdims=True))
            rivals = (odds * unwanted[batch]).sum(axis=1, keepdims=True)
            pull = wanted[batch] / (odds + rivals + 1e-20)
            slope = (odds * unwanted[batch] * pull.sum(axis=1, keepdims=True) - pull * rivals).ravel() / len(
                batch
            )
            inner = slope[:, None] * output * (active > 0)
            slopes = (
                x.T @ inner + DECAY * hidden,
                inner.sum(axis=0),
                slope @ active + DECAY * output,
                slope @ x + DECAY * direct,
            )
            step += 1
            for weight, mean, square, change in zip(weights, means, squares, slopes, strict=True):
                mean += 0.1 * (change - mean)
                square += 0.01 * (change**2 - square)
                size = np.sqrt(square / (1 - 0.99**step)) + 1e-8
                weight -= RATE * (1 - epoch / EPOCHS) * mean / (1 - 0.9**step) / size
    return hidden, bias[0], output, direct


def _regress(rows):
    names = list(rows[0][0])
    table = np.concatenate([np.array(np.broadcast_arrays(*given.values())).T for given, _ in rows]).astype(
        float
    )
    model = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
    model.fit(table, np.concatenate([helps for _, helps in rows]))
    return {name: round(float(weight), 4) for name, weight in zip(names, model.coef_[0], strict=True)}


def held_out(examples):
    """For each fold, weights that have seen none of its corpora."""
    return [
        replace(
            ranking.shipped(), keywords=fit(examples["keywords"], fold), hybrid=fit(examples["hybrid"], fold)
        )
        for fold in range(recall_data.FOLDS)
    ]


def fit_deep(corpora, memories, by_fold):
    """On held-out first scores, or the blend would trust them more than it can on new data."""
    rows = []
    for corpus in corpora:
        access = memories[corpus.name]._access
        for question in corpus.questions[:: DEEP_EVERY * (4 if corpus.family == "pira" else 1)]:
            query = Query(text=question["text"], limit=engine.RERANKED, only="turns")
            hits = engine.search(access, query, by_fold[corpus.fold])
            first = np.array([hit.score for hit in hits], np.float32)
            given = ranking.deep_inputs(first, engine.cross_scores(access, question["text"], hits))
            rows.append((given, [hit.id in question["evidence"] for hit in hits]))
    return _regress(rows)


def _as_json(fitted):
    return {
        name: np.round(value.astype(float), 4).tolist() if isinstance(value, np.ndarray) else value
        for name, value in asdict(fitted).items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    recall_data.add_keep_option(parser)
    parser.add_argument("--keep-deep", action="store_true", help="do not fit the cross-encoder's blend again")
    options = parser.parse_args()
    with recall_data.workplace(options.keep) as folder:
        corpora = recall_data.corpora()
        memories = {corpus.name: recall_data.load(corpus, folder) for corpus in corpora}
        examples = recall_examples.collect(corpora, memories, folder)
        weights = {kind: _as_json(fit(found)) for kind, found in examples.items()}
        weights["deep"] = (
            ranking.shipped().deep if options.keep_deep else fit_deep(corpora, memories, held_out(examples))
        )
    ranking.WEIGHTS.write_text(json.dumps(weights, separators=(",", ":")) + "\n", encoding="utf-8")
    print(f"Fitted on {len(examples['hybrid'])} searches; wrote {ranking.WEIGHTS}.")


if __name__ == "__main__":
    main()
