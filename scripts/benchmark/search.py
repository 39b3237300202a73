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
from relcf.methods.covered.paper import get_alternatives
from relcf.methods.covered.pool import thresholds_for
from relcf.methods.covered.search import Index, Thresholds, on_one_thread
from relcf.methods.covered.settings import PAPER_CONTEXT_WORDS, CoveredSettings
from scripts.benchmark.builds import documents_in, redocred

_SETTINGS = CoveredSettings()
_SUBSET = 400


def search_against_the_literal_algorithm(data: Path, work: Path) -> Iterator[str]:
    pool = _pool(redocred(data))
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
    pool = _pool(redocred(data))
    yield _agreement(*(_best(pool, *_embedded(pool, precision)) for precision in ("int8", "float32")))


def short_contexts_against_the_papers(data: Path, work: Path) -> Iterator[str]:
    """On dev alone, as the default was chosen by it."""
    pools = {words: _pool(redocred(data)[:1], words) for words in (_SETTINGS.context_words, 8, PAPER_CONTEXT_WORDS)}
    best = {words: _best(pool, *_embedded(pool, "auto")) for words, pool in pools.items()}
    papers = best.pop(PAPER_CONTEXT_WORDS)
    for words, ours in best.items():
        yield f"{words} words: {_agreement(ours, papers)}"


def _agreement(tuned: dict[Node, list[Node]], exact: dict[Node, list[Node]]) -> str:
    # Names are what a counterfactual takes from a donor.
    names = ([[frozenset(donor.names) for donor in donors] for donors in best.values()] for best in (tuned, exact))
    pairs = list(zip(*names, strict=True))
    other_set = sum(set(ours) != set(theirs) for ours, theirs in pairs) / len(pairs)
    other_first = sum(ours[:1] != theirs[:1] for ours, theirs in pairs) / len(pairs)
    shared = sum(len({*ours} & {*theirs}) for ours, theirs in pairs) / sum(len(theirs) for _, theirs in pairs)
    return (
        f"of {len(pairs):,} entities, {other_set:.1%} have another best three, and {other_first:.1%} another first; "
        f"{shared:.1%} of the best three are found"
    )


def _pool(paths: list[Path], context_words: int = _SETTINGS.context_words) -> list[Node]:
    documents = [document for path in paths for document in documents_in(path)]
    return [node for document in documents for node in nodes_of(document, "train", context_words)]


def _embedded(pool: list[Node], precision: Precision) -> tuple[Vectors, Thresholds]:
    encoder = Encoder(_SETTINGS.encoder, default_cache_dir(), precision)
    vectors = encoder.embed(text for node in pool for text in (*node.names, *node.contexts))
    return vectors, thresholds_for(Index.of(pool, vectors), _SETTINGS)


def _best(pool: list[Node], vectors: Vectors, thresholds: Thresholds) -> dict[Node, list[Node]]:
    with on_one_thread():
        index = Index.of(pool, vectors)
        best = {node: islice(index.alternatives(node, thresholds), _SETTINGS.best) for node in pool}
        return {node: [pool[match.place] for match in best.pop(node)] for node in pool}
