"""A dataset's data files: their columns, which rows go in which split, and Parquet shards named by their content."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import asdict
from itertools import groupby, islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from relcf._support.parallel import in_chunks
from relcf.dataset.manifest import Counts, File
from relcf.methods.counterfactuals import Counterfactual, Generated, Origin, Reject
from relcf.methods.rows import Row, RowMaker, UniqueTitles

SHARD_ROWS = 5000
_GROUP_ROWS = 1000

_TEXT, _TEXTS, _INT, _INTS = pa.string(), pa.list_(pa.string()), pa.int64(), pa.list_(pa.int64())
_MENTION = pa.struct({"name": _TEXT, "sent_id": _INT, "pos": _INTS, "type": _TEXT})
_TRIPLE = pa.struct({"h": _INT, "t": _INT, "r": _TEXT, "evidence": _INTS})
_REPLACEMENT = pa.struct(
    {"entity": _INT, "original": _TEXTS, "replacement": _TEXTS}
    | dict.fromkeys(("source_split", "source_title", "reason"), _TEXT)
)
# No `datasets` metadata: version 3 cannot read the `List` feature, and every version infers the right features.
_DOCUMENTS = pa.schema(
    {
        "id": _TEXT,
        "title": _TEXT,
        "sents": pa.list_(_TEXTS),
        "vertexSet": pa.list_(pa.list_(_MENTION)),
        "labels": pa.list_(_TRIPLE),
        "original_doc_id": _INT,
        "is_counterfactual": pa.bool_(),
        "entity_map": _INTS,
        "replacements": pa.list_(_REPLACEMENT),
        "text": _TEXT,
        "supported": pa.list_(pa.bool_()),
    }
)


class Packed(NamedTuple):
    """Rows of one split, and how many of their triples have a replaced entity, by whether the text supports them."""

    table: pa.Table
    changed: Counter[bool]


def _sentence_schema(labels: Sequence[str], typed: bool) -> pa.Schema:
    columns = {"id": _TEXT, "sentence": _TEXT, "relation": _INT, "is_counterfactual": pa.bool_()}
    columns |= dict.fromkeys(("original_id", "causal_term", "new_term", "reasoning"), _TEXT)
    if typed:
        columns |= {"head_type": _TEXT, "tail_type": _TEXT}
    features: Row = {name: {"dtype": str(kind), "_type": "Value"} for name, kind in columns.items()}
    features["relation"] = {"names": list(labels), "_type": "ClassLabel"}
    return pa.schema(columns, metadata={"huggingface": json.dumps({"info": {"features": features}})})


class DataWriter:
    """Hands each finished file to `store`, so that a large build never holds all its rows.

    Files are named by their content: `datasets` caches by name, and would serve old rows after a rebuild. Sentences
    need `labels`, the classes in id order, and a `typed` corpus also gets `head_type` and `tail_type`. Every
    document lists the `symmetric` relations, so that rows which are loaded without the manifest are scored right too.
    """

    def __init__(
        self,
        rows: RowMaker,
        store: Callable[[str, bytes], object],
        labels: Sequence[str] | None = None,
        typed: bool = False,
        symmetric: Collection[str] = (),
    ) -> None:
        self._rows, self._store, self._labels = rows, store, labels
        self._schema = _DOCUMENTS if labels is None else _sentence_schema(labels, typed)
        self._symmetric = sorted(symmetric)
        if symmetric:
            self._schema = self._schema.append(pa.field("symmetric", _TEXTS))
        self._waiting: dict[str, pa.Table] = {}
        self._written: dict[str, list[str]] = defaultdict(list)
        self._files: dict[str, File] = {}
        self._titles: dict[str, UniqueTitles] = {}
        self._changed: dict[str, Counter[bool]] = defaultdict(Counter)
        self.kept: Counter[str] = Counter()
        pa.array([])  # Arrow imports pandas for its first array: once now, and not again in every worker.

    def pack(self, kept: Sequence[Counterfactual]) -> dict[str, Packed]:
        """A table for each split. Tables are quick to send from one process to another."""
        ordered = sorted(kept, key=lambda made: made.origin.order)
        groups = groupby(ordered, lambda made: made.origin.counterfactual_split)
        return {split: self._packed(list(map(self._rows.counterfactual, group))) for split, group in groups}

    def add(self, packed: Mapping[str, Packed]) -> None:
        """Each split's tables must come in the order of their rows."""
        for split, (table, changed) in packed.items():
            if self._labels is None:
                table = self._with_unique_titles(split, table)
            self._changed[split] += changed
            self.kept[split] += len(table)
            waiting = pa.concat_tables([self._waiting[split], table]) if split in self._waiting else table
            while len(waiting) > SHARD_ROWS:
                self._flush(split, waiting[:SHARD_ROWS])
                waiting = waiting[SHARD_ROWS:]
            self._waiting[split] = waiting

    def finish(self, generated: Generated) -> dict[str, Any]:
        """Write all that is left, and return the manifest's fields that describe the files."""
        factual = {split: self._factual(split) for split in self._rows.splits}
        self.add(self.pack(generated.kept))
        while self._waiting:
            self._flush(*self._waiting.popitem())
        rejects = sorted(generated.rejects, key=lambda reject: reject.origin.order)
        lines = "".join(json.dumps(self._reject_row(reject)) + "\n" for reject in rejects)
        return {
            "task": "documents" if self._labels is None else "sentences",
            "labels": self._labels and list(self._labels),
            "symmetric": self._symmetric,
            "counts": _counts(self.kept, rejects, self._changed),
            "configs": _configs(factual, self._written),
            "rejects": self._write("rejects", "jsonl", lines.encode(), len(rejects)),
            "files": dict(sorted(self._files.items())),
        }

    def _packed(self, rows: Sequence[Row]) -> Packed:
        changed = Counter[bool]()
        for row in rows if self._labels is None else ():
            replaced = {replacement["entity"] for replacement in row["replacements"]}
            labels = zip(row["labels"] or (), row["supported"], strict=True)
            changed.update(supported for t, supported in labels if t["h"] in replaced or t["t"] in replaced)
        return Packed(self._table(rows), changed)

    def _with_unique_titles(self, split: str, table: pa.Table) -> pa.Table:
        if split not in self._titles:
            self._titles[split] = UniqueTitles(self._rows.keys[Origin.of(split, 0).split])
        titles = map(self._titles[split], table["title"].to_pylist(), table["original_doc_id"].to_pylist())
        return table.set_column(_DOCUMENTS.get_field_index("title"), "title", pa.array(titles, _TEXT))

    def _factual(self, split: str) -> list[str]:
        def shard(positions: range) -> tuple[bytes, int]:
            return _parquet(self._table(self._rows.factual(split, position) for position in positions)), len(positions)

        with in_chunks(shard, self._rows.splits[split], SHARD_ROWS) as shards:
            return [self._write(f"factual-{split}", "parquet", content, rows) for content, rows in shards]

    def _reject_row(self, reject: Reject) -> Row:
        row = asdict(reject)
        return row.pop("origin") | {"id": self._rows.id(reject.origin.split, reject.origin.position)} | row

    def _table(self, rows: Iterable[Row]) -> pa.Table:
        if (labels := self._labels) is not None:
            rows = (row | {"relation": labels.index(row["relation"])} for row in rows)
        if self._symmetric:
            rows = (row | {"symmetric": self._symmetric} for row in rows)
        # A few rows at a time: as Python's objects they take ten times the memory.
        rows = iter(rows)
        batches = iter(lambda: list(islice(rows, _GROUP_ROWS)), [])
        return pa.Table.from_batches((pa.RecordBatch.from_pylist(part, self._schema) for part in batches), self._schema)

    def _flush(self, split: str, table: pa.Table) -> None:
        name = self._write(f"cf-{split.removesuffix('_cf')}", "parquet", _parquet(table), len(table))
        self._written[split].append(name)

    def _write(self, stem: str, suffix: str, content: bytes, rows: int) -> str:
        sha256 = hashlib.sha256(content).hexdigest()
        name = f"data/{stem}-{sha256[:12]}.{suffix}"
        self._store(name, content)
        self._files[name] = File(sha256=sha256, rows=rows)
        return name


