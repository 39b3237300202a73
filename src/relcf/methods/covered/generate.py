"""COVERED from end to end: clean up, pool, embed, search, guard, replace."""

import os
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from functools import lru_cache
from importlib.metadata import version
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from relcf._support import parallel
from relcf._support.progress import progress_bar
from relcf._support.spool import each, joined
from relcf.backends.embedding.encoder import Encoder
from relcf.backends.embedding.vectors import NO_VECTORS
from relcf.errors import RelcfError, get_logger
from relcf.methods.counterfactuals import Counterfactual, Generated, Origin, Reject, Sink, Splits
from relcf.methods.covered import sentences
from relcf.methods.covered.checkpoints import Checkpoints, Outcome, Swapped
from relcf.methods.covered.english.grammar import is_english
from relcf.methods.covered.knowledge import Knowledge, scopes
from relcf.methods.covered.pool import Pool
from relcf.methods.covered.preparing import Prepared, Preparer
from relcf.methods.covered.sampling import Quota
from relcf.methods.covered.search import on_one_thread
from relcf.methods.covered.settings import RULES_VERSION, CoveredSettings, GuardName
from relcf.methods.covered.sources import CorpusNames, name_source
from relcf.methods.covered.swap import INVENTED
from relcf.records import Document, Record

logger = get_logger(__name__)

BLOCK_DOCUMENTS = 250
# A smaller corpus is swapped again in moments.
_CHECKPOINTS_FROM_BLOCKS = 5
_RECENT_DOCUMENTS = 64
_QUOTA_SHARE, _QUOTA_FLOOR = 0.03, 3


class Block(NamedTuple):
    """Documents of one split, from the position `start` on. Blocks are independent, so any process can generate any."""

    split: str
    start: int
    documents: Sequence[Prepared]

    def __str__(self) -> str:
        return f"{self.split}-{self.start}-{self.start + len(self.documents)}"


def generate(records: Splits[Record], settings: CoveredSettings, sink: Sink | None = None) -> Generated:
    """Counterfactuals of documents, or of sentences. The sink must be None for sentences."""
    splits = {split: sentences.as_documents(records[split]) for split in records}
    corpus = joined(splits.values())
    knowledge = _empty_knowledge(corpus, settings)
    source = name_source(settings, corpus, english=knowledge.english)
    source.report()
    preparer = Preparer(settings, source, english=knowledge.english)
    prepared = {split: preparer.prepare(documents, split) for split, documents in splits.items()}
    borrows = source.borrows and preparer.donor_counts.total() > 0
    encoder = Encoder(settings.encoder, settings.cache_dir, settings.precision) if borrows else None
    vectors = encoder.embed(preparer.texts(joined(prepared.values()))) if encoder else NO_VECTORS
    checkpoints = _checkpoints(splits, settings, source, encoder)

    results: list[Outcome] = []
    thresholds, searches, refusals = dict[str, dict[str, float]](), dict[str, str](), preparer.refusals
    with on_one_thread():
        for group, known in scopes(splits):
            knowledge.learn(chain.from_iterable(splits[split] for split in group))
            lenders = (known if settings.test_draws_on_train else group) if borrows else []
            nodes = each(preparer.donors, joined(prepared[split] for split in lenders))
            pool = Pool(nodes, sum(preparer.donor_counts[split] for split in lenders), vectors, knowledge, settings)
            thresholds |= dict.fromkeys(group, asdict(pool.thresholds))
            searches |= dict.fromkeys(group, pool.index.kind)
            swapped = _swap_splits({split: prepared[split] for split in group}, source, pool, sink, checkpoints)
            results += swapped.outcomes
            refusals += swapped.refusals
    source.summarise()
    details = {
        "rules_version": RULES_VERSION,
        "names": source.details(),
        "english_rules": knowledge.english,
        **({"precision": encoder.precision, "thresholds": thresholds, "search": searches} if encoder else {}),
        "guards": {name: refusals[name] for name in sorted(settings.active_guards)},
        "clean_up": {split: dict(sorted(counts.items())) for split, counts in preparer.changes.items()},
    }
    outcomes = [sentences.in_unit_of(records[r.origin.split][r.origin.position], r) for r in results]
    kept, rejects = [r for r in outcomes if not isinstance(r, Reject)], [r for r in outcomes if isinstance(r, Reject)]
    return Generated(
        kept,
        rejects,
        models={"encoder": encoder.id} if encoder else {},
        details=details,
        notes=[source.origin(), *source.caveats()],
        advice=source.advice(splits, rejects),
        checkpoints=checkpoints.files() if checkpoints else (),
    )


