"""Near-duplicate rows: finding them in linear time, and keeping each out of all splits but one."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, combinations
from statistics import fmean
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from relcf._support.spool import joined, selected
from relcf.errors import RelcfError, get_logger
from relcf.formats import Corpus, Problem
from relcf.formats.corpus import UNTITLED, named
from relcf.records import UNSPACED, Document, Record

logger = get_logger(__name__)

_WORD = re.compile(rf"[^\W{UNSPACED}\u02bc]+|[^\W\u02bc]")
_SAMPLED = 16
# This bounds the work for one row, however much boilerplate the corpus has.
_ROWS_A_TRIGRAM = 8


class Likeness(NamedTuple):
    """The shares of a text's word trigrams and of its names that another must have. A template has only the first."""

    trigrams: float
    names: float


# Leaving a row out of a split takes more than keeping it beside another.
SIMILAR = Likeness(trigrams=0.75, names=0.75)
_SAME = Likeness(trigrams=0.9, names=1)


def near_duplicates(records: Sequence[Record], others: Sequence[Record], least: Likeness) -> Iterator[tuple[int, int]]:
    """Pairs of positions, where the record holds nearly all of the other, punctuation, case and Unicode form aside.

    A sample of each other's trigrams finds the candidates, which are then compared in full. A text that has many
    copies is paired with only some of them.
    """
    hashes, rows = _index(others)
    indexed = np.bincount(rows, minlength=len(others))
    trigrams_of = lru_cache(64)(lambda row: _trigrams(others[row]))
    for at, record in enumerate(records):
        trigrams = _trigrams(record)
        own = np.fromiter(trigrams, np.int64)
        starts, ends = np.searchsorted(hashes, own), np.searchsorted(hashes, own, "right")
        spans = zip(starts[starts < ends], ends[starts < ends], strict=True)
        hits = Counter(chain.from_iterable(rows[start:end].tolist() for start, end in spans))
        if records is others:
            del hits[at]
        for row, count in sorted(hits.items()):
            if (
                count / indexed[row] >= least.trigrams / 2
                and len(trigrams & trigrams_of(row)) >= least.trigrams * len(trigrams_of(row))
                and _names_in(record, others[row]) >= least.names
            ):
                yield at, row


def _words(text: str) -> list[str]:
    return _WORD.findall(normalize("NFKC", text).casefold())


def _text(record: Record) -> str:
    return (record.text or " ".join(chain(*record.sentences))) if isinstance(record, Document) else record.text


def _names(record: Record) -> list[str]:
    if isinstance(record, Document):
        names = [" ".join(record.words(entity[0])) for entity in record.entities]
    else:
        names = [record.name(record.head), record.name(record.tail)]
    return ["".join(_words(name)) for name in names]


def _names_in(record: Record, other: Record) -> float:
    """The share of the other's names that stand in the record's text."""
    text = "".join(_words(_text(record)))
    return fmean([name in text for name in _names(other)] or [True])


def _trigrams(record: Record) -> set[int]:
    """Hashes that are the same in every process, as those of strings are not. A shorter text is one trigram."""
    words = [zlib.crc32(word.encode()) for word in _words(_text(record))]
    return set(map(hash, zip(words, words[1:], words[2:], strict=False))) or {hash(tuple(words))}


def _index(records: Sequence[Record]) -> tuple[np.ndarray, np.ndarray]:
    """Sampled trigrams in order, and the row of each. A row whose sample is mostly boilerplate is listed in full."""
    samples = [np.array(sorted(_trigrams(record))[:_SAMPLED], np.int64) for record in records]
    kept = np.bincount(_postings(samples)[1], minlength=len(samples))
    for row in np.flatnonzero(2 * kept < list(map(len, samples))).tolist():
        samples[row] = np.fromiter(_trigrams(records[row]), np.int64)
    return _postings(samples)