def _parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table.combine_chunks(), sink, row_group_size=_GROUP_ROWS, compression="zstd")
    return sink.getvalue().to_pybytes()


def _in_order(counterfactual_splits: Iterable[str]) -> list[str]:
    return sorted(counterfactual_splits, key=lambda split: Origin.of(split, 0).order)


def _counts(
    kept: Mapping[str, int], rejects: Iterable[Reject], changed: Mapping[str, Counter[bool]]
) -> dict[str, Counts]:
    rejected: dict[str, Counter[str]] = defaultdict(Counter)
    for reject in rejects:
        rejected[reject.origin.counterfactual_split][reject.reason] += 1
    return {
        split: Counts(
            kept=kept.get(split, 0),
            rejected=dict(sorted(rejected[split].items())),
            changed_triples=changed[split].total(),
            supported_changed_triples=changed[split][True],
        )
        for split in _in_order({*kept, *rejected})
    }


def _configs(
    factual: Mapping[str, list[str]], counterfactual: Mapping[str, list[str]]
) -> dict[str, dict[str, list[str]]]:
    """Config and split to files. The configs share their files, and differ only in their training splits."""
    train = factual.get("train", [])
    files = {**factual, **{split: counterfactual[split] for split in _in_order(counterfactual)}}
    variants = {split: files[split] for split in files if split in counterfactual and split.startswith("train")}
    held_out = {split: names for split, names in files.items() if not split.startswith("train")}
    return {
        "factual": ({"train": train} if train else {}) | held_out,
        "cf-only": variants | held_out,
        "mixed": {split: train + names for split, names in variants.items()} | held_out,
    }
