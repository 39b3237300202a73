"""A large built split, left in its Parquet shards. A column is read without the others, and a row when it is used."""

import mmap
import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from relcf._support.files import write_errors
from relcf._support.spool import Lazy
from relcf.errors import RelcfError
from relcf.records import Document, InvalidRecord, Mention, Triple

T = TypeVar("T")
Row = dict[str, Any]
Hashes = Mapping[tuple[tuple[Path, ...], frozenset[str]], str]

_ROWS_DECODED_AT_ONCE = 100


@dataclass(frozen=True, eq=False)
class Shard:
    path: Path
    rows: int
    # Splits share their shards, so what is counted in one is kept.
    counts: dict[str, Counter[str]] = field(default_factory=dict, repr=False)

    def read(self, columns: Sequence[str]) -> pa.Table:
        """These columns, or all. `labels.r` is that one field of every label."""
        try:
            with pa.OSFile(os.fsencode(self.path)) as source:
                file = pq.ParquetFile(source)
                leaves = {re.sub(r"\.list\.(element|item)", "", leaf.path): leaf.path for leaf in file.schema}
                return file.read([leaves.get(name, name) for name in columns] or None, use_threads=False)
        except (OSError, pa.ArrowException) as error:
            raise RelcfError(
                f"{self.path} can no longer be read: {error}. Leave a dataset as it is while it is in use."
            ) from error

    @cached_property
    def unpacked(self) -> pa.Table:
        """A mapped copy without compression. Parquet itself would decode a thousand rows to give one."""
        table = self.read(())
        with write_errors(Path(tempfile.gettempdir())), tempfile.TemporaryFile() as file:
            with pa.ipc.new_stream(file, table.schema) as writer:
                writer.write_table(table)
            file.flush()
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return pa.ipc.open_stream(mapped, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()


@dataclass(frozen=True, eq=False)
class ShardRows:
    """The rows at `positions`, counted through all the shards. A `symmetric` relation's triples hold both ways.

    `hashes` are those that the build took of runs of whole shards, by the shards' paths and `symmetric`.
    """

    shards: Sequence[Shard]
    positions: np.ndarray
    hashes: Hashes
    symmetric: frozenset[str] = frozenset()

    @classmethod
    def of(cls, shards: Sequence[Shard], hashes: Hashes | None = None) -> Self:
        return cls(shards, np.arange(sum(shard.rows for shard in shards)), hashes or {})

    def __len__(self) -> int:
        return len(self.positions)

    def __iter__(self) -> Iterator[Row]:
        batches = (batch for table in self.tables() for batch in table.to_batches(_ROWS_DECODED_AT_ONCE))
        return (row for batch in batches for row in batch.to_pylist())

    def __getitem__(self, at: int) -> Row:
        number = int(self._shard_of(self.positions[at]))
        row = self.shards[number].unpacked.slice(self.positions[at] - self._starts[number], 1)
        return self._mirrored(row).to_pylist()[0]

    def select(self, rows: Sequence[int]) -> Self:
        return replace(self, positions=self.positions[np.asarray(rows, dtype=np.int64)])

    def tables(self, *columns: str) -> Iterator[pa.Table]:
        """The rows in order, a shard at a time, with at least these columns, or else with all."""
        if self.symmetric and any(name.startswith(("labels", "supported")) for name in columns):
            columns = (*columns, "labels", "supported")
        for shard, wanted in self._runs():
            table = shard.read(tuple(dict.fromkeys(columns)))
            yield self._mirrored(table if wanted is None else table.take(wanted))

    def counts(self, column: str) -> Counter[str]:
        """How often each value of a field such as `labels.r` stands."""
        total, (name, inner) = Counter[str](), column.split(".")
        for shard, wanted in self._runs():
            rows = ShardRows([shard], np.arange(shard.rows) if wanted is None else wanted, {}, self.symmetric)
            kept = shard.counts if wanted is None and not (self.symmetric and name == "labels") else {}
            if column not in kept:
                (values,) = rows.arrays(column)
                while pa.types.is_list(values.type):
                    values = values.flatten()
                found = values.field(inner).value_counts().to_pylist()
                kept[column] = Counter({entry["values"]: entry["counts"] for entry in found})
            total += kept[column]
        return total

    @property
    def known_sha256(self) -> str | None:
        runs = list(self._runs())
        if any(wanted is not None for _, wanted in runs):
            return None
        return self.hashes.get((tuple(shard.path for shard, _ in runs), self.symmetric))

    def arrays(self, column: str) -> Iterator[pa.Array]:
        """One column, a shard at a time. A dataset from before that column has none."""
        name = column.partition(".")[0]
        return (table[name].combine_chunks() for table in self.tables(column) if name in table.column_names)

    def place(self, at: int) -> str:
        number = int(self._shard_of(self.positions[at]))
        return f"{self.shards[number].path}: record {self.positions[at] - self._starts[number] + 1}"

    def _runs(self) -> Iterator[tuple[Shard, np.ndarray | None]]:
        """Each shard in turn, with the rows that are wanted of it, or None for all."""
        numbers = self._shard_of(self.positions)
        for start, stop in pairwise(np.flatnonzero(np.diff(numbers, prepend=-1, append=-1))):
            shard, wanted = self.shards[numbers[start]], self.positions[start:stop] - self._starts[numbers[start]]
            yield shard, None if np.array_equal(wanted, np.arange(shard.rows)) else wanted

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *(shard.rows for shard in self.shards)])

    def _shard_of(self, positions: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._starts, positions, "right") - 1

    def _mirrored(self, table: pa.Table) -> pa.Table:
        """Each row's labels, and then the mirror images that they lack, with the same marks of support."""
        if not self.symmetric or "labels" not in table.column_names:
            return table
        labels = table["labels"].combine_chunks()
        triples, rows = labels.flatten(), pc.list_parent_indices(labels)
        head, tail, relation = (triples.field(name) for name in "htr")

        def keys(*ends: pa.Array) -> pa.Array:
            return pc.binary_join_element_wise(*(part.cast(pa.string()) for part in (rows, *ends)), relation, " ")

        undirected = pc.is_in(relation, pa.array(self.symmetric, pa.string()))
        lacking = pc.and_not(undirected, pc.is_in(keys(tail, head), keys(head, tail)))
        mirrors = pa.StructArray.from_arrays([tail, head, relation, triples.field("evidence")], fields=triples.type)
        owners = np.concatenate([rows, rows.filter(lacking)])
        order = np.argsort(owners, kind="stable")
        offsets = pa.array(np.searchsorted(owners[order], np.arange(len(table) + 1)), pa.int32())
        for name in {"labels", "supported"}.intersection(table.column_names):
            column = table[name].combine_chunks()
            added = (mirrors if name == "labels" else column.flatten()).filter(lacking)
            items = pa.concat_arrays([column.flatten(), added]).take(order)
            mirrored = pa.ListArray.from_arrays(offsets, items, mask=column.is_null())
            table = table.set_column(table.column_names.index(name), name, mirrored)
        return table


