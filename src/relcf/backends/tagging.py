"""Running a token-classification model over a text of any length."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from relcf._support import parallel
from relcf.backends.int8 import Int8Bert, ModelFiles, is_plain_bert
from relcf.backends.pretrained import Pretrained, best_device, loading, quietly
from relcf.errors import RelcfError

_OPTION = "--finder"
# Such models learn from single sentences, and find less in a long window. A short one wastes the processor.
_WINDOW, _OVERLAP = 128, 24
_SENTENCE_END = re.compile(r"(?<=[.!?。])[\"”’)]*\s+(?=[^a-z\s])|\n\s*(?=[^a-z\s])")

Logits = Callable[[list[int]], NDArray[np.float32]]


class Tag(NamedTuple):
    """The word at the characters `start` to `end`, its likeliest label, such as "B-PER", and how sure it is no "O"."""

    start: int
    end: int
    label: str
    confidence: float


class Tagger:
    """A BERT or DistilBERT runs in 8 bits on a CPU. Any other model, and any on a GPU, runs in `transformers`."""

    def __init__(self, model: str) -> None:
        with loading(model, _OPTION):
            files = ModelFiles(model)
            config, weights = files.json("config.json"), files.path("model.safetensors")
            if config and not (
                config.get("id2label")
                and any("TokenClassification" in name for name in config.get("architectures") or ())
            ):
                raise RelcfError(f"{model!r} is no token-classification model. Give {_OPTION} one that tags names.")
            self._is_int8 = bool(weights and is_plain_bert(config, weights) and _on_cpu())
            self._logits = _int8_logits(config, weights) if self._is_int8 else _torch_logits(model)
            self._tokenizer = _tokenizer(model, files)
        self._labels: list[str] = [
            label for _, label in sorted(config["id2label"].items(), key=lambda item: int(item[0]))
        ]
        self._window = min(_WINDOW, config.get("max_position_embeddings", 512) - 2 * _OVERLAP - 4)
        probe = self._tokenizer.encode("a")
        words = [at for at, is_special in enumerate(probe.special_tokens_mask) if not is_special]
        self._before = probe.ids[: words[0]]
        self._after = probe.ids[words[-1] + 1 :]

    def tag(self, text: str) -> list[Tag]:
        """Every word's label, which is that of its first piece. No word is cut off, however long the text."""
        encoded = self._tokenizer.encode(text, add_special_tokens=False)
        ids, offsets, words = encoded.ids, encoded.offsets, encoded.word_ids
        starts = [start for start, _ in offsets]
        breaks = {0, len(ids), *(bisect_left(starts, end.end()) for end in _SENTENCE_END.finditer(text))}

        def probabilities(window: range) -> NDArray[np.float32]:
            start = window.start if window.start in breaks else max(0, window.start - _OVERLAP)
            stop = window.stop if window.stop in breaks else window.stop + _OVERLAP
            logits = self._logits([*self._before, *ids[start:stop], *self._after])
            own = logits[len(self._before) + window.start - start :][: len(window)]
            powers = np.exp(own - own.max(axis=1, keepdims=True))
            return powers / powers.sum(axis=1, keepdims=True)

        windows = list(_windows(sorted(breaks), self._window))
        with ThreadPoolExecutor(parallel.cores() if self._is_int8 else 1) as threads:
            rows = np.concatenate([*threads.map(probabilities, windows), np.zeros((0, len(self._labels)))])
        best = rows.argmax(axis=1).tolist()
        confidences = (rows @ np.array([label != "O" for label in self._labels])).tolist()
        tags: list[Tag] = []
        for at, (start, end) in enumerate(offsets):
            if at and words[at] == words[at - 1] and start == tags[-1].end:
                tags[-1] = tags[-1]._replace(end=end)
            else:
                tags.append(Tag(start, end, self._labels[best[at]], confidences[at]))
        return tags


def _windows(breaks: Sequence[int], size: int) -> Iterator[range]:
    """Whole sentences, as many as fit. A longer one is parted, and its parts see a little of each other."""
    start = 0
    for last, end in pairwise(breaks):
        if end - start > size and last > start:
            yield range(start, last)
            start = last
        while end - start > size:
            yield range(start, start + size)
            start += size
    if start < breaks[-1]:
        yield range(start, breaks[-1])


def _on_cpu() -> bool:
    return version("torch").endswith("+cpu") or best_device().type == "cpu"  # Importing torch takes seconds.


def _int8_logits(config: dict[str, Any], weights: Any) -> Logits:
    bert = Int8Bert(config, weights)
    weight, bias = bert.head["classifier.weight"], bert.head["classifier.bias"]
    return lambda ids: np.einsum("tw,lw->tl", bert.states(np.array([ids], np.int64))[0], weight) + bias


def _torch_logits(name: str) -> Logits:
    import torch
    from transformers import AutoModelForTokenClassification

    model = Pretrained(name, AutoModelForTokenClassification, option=_OPTION).model

    def logits(ids: list[int]) -> NDArray[np.float32]:
        with torch.inference_mode():
            return model(input_ids=torch.tensor([ids], device=model.device)).logits[0].float().cpu().numpy()

    return logits


def _tokenizer(model: str, files: ModelFiles) -> Any:
    from tokenizers import Tokenizer

    if path := files.path("tokenizer.json"):
        tokenizer = Tokenizer.from_str(path.read_text(encoding="utf-8"))
    else:
        from transformers import AutoTokenizer

        with quietly():
            tokenizer = AutoTokenizer.from_pretrained(model, trust_remote_code=False).backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer
