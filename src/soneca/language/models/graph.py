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

BUILDABLE_TYPES = ("bert", "roberta", "xlm-roberta")

_RUNTIME = "com.microsoft"
_TABLE_ROWS_AT_ONCE = 8192

Config = Mapping[str, Any]


def build_graph(config: Config, weights: Path, target: Path) -> None:
    """Write the model to `target`. It returns hidden states, or one logit if it is a classifier."""
    with safe_open(weights, framework="np") as tensors:
        graph = _Graph(tensors)
        output = _bert(graph, config)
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
        return self.op("Add", product, self.constant(self.weight(f"{name}.bias")))

    def norm(self, x: str, name: str, epsilon: float) -> str:
        parts = [self.constant(self.weight(f"{name}.{part}")) for part in ("weight", "bias")]
        return self.op("LayerNormalization", x, *parts, epsilon=epsilon)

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
        wide = graph.op("Gelu", graph.linear(x, f"{layer}.intermediate.dense"), domain=_RUNTIME)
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
