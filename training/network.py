"""The base model in PyTorch, with low-rank adapters, for training and for export.

It computes what `transformers.DebertaV2Model` does, but only for the relative positions that a text has.
That is what makes it about twice as fast on short texts.
"""

import math

import torch
from safetensors.torch import load_file
from torch.nn import functional

WIDTH, HEADS, LAYERS = 768, 12, 12
FROZEN = 4  # Lower layers that have no adapter, so their output is computed once for all epochs.
RANK = 16
_BUCKETS, _LONGEST = 256, 512
ADAPTED = {
    "attention.self.value_proj": (WIDTH, WIDTH),
    "attention.output.dense": (WIDTH, WIDTH),
    "intermediate.dense": (WIDTH, 4 * WIDTH),
    "output.dense": (4 * WIDTH, WIDTH),
}


def base_weights(folder, dtype):
    stored = load_file(folder / "model.safetensors")
    return {
        name.removeprefix("deberta."): (each if "embeddings" in name else each.t()).to(dtype)
        for name, each in stored.items()
    }


def new_adapter():
    adapter = {}
    for number in range(FROZEN, LAYERS):
        for part, (inputs, outputs) in ADAPTED.items():
            name = f"encoder.layer.{number}.{part}"
            adapter[f"{name}.down"] = torch.randn(inputs, RANK) / math.sqrt(inputs)
            adapter[f"{name}.up"] = torch.zeros(RANK, outputs)
    return adapter


def norm(weights, name, x):
    return functional.layer_norm(x, (WIDTH,), weights[f"{name}.weight"], weights[f"{name}.bias"], 1e-7)


def linear(weights, name, x, dropout=0.0):
    y = x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]
    if f"{name}.down" not in weights:
        return y
    low = functional.dropout(x @ weights[f"{name}.down"].to(x.dtype), dropout, training=dropout > 0)
    return y + low @ weights[f"{name}.up"].to(x.dtype)


def position_tables(weights):
    """Each layer's key and query for every relative position. No adapter changes them."""
    relative = norm(weights, "encoder.LayerNorm", weights["encoder.rel_embeddings.weight"])
    tables = {}
    for number in range(LAYERS):
        for name in (f"encoder.layer.{number}.attention.self.{part}_proj" for part in ("key", "query")):
            # An einsum, which quantisation leaves alone and the runtime computes once.
            table = torch.einsum("pi,io->po", relative, weights[f"{name}.weight"]) + weights[f"{name}.bias"]
            tables[name] = table.reshape(-1, HEADS, WIDTH // HEADS)
    return tables


def relative_positions(length):
    """The rows of the position tables that a text uses, and for each pair of tokens its place among them."""
    steps = torch.arange(length)
    distance, near = (steps[:, None] - steps[None, :]).float(), _BUCKETS // 2
    far = torch.log(distance.abs().clamp(min=near) / near) / math.log((_LONGEST - 1) / near)
    bucket = torch.where(
        distance.abs() <= near, distance, (torch.ceil(far * (near - 1)) + near) * distance.sign()
    )
    rows = (bucket.long() + _BUCKETS).clamp(0, 2 * _BUCKETS - 1)
    return torch.arange(rows.min(), rows.max() + 1), rows - rows.min()


def encode(weights, tables, x, layers, padding=None, dropout=0.0):
    """Run hidden states of the shape (texts, tokens, WIDTH) through some layers."""
    texts, length = x.shape[0], x.shape[1]
    rows, places = relative_positions(length)
    places = places.expand(texts, HEADS, length, length)
    for number in layers:
        layer = f"encoder.layer.{number}"
        names = [f"{layer}.attention.self.{part}_proj" for part in ("query", "key", "value")]
        query, key, value = (
            linear(weights, name, x, dropout).reshape(texts, length, HEADS, -1).transpose(1, 2)
            for name in names
        )
        at_query, at_key = (tables[name][rows].permute(1, 2, 0) for name in names[:2])
        scores = query @ key.transpose(2, 3) + (query @ at_key).gather(3, places)
        scores = scores + (key @ at_query).gather(3, places.transpose(2, 3)).transpose(2, 3)
        scores = scores / math.sqrt(3 * WIDTH / HEADS)
        if padding is not None:
            scores = scores.masked_fill(padding[:, None, None, :], -1e4)
        attended = (scores.softmax(-1) @ value).transpose(1, 2).reshape(texts, length, WIDTH)
        x = x + linear(weights, f"{layer}.attention.output.dense", attended, dropout)
        x = norm(weights, f"{layer}.attention.output.LayerNorm", x)
        wide = functional.gelu(linear(weights, f"{layer}.intermediate.dense", x, dropout))
        x = norm(
            weights, f"{layer}.output.LayerNorm", x + linear(weights, f"{layer}.output.dense", wide, dropout)
        )
    return x


def pooled(weights, hidden):
    return functional.gelu(linear(weights, "pooler.dense", hidden[:, 0]))


def export(folder, target):
    """Write the ONNX graph. Weights and adapter are its inputs, so it holds neither."""
    given = base_weights(folder, torch.float32) | new_adapter()
    words = given.pop("embeddings.word_embeddings.weight")
    given.pop("embeddings.position_ids", None)

    class Encoder(torch.nn.Module):
        def forward(self, x, *values):
            weights = dict(zip(given, values, strict=True))
            x = norm(weights, "embeddings.LayerNorm", x)
            hidden = encode(weights, position_tables(weights), x, range(LAYERS))
            first = pooled(weights, hidden)
            return hidden, first, linear(weights, "classifier", first)

    torch.onnx.export(
        Encoder(),
        (words[None, :20], *given.values()),
        target,
        dynamo=False,
        input_names=["words", *given],
        output_names=["hidden", "pooled", "entailment"],
        dynamic_axes={"words": {1: "tokens"}, "hidden": {1: "tokens"}},
        opset_version=17,
    )
