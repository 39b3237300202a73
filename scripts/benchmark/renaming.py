"""`relcf.rename` on Re-DocRED test as raw text, with its model already loaded."""

import time
from collections.abc import Callable, Iterator
from itertools import accumulate, takewhile
from pathlib import Path
from statistics import median

import relcf
from relcf.methods.running_text import RunningText
from relcf.renaming.find import DEFAULT_FINDER
from scripts.benchmark.builds import documents_in, redocred

_TEXTS = 40
_ROUNDS = 5
_WORDS = (1000, 10_000, 100_000)


def rename_against_the_plain_pipeline(data: Path, work: Path) -> Iterator[str]:
    """The two take turns, and every round has other texts, so that no cache of words is warmer than in real use."""
    from transformers import pipeline

    first, *texts = _texts(data)
    plain = pipeline("token-classification", DEFAULT_FINDER, aggregation_strategy="first", stride=32, device="cpu")
    renamer = relcf.Renamer()
    plain(first)
    renamer.rename(first)
    batches = [texts[start : start + _TEXTS] for start in range(0, _ROUNDS * _TEXTS, _TEXTS)]
    rounds = [(_seconds(plain, batch), _seconds(renamer.rename, batch)) for batch in batches]
    ratios, (theirs, ours) = [b / a for a, b in rounds], map(median, zip(*rounds, strict=True))
    yield (
        f"for each text, medians of {ours / _TEXTS * 1000:.0f} ms to rename, and {theirs / _TEXTS * 1000:.0f} ms for "
        f"the pipeline to find the names: {median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    )


def longer_and_longer_texts(data: Path, work: Path) -> Iterator[str]:
    """One text of many documents, so that its entities grow with its words."""
    texts, renamer = _texts(data), relcf.Renamer()
    renamer.rename(texts.pop())
    for words in _WORDS:
        totals = list(takewhile(words.__ge__, accumulate(len(text.split()) for text in texts)))
        seconds = _seconds(renamer.rename, ["\n\n".join(texts[: len(totals)])])
        yield f"{totals[-1]:,} words: {seconds:.1f} s, {seconds / totals[-1] * 1e6:.0f} ms for each 1,000"


def _texts(data: Path) -> list[str]:
    return [RunningText(document).string for path in reversed(redocred(data)) for document in documents_in(path)]


def _seconds(work: Callable[[str], object], texts: list[str]) -> float:
    start = time.perf_counter()
    for text in texts:
        work(text)
    return time.perf_counter() - start
