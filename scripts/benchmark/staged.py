"""`relcf`, which also writes how long each stage of a build took to the file that its first argument names."""

import atexit
import json
import random
import sys
import time
from collections import defaultdict
from copy import copy
from itertools import islice
from pathlib import Path
from typing import Any

from relcf import cli
from relcf.backends.embedding.encoder import Encoder
from relcf.dataset import build as building
from relcf.methods.counterfactuals import Splits
from relcf.methods.covered import blocks, generate
from relcf.methods.covered.nodes import Node
from relcf.methods.covered.pool import Pool
from relcf.methods.covered.preparing import Prepared, Preparer
from relcf.methods.covered.shortlist import ShortlistIndex

_ENTITIES = 1000

seconds: dict[str, float] = defaultdict(float)
recall: list[bool] = []


def time_as(stage: str, owner: Any, name: str) -> None:
    function = getattr(owner, name)

    def timed(*arguments: Any, **options: Any) -> Any:
        start = time.perf_counter()
        result = function(*arguments, **options)
        seconds[stage] += time.perf_counter() - start
        return result

    setattr(owner, name, timed)


def compare_with_exact(swap_splits: Any) -> Any:
    """After the swaps, count how often the index's best candidate has the names of one of the exact best three."""

    def compared(splits: Splits[Prepared], lending: blocks.Lending, *others: Any) -> Any:
        result, pool = swap_splits(splits, lending, *others), lending.pool
        start, used = time.perf_counter(), time.process_time()
        if isinstance(pool.index, ShortlistIndex):
            exact, documents, rng = copy(pool), next(iter(splits.values())), random.Random(0)
            exact.index = pool.index.exact
            drawn = (documents[at] for at in rng.sample(range(len(documents)), len(documents)))
            nodes = (rng.choice(document.nodes) for document in drawn if document.nodes)
            best = ((_best(pool, node, 1), _best(exact, node, 3)) for node in nodes)
            hits = (not ours.isdisjoint(theirs) for ours, theirs in best if theirs)
            recall.extend(islice(hits, _ENTITIES))
            seconds["recall"] += time.perf_counter() - start
            seconds["recall on the processor"] += time.process_time() - used
        return result

    return compared


def _best(pool: Pool, node: Node, count: int) -> set[frozenset[str]]:
    candidates = pool.candidates(node, node.loan.wants if node.loan else None)
    return {frozenset(candidate.donor.names) for candidate in islice(candidates, count)}


if __name__ == "__main__":
    time_as("read", building, "read_source")
    time_as("prepare", Preparer, "prepare")
    time_as("embed", Encoder, "embed")
    time_as("index", generate.KnownFacts, "learn")
    time_as("index", generate, "Pool")
    time_as("swap", blocks, "swap_splits")
    blocks.swap_splits = compare_with_exact(blocks.swap_splits)
    time_as("write", building.DataWriter, "finish")
    time_as("write", building, "install")
    report = Path(sys.argv.pop(1))
    atexit.register(lambda: report.write_text(json.dumps([seconds, recall])))
    cli.main()
