"""A built dataset, opened for reading."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq

from relcf import formats
from relcf._support import spool
from relcf._support.files import file_sha256
from relcf._support.spool import Spool, by_position, joined
from relcf.dataset.manifest import MANIFEST, Manifest
from relcf.dataset.staging import current_manifest
from relcf.errors import RelcfError, suggest
from relcf.formats.rows import open_parquet
from relcf.formats.shards import Shard, Sharded, ShardRows, built_document
from relcf.formats.totals import records_sha256
from relcf.methods.counterfactuals import Counterfactual, Origin, Splits
from relcf.methods.rows import Row, counterfactual_of
from relcf.records import Record

_BULK = ("sents", "vertexSet", "labels", "text")


def stays_in_shards(manifest: Manifest, config: str, split: str) -> bool:
    """Whether a split is left unread until its rows are used. The pairs of other methods must be checked."""
    is_covered = manifest.task == "documents" and manifest.recipe["method"] == "covered"
    return is_covered and manifest.rows(config, split) > spool.IN_MEMORY


class DataFiles(ABC):
    """A manifest and the files that it lists, in a folder or in memory."""

    manifest: Manifest

    @abstractmethod
    def read(self, name: str) -> bytes: ...

    def splits(self, config: str) -> dict[str, list[str]]:
        """Each split of a config, with its files."""
        if config not in self.manifest.configs:
            raise RelcfError(f"{self} has no config {config!r}. {suggest(config, self.manifest.configs)}")
        return self.manifest.configs[config]

    def stream(self, config: str, split: str) -> Iterator[Row]:
        if split not in (splits := self.splits(config)):
            raise RelcfError(f"{self} has no split {split!r} in {config}. It has: {', '.join(splits)}.")
        batches = (batch for name in splits[split] for batch in self.parquet(name).iter_batches(100))
        return (row for batch in batches for row in batch.to_pylist())

    def rows(self, config: str, split: str) -> list[Row]:
        return list(self.stream(config, split))

    def parquet(self, name: str) -> pq.ParquetFile:
        # From bytes: they are checked against the manifest, and Arrow cannot open every path in every locale.
        return open_parquet(self.read(name))

    def rejects(self) -> list[Row]:
        """Each has `split`, `position`, `variant`, `id`, `reason`, `detail`, `attempt`, `relation` and `reply`."""
        return [json.loads(line) for line in self.read(self.manifest.rejects).splitlines()]

    def counterfactuals(self) -> tuple[Splits[Record], Sequence[Counterfactual]]:
        """The dataset as its method saw it: the factual splits, and the counterfactuals that were kept."""
        factual = {split: self._read("factual", split) for split in self.manifest.inputs}

        def kept(split: str) -> Sequence[Counterfactual]:
            records, rows = self._read("cf-only", split)
            originals = factual[Origin.of(split, 0).split][1] if self.manifest.task == "sentences" else ()
            positions = {row["id"]: i for i, row in enumerate(originals)}

            def made(at: int) -> Counterfactual:
                row = rows[at]
                position = row["original_doc_id"] if "original_doc_id" in row else positions[row["original_id"]]
                return counterfactual_of(records[at], row, Origin.of(split, position))

            return by_position(made, records)

        splits = (split for split, counts in self.manifest.counts.items() if counts.kept)
        return {split: records for split, (records, _) in factual.items()}, joined(map(kept, splits))

    def _read(self, config: str, split: str) -> tuple[Sequence[Record], Sequence[Row]]:
        """A split's records, and its rows without a document's bulk. Both lie on disk if they are many."""
        corpus = formats.read_rows(self.stream(config, split), name=split, labels=self.manifest.labels)
        if invalid := next((problem for problem in corpus.problems if problem.invalid), None):
            raise RelcfError(f"{invalid}\nBuild {self} again.")
        rows = ({column: row[column] for column in row if column not in _BULK} for row in self.stream(config, split))
        return corpus.records, Spool[Row]().of(rows)


@dataclass(frozen=True)
class Release(DataFiles):
    """A built folder."""

    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: str | Path) -> "Release":
        manifest = current_manifest(Path(folder))
        if manifest is None:
            raise RelcfError(f"{folder} has no {MANIFEST}, so it is not a built dataset. Run `relcf build` first.")
        return cls(Path(folder), manifest)

    def __str__(self) -> str:
        return str(self.folder)

    def read(self, name: str) -> bytes:
        if not self._is_whole(name):
            raise RelcfError(f"{self.folder / name} is missing or differs from {MANIFEST}. Build the dataset again.")
        return (self.folder / name).read_bytes()

    def shard_rows(self, config: str) -> dict[str, ShardRows]:
        """Each split of a config, unread. The caller has seen to it that the files are whole."""
        manifest, symmetric = self.manifest, frozenset(self.manifest.symmetric)
        shards = {name: Shard(self.folder / name, file.rows or 0) for name, file in manifest.files.items()}
        hashes = {
            (tuple(self.folder / name for name in manifest.configs[hashed][split]), symmetric): sha256
            for hashed, splits in manifest.row_hashes.items()
            for split, sha256 in splits.items()
        }
        splits = self.splits(config)
        return {split: ShardRows.of([shards[name] for name in names], hashes) for split, names in splits.items()}

    def row_hashes(self) -> dict[str, dict[str, str]]:
        """For the manifest: the hash of each large training split, which every run would otherwise wait for."""
        hashes: dict[str, dict[str, str]] = {}
        for config in ("factual", "cf-only"):
            for split, rows in self.shard_rows(config).items():
                if split.startswith("train") and stays_in_shards(self.manifest, config, split):
                    documents = Sharded(rows, built_document).both_ways(frozenset(self.manifest.symmetric))
                    hashes.setdefault(config, {})[split] = records_sha256(documents)
        return hashes

    def damaged_files(self) -> list[str]:
        """The files that are missing, or that differ from what the build wrote."""
        return [name for name in self.manifest.files if not self._is_whole(name)]

    def _is_whole(self, name: str) -> bool:
        path, file = self.folder / name, self.manifest.files.get(name)
        return file is not None and path.is_file() and file_sha256(path) == file.sha256
