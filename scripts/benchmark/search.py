"""The candidate search, without guards, on Re-DocRED dev and test as one pool. Vectors come from the usual cache."""

import random
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from relcf._support.files import default_cache_dir
from relcf.backends.embedding import Precision
from relcf.backends.embedding.encoder import Encoder
from relcf.backends.embedding.vectors import Vectors
from relcf.methods.covered.nodes import Node, nodes_of
from relcf.methods.covered.pool import thresholds_for
from relcf.methods.covered.search import Index, Thresholds, on_one_thread
from relcf.methods.covered.settings import CoveredSettings
from scripts.benchmark.builds import documents_in, redocred
from scripts.benchmark.literal import get_alternatives

_SETTINGS = CoveredSettings()
_SUBSET = 400


def search_against_the_literal_algorithm(data: Path, work: Path) -> Iterator[str]:
    pool = _pool(data)
    vectors, thresholds = _embedded(pool, "auto")
    start = time.perf_counter()
    ours = _best(pool, vectors, thresholds)
    seconds = time.perf_counter() - start

    subset = random.Random(0).sample(pool, _SUBSET)
    start = time.perf_counter()
    literal = {node: get_alternatives(node, pool, vectors, thresholds)[: _SETTINGS.best] for node in subset}
    scaled = (time.perf_counter() - start) * len(pool) / _SUBSET
    yield f"the best three for {len(pool):,} entities, indexing included: {seconds:.1f} s"
    yield f"the literal algorithm, scaled up from {_SUBSET} of them: {scaled:.0f} s: {scaled / seconds:.0f} times"
    yield f"the same answers for {sum(ours[node] == literal[node] for node in subset)} of {_SUBSET}"


def int8_against_float32(data: Path, work: Path) -> Iterator[str]:
    pool = _pool(data)
    tuned, exact = (_best(pool, *_embedded(pool, precision)) for precision in ("int8", "float32"))
    # Names are what a counterfactual takes from a donor.
    pairs = [[[frozenset(donor.names) for donor in best[node]] for best in (tuned, exact)] for node in pool]
    other_set = sum(set(ours) != set(theirs) for ours, theirs in pairs) / len(pool)
    other_first = sum(ours[:1] != theirs[:1] for ours, theirs in pairs) / len(pool)
    shared = sum(len({*ours} & {*theirs}) for ours, theirs in pairs) / sum(len(theirs) for _, theirs in pairs)
    yield f"of {len(pool):,} entities, {other_set:.1%} have another best three, and {other_first:.1%} another first"
    yield f"int8 finds {shared:.1%} of float32's best three"


def _pool(data: Path) -> list[Node]:
    documents = [document for path in redocred(data) for document in documents_in(path)]
    return [node for document in documents for node in nodes_of(document, "train", _SETTINGS.context_words)]


def _embedded(pool: list[Node], precision: Precision) -> tuple[Vectors, Thresholds]:
    encoder = Encoder(_SETTINGS.encoder, default_cache_dir(), precision)
    vectors = encoder.embed(text for node in pool for text in (*node.names, *node.contexts))
    return vectors, thresholds_for(Index(pool, vectors), _SETTINGS)


def _best(pool: list[Node], vectors: Vectors, thresholds: Thresholds) -> dict[Node, list[Node]]:
    with on_one_thread():
        index = Index(pool, vectors)
        best = {node: islice(index.alternatives(node, thresholds), _SETTINGS.best) for node in pool}
        return {node: [pool[match.place] for match in best.pop(node)] for node in pool}