class Sharded(Lazy[T]):
    """What `decode` makes of each of the `rows`."""

    def __init__(self, rows: ShardRows, decode: Callable[[Row], T]) -> None:
        super().__init__(lambda at: self._decoded(rows[at], at), range(len(rows)))
        self.rows = rows
        self._decode = decode

    def __iter__(self) -> Iterator[T]:
        return (self._decoded(row, at) for at, row in enumerate(self.rows))

    def select(self, positions: Sequence[int]) -> "Sharded[T]":
        return Sharded(self.rows.select(positions), self._decode)

    def both_ways(self, symmetric: frozenset[str]) -> "Sharded[T]":
        return Sharded(replace(self.rows, symmetric=symmetric), self._decode)

    def _decoded(self, row: Row, at: int) -> T:
        try:
            return self._decode(row)
        except InvalidRecord as error:
            raise RelcfError(f"{self.rows.place(at)} ({row['title']!r}), {error}\nBuild the dataset again.") from error


def built_document(row: Row) -> Document:
    """A row as a build wrote it, which needs none of the readers' lenience."""
    entities = tuple(
        tuple(Mention(m["name"], m["sent_id"], m["pos"][0], m["pos"][1], m["type"]) for m in entity)
        for entity in row["vertexSet"]
    )
    labels = row["labels"]
    triples = None if labels is None else tuple(Triple(t["h"], t["t"], t["r"], tuple(t["evidence"])) for t in labels)
    return Document(row["title"], tuple(map(tuple, row["sents"])), entities, triples, row.get("text"))
