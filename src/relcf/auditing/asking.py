"""Drawing the pairs to audit, and asking an extractor about them so that a stopped audit can go on."""

import random
import shutil
import uuid
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from relcf._support.files import default_cache_dir
from relcf.auditing.extractors import Extractor, Workload, so_far
from relcf.auditing.figures import AskedSplit
from relcf.auditing.folder import AuditFolder, locked
from relcf.auditing.matching import Relations
from relcf.auditing.questions import Question
from relcf.dataset.loading import Split
from relcf.errors import RelcfError, get_logger
from relcf.records import key
from relcf.scoring.consistency import checked_pairing
from relcf.scoring.verdict import counted

logger = get_logger(__name__)


class Sample:
    """The `pairs` that are asked about. Its `sides` are the originals, the counterfactuals and the names alone."""

    def __init__(self, factual: Split, edited: Split, *, limit: int | None, seed: int, names_only: bool) -> None:
        self.limit = limit
        self.seed = seed
        self.pairing = checked_pairing(factual, edited)
        self._drawn = random.Random(seed).sample(self.pairing.pairs, len(self.pairing.pairs))[:limit]
        self.pairs = sorted(self._drawn, key=lambda p: p.counterfactual)
        for p in self.pairs:
            if p.replaced and factual.text[p.factual] == edited.text[p.counterfactual] and factual.task == "documents":
                raise RelcfError(
                    f"{edited}: {key(edited.records[p.counterfactual])!r} has new names, but its column `text` is its "
                    "original's. Update the column, or remove it."
                )
        originals = {p.factual: Question.of(factual, p.factual) for p in self.pairs}
        counterfactuals = {p.counterfactual: Question.of(edited, p.counterfactual) for p in self.pairs}
        names = {row: question.names_only(seed) for row, question in originals.items() if names_only}
        self.sides = AskedSplit(factual, originals), AskedSplit(edited, counterfactuals), AskedSplit(factual, names)

    def calls(self, limit: int | None = None) -> list[tuple[AskedSplit, int]]:
        """Pair by pair, so that a stopped audit has whole pairs for a lower limit. No call's place tells its side."""
        rng = random.Random(f"order {self.seed}")
        asked = []
        for p in self._drawn[:limit]:
            rows = zip(self.sides, (p.factual, p.counterfactual, p.factual), strict=True)
            calls = [(side, row) for side, row in rows if row in side.questions]
            asked += rng.sample(calls, len(calls))
        return list(dict.fromkeys(asked))

    def questions(self, limit: int | None = None) -> list[Question]:
        return [side.questions[row] for side, row in self.calls(limit)]


@contextmanager
def open_folder(
    output_dir: str | Path | None, source: Extractor, *, resume: bool, dry_run: bool
) -> Iterator[AuditFolder]:
    """Replies are paid for, so a chat model's audit that has no folder gets one in the cache until it has finished."""
    path = None if output_dir is None else Path(output_dir)
    scratch = None
    if path is None and source.id.kind == "chat" and source.id.version is None and not dry_run:
        path = scratch = default_cache_dir() / f"audit-stopped-{uuid.uuid4().hex[:8]}"
    with locked(path) if path and not dry_run else nullcontext():
        folder = AuditFolder(path, source.id, resume=resume, dry_run=dry_run)
        try:
            with source.using(folder):
                yield folder
        finally:
            folder.close()
    if scratch:
        shutil.rmtree(scratch)


def workload(source: Extractor, sample: Sample) -> Workload:
    def asks(limit: int) -> bool:
        return source.workload(sample.questions(limit), limit).to_ask > 0

    answered = bisect_left(range(1, len(sample.pairs) + 1), True, key=asks)
    return replace(source.workload(sample.questions(), len(sample.pairs)), answered_pairs=answered)


def ask(source: Extractor, sample: Sample, relations: Relations, folder: AuditFolder) -> int:
    """Record each answer in its side of the sample. Return how many of them were stored already."""
    folder.start()
    questions = sample.questions()
    if reused := source.workload(questions, len(sample.pairs)).stored:
        logger.info(f"Using {counted(reused, 'stored answer')} of {source.id} again.")
    try:
        answers = source.answer(questions)
    except (KeyboardInterrupt, RelcfError):
        left = workload(source, sample)
        folder.got_nothing = not (left.stored or source.defers)
        if folder.path and not folder.got_nothing:
            kept = f"The answers are kept. To go on, give --resume, with {folder.path} as --output-dir."
            logger.warning(f"{kept} {so_far(left.answered_pairs)}" if left.answered_pairs else kept)
        raise
    for (side, row), answer in zip(sample.calls(), answers, strict=True):
        side.record(row, answer, relations)
    return reused
