"""Counts and hashes of all a corpus's records. Those that lie in shards are not decoded: their columns are read."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from json.encoder import encode_basestring_ascii

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relcf.formats.docred import to_row
from relcf.formats.shards import Sharded, ShardRows
from relcf.formats.spelling import relations_of, types_of
from relcf.records import Document, Record


def relation_counts(records: Sequence[Record]) -> Counter[str]:
    if isinstance(records, Sharded):
        return records.rows.counts("labels.r")
    return Counter(relation for record in records for relation in relations_of(record))


def type_counts(records: Sequence[Record]) -> Counter[str]:
    """How many mentions have each entity type."""
    if isinstance(records, Sharded):
        return records.rows.counts("vertexSet.type")
    return Counter(name for record in records for name in types_of(record))


def entity_counts(documents: Sequence[Document]) -> list[int]:
    if isinstance(documents, Sharded):
        return _joined(map(pc.list_value_length, documents.rows.arrays("vertexSet.sent_id"))).tolist()
    return [len(document.entities) for document in documents]


def self_relations(documents: Sequence[Document]) -> int:
    """How many triples relate an entity to itself."""
    if isinstance(documents, Sharded):
        tables = documents.rows.tables("labels.h", "labels.t")
        triples = (table["labels"].combine_chunks().flatten() for table in tables)
        return sum(pc.equal(some.field("h"), some.field("t")).true_count for some in triples)
    return sum(triple.head == triple.tail for document in documents for triple in document.triples or ())


def unlabelled_rows(records: Sequence[Record]) -> list[int]:
    if isinstance(records, Sharded):
        return np.flatnonzero(_joined(labels.is_null() for labels in records.rows.arrays("labels.h"))).tolist()
    return [row for row, r in enumerate(records) if (r.triples if isinstance(r, Document) else r.relation) is None]


def largest_rows(records: Sequence[Record], most: int = 32) -> Sequence[int]:
    """Rows among which a model will find its largest input: in shards, the `most` by words and the one by entities."""
    if not isinstance(records, Sharded):
        return range(len(records))
    words = _joined(
        np.bincount(pc.list_parent_indices(sents), pc.list_value_length(sents.flatten()), len(sents))
        for sents in records.rows.arrays("sents")
    )
    return sorted({*np.argsort(words)[-most:].tolist(), int(np.argmax(entity_counts(records)))})


def records_sha256(records: Sequence[Record]) -> str:
    """A hash of the records' JSON, one after another."""
    if isinstance(records, Sharded) and (known := records.rows.known_sha256):
        return known
    digest = hashlib.sha256()
    for text in _sharded_json(records.rows) if isinstance(records, Sharded) else map(_record_json, records):
        digest.update(text)
    return digest.hexdigest()


def column_sha256(rows: ShardRows, column: str) -> str | None:
    """A hash of the JSON list of a column's values, or None if there is no such column."""
    digest, opening = hashlib.sha256(), b"["
    for values in rows.arrays(column):
        digest.update(opening)
        digest.update(_concatenated(_json(values), ", "))
        opening = b", "
    digest.update(b"]")
    return None if opening == b"[" else digest.hexdigest()


def _record_json(record: Record) -> bytes:
    content = to_row(record) if isinstance(record, Document) else [record.id, record.tagged, record.relation]
    return json.dumps(content, sort_keys=True).encode()


def _sharded_json(rows: ShardRows) -> Iterator[pa.Buffer]:
    columns = ["title", "sents", "vertexSet", "labels"]
    for table in rows.tables(*columns):
        yield _concatenated(_json(table.select(columns).to_struct_array().combine_chunks()), "")


def _json(values: pa.Array) -> pa.Array:
    """What `json.dumps(value, sort_keys=True)` gives for each value."""
    if pa.types.is_struct(values.type):
        parts: list[str | pa.Array] = []
        for name in sorted(field.name for field in values.type):
            parts += [f'{", " if parts else "{"}"{name}": ', _json(values.field(name))]
        texts = pc.binary_join_element_wise(*parts, "}", "")
    elif pa.types.is_list(values.type):
        offsets = pc.subtract(values.offsets, values.offsets[0])
        items = pa.ListArray.from_arrays(offsets, _json(values.flatten()), mask=values.is_null())
        texts = pc.binary_join_element_wise("[", pc.binary_join(items, ", "), "]", "")
    elif pa.types.is_string(values.type):
        encoded = values.dictionary_encode()
        quoted = pa.array(map(encode_basestring_ascii, encoded.dictionary.to_pylist()), pa.string())
        texts = quoted.take(encoded.indices)
    else:
        texts = values.cast(pa.string())
    return texts.fill_null("null") if texts.null_count else texts


def _concatenated(texts: pa.Array, separator: str) -> pa.Buffer:
    return pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), separator)[0].as_buffer()


def _joined(arrays: Iterable[pa.Array | np.ndarray]) -> np.ndarray:
    return np.concatenate([np.asarray(array) for array in arrays])