class Swapper:
    """A corpus that is kept in memory, to swap one record at a time. No call affects another."""

    def __init__(self, records: Sequence[Record], settings: CoveredSettings, *, alone: bool = False) -> None:
        """If `alone`, the one record is only what will be swapped. It lends nothing, and has no position."""
        self.records, self._settings, documents = records, settings, sentences.as_documents(records)
        self.positions = {record: position for position, record in reversed(list(enumerate(records))) if not alone}
        knowledge = _empty_knowledge(documents, settings)
        knowledge.learn(documents)
        self._source = name_source(settings, documents, english=knowledge.english)
        if not alone:
            self._source.report()
        elif caveats := self._source.caveats():
            logger.info(" ".join(caveats))
        self._preparer = preparer = Preparer(settings, self._source, english=knowledge.english)
        prepared = preparer.prepare(documents, "train")
        nodes = list(filter(None, map(preparer.donors, prepared))) if self._source.borrows and not alone else []
        if not nodes and settings.names in ("auto", "corpus"):
            raise RelcfError(
                "No entity of these rows is in a relation, so there is no name to borrow. Give labelled rows."
            )
        encoder = Encoder(settings.encoder, settings.cache_dir, settings.precision) if nodes else None
        vectors = encoder.embed(preparer.texts(prepared)) if encoder else NO_VECTORS
        with on_one_thread():
            self._pool = Pool(nodes, sum(map(len, nodes)), vectors, knowledge, settings)
        self._vectors_of = lru_cache(_RECENT_DOCUMENTS)(encoder.encode) if encoder else None

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process fits again, from the cache: the index and the model's session cannot be sent."""
        return Swapper, (self.records, self._settings)

    def swap(self, record: Record, seed: int) -> Counterfactual | Reject:
        (document,), position = sentences.as_documents([record]), self.positions.get(record)
        pool = self._pool.including([document] if position is None else [])
        prepared, _ = self._preparer.prepare_one(document, "train")
        texts = dict.fromkeys(self._preparer.texts([prepared]))
        if not self._vectors_of:
            prepared = prepared._replace(nodes=[]) if self._source.borrows else prepared
        elif new := tuple(text for text in texts if text not in pool.vectors.rows):
            pool.vectors = replace(pool.vectors, extra=dict(zip(new, self._vectors_of(new), strict=True)))
        rng = random.Random(f"{seed} train {document.sentences if position is None else position} 1")
        with on_one_thread(), closing(self._source.sampler(*prepared, pool, Counter())) as sampler:
            return sentences.in_unit_of(record, sampler.sample(Origin("train", 0), rng, Quota(_QUOTA_FLOOR)))


def _empty_knowledge(documents: Iterable[Document], settings: CoveredSettings) -> Knowledge:
    """Knowledge that has only the corpus's language so far."""
    english = is_english(settings.language, documents)
    if not english and settings.active_guards:
        logger.info("The corpus is not in English, so the rules that know English are off. --language overrides this.")
    return Knowledge((), english=english)


def _checkpoints(
    splits: Splits[Document], settings: CoveredSettings, source: CorpusNames, encoder: Encoder | None
) -> Checkpoints | None:
    """There are none with an encoder object, as nothing says whether two of those hold the same weights."""
    is_small = sum(map(len, splits.values())) < _CHECKPOINTS_FROM_BLOCKS * BLOCK_DOCUMENTS
    if is_small or not isinstance(settings.encoder, str):
        return None
    if not _can_write(settings.cache_dir):
        logger.warning(f"{settings.cache_dir} cannot be written, so this build starts again if it is stopped.")
        return None
    libraries = [version(name) for name in ("faiss-cpu", "numpy")]
    about = [settings.public(), settings.seed, settings.language, source.details(), libraries]
    about += [{split: len(splits[split]) for split in splits}, encoder and encoder.identity]
    return Checkpoints(settings.cache_dir, chain.from_iterable(splits.values()), about)


def _can_write(folder: Path) -> bool:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    return nearest.is_dir() and os.access(nearest, os.W_OK)


def _swap_splits(
    splits: Splits[Prepared], source: CorpusNames, pool: Pool, sink: Sink | None, checkpoints: Checkpoints | None
) -> Swapped:
    """Every result but the counterfactuals that go to the sink."""

    def work(block: Block) -> tuple[Swapped, Any, Counter[bool], bool]:
        swapped = stored = checkpoints.load(str(block)) if checkpoints else None
        if not swapped:
            swapped = _swap_block(block, source, pool)
            if checkpoints:
                checkpoints.save(str(block), swapped)
        kept = [result for result in swapped.outcomes if not isinstance(result, Reject)]
        invented = Counter(one.reason == INVENTED.reason for made in kept for one in made.replacements)
        if not sink:
            return swapped, None, invented, bool(stored)
        rejects = [result for result in swapped.outcomes if isinstance(result, Reject)]
        return swapped._replace(outcomes=rejects), sink.pack(kept), invented, bool(stored)

    outcomes, refusals, resumed = list[Outcome](), Counter[GuardName](), 0
    blocks = [block for split, documents in splits.items() for block in _blocks(split, documents)]
    with (
        parallel.mapping(work, blocks) as outputs,
        progress_bar(f"Swapping {' and '.join(splits)}", sum(map(len, splits.values()))) as advance,
    ):
        for block, (swapped, packed, invented, was_stored) in zip(blocks, outputs, strict=True):
            outcomes += swapped.outcomes
            refusals += swapped.refusals
            source.invented += invented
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


def _swap_block(block: Block, source: CorpusNames, pool: Pool) -> Swapped:
    outcomes, refusals = list[Outcome](), Counter[GuardName]()
    limit = max(_QUOTA_FLOOR, int(_QUOTA_SHARE * len(block.documents)))
    quotas = [Quota(limit) for _ in range(pool.settings.variants if block.split == "train" else 1)]
    for position, document in enumerate(block.documents, block.start):
        with closing(source.sampler(*document, pool, refusals)) as sampler:
            for variant, quota in enumerate(quotas, 1):
                rng = random.Random(f"{pool.settings.seed} {block.split} {position} {variant}")
                outcomes.append(sampler.sample(Origin(block.split, position, variant), rng, quota))
    return Swapped(outcomes, refusals)
