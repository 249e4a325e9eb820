"""Trains an adapter, or exports the base model's graph: `./dev train extractor|comparer|graph`.

Each round after the first goes on with what the last was weak at, and a sample of what came before.
`--round 1` leaves the developer dev1 unseen, and a later round alone starts from the adapter that is there.
`--share 0.25` trains on that share of the examples, scores the result and writes nothing.
"""

import argparse
import random
import time
from pathlib import Path
from typing import NamedTuple

import cases
import network
import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file, save
from torch.nn import functional

from soneca.judges.exchanges import Label, window_of
from soneca.language.models import encoder, files

PACKAGE = cases.FOLDER.parent / "src/soneca"
BATCH_TOKENS = 700
DROPOUT = 0.1
LABELS = list(Label)


class Round(NamedTuple):
    files: set[str]  # The first round takes those that no other names.
    epochs: int
    rate: float
    rehearsed: float = 0.0  # the share of the earlier rounds' examples


class Extractor:
    """For each word: its label, and whether it starts a statement and whether it ends one."""

    rounds = (
        Round(set(), 3, 1e-3),
        Round({"alone", "bare-life", "bare-work", "dev1"}, 2, 7e-4, 0.25),
        Round({"complaints-and-pronouns", "framed-statements"}, 2, 4e-4, 0.13),
        Round({"reframed"}, 1, 4e-4, 0.13),
        Round({"mid-conversation", "plain-orders"}, 1, 3e-4, 0.12),
    )

    def head(self, weights):
        return torch.zeros(network.WIDTH, len(LABELS) + 2), torch.tensor(
            [4.0] + [0] * (len(LABELS) - 1) + [-4] * 2
        )

    def examples(self, tokenize, *, held_out):
        found = cases.exchanges(held_out=held_out)
        return {name: [self._example(*each, tokenize) for each in some] for name, some in found.items()}

    def _example(self, exchange, marks, tokenize):
        window = window_of(exchange, tokenize)
        targets = {word.token: [0, 0, 0] for word in window.words}
        stated = [
            any(m[0] is not Label.TOPIC for m in marks.get(t.key, ())) if t else False for t in exchange
        ]
        # A topic counts where a statement of this exchange needs it.
        needed = not stated[0] and any(stated), any(stated[1:]), stated[2]
        for place, turn in enumerate(exchange):
            for label, start, end in marks.get(turn.key, ()) if turn else ():
                inside = [w.token for w in window.words if w.turn is turn and w.start < end and start < w.end]
                if inside and (needed[place] if label is Label.TOPIC else place):
                    for token in inside:
                        targets[token] = [LABELS.index(label), token == inside[0], token == inside[-1]]
        return window.ids, torch.tensor([[token, *target] for token, target in targets.items()]).reshape(
            -1, 4
        ).long()

    def outputs(self, weights, hidden, targets):
        words = torch.cat([row[target[:, 0]] for row, target in zip(hidden, targets, strict=True)])
        return words.float() @ weights["head.weight"] + weights["head.bias"], torch.cat(targets)[:, 1:]

    def loss(self, logits, wanted):
        edges = functional.binary_cross_entropy_with_logits(
            logits[:, -2:], wanted[:, 1:].float(), reduction="sum"
        )
        return (functional.cross_entropy(logits[:, :-2], wanted[:, 0], reduction="sum") + 2 * edges) / 400

    def score(self, logits, wanted):
        said, meant = logits[:, :-2].softmax(1)[:, 0] < 0.5, wanted[:, 0] > 0
        both = said & meant
        right = logits[both, 1:-2].argmax(1) + 1 == wanted[both, 0]
        precision, recall = both.sum() / said.sum(), both.sum() / meant.sum()
        return f"words: precision {precision:.2f}, recall {recall:.2f}, label {right.float().mean():.2f}"


class Comparer:
    """Whether the later statement repeats the earlier, is independent of it, or replaces it."""

    rounds = (
        Round(set(), 2, 1e-3),
        Round({"neighbours"}, 2, 7e-4, 0.17),
        Round({"told-obliquely-life", "told-obliquely-work"}, 2, 4e-4, 0.12),
    )

    def head(self, weights):
        return weights["classifier.weight"].float().contiguous(), weights["classifier.bias"].float()

    def examples(self, tokenize, *, held_out):
        return {
            name: [
                (encoder.pair_ids(tokenize, new, old), cases.RELATIONS.index(mark)) for old, new, mark in some
            ]
            for name, some in cases.pairs(held_out=held_out).items()
        }

    def outputs(self, weights, hidden, targets):
        first = network.pooled(weights, hidden).float()
        return first @ weights["head.weight"] + weights["head.bias"], torch.tensor(targets)

    def loss(self, logits, wanted):
        return functional.cross_entropy(logits, wanted, reduction="sum") / 24

    def score(self, logits, wanted):
        odds = logits.softmax(1)
        sure = odds[:, 2] > 0.9
        return (
            f"right {(odds.argmax(1) == wanted).float().mean():.2f}; at odds over 0.9: changes retired "
            f"{sure[wanted == 2].float().mean():.2f}, others harmed {sure[wanted != 2].float().mean():.3f}"
        )


