"""Fits the compiler's two scorers on the coding transcripts, and writes knowledge/compiler/weights.json."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
from common import table
from knowledge_compiler import ENOUGH, UNSCORED, coverage, labels_of, matches, projects, row, sessions_of
from sklearn.linear_model import LogisticRegression, Ridge

from soneca.judges import compiler
from soneca.judges.compiler.digests import digest_of
from soneca.judges.compiler.episodes import episodes_of
from soneca.judges.compiler.remarks import remarks_in, wording
from soneca.judges.compiler.scoring import Weights, remark_features
from soneca.judges.compiler.session import findings_of
from soneca.judges.findings import Draft

WEIGHTS = Path(compiler.__file__).parent / "weights.json"
THRESHOLD = 0.4  # Log-odds. Above even, since junk costs more than a miss: the turns stay searchable.
FOLDS = 3


class Session:
    def __init__(self, messages, actions, labels):
        self.messages, self.actions = messages, actions
        self.ids = {message.key: message.id for message in messages}
        self.labels = [label for label in labels if set(label["sources"]) & set(self.ids.values())]
        self.episodes = episodes_of(messages, actions)

    def item(self, draft):
        return draft.text, {self.ids[span.turn] for span in draft.spans}

    def remark_rows(self):
        """How much of a label each remark holds, in the episodes that have one."""
        for episode in self.episodes:
            turns = {turn.id for turn in episode.turns}
            labels = [label for label in self.labels if turns & set(label["sources"])]
            remarks = remarks_in(episode) if labels else []
            for remark, features in zip(remarks, remark_features(episode, remarks), strict=True):
                yield (
                    features,
                    max(coverage(wording([remark]), label["sources"][:1], label) for label in labels),
                )

    def digest_rows(self, weights):
        for digest in filter(None, (digest_of(episode, weights) for episode in self.episodes)):
            item = self.item(digest.draft)
            yield digest.features, any(coverage(*item, label) >= ENOUGH for label in self.labels)

    def items(self, weights):
        found = findings_of(self.messages, self.actions, 0, weights)
        return [self.item(made) for made in found if isinstance(made, Draft) and made.kind not in UNSCORED]


def linear(model, rows):
    names = list(rows[0][0])
    matrix = np.array([[features[name] for name in names] for features, _ in rows], dtype=float)
    spread = np.where(matrix.std(axis=0) > 0, matrix.std(axis=0), 1)
    model.fit(matrix / spread, [target for _, target in rows])
    values = [*np.ravel(model.intercept_), *np.ravel(model.coef_) / spread]
    return {name: round(float(value), 4) for name, value in zip(["bias", *names], values, strict=True)}


def fit(sessions):
    # With about a hundred labels, both models need a strong penalty.
    remark = linear(Ridge(alpha=100), [found for session in sessions for found in session.remark_rows()])
    rows = [found for session in sessions for found in session.digest_rows(remark)]
    return Weights(remark, linear(LogisticRegression(C=0.05), rows), THRESHOLD)


def counts(compiled):
    """Items, labels and matches over (session, items) pairs. A label may have sources in several sessions."""
    labels = list({label["text"]: label for session, _ in compiled for label in session.labels}.values())
    items = [item for _, found in compiled for item in found]
    return len(items), len(labels), len(matches(items, labels))


def main():
    numbered = [
        (number % FOLDS, Session(*read, labels_of(folder)))
        for folder in projects()
        for number, read in enumerate(sessions_of(folder))
    ]
    folds = []
    for fold in range(FOLDS):
        weights = fit([session for place, session in numbered if place != fold])
        folds.append([(session, session.items(weights)) for place, session in numbered if place == fold])
    rows = [row(f"third {number}", *counts(fold)) for number, fold in enumerate(folds, 1)]
    rows.append(row("all", *counts([pair for fold in folds for pair in fold])))
    table(["Left out of the fit", "Items", "Labels", "Precision", "Recall"], rows)
    fitted = fit([session for _, session in numbered])
    WEIGHTS.write_text(json.dumps(asdict(fitted), indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
