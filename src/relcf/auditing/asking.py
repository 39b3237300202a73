"""Asking an extractor about a sample, so that a stopped audit can go on."""

import shutil
import uuid
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from relcf._support.files import default_cache_dir
from relcf.auditing.extractors import Extractor, Workload
from relcf.auditing.figures import NameLedger
from relcf.auditing.folder import AuditFolder, locked
from relcf.auditing.samples import Batch, Sample
from relcf.errors import RelcfError, get_logger
from relcf.scoring.verdict import counted

logger = get_logger(__name__)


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
    first, *others = (_workload(source, batch) for batch in sample.batches())
    return replace(sum(others, first), pairs=sample.size, unit=sample.unit)


def _workload(source: Extractor, batch: Batch) -> Workload:
    def asks(limit: int) -> bool:
        return source.workload(batch.questions(limit)).to_ask > 0

    answered = bisect_left(range(1, len(batch.calls) + 1), True, key=asks)
    return replace(source.workload(batch.questions()), pairs=len(batch.calls), answered_pairs=answered)


def ask(source: Extractor, sample: Sample, ledger: NameLedger, folder: AuditFolder) -> int:
    """Record the answers in the sample and the ledger. Return how many of them were stored already."""
    reused = done = 0
    batch = None
    try:
        for batch in sample.batches(whole=source.defers):
            if not done:
                folder.start()
            questions = batch.questions()
            if stored := folder.keeps_answers and source.workload(questions).stored:
                logger.info(f"Using {counted(stored, 'stored answer')} of {source.id} again.")
            answers = dict(zip(questions, source.answer(questions), strict=True))
            sample.record(batch, answers)
            for row, case in sorted(batch.cases.items()):
                ledger.add(row, case, answers)
            reused += stored
            done += len(batch.calls)
            batch = None
    except (KeyboardInterrupt, RelcfError):
        left = _workload(source, batch) if batch else Workload(0, 0, 0)
        folder.got_nothing = not (done or left.stored or (batch and source.defers))
        if folder.path and folder.keeps_answers and not folder.got_nothing:
            kept = f"The answers are kept. To go on, give --resume, with {folder.path} as --output-dir."
            whole = 0 if sample.failed else done + left.answered_pairs
            logger.warning(f"{kept} {replace(left, answered_pairs=whole, unit=sample.unit).so_far()}".strip())
        raise
    return reused
