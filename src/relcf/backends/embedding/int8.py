"""Embedding with a plain BERT in 8 bits, straight from its files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from relcf.backends.int8 import Int8Bert, ModelFiles, is_plain_bert

_POOLINGS = {"mean": "mean", "cls": "cls", "pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}


@dataclass(frozen=True)
class PlainBert:
    config: dict[str, Any]
    pooling: str
    max_length: int
    tokenizer: Path
    weights: Path


def plain_bert(model: str) -> PlainBert | None:
    """Recognise, from its files alone, a BERT with mean or CLS pooling. None if it is not one, or cannot be fetched."""
    files = ModelFiles(model)
    modules = files.json("modules.json") or []
    kinds = [module["type"].rpartition(".")[2] for module in modules]
    if kinds not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]) or modules[0]["path"]:
        return None
    config, reading = files.json("config.json"), files.json("sentence_bert_config.json")
    pooling = _pooling(files.json(f"{modules[1]['path']}/config.json"))
    prompt = files.json("config_sentence_transformers.json").get("default_prompt_name")
    if config.get("model_type") != "bert" or not pooling or prompt or reading.get("do_lower_case"):
        return None
    if not (tokenizer := files.path("tokenizer.json")) or not (weights := files.path("model.safetensors")):
        return None
    if not is_plain_bert(config, weights):
        return None
    positions = config["max_position_embeddings"]
    stated = reading.get("max_seq_length") or files.json("tokenizer_config.json").get("model_max_length", positions)
    return PlainBert(config, pooling, min(stated, positions), tokenizer, weights)


def _pooling(config: dict[str, Any]) -> str | None:
    """Older releases have a switch for each way of pooling, and newer ones name it."""
    chosen = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    chosen = chosen or [str(config.get("pooling_mode"))]
    return _POOLINGS.get(chosen[0]) if len(chosen) == 1 else None


class Int8Runtime:
    batch_tokens = 256  # Larger batches fall out of the processor's cache.
    threaded = True

    def __init__(self, bert: PlainBert) -> None:
        from tokenizers import Tokenizer

        self._pooling = bert.pooling
        self.max_length = bert.max_length
        self._bert = Int8Bert(bert.config, bert.weights)
        self._tokenizer = Tokenizer.from_str(bert.tokenizer.read_text(encoding="utf-8"))
        self._tokenizer.no_padding()

    def lengths(self, texts: Sequence[str]) -> list[int]:
        self._tokenizer.no_truncation()
        lengths = [len(encoded) for encoded in self._tokenizer.encode_batch_fast([text.strip() for text in texts])]
        self._tokenizer.enable_truncation(self.max_length)
        return lengths

    def encode(self, texts: Sequence[str], batch_size: int) -> NDArray[np.float32]:
        ids = np.array([self._tokenizer.encode(text.strip()).ids for text in texts], np.int64)
        states = self._bert.states(ids)
        return states[:, 0] if self._pooling == "cls" else states.mean(axis=1)
