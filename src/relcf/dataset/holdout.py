"""Holding a test split out of a training corpus, a whole document at a time."""

import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

from relcf._support.spool import selected
from relcf.dataset.duplicates import SIMILAR, near_duplicates
from relcf.errors import RelcfError, get_logger, quoted
from relcf.formats import Corpus
from relcf.records import Document, Record

logger = get_logger(__name__)

# The id that relcf gives a sentence which it cuts from a document.
_CUT_FROM = re.compile(r"(d\d+)-h\d+-t\d+")


def hold_out(corpora: Mapping[str, Corpus], share: float, seed: object) -> dict[str, Corpus]:
    """The splits, with about `share` of train moved to test. The choice does not depend on the order of the rows."""
    if "test" in corpora:
        raise RelcfError(f"--holdout makes a test split, and {corpora['test'].name} is one already. Leave one out.")
    if "train" not in corpora:
        raise RelcfError("--holdout takes its rows from the training split, and there is none. Give --train.")
    corpus = corpora["train"]
    records, groups = corpus.records, _groups(corpus)
    if len(groups) < 2:
        raise RelcfError(f"{corpus.name} holds one document, or copies of it, so --holdout has nothing to set apart.")
    groups.sort(key=lambda group: min(_text(records[i]) for i in group))
    random.Random(f"{seed} holdout").shuffle(groups)
    held, wanted = set[int](), share * len(records)
    for group in groups:
        if abs(len(held) + len(group) - wanted) < abs(len(held) - wanted) and len(held) + len(group) < len(records):
            held.update(group)
    if not held:
        held.update(min(groups, key=lambda group: len(group)))
    logger.info(f"Held out {len(held):,} of the {len(records):,} rows of {corpus.name} as the test split.")
    train = _part(corpus, [i for i in range(len(records)) if i not in held])
    # What was wrong with the file is reported once, with train.
    test = replace(_part(corpus, sorted(held)), name=f"{corpus.name} (held out)", problems=(), unread={}, overlap=0)
    return {**corpora, "train": train, "test": test}


def _part(corpus: Corpus, positions: Sequence[int]) -> Corpus:
    return replace(corpus, records=selected(corpus.records, positions), pairing=())


def _groups(corpus: Corpus) -> list[list[int]]:
    """The positions of the rows that must stay together: they have nearly one text, or come from one document."""
    sources = list(map(_document_of, corpus.records))
    ((commonest, count),) = Counter(sources).most_common(1)
    if commonest and count > max(1, len(sources) / 2) and isinstance(corpus.records[0], Document):
        logger.info(f"Most rows have the title {quoted(commonest)}, so it is not taken to name one document.")
        sources = [None if source == commonest else source for source in sources]
    leaders = list(range(len(sources)))

    def leader(row: int) -> int:
        while leaders[row] != row:
            leaders[row] = leaders[leaders[row]]
            row = leaders[row]
        return row

    first: dict[str, int] = {}
    parts = ((row, first.setdefault(source, row)) for row, source in enumerate(sources) if source)
    for row, other in chain(parts, near_duplicates(corpus.records, corpus.records, SIMILAR)):
        leaders[leader(row)] = leader(other)
    groups: dict[int, list[int]] = {}
    for row in range(len(sources)):
        groups.setdefault(leader(row), []).append(row)
    return list(groups.values())


def _document_of(record: Record) -> str | None:
    if isinstance(record, Document):
        return record.title
    return cut[1] if (cut := _CUT_FROM.fullmatch(record.id)) else None


def _text(record: Record) -> str:
    text = "".join(map("".join, record.sentences)) if isinstance(record, Document) else record.text
    return "".join(text.split()).casefold()
