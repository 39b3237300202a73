"""However the work is divided, the rows are the same."""

import json
import os
import signal
import sys
from contextlib import nullcontext

import pytest
from datasets import load_dataset

import relcf
from relcf import formats
from relcf._support import parallel, spool
from relcf._support.files import default_cache_dir
from relcf.backends.embedding import vectors
from relcf.cli import app
from relcf.dataset import writing
from relcf.dataset.release import Release
from relcf.methods.covered import blocks, pool, shortlist
from tests.launching import launch_two

SMALL_BLOCKS = (
    "from relcf.methods.covered import blocks; blocks.BLOCK_DOCUMENTS = 15; from relcf.cli import main; main()"
)


def all_rows(folder):
    release = Release.open(folder)
    return {(c, s): release.rows(c, s) for c, splits in release.manifest.configs.items() for s in splits}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks workers")
def test_workers_and_launched_processes_write_the_files_of_one_process(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_DOCUMENTS", 15)
    for cores in (1, 3):
        monkeypatch.setattr(parallel, "cores", lambda cores=cores: cores)
        relcf.build(tmp_path / str(cores) / "cf", sample=True, variants=2)
    (tmp_path / "builder.py").write_text(SMALL_BLOCKS)
    options = ["--sample", "--variants", "2", "--cache-dir", tmp_path / "cold"]
    done = launch_two(tmp_path / "builder.py", "build", tmp_path / "launched/cf", *options)
    assert done.stdout.count("Built ") == done.stderr.count("Swapping train") == 1

    one, *others = (Release.open(tmp_path / name / "cf") for name in ("1", "3", "launched"))
    assert one.manifest.inputs["train"].used > 2 * blocks.BLOCK_DOCUMENTS
    assert all(other.manifest == one.manifest and not other.damaged_files() for other in others)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks workers")
def test_a_killed_worker_stops_the_work_with_a_message(monkeypatch):
    def work(item):
        return os.kill(os.getpid(), signal.SIGKILL) if item == 3 else bytes(5_000_000)

    monkeypatch.setattr(parallel, "cores", lambda: 2)
    killed = pytest.raises(relcf.RelcfError, match="A worker process died")
    with killed, parallel.mapping(work, range(6)) as results:
        list(results)


def test_launched_processes_share_a_local_models_sentences(tmp_path):
    recipe = '[pspc]\nmodel = "HuggingFaceTB/SmolLM2-135M-Instruct"\nverify = false\n'
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "recipe.toml").write_text(recipe)
    (tmp_path / "builder.py").write_text(SMALL_BLOCKS)
    relcf.build(tmp_path / "one", sample=True, method="pspc", limit=5)
    options = ["--sample", "--method", "pspc", "--limit", "5", "--cache-dir", tmp_path / "cold"]
    launch_two(tmp_path / "builder.py", "build", tmp_path / "two", *options)
    one, two = ([row["sentence"] for row in all_rows(tmp_path / name)["cf-only", "train"]] for name in ("one", "two"))
    assert one == two and len(one) > 1


def test_shards_in_and_out_hold_the_rows_of_whole_files(sample_rows, tmp_path, monkeypatch):
    rows = sample_rows["train"]
    (tmp_path / "whole.json").write_text(json.dumps(rows))
    (tmp_path / ".part-0.json").write_text("an editor's backup")
    for number, start in enumerate(range(0, len(rows), 3)):
        (tmp_path / f"part-{number}.json").write_text(json.dumps(rows[start : start + 3]))
    assert number > 10
    relcf.build(tmp_path / "whole", train=tmp_path / "whole.json", variants=2)
    monkeypatch.setattr(writing, "SHARD_ROWS", 7)
    relcf.build(tmp_path / "sharded", train=tmp_path / "*part-*.json", variants=2)

    whole, manifest = all_rows(tmp_path / "whole"), Release.open(tmp_path / "sharded").manifest
    assert all_rows(tmp_path / "sharded") == whole
    assert max(file.rows for name, file in manifest.files.items() if name.endswith(".parquet")) == 7
    loaded = load_dataset(str(tmp_path / "sharded"), "mixed", split="train_v2", cache_dir=str(tmp_path / "datasets"))
    assert loaded.to_list() == whole["mixed", "train_v2"]
    assert relcf.check(tmp_path / "sharded").ok


