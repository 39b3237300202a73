"""Keeping a large corpus's documents on disk."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice, starmap
from sys import intern
from typing import Any, cast

from relcf._support.spool import Spool
from relcf.records import Document, Mention, Record, Triple


def spooled(records: Iterable[Record]) -> Sequence[Record]:
    """The records, which are all of one kind. Sentences are small, and stay in memory."""
    first = list(islice(records := iter(records), 1))
    if first and isinstance(first[0], Document):
        return Spool(flattened, unflattened).of(cast(Iterable[Document], chain(first, records)))
    return (*first, *records)


def flattened(document: Document) -> list[Any]:
    """A document as plain values, without the keys that make up half of a DocRED row."""
    entities = [[(m.name, m.sentence, m.start, m.end, m.type) for m in entity] for entity in document.entities]
    triples = document.triples and [(t.head, t.tail, t.relation, t.evidence) for t in document.triples]
    return [document.title, document.sentences, entities, triples, document.text]


def unflattened(values: list[Any]) -> Document:
    title, sentences, entities, triples, text = values
    return Document(
        title,
        tuple(map(tuple, sentences)),
        tuple([tuple(starmap(Mention, entity)) for entity in entities]),
        None if triples is None else tuple([Triple(h, t, intern(r), tuple(shown)) for h, t, r, shown in triples]),
        text,
    )
