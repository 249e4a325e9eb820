"""Fits the depth controller on cases/depth.jsonl, and writes src/soneca/judges/depth.json."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
from common import CASES, jsonl
from sklearn.linear_model import LogisticRegression

import soneca.judges
from soneca.judges.signals import read_grammar, read_signals
from soneca.language.models import DEFAULT_EMBEDDER, load_embedder

WEIGHTS = Path(soneca.judges.__file__).parent
BLOCK, FOLDS = 130, 5  # A case and its translation lie in one block, so folds are whole blocks.
FEWEST_CASES = 4
# A smaller scale is a stronger penalty: single words and the vector's many numbers overfit before cues do.
WORD_SCALE, VECTOR_SCALE = 0.5, 3.0
# A missed correction costs more than a needless one.
CLASS_WEIGHTS = {3: 2.5}


def features(rows, names, vectors):
    scales = np.array([WORD_SCALE if name[0] in "^_" else 1.0 for name in names])
    matrix = np.array([[row.get(name, 0.0) for name in names] for row in rows]) * scales
    return (matrix if vectors is None else np.c_[matrix, vectors * VECTOR_SCALE]), scales


def fit_head(rows, vectors, labels, folds, class_weights=None):
    """One linear model as JSON, and its probabilities for each case from a fit that left its fold out."""
    seen = Counter(name for row in rows for name, value in row.items() if value)
    names = sorted(name for name, count in seen.items() if count >= FEWEST_CASES)
    matrix, scales = features(rows, names, vectors)
    model = LogisticRegression(C=1.5, max_iter=1000, class_weight=class_weights)
    unseen = np.zeros((len(rows), len(set(labels))))
    for fold in set(folds):
        model.fit(matrix[folds != fold], labels[folds != fold])
        unseen[folds == fold] = model.predict_proba(matrix[folds == fold])
    model.fit(matrix, labels)
    weights, bias = model.coef_, model.intercept_
    if len(weights) == 1:  # Two answers come as one row, the odds of the second.
        weights, bias = np.r_[0 * weights, weights], np.r_[0, bias]
    head = {
        "bias": bias.round(3).tolist(),
        "signals": dict(zip(names, (weights[:, : len(names)] * scales).T.round(3).tolist(), strict=True)),
    }
    if vectors is not None:
        head["vector"] = (weights[:, len(names) :] * VECTOR_SCALE).round(3).tolist()
    return head, unseen


def write(question, heads):
    """One weight to a line, so that a new fit reads well as a diff."""
    text = json.dumps(heads, separators=(",", ":")).replace('],"', '],\n"').replace("],[", "],\n[")
    (WEIGHTS / f"{question}.json").write_text(text + "\n", encoding="utf-8")


def main():
    cases = jsonl(CASES / "depth.jsonl")
    # "Why do we no longer...?" has the words of a complaint, and the depth cases have too few like it.
    questions = jsonl(CASES / "coding_questions.jsonl")
    whys = [{"prompt": q["text"], "history": [], "depth": 2} for q in questions if q["category"] == "why"]
    folds = np.r_[np.arange(len(cases)) // BLOCK, np.arange(len(whys)) % FOLDS]
    cases += whys
    rows = [
        read_signals(case["prompt"], [(turn["role"], turn["text"]) for turn in case["history"]])
        | read_grammar(case["prompt"])
        for case in cases
    ]
    labels = np.array([case["depth"] for case in cases])
    vectors = load_embedder().embed([case["prompt"] for case in cases], query=True)
    heads = {}
    for name, given in (("words", None), (DEFAULT_EMBEDDER, vectors)):
        heads[name], unseen = fit_head(rows, given, labels, folds, CLASS_WEIGHTS)
        right = unseen.argmax(axis=1) == labels
        by_fold = " ".join(f"{right[folds == fold].mean():.2f}" for fold in sorted(set(folds)))
        print(f"{name}: {right.mean():.2f} right, {right[labels == 3].mean():.2f} of D3; by block {by_fold}")
    write("depth", heads)


if __name__ == "__main__":
    main()
