"""An int8 ONNX graph built from a publisher's safetensors, without PyTorch.

The graph reads one unpadded text, so it needs no attention mask and a vector never depends on which
texts were embedded beside it.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx  # Also teaches numpy bfloat16, which safetensors needs.
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from soneca.language.models.protocols import MOST_TOKENS

_BERT_TYPES = ("bert", "roberta", "xlm-roberta")
BUILDABLE_TYPES = (*_BERT_TYPES, "modernbert")

_RUNTIME = "com.microsoft"
_TABLE_ROWS_AT_ONCE = 8192
_HIDDEN_FROM_ATTENTION = -1e4

Config = Mapping[str, Any]


def build_graph(config: Config, weights: Path, target: Path) -> None:
    """Write the model to `target`. It returns hidden states, or one logit if it is a classifier."""
    with safe_open(weights, framework="np") as tensors:
        graph = _Graph(tensors)
        encode = _bert if config["model_type"] in _BERT_TYPES else _modern_bert
        output = encode(graph, config)
        if any(name.endswith("ForSequenceClassification") for name in config.get("architectures", ())):
            output = _classifier(graph, output)
    graph.save(output, target)


class _Graph:
    def __init__(self, tensors: Any) -> None:
        self._tensors = tensors
        names = tensors.keys()
        self._names = {name.removeprefix("roberta.").removeprefix("bert."): name for name in names}
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._levelled: dict[str, tuple[str, str]] = {}
        self.inputs = ["input_ids"]

    def has(self, name: str) -> bool:
        return name in self._names

    def weight(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._tensors.get_tensor(self._names[name]), dtype=np.float32)

    def constant(self, value: Any) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def positions(self) -> str:
        length = self.op("Size", "input_ids")
        return self.op("Range", self.constant(np.int64(0)), length, self.constant(np.int64(1)))

    def word_vectors(self, name: str) -> str:
        """The vocabulary is most of the model, so it is read and quantised a slice at a time."""
        source = self._tensors.get_slice(self._names[name])
        count, width = source.get_shape()
        table, scales = np.empty((count, width), np.int8), np.empty((count, 1), np.float32)
        for start in range(0, count, _TABLE_ROWS_AT_ONCE):
            rows = slice(start, min(count, start + _TABLE_ROWS_AT_ONCE))
            table[rows], scales[rows] = _quantise(source[rows].astype(np.float32))
        rows_of_text = self.op("Gather", self.constant(table), "input_ids")
        scales_of_text = self.op("Gather", self.constant(scales), "input_ids")
        return self.op("Mul", self.op("Cast", rows_of_text, to=TensorProto.FLOAT), scales_of_text)

    def multiply(self, x: str, weight: NDArray[np.float32]) -> str:
        # The runtime picks one int8 scale for a whole text, and a few tokens with huge activations
        # would flatten the rest. Levelling the tokens first lifts the cosine to the float model
        # from 0.97 to 0.999.
        if x not in self._levelled:
            peak = self.op("ReduceMax", self.op("Abs", x), axes=[-1])
            self._levelled[x] = self.op("Div", x, peak), peak
        level, peak = self._levelled[x]
        values, scales = _quantise(weight)
        operands = level, self.constant(np.ascontiguousarray(values.T)), self.constant(scales.ravel())
        return self.op("Mul", self.op("DynamicQuantizeMatMul", *operands, domain=_RUNTIME), peak)

    def linear(self, x: str, name: str) -> str:
        product = self.multiply(x, self.weight(f"{name}.weight"))
        if not self.has(f"{name}.bias"):
            return product
        return self.op("Add", product, self.constant(self.weight(f"{name}.bias")))

    def norm(self, x: str, name: str, epsilon: float) -> str:
        parts = [
            self.constant(self.weight(key)) for key in (f"{name}.weight", f"{name}.bias") if self.has(key)
        ]
        return self.op("LayerNormalization", x, *parts, epsilon=epsilon)

    def activate(self, x: str, function: str) -> str:
        if function == "silu":
            return self.op("QuickGelu", x, domain=_RUNTIME, alpha=1.0)
        return self.op("Gelu", x, domain=_RUNTIME)

    def save(self, output: str, target: Path) -> None:
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"]) for name in self.inputs
        ]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        model = helper.make_model(
            helper.make_graph(self._nodes, "encoder", inputs, outputs),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)],
            ir_version=9,
        )
        while self._constants:
            model.graph.initializer.append(self._constants.pop())
        # Weights kept apart are mapped, not read: the words that are never seen take no memory.
        onnx.save(model, target, save_as_external_data=True, location=f"{target.name}.data")


def _quantise(values: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    scales = np.maximum(np.abs(values).max(axis=-1, keepdims=True), 1e-12) / 127
    return np.rint(values / scales).astype(np.int8), scales.astype(np.float32)


def _bert(graph: _Graph, config: Config) -> str:
    epsilon, heads = config["layer_norm_eps"], config["num_attention_heads"]
    first_position = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
    positions = graph.weight("embeddings.position_embeddings.weight")[first_position:]
    segments = graph.weight("embeddings.token_type_embeddings.weight")
    graph.inputs.append("token_type_ids")
    x = graph.word_vectors("embeddings.word_embeddings.weight")
    x = graph.op("Add", x, graph.op("Gather", graph.constant(positions), graph.positions()))
    x = graph.op("Add", x, graph.op("Gather", graph.constant(segments), "token_type_ids"))
    x = graph.norm(x, "embeddings.LayerNorm", epsilon)
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        heard = [graph.linear(x, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]
        attended = graph.op("MultiHeadAttention", *heard, domain=_RUNTIME, num_heads=heads)
        x = graph.op("Add", x, graph.linear(attended, f"{layer}.attention.output.dense"))
        x = graph.norm(x, f"{layer}.attention.output.LayerNorm", epsilon)
        wide = graph.activate(graph.linear(x, f"{layer}.intermediate.dense"), config["hidden_act"])
        x = graph.op("Add", x, graph.linear(wide, f"{layer}.output.dense"))
        x = graph.norm(x, f"{layer}.output.LayerNorm", epsilon)
    return x


def _classifier(graph: _Graph, hidden: str) -> str:
    first = graph.op("Gather", hidden, graph.constant(np.int64(0)), axis=1)
    is_roberta = graph.has("classifier.dense.weight")
    pooler, head = (
        ("classifier.dense", "classifier.out_proj") if is_roberta else ("pooler.dense", "classifier")
    )
    return graph.linear(graph.op("Tanh", graph.linear(first, pooler)), head)


def _modern_bert(graph: _Graph, config: Config) -> str:
    epsilon, heads = config["norm_eps"], config["num_attention_heads"]
    head_width = config["hidden_size"] // heads
    far_turns = _rotations(graph, config["global_rope_theta"], head_width)
    near_turns = _rotations(graph, config["local_rope_theta"], head_width)
    only_near = _window_bias(graph, config["local_attention"] // 2)
    start = graph.constant(np.zeros(1, np.int64))
    x = graph.norm(graph.word_vectors("embeddings.tok_embeddings.weight"), "embeddings.norm", epsilon)
    for number in range(config["num_hidden_layers"]):
        layer = f"layers.{number}"
        sees_all = number % config["global_attn_every_n_layers"] == 0
        normed = graph.norm(x, f"{layer}.attn_norm", epsilon) if number else x
        parts = np.split(graph.weight(f"{layer}.attn.Wqkv.weight"), 3)
        query, key, value = (graph.multiply(normed, part) for part in parts)
        query, key = (
            graph.op(
                "RotaryEmbedding", side, start, *(far_turns if sees_all else near_turns), domain=_RUNTIME
            )
            for side in (query, key)
        )
        bias = () if sees_all else ("", "", only_near)
        attended = graph.op("MultiHeadAttention", query, key, value, *bias, domain=_RUNTIME, num_heads=heads)
        x = graph.op("Add", x, graph.linear(attended, f"{layer}.attn.Wo"))
        normed = graph.norm(x, f"{layer}.mlp_norm", epsilon)
        parts = np.split(graph.weight(f"{layer}.mlp.Wi.weight"), 2)
        wide, gate = (graph.multiply(normed, part) for part in parts)
        gated = graph.op("Mul", graph.activate(wide, config["hidden_activation"]), gate)
        x = graph.op("Add", x, graph.linear(gated, f"{layer}.mlp.Wo"))
    return graph.norm(x, "final_norm", epsilon)


def _rotations(graph: _Graph, theta: float, head_width: int) -> tuple[str, str]:
    angles = np.outer(np.arange(MOST_TOKENS), theta ** -(np.arange(0, head_width, 2) / head_width))
    return graph.constant(np.cos(angles).astype(np.float32)), graph.constant(
        np.sin(angles).astype(np.float32)
    )


def _window_bias(graph: _Graph, reach: int) -> str:
    """What is added to attention so that a token sees only those within `reach` of it."""
    positions = graph.positions()
    rows = graph.op("Reshape", positions, graph.constant(np.array([1, 1, -1, 1], np.int64)))
    distance = graph.op("Abs", graph.op("Sub", rows, positions))
    too_far = graph.op("Greater", distance, graph.constant(np.int64(reach)))
    return graph.op(
        "Where", too_far, graph.constant(np.float32(_HIDDEN_FROM_ATTENTION)), graph.constant(np.float32(0))
    )
