"""Fits the map that tells which statements a request touches: `./dev train touch`.

It is a regularised canonical correlation of the default embedder's vectors, so it has no random part.
"""

from statistics import NormalDist

import cases
import numpy as np
from common import table
from safetensors.numpy import save_file

from soneca.judges import touch
from soneca.language.models import load_embedder

RANK = 64
RIDGE = 2.0  # times the mean variance
TAIL = 0.01  # Unrelated pairs have a longer tail than a bell curve, so their spread is read off here.


def examples(*, held_out):
    """The vectors of the requests and of the statements, and which pairs belong together."""
    requests, statements = [], []
    groups = (group for file in cases.files("pairs", held_out=held_out) for group in cases.groups_in(file))
    for number, (statement, lines) in enumerate(groups):
        if asked := [text for mark, text in lines if mark == "T"]:
            # What repeats or replaces a statement bears on the same requests.
            alike = [] if held_out else [text for mark, text in lines if mark in "SR"]
            requests += [(number, text) for text in asked]
            statements += [(number, text) for text in (statement, *alike)]
    (left, asked), (right, said) = (zip(*side, strict=True) for side in (requests, statements))
    embedder = load_embedder()
    return embedder.embed(asked, query=True), embedder.embed(said), np.equal.outer(left, right)


def whitening(centred):
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    return axes / np.sqrt(variances + RIDGE * variances.mean())


def fit(requests, statements, together):
    asked, said = requests - requests.mean(axis=0), statements - statements.mean(axis=0)
    partners = together / together.sum(axis=1, keepdims=True) @ said
    of_asked, of_said = whitening(asked), whitening(said)
    left, strengths, right = np.linalg.svd((asked @ of_asked).T @ (partners @ of_said) / len(asked))
    scale = np.sqrt(strengths[:RANK])
    weights = {
        "request.mean": requests.mean(axis=0),
        "request.map": of_asked @ left[:, :RANK] * scale,
        "statement.mean": statements.mean(axis=0),
        "statement.map": of_said @ right[:RANK].T * scale,
    }
    unrelated = touch.mapped_scores(weights, requests, statements)[~together]
    spread = (np.quantile(unrelated, 1 - TAIL) - unrelated.mean()) / NormalDist().inv_cdf(1 - TAIL)
    weights["unrelated"] = np.array([unrelated.mean(), spread])
    return {name: np.ascontiguousarray(values, np.float16) for name, values in weights.items()}


def figures(scores, together):
    ranks = (scores > scores[together][:, None]).sum(axis=1)
    bars = np.quantile(scores[~together], [0.99, 0.97])
    return [float((ranks < 5).mean()), *(float((scores[together] > bar).mean()) for bar in bars)]


def main():
    weights = fit(*examples(held_out=False))
    save_file(weights, touch.WEIGHTS)
    requests, statements, together = examples(held_out=True)
    scores = {"Cosine": requests @ statements.T, "Map": touch.mapped_scores(weights, requests, statements)}
    print(f"{len(requests)} held-out requests, each against {len(statements)} statements\n")
    table(
        ["Score", "In the top 5", "Found, with 1% of the unrelated", "With 3%"],
        [[name, *figures(each, together)] for name, each in scores.items()],
    )


if __name__ == "__main__":
    main()