@pytest.mark.parametrize("preset", ["default", "published"])
def test_a_corpus_on_disk_gives_the_files_of_one_in_memory(preset, sample_rows, tmp_path, monkeypatch):
    # One label is spelt otherwise in test, and one document stands in both splits.
    test = json.loads(json.dumps(sample_rows["test"] + sample_rows["train"][:1]).replace('"P17"', '"p17"'))
    options = {"train": sample_rows["train"], "test": test, "variants": 2, "limit": 60, "preset": preset}
    options |= {"encoder": "sentence-transformers/all-MiniLM-L6-v2", "precision": "int8"}
    monkeypatch.setattr(blocks, "BLOCK_DOCUMENTS", 40)
    monkeypatch.setattr(writing, "SHARD_ROWS", 50)
    checked = relcf.check(relcf.build(tmp_path / "memory/cf", **options).folder)
    for module, name, value in ((spool, "IN_MEMORY", 5), (spool, "_BATCH", 7), (vectors, "MAPPED_BYTES", 0)):
        monkeypatch.setattr(module, name, value)
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    monkeypatch.setattr(parallel, "_CHUNK", 25)
    assert spool.is_on_disk(formats.read(test).records)
    relcf.build(tmp_path / "disk/cf", **options)
    in_memory, on_disk = (Release.open(tmp_path / name / "cf").manifest for name in ("memory", "disk"))
    assert on_disk.row_hashes and on_disk.model_copy(update={"row_hashes": {}}) == in_memory
    assert in_memory.inputs["test"].warnings["respelt label"]
    assert relcf.check(tmp_path / "disk/cf").problems == checked.problems
    assert bool(checked.problems) == (preset == "published")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"train": "index", "test": "exact"}),
        ({"search": "exact"}, {"train": "exact", "test": "exact"}),
        ({"search": "index"}, {"train": "index", "test": "index"}),
        (
            {"preset": "paper", "min_context_similarity": 0},
            {"train": "exact", "test": "exact"},
        ),
    ],
)
def test_the_manifest_says_which_search_a_pool_got(options, expected, sample_rows, tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "EXACT_UP_TO", 150)
    monkeypatch.setattr(shortlist, "SCANNED", 8)
    monkeypatch.setattr(shortlist, "_CROWD", 4)
    options |= {"encoder": "sentence-transformers/all-MiniLM-L6-v2", "precision": "int8", "variants": 1}
    built = relcf.build(tmp_path, train=sample_rows["train"], test=sample_rows["test"][:10], **options)
    assert Release.open(tmp_path).manifest.details["search"] == expected
    assert "preset" in options or (relcf.check(tmp_path).ok and built.kept["train"] > 0.8 * len(sample_rows["train"]))


def test_a_stopped_build_goes_on_from_its_finished_blocks(sample_rows, tmp_path, monkeypatch, call):
    monkeypatch.setattr(blocks, "BLOCK_DOCUMENTS", 8)
    swap_block = blocks._swap_block
    swapped = []
    stored = default_cache_dir() / "blocks"

    def build(name, stop_at=None, rows=sample_rows["train"][:48], **options):
        def counted(block, *arguments):
            if block.start == stop_at:
                raise KeyboardInterrupt
            swapped.append(block.start)
            return swap_block(block, *arguments)

        swapped.clear()
        monkeypatch.setattr(blocks, "_swap_block", counted)
        with pytest.raises(KeyboardInterrupt) if stop_at is not None else nullcontext():
            relcf.build(tmp_path / name / "cf", train=rows, variants=2, **options)
        return list(swapped)

    monkeypatch.setattr(parallel, "cores", lambda: 1)
    assert build("whole") == [0, 8, 16, 24, 32, 40] and not list(stored.iterdir())
    assert build("stopped", stop_at=24) == [0, 8, 16]
    (damaged,) = stored.glob("*-train-8-16.*")
    damaged.write_bytes(damaged.read_bytes()[:-9])
    # Another seed, setting or corpus takes none of them.
    assert build("other", stop_at=8, seed=1) == build("other", stop_at=8, best=2) == [0]
    assert build("other", stop_at=8, rows=[*sample_rows["train"][:47], sample_rows["test"][0]]) == [0]
    assert build("stopped") == [8, 24, 32, 40]
    assert Release.open(tmp_path / "stopped/cf").manifest == Release.open(tmp_path / "whole/cf").manifest

    (tmp_path / "cache").mkdir()
    stored.rename(tmp_path / "cache/blocks")
    assert "3 finished blocks" in call(app, "cache", "--cache-dir", tmp_path / "cache", "--clear")[1]
    assert not list((tmp_path / "cache/blocks").iterdir())


def test_a_build_that_embeds_nothing_needs_no_cache(sample_rows, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(blocks, "BLOCK_DOCUMENTS", 2)
    (tmp_path / "file").touch()
    names = [{"name": f"Orla {letter}enwick", "type": "PER"} for letter in "BDFKP"]
    method = relcf.Covered(names=names, variants=1, min_affected=0, cache_dir=tmp_path / "file/cache")
    assert method.generate(train=sample_rows["train"][:12]).kept["train"]
    assert "starts again if it is stopped" in caplog.text


def test_a_bad_shard_or_pattern_is_named(sample_rows, tmp_path):
    with pytest.raises(relcf.RelcfError, match=r"No file matches .*part-\*\.json"):
        relcf.build(tmp_path / "cf", train=tmp_path / "part-*.json")
    (tmp_path / "part-1.json").write_text(json.dumps(sample_rows["train"]))
    (tmp_path / "part-2.json").write_text(json.dumps([sample_rows["test"][0] | {"sents": []}]))
    with pytest.raises(relcf.RelcfError, match=r"part-2\.json: record 1 "):
        relcf.build(tmp_path / "cf", train=tmp_path / "part-*.json")


def test_the_cache_is_listed_and_cleared_but_replies_stay(tmp_path, call):
    def cache(*options):
        status, out, error = call(app, "cache", "--cache-dir", tmp_path / "cache", *options)
        return status, out + error

    relcf.build(tmp_path / "cf", sample=True, limit=20, variants=1, precision="int8", cache_dir=tmp_path / "cache")
    (tmp_path / "cache/replies.sqlite").write_text("paid for")
    assert all(words in cache()[1] for words in ("all-MiniLM-L6-v2", "int8", "replies.sqlite"))
    assert cache("--clear", "--encoder", "another")[0] == 1
    assert "all-MiniLM-L6-v2" in cache("--clear")[1]
    assert "no embeddings" in cache()[1]
    assert (tmp_path / "cache/replies.sqlite").read_text() == "paid for"
