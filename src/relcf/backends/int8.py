"""A plain BERT or DistilBERT on ONNX Runtime, with 8-bit matrix products.

The usual dynamic quantisation has one scale for a whole batch, so a text's states depend on its neighbours. Here each
token has its own scale. The graph is written straight from the weights, as exporting it takes as long as embedding
thousands of texts.
"""

import json
import os
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import load_file

_PLAIN = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}
# DistilBERT is a BERT with other names, and no segments.
_BERT_SETTINGS = {"n_layers": "num_hidden_layers", "n_heads": "num_attention_heads", "activation": "hidden_act"}
_BERT_WEIGHTS = {
    "distilbert.": "",
    "bert.": "",
    "transformer.": "encoder.",
    "q_lin": "self.query",
    "k_lin": "self.key",
    "v_lin": "self.value",
    "out_lin": "output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
}
# Without VNNI, x86 adds two products of bytes in 16 bits. Weights up to 64 cannot overflow them.
_WEIGHT_LEVELS, _INPUT_LEVELS, _INPUT_ZERO = 64, 127, np.uint8(128)
_FUSED = "com.microsoft"
_NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"


class ModelFiles:
    """A folder's files, or a Hub model's. Those all come from one commit, so only the first needs the network."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._commit: str | None = None

    def path(self, name: str) -> Path | None:
        if Path(self._model).is_dir():
            return path if (path := Path(self._model, name)).is_file() else None
        try:
            path = Path(hf_hub_download(self._model, name, revision=self._commit))
        except (EntryNotFoundError, HfHubHTTPError) as error:
            if self._commit and not isinstance(error, EntryNotFoundError):
                raise
            return None
        self._commit = self._commit or path.parent.name
        return path

    def json(self, name: str) -> Any:
        return json.loads(path.read_bytes()) if (path := self.path(name)) else {}


def is_plain_bert(config: dict[str, Any], weights: Path) -> bool:
    """Whether `Int8Bert` computes this model, and its weights have today's names and a type that NumPy reads."""
    config = _as_bert(config)
    if config.get("model_type") not in ("bert", "distilbert") or any(config.get(k, v) != v for k, v in _PLAIN.items()):
        return False
    last = f"encoder.layer.{config['num_hidden_layers'] - 1}.output.LayerNorm.weight"
    with safe_open(weights, "numpy") as file:
        names = (name for name in file.keys() if _bert_name(name) == last)  # noqa: SIM118
        return any(file.get_slice(name).get_dtype() in ("F32", "F16") for name in names)


class Int8Bert:
    """`head` has the weights that are not the encoder's, such as a classifier's."""

    def __init__(self, config: dict[str, Any], weights: Path) -> None:
        named = {_bert_name(name): value.astype(np.float32) for name, value in load_file(weights).items()}
        self.head = {name: value for name, value in named.items() if not name.startswith(("embeddings.", "encoder."))}
        self._session = _session(_Graph(_as_bert(config), named).serialised())

    def states(self, ids: NDArray[np.int64]) -> NDArray[np.float32]:
        """From (texts, tokens), with no padding, to (texts, tokens, width)."""
        (states,) = self._session.run(None, {"ids": ids, "positions": np.arange(ids.shape[1], dtype=np.int64)})
        return states


def _as_bert(config: dict[str, Any]) -> dict[str, Any]:
    return {_BERT_SETTINGS.get(key, key): value for key, value in config.items()}


def _bert_name(name: str) -> str:
    return reduce(lambda name, change: name.replace(*change), _BERT_WEIGHTS.items(), name)


def _session(graph: bytes) -> Any:
    # ONNX Runtime otherwise reports its use to its makers. It reads this as it starts.
    unset = _NO_TELEMETRY not in os.environ
    os.environ.setdefault(_NO_TELEMETRY, "1")
    try:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # A batch for each core is faster than the cores sharing a batch.
        # The fused kernel for a sum and its norm is several times slower than the two apart.
        slow = ["SkipLayerNormFusion"]
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], disabled_optimizers=slow)
    finally:
        if unset:
            del os.environ[_NO_TELEMETRY]


class _Graph:
    """From `ids` (texts, tokens) to the last layer's states. Nothing is padded, so there is no mask."""

    def __init__(self, config: dict[str, Any], weights: dict[str, NDArray[np.float32]]) -> None:
        self._config = config
        self._weights = weights
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def serialised(self) -> bytes:
        from onnx import TensorProto, helper

        words, positions = (self._weights[f"embeddings.{table}_embeddings.weight"] for table in ("word", "position"))
        segments = self._weights.get("embeddings.token_type_embeddings.weight", np.zeros(1, np.float32))
        places = self._add("Gather", positions + segments[0], "positions")
        states = self._normalised_sum(self._add("Gather", words, "ids"), places, "embeddings")
        for depth in range(self._config["num_hidden_layers"]):
            states = self._layer(states, f"encoder.layer.{depth}")
        inputs = [
            helper.make_tensor_value_info("ids", TensorProto.INT64, ["texts", "tokens"]),
            helper.make_tensor_value_info("positions", TensorProto.INT64, ["tokens"]),
        ]
        outputs = [helper.make_tensor_value_info(states, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "bert", inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid(_FUSED, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()

    def _layer(self, states: str, name: str) -> str:
        parts = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        *projected, bias = self._products(states, *parts)
        heads = self._config["num_attention_heads"]
        attended = self._add("MultiHeadAttention", *projected, bias, domain=_FUSED, num_heads=heads)
        states = self._residual(attended, states, f"{name}.attention.output")
        inner = self._add("BiasGelu", *self._products(states, f"{name}.intermediate.dense"), domain=_FUSED)
        return self._residual(inner, states, f"{name}.output")

    def _residual(self, inner: str, states: str, name: str) -> str:
        return self._normalised_sum(self._add("Add", *self._products(inner, f"{name}.dense")), states, name)

    def _normalised_sum(self, first: str, second: str, name: str) -> str:
        weight, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        total = self._add("Add", first, second)
        return self._add("LayerNormalization", total, weight, bias, epsilon=self._config.get("layer_norm_eps", 1e-12))

    def _products(self, states: str, *maps: str) -> list[Any]:
        """The states times each linear map's weights, and then all the biases end to end."""
        step, tiny = np.float32(1 / _INPUT_LEVELS), np.float32(1e-30)
        peaks = self._add("Max", self._add("ReduceMax", self._add("Abs", states), np.array([-1], np.int64)), tiny)
        levels = self._add("QuantizeLinear", self._add("Div", states, peaks), step, _INPUT_ZERO)
        products = []
        for weights in (self._weights[f"{name}.weight"] for name in maps):
            scales = np.maximum(np.abs(weights).max(axis=1), tiny) / _WEIGHT_LEVELS
            rounded = np.round(weights.T / scales).astype(np.int8, order="C")
            product = self._add("MatMulIntegerToFloat", levels, rounded, step, scales, _INPUT_ZERO, domain=_FUSED)
            products.append(self._add("Mul", product, peaks))
        return [*products, np.concatenate([self._weights[f"{name}.bias"] for name in maps])]

    def _add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node and name its output. An input is such a name, or a constant."""
        from onnx import helper, numpy_helper

        names = []
        for given in inputs:
            if not isinstance(given, str):
                self._constants.append(numpy_helper.from_array(np.asarray(given), f"c{len(self._constants)}"))
            names.append(given if isinstance(given, str) else self._constants[-1].name)
        self._nodes.append(helper.make_node(operator, names, [f"n{len(self._nodes)}"], **attributes))
        return self._nodes[-1].output[0]