def _postings(samples: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    hashes = np.concatenate(samples)
    rows = np.repeat(np.arange(len(samples), dtype=np.int32), list(map(len, samples)))
    # Ties go by content, so that the order of the rows does not decide which are kept.
    order = np.lexsort((np.array([np.bitwise_xor.reduce(sample) for sample in samples])[rows], hashes))
    hashes, rows = hashes[order], rows[order]
    kept = np.arange(len(hashes)) - np.searchsorted(hashes, hashes) < _ROWS_A_TRIGRAM
    return hashes[kept], rows[kept]


def _twins(records: Sequence[Record], others: Sequence[Record]) -> dict[int, int]:
    """For each record that is nearly one of the others, holds one or is part of one, the position of that one.

    A sentence with another pair of entities is another example.
    """
    if not records or not others:
        return {}
    pairs = list(near_duplicates(records, others, _SAME))
    if parts := [(at, other) for other, at in near_duplicates(others, records, _SAME)]:
        # Only some copies of a part are found, and they find the rest.
        whole_of = dict(parts)
        found = list(whole_of)
        copies = near_duplicates(records, selected(records, found), _SAME)
        pairs += parts + [
            (at, whole_of[found[part]])
            for at, part in copies
            if len(_trigrams(records[found[part]])) >= _SAME.trigrams * len(_trigrams(records[at]))
        ]
    return {at: other for at, other in sorted(pairs) if _pair(records[at]) == _pair(others[other])}


def _pair(record: Record) -> set[tuple[str, int]] | None:
    """A sentence's two names, each with how often it stands before its span."""
    if isinstance(record, Document):
        return None
    befores = ("".join(_words(record.text[: span.start])) for span in (record.head, record.tail))
    return {(name, before.count(name)) for name, before in zip(_names(record), befores, strict=True)}


def without_overlap(corpora: Mapping[str, Corpus]) -> dict[str, Corpus]:
    """The splits, in the order train, validation, test, each without the rows that a later one has too."""
    kept = dict(corpora)
    for at, (split, corpus) in enumerate(corpora.items()):
        later = list(corpora)[at + 1 :]
        held_out = joined(corpora[name].records for name in later)
        if not (twins := _twins(corpus.records, held_out)):
            continue
        row, twin = next(iter(twins.items()))
        where = " or ".join(later)
        if len(twins) == len(corpus.records):
            raise RelcfError(
                f"Every row of {corpus.name} is in {where} too, so nothing is left for {split}. Give each split rows "
                "of its own, or leave one out. --holdout makes a test split from one file."
            )
        logger.warning(
            f"{len(twins):,} rows of {corpus.name} are left out of {split}, as {where} has their text. The first is "
            f"{named(corpus.records[row])}, like {named(held_out[twin])}."
        )
        rest = [row for row in range(len(corpus.records)) if row not in twins]
        kept[split] = replace(corpus, records=selected(corpus.records, rest), pairing=(), overlap=len(twins))
    return kept


def shared_records(splits: Mapping[str, Corpus]) -> list[Problem]:
    """A warning for each record whose text, or else whose title, an earlier split has too."""
    problems = []
    for (split, earlier), (_, corpus) in combinations(splits.items(), 2):
        titles = {title: at for at, record in enumerate(earlier.records) if (title := _title(record))}
        twins = _twins(corpus.records, earlier.records)
        for at, record in enumerate(corpus.records):
            if (twin := twins.get(at, titles.get(_title(record)))) is not None:
                kind = "document in two splits" if isinstance(record, Document) else "sentence in two splits"
                message = f"{named(earlier.records[twin])} of {split} has the same {'text' if at in twins else 'title'}"
                problems.append(Problem(kind, corpus.name, named(record), message))
    return problems


def _title(record: Record) -> str:
    """A number is no title: each split may count its documents from the start."""
    return record.title if isinstance(record, Document) and not record.title.removeprefix(UNTITLED).isdecimal() else ""
