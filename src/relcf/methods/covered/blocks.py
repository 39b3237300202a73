"""Swapping a corpus in blocks of documents. Blocks are independent, so any process can do any."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from relcf._support import parallel
from relcf._support.progress import progress_bar
from relcf.errors import get_logger
from relcf.methods.counterfactuals import Origin, Reject, Sink, Splits
from relcf.methods.covered.borrowing import Quota
from relcf.methods.covered.checkpoints import Checkpoints, Outcome, Swapped
from relcf.methods.covered.facts import KnownFacts
from relcf.methods.covered.guarded import GuardedSampler
from relcf.methods.covered.paper import PaperSampler
from relcf.methods.covered.pool import Pool
from relcf.methods.covered.preparing import Prepared
from relcf.methods.covered.published import PublishedSampler
from relcf.methods.covered.settings import CoveredSettings
from relcf.methods.covered.sources import Names
from relcf.renaming.guards import GuardName
from relcf.renaming.sources.invented import INVENTED

logger = get_logger(__name__)

BLOCK_DOCUMENTS = 250
# A smaller corpus is swapped again in moments.
_CHECKPOINTS_FROM_BLOCKS = 5
_QUOTA_SHARE = 0.03
_QUOTA_FLOOR = 3


class Lending(NamedTuple):
    """What every document of a group of splits is swapped with."""

    pool: Pool
    facts: KnownFacts
    names: Names
    settings: CoveredSettings

    def sampler(
        self, document: Prepared, refusals: Counter[GuardName], quotas: Sequence[Quota]
    ) -> PaperSampler | PublishedSampler | GuardedSampler:
        if not self.settings.follows_the_paper:
            return GuardedSampler(*document, self.pool, self.facts, self.names, self.settings, refusals, quotas)
        sampler = PublishedSampler if self.settings.preset == "published" else PaperSampler
        return sampler(*document, self.pool, self.settings)


class Block(NamedTuple):
    """Documents of one split, from the position `start` on."""

    split: str
    start: int
    documents: Sequence[Prepared]

    def __str__(self) -> str:
        return f"{self.split}-{self.start}-{self.start + len(self.documents)}"


def are_many(splits: Splits[Any]) -> bool:
    """Whether a stopped build is worth going on with."""
    return sum(map(len, splits.values())) >= _CHECKPOINTS_FROM_BLOCKS * BLOCK_DOCUMENTS


def quota_for(documents: int) -> Quota:
    return Quota(max(_QUOTA_FLOOR, int(_QUOTA_SHARE * documents)))


def swap_splits(
    splits: Splits[Prepared], lending: Lending, sink: Sink | None, checkpoints: Checkpoints | None
) -> Swapped:
    """Every result but the counterfactuals that go to the sink."""

    def work(block: Block) -> tuple[Swapped, Any, Counter[bool], bool]:
        swapped = stored = checkpoints.load(str(block)) if checkpoints else None
        if not swapped:
            swapped = _swap_block(block, lending)
            if checkpoints:
                checkpoints.save(str(block), swapped)
        kept = [result for result in swapped.outcomes if not isinstance(result, Reject)]
        invented = Counter(one.reason == INVENTED for made in kept for one in made.replacements)
        if not sink:
            return swapped, None, invented, bool(stored)
        rejects = [result for result in swapped.outcomes if isinstance(result, Reject)]
        return swapped._replace(outcomes=rejects), sink.pack(kept), invented, bool(stored)

    outcomes: list[Outcome] = []
    refusals = Counter[GuardName]()
    resumed = 0
    blocks = [block for split, documents in splits.items() for block in _blocks(split, documents)]
    with (
        parallel.mapping(work, blocks) as outputs,
        progress_bar(f"Swapping {' and '.join(splits)}", sum(map(len, splits.values()))) as advance,
    ):
        for block, (swapped, packed, invented, was_stored) in zip(blocks, outputs, strict=True):
            outcomes += swapped.outcomes
            refusals += swapped.refusals
            lending.names.invented += invented
            resumed += was_stored
            if sink and parallel.is_main():
                sink.add(packed)
            advance(len(block.documents))
    if resumed:
        logger.info(f"{resumed:,} of these {len(blocks):,} blocks were kept from a build that was stopped.")
    return Swapped(outcomes, refusals)


def _blocks(split: str, documents: Sequence[Prepared]) -> Iterator[Block]:
    """The fewest blocks that hold the documents, of equal sizes."""
    count = -(-len(documents) // BLOCK_DOCUMENTS)
    for start, end in pairwise(len(documents) * i // count for i in range(count + 1)):
        yield Block(split, start, documents[start:end])


def _swap_block(block: Block, lending: Lending) -> Swapped:
    outcomes: list[Outcome] = []
    refusals = Counter[GuardName]()
    variants = range(1, 1 + (lending.settings.variants if block.split == "train" else 1))
    quotas = [quota_for(len(block.documents)) for _ in variants]
    for position, document in enumerate(block.documents, block.start):
        sampler = lending.sampler(document, refusals, quotas)
        for variant in variants:
            rng = random.Random(f"{lending.settings.seed} {block.split} {position} {variant}")
            outcomes.append(sampler.sample(Origin(block.split, position, variant), rng))
    return Swapped(outcomes, refusals)
