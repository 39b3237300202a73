"""COVERED from end to end: clean up, embed, pool, and sample each document's counterfactuals."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import asdict, replace
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from typing import Any

from relcf._support.spool import each, joined
from relcf.backends.embedding.encoder import Encoder
from relcf.backends.embedding.vectors import NO_VECTORS
from relcf.errors import RelcfError, get_logger
from relcf.methods.counterfactuals import Counterfactual, Generated, Origin, Reject, Sink, Splits
from relcf.methods.covered import blocks, sentences
from relcf.methods.covered.checkpoints import Outcome, checkpoints_for
from relcf.methods.covered.facts import KnownFacts, scopes
from relcf.methods.covered.pool import Pool
from relcf.methods.covered.preparing import Preparer, survey, texts_of
from relcf.methods.covered.search import on_one_thread
from relcf.methods.covered.settings import RULES_VERSION, CoveredSettings
from relcf.methods.covered.sources import names_for
from relcf.records import Document, Record
from relcf.renaming.english.grammar import is_english
from relcf.renaming.guards import GuardName

logger = get_logger(__name__)

_RECENT_DOCUMENTS = 64


def generate(records: Splits[Record], settings: CoveredSettings, sink: Sink | None = None) -> Generated:
    """Counterfactuals of documents, or of sentences. The sink must be None for sentences."""
    splits = {split: sentences.as_documents(records[split]) for split in records}
    corpus = joined(splits.values())
    english = _is_english(corpus, settings)
    names = names_for(settings, corpus, english=english)
    names.report()
    preparer = Preparer(settings, names, english=english)
    prepared = {split: preparer.prepare(documents, split) for split, documents in splits.items()}
    surveyed = survey(prepared, settings)
    encoder = Encoder(settings.encoder, settings.cache_dir, settings.precision) if surveyed.has_texts else None
    vectors = encoder.embed(surveyed.texts) if encoder else NO_VECTORS
    checkpoints = checkpoints_for(splits, settings, names, encoder) if blocks.are_many(splits) else None

    facts = KnownFacts((), english=english)
    results: list[Outcome] = []
    refusals = Counter[GuardName]()
    pools: dict[str, tuple[dict[str, float], str]] = {}
    with on_one_thread():
        for group, known in scopes(splits):
            facts.learn(chain.from_iterable(splits[split] for split in group))
            lenders = (known if settings.test_draws_on_train else group) if encoder else []
            pool = Pool(each(attrgetter("nodes"), joined(prepared[split] for split in lenders)), vectors, settings)
            pools |= dict.fromkeys(group, (asdict(pool.thresholds), pool.index.kind))
            lending = blocks.Lending(pool, facts, names, settings)
            swapped = blocks.swap_splits({split: prepared[split] for split in group}, lending, sink, checkpoints)
            results += swapped.outcomes
            refusals += swapped.refusals
    names.summarise()
    details: dict[str, Any] = {"rules_version": RULES_VERSION, "names": names.details(), "english_rules": english}
    if encoder:
        details["precision"] = encoder.precision
        details["thresholds"] = {split: thresholds for split, (thresholds, _) in pools.items()}
        details["search"] = {split: search for split, (_, search) in pools.items()}
    details["guards"] = {name: refusals[name] for name in sorted(settings.active_guards)}
    details["clean_up"] = {split: dict(sorted(counts.items())) for split, counts in surveyed.changes.items()}
    outcomes = [sentences.in_unit_of(records[r.origin.split][r.origin.position], r) for r in results]
    rejects = [outcome for outcome in outcomes if isinstance(outcome, Reject)]
    return Generated(
        [outcome for outcome in outcomes if not isinstance(outcome, Reject)],
        rejects,
        models={"encoder": encoder.id} if encoder else {},
        details=details,
        notes=[names.origin(), *names.caveats()],
        advice=names.advice(splits, rejects),
        checkpoints=checkpoints.files() if checkpoints else (),
    )


class Swapper:
    """A corpus that is kept in memory, to swap one record at a time. No call affects another."""

    def __init__(self, records: Sequence[Record], settings: CoveredSettings, *, alone: bool = False) -> None:
        """If `alone`, the one record is only what will be swapped. It lends nothing, and has no position."""
        self.records = records
        self.positions = {record: position for position, record in reversed(list(enumerate(records))) if not alone}
        documents = sentences.as_documents(records)
        english = _is_english(documents, settings)
        names = names_for(settings, documents, english=english)
        if not alone:
            names.report()
        elif caveats := names.caveats():
            logger.info(" ".join(caveats))
        self._preparer = Preparer(settings, names, english=english)
        prepared = [] if alone else [self._preparer.prepare_one(document, "train") for document in documents]
        surveyed = survey({"train": prepared}, settings)
        if not surveyed.has_texts and not names.own:
            raise RelcfError("No entity of these rows has a name to lend. Give rows with entities and relations.")
        encoder = Encoder(settings.encoder, settings.cache_dir, settings.precision) if surveyed.has_texts else None
        with on_one_thread():
            pool = Pool(
                [one.nodes for one in prepared], encoder.embed(surveyed.texts) if encoder else NO_VECTORS, settings
            )
        self._lending = blocks.Lending(pool, KnownFacts(documents, english=english), names, settings)
        self._vectors_of = lru_cache(_RECENT_DOCUMENTS)(encoder.encode) if encoder else None

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process fits again, from the cache: the index and the model's session cannot be sent."""
        return Swapper, (self.records, self._lending.settings)

    def swap(self, record: Record, seed: int) -> Counterfactual | Reject:
        (document,) = sentences.as_documents([record])
        position = self.positions.get(record)
        pool, facts, names, settings = self._lending
        prepared = self._preparer.prepare_one(document, "train")
        texts = dict.fromkeys(chain(*texts_of(prepared, settings)))
        if not self._vectors_of:
            prepared = prepared._replace(nodes=[])
        elif new := tuple(text for text in texts if text not in pool.vectors.rows):
            pool = copy(pool)
            pool.vectors = replace(pool.vectors, extra=dict(zip(new, self._vectors_of(new), strict=True)))
        if position is None:
            facts = KnownFacts([document], english=facts.english, beside=facts)
        rng = random.Random(f"{seed} train {document.sentences if position is None else position} 1")
        with on_one_thread():
            sampler = blocks.Lending(pool, facts, names, settings).sampler(prepared, Counter(), [blocks.quota_for(1)])
            return sentences.in_unit_of(record, sampler.sample(Origin("train", 0), rng))


def _is_english(documents: Iterable[Document], settings: CoveredSettings) -> bool:
    english = is_english(settings.language, (word for d in documents for words in d.sentences for word in words))
    if not english and settings.active_guards:
        logger.info("The corpus is not in English, so the rules that know English are off. --language overrides this.")
    return english