class Trainer:
    def __init__(self, task, folder):
        self.task, self.base = task, network.base_weights(folder, torch.bfloat16)
        self.tables = network.position_tables(self.base)
        weight, bias = task.head(self.base)
        self.adapter = network.new_adapter() | {"head.weight": weight, "head.bias": bias}

    @torch.no_grad()
    def batches(self, examples):
        """Of like lengths, already run through the frozen layers."""
        groups = [[]]
        for example in sorted(examples, key=lambda example: len(example[0])):
            if groups[-1] and (len(groups[-1]) + 1) * len(example[0]) > BATCH_TOKENS:
                groups.append([])
            groups[-1].append(example)
        made = []
        for group in groups:
            ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(ids) for ids, _ in group], batch_first=True)
            x = network.norm(
                self.base, "embeddings.LayerNorm", self.base["embeddings.word_embeddings.weight"][ids]
            )
            x = network.encode(self.base, self.tables, x, range(network.FROZEN), ids == 0)
            made.append((x, ids == 0, [target for _, target in group]))
        return made

    def run(self, batch, dropout=0.0):
        x, padding, targets = batch
        weights = self.base | self.adapter
        hidden = network.encode(
            weights, self.tables, x, range(network.FROZEN, network.LAYERS), padding, dropout
        )
        return self.task.outputs(weights, hidden, targets)

    def fit(self, batches, held_out, epochs, rate):
        learned = [each.requires_grad_() for each in self.adapter.values()]
        optimizer, steps = torch.optim.AdamW(learned, rate, fused=True), epochs * len(batches)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda n: min((n + 1) / 40, 1 - n / steps))
        for epoch in range(1, epochs + 1):
            for batch in random.sample(batches, len(batches)):
                self.task.loss(*self.run(batch, DROPOUT)).backward()
                torch.nn.utils.clip_grad_norm_(learned, 1.0)
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()
            for name, some in held_out.items():
                with torch.no_grad():
                    score = self.task.score(*map(torch.cat, zip(*map(self.run, some), strict=True)))
                print(
                    f"Epoch {epoch}, {time.process_time() / 60:.0f} CPU-minutes. {name}: {score}", flush=True
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("extractor", "comparer", "graph"))
    parser.add_argument("--share", type=float, default=1.0)
    parser.add_argument("--round", type=int)
    asked = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)
    wanted = ["model.safetensors", "tokenizer.json"]
    folder = Path(
        snapshot_download(
            files.JUDGES_BASE, revision=files.REVISIONS[files.JUDGES_BASE], allow_patterns=wanted
        )
    )
    if asked.what == "graph":
        return network.export(folder, PACKAGE / "language/models/encoder.onnx")
    task = {"extractor": Extractor, "comparer": Comparer}[asked.what]()
    tokenize, trainer = encoder.word_tokenizer(folder), Trainer(task, folder)
    examples, file = task.examples(tokenize, held_out=False), PACKAGE / f"judges/{asked.what}.safetensors"
    if asked.round not in (None, 1):
        trainer.adapter = {name: each.float() for name, each in load_file(file).items()}
    held_out = {name: trainer.batches(some) for name, some in task.examples(tokenize, held_out=True).items()}
    first, earlier = set(examples).difference(*(each.files for each in task.rounds)), []
    for number, (names, epochs, rate, rehearsed) in enumerate(task.rounds, 1):
        new = [example for name in sorted(names or first) for example in examples[name]]
        some, earlier = new + random.sample(earlier, int(rehearsed * len(earlier))), earlier + new
        if asked.round in (None, number):
            some = random.sample(some, int(asked.share * len(some)))
            print(
                f"Round {number}: {len(some)} examples, {sum(len(ids) for ids, _ in some)} tokens", flush=True
            )
            trainer.fit(trainer.batches(some), held_out, epochs, rate)
    if asked.share == 1:
        file.write_bytes(save({name: each.detach().half() for name, each in trainer.adapter.items()}))
    return None


if __name__ == "__main__":
    main()
