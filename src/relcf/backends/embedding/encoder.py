"""Choosing how to run an encoder, and embedding with it what the cache lacks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cached_property
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from relcf._support import parallel
from relcf._support.progress import progress_bar
from relcf._support.spool import Spool
from relcf.backends.embedding import Precision, TextEncoder
from relcf.backends.embedding.cache import VectorCache
from relcf.backends.embedding.int8 import Int8Runtime, plain_bert
from relcf.backends.embedding.vectors import Matrix, TextRows, Vectors, text_hash
from relcf.backends.pretrained import ModelId, best_device, identify, loading, quietly
from relcf.errors import RelcfError, get_logger

logger = get_logger(__name__)

_TEXTS_IN_MEMORY, _CUSTOM_BATCH = 1 << 14, 1024


class FloatRuntime:
    """Any model, run by sentence-transformers itself in single or half precision."""

    threaded = False  # torch spreads each batch over the cores.

    def __init__(self, name: str, precision: str, device: str) -> None:
        import torch
        from sentence_transformers import SentenceTransformer

        options = {"use_safetensors": True, "dtype": precision}
        with quietly(keep_warnings=True), torch.random.fork_rng(devices=[]):
            self._model = SentenceTransformer(name, device=device, model_kwargs=options)
        self.batch_tokens = 512 if device == "cpu" else 8192
        self.max_length = self._model.max_seq_length or 1 << 30

    def lengths(self, texts: Sequence[str]) -> list[int]:
        return [len(ids) for ids in self._model.tokenizer(list(texts), verbose=False)["input_ids"]]

    def encode(self, texts: Sequence[str], batch_size: int) -> Matrix:
        # A product of floats rounds differently at another shape, so a short batch is filled up.
        full = [*texts] + [texts[0]] * (batch_size - len(texts))
        vectors = self._model.encode(full, batch_size=batch_size, show_progress_bar=False)[: len(texts)]
        return np.asarray(vectors, dtype=np.float32)


class Encoder:
    """Embeds texts with a named model, or with the user's own object.

    A named model's vectors are cached, so a killed build goes on from where it was, and they never depend on the batch.
    An object's are not cached, because nothing says whether two objects hold the same weights.
    """

    def __init__(self, model: str | TextEncoder, cache_dir: Path, precision: Precision = "auto") -> None:
        self._model, self._cache_dir, self._width = model, cache_dir, 0
        if not isinstance(model, str):
            self.precision, self.id = "custom", ModelId(type(model).__name__)
            return
        self._device = "cpu" if precision == "int8" else _device()
        wants_int8 = precision in ("auto", "int8") and self._device == "cpu"
        with loading(model, "--encoder"):
            self._bert = plain_bert(model) if wants_int8 else None
        floats = "float32" if wants_int8 else "float16" if precision == "auto" else precision
        self.precision = "int8" if self._bert else floats
        if not self._bert:
            _ = self._runtime  # This downloads it, and a model that does not load at all has the better message.
        if wants_int8 and not self._bert:
            reason = (
                f"int8 takes a BERT with mean or CLS pooling in sentence-transformers' layout, which {model!r} is not"
            )
            if precision == "int8":
                raise RelcfError(f"{reason}. Use --precision float32.")
            logger.info(f"{reason}. It runs in float32, at about half the speed.")
        self.id = identify(model)

    @property
    def identity(self) -> tuple[ModelId, str, str]:
        """What decides a named model's vectors: the model, the precision and the kind of device."""
        return self.id, self.precision, self._device.partition(":")[0]

    def embed(self, texts: Iterable[str]) -> Vectors:
        """A corpus's vectors, in the order of its distinct texts."""
        (distinct, rows), group = _distinct(texts), parallel.launched()

        def embed_part(start: int) -> Matrix:
            part = list(distinct[start : start + _TEXTS_IN_MEMORY])
            order = np.argsort(list(map(len, part)), kind="stable")  # So that launched processes get equal shares.
            vectors = parallel.shared(lambda mine: self.encode(mine, advance), [part[at] for at in order])
            return np.array([vectors[at] for at in order.argsort()], np.float32)

        with progress_bar("Embedding", -(-len(rows) // (group.num_processes if group else 1))) as advance:
            return Vectors.written(rows, map(embed_part, range(0, len(rows), _TEXTS_IN_MEMORY)), self._cache_dir)

    def encode(self, texts: Sequence[str], advance: Callable[[int], None] = lambda steps: None) -> list[Matrix]:
        """A unit vector for each text, computed in this process."""
        if not isinstance(self._model, str):
            return list(self._encode_custom(self._model, texts, advance))
        with closing(VectorCache(self._cache_dir, *self.identity)) as cache:
            found = cache.get(texts)
            advance(len(found))
            if missing := [text for text in texts if text not in found]:
                threads = ThreadPoolExecutor(parallel.cores() if self._runtime.threaded else 1)
                try:
                    for new in threads.map(self._encode_batch, list(self._batches(missing))):
                        cache.put(new)
                        found |= new
                        advance(len(new))
                finally:
                    threads.shutdown(cancel_futures=True)
        return [found[text] for text in texts]

    def _encode_custom(
        self, model: TextEncoder, texts: Sequence[str], advance: Callable[[int], None]
    ) -> Iterator[Matrix]:
        for start in range(0, len(texts), _CUSTOM_BATCH):
            output = model.encode(batch := list(texts[start : start + _CUSTOM_BATCH]))
            rule = f"{self.id.name}.encode must return one vector of finite numbers for each text, all of one size"
            try:
                # `tolist` takes a tensor of any type, on any device.
                vectors = np.array([row.tolist() if hasattr(row, "tolist") else row for row in output], np.float64)
            except (TypeError, ValueError) as error:
                raise RelcfError(f"{rule}. It returned a {type(output).__name__} that is no such table.") from error
            self._width = self._width or vectors.shape[-1]
            if vectors.shape != (len(batch), self._width) or not vectors.size:
                raise RelcfError(f"{rule}. For {len(batch)} texts it returned the shape {vectors.shape}.")
            if not (finite := np.isfinite(vectors).all(axis=1)).all():
                raise RelcfError(f"{rule}. It returned NaN or infinity for {batch[finite.argmin()]!r}.")
            yield from _unit(vectors).astype(np.float32)
            advance(len(batch))

    def _batches(self, texts: Sequence[str]) -> Iterator[tuple[list[str], int]]:
        """A batch holds texts of one length, so nothing is padded, and each length has one batch size."""
        lengths = self._runtime.lengths(texts)
        if cut := sum(length > self._runtime.max_length for length in lengths):
            logger.warning(f"{cut} snippets exceed the encoder's {self._runtime.max_length} tokens, and are cut short.")
        for length, group in groupby(sorted(zip(lengths, texts, strict=True)), key=lambda pair: pair[0]):
            same_length, size = [text for _, text in group], max(1, self._runtime.batch_tokens // max(length, 1))
            yield from ((same_length[start : start + size], size) for start in range(0, len(same_length), size))

    def _encode_batch(self, batch: tuple[list[str], int]) -> dict[str, Matrix]:
        if not np.isfinite(vectors := self._runtime.encode(*batch)).all():
            remedy = "Give another --encoder" if self.precision == "float32" else "Use --precision float32"
            raise RelcfError(f"In {self.precision}, {self._model!r} gives vectors that are not numbers. {remedy}.")
        return dict(zip(batch[0], _unit(vectors), strict=True))

    @cached_property
    def _runtime(self) -> Int8Runtime | FloatRuntime:
        name = str(self._model)
        with loading(name, "--encoder"):
            return Int8Runtime(self._bert) if self._bert else FloatRuntime(name, self.precision, self._device)


def _distinct(texts: Iterable[str]) -> tuple[Sequence[str], TextRows]:
    hashes, spool = dict[int, None](), Spool[str](recent=0)
    for text in texts:
        if (key := text_hash(text)) not in hashes:
            hashes[key] = None
            spool.add(text)
    return spool.finish(), TextRows(hashes)


def _unit(vectors: NDArray[Any]) -> NDArray[Any]:
    """A vector of zeros, which a bag of words gives to unknown words, stays as it is."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.finfo(vectors.dtype).tiny)


def _device() -> str:
    if version("torch").endswith("+cpu"):
        return "cpu"  # Importing torch to ask takes seconds.
    if group := parallel.launched():
        return "cpu" if group.device.type == "cpu" else str(group.device)
    return str(best_device())
