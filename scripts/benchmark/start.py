"""How soon paired training starts on a large dataset, which is made by repeating the rows of a small real build."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import relcf
from relcf._support.files import write_whole
from relcf.dataset.manifest import Counts, File
from relcf.dataset.release import Release
from relcf.dataset.result import install
from relcf.dataset.staging import staging
from relcf.dataset.writing import SHARD_ROWS, _configs, _parquet
from scripts.benchmark.builds import command_usage, redocred

_ORIGINALS = (12_500, 100_000)


def three_steps_on_a_large_dataset(data: Path, work: Path) -> Iterator[str]:
    small = Release.open(relcf.build(work / "small", train=redocred(data)[0], cache_dir=work).folder)
    for originals in _ORIGINALS:
        folder = work / str(originals)
        tile(small, folder / "data", originals // small.manifest.inputs["train"].used)
        options = ("--paired", "--recipe", "small", "--max-steps", "3", "--output-dir", folder / "run")
        usage = command_usage("train", "--dataset", folder / "data", *options)
        yield f"{originals:,} originals and {len(small.manifest.counts)} variants: {usage}"


def tile(small: Release, folder: Path, copies: int) -> None:
    """Write a dataset with that many copies of a build's training rows, each under new ids and titles."""
    source, files = small.manifest.inputs["train"], dict[str, File]()

    def write(stem: str, suffix: str, content: bytes, rows: int) -> str:
        sha256 = hashlib.sha256(content).hexdigest()
        name = f"data/{stem}-{sha256[:12]}.{suffix}"
        write_whole(stage / name, content)
        files[name] = File(sha256=sha256, rows=rows)
        return name

    def shards(stem: str, config: str, split: str) -> list[str]:
        rows = pa.concat_tables(pq.read_table(small.folder / name) for name in small.splits(config)[split])
        table = pa.concat_tables(_moved(rows, copy * source.used) for copy in range(copies))
        parts = (table[start : start + SHARD_ROWS] for start in range(0, len(table), SHARD_ROWS))
        return [write(stem, "parquet", _parquet(part), len(part)) for part in parts]

    with staging(folder) as stage:
        counts = small.manifest.counts
        edited = {split: shards(f"cf-{split}", "cf-only", split) for split in counts}
        fields = {
            "inputs": {"train": source.model_copy(update={"rows": copies * source.rows, "used": copies * source.used})},
            "counts": {split: _repeated(one, copies) for split, one in counts.items()},
            "configs": _configs({"train": shards("factual-train", "factual", "train")}, edited),
            "rejects": write("rejects", "jsonl", b"", 0),
        }
        install(stage, small.manifest.model_copy(update=fields | {"files": files}), "")


def _moved(rows: pa.Table, offset: int) -> pa.Table:
    """The rows as if their originals stood `offset` places further on."""
    places = pc.add(rows["original_doc_id"], offset)
    marks = pc.replace_substring_regex(rows["id"], r"^train-\d+", "")
    columns = {
        "original_doc_id": places,
        "id": pc.binary_join_element_wise("train-", places.cast(pa.string()), marks, ""),
        "title": pc.binary_join_element_wise(str(offset), rows["title"], " "),
    }
    return pa.table({name: columns.get(name, rows[name]) for name in rows.column_names}, rows.schema)


def _repeated(counts: Counts, copies: int) -> Counts:
    """The rejects are not repeated."""
    kept = counts.model_dump(exclude={"rejected"})
    return Counts(rejected={}, **{name: copies * count for name, count in kept.items()})
