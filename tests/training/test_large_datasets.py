import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

import relcf
from relcf._support import spool
from relcf._support.files import file_sha256
from relcf.dataset import loading
from relcf.dataset.loading import load
from relcf.formats import shards
from relcf.formats.shards import Sharded
from relcf.training import fine_tuning
from relcf.training.trainer import Trainer
from tests.training.conftest import weights


@pytest.fixture
def make_large(monkeypatch):
    """From then on, more than five rows are many."""

    def make():
        monkeypatch.setattr(spool, "IN_MEMORY", 5)
        monkeypatch.setattr(spool, "_BATCH", 7)

    return make


def assert_same(found, expected):
    assert (found.training, found.scores) == (expected.training, expected.scores)
    assert all(torch.equal(weight, weights(expected)[name]) for name, weight in weights(found).items())


@pytest.mark.parametrize("kept_in", ["shards", "a spool"])
def test_a_large_dataset_trains_and_audits_as_a_small_one(built_sample, train, tmp_path, make_large, kept_in):
    data = built_sample if kept_in == "shards" else dict(load(built_sample, config="mixed").tables)

    def run(name):
        finished = train(data, name, paired=True, mask_entities=True, validation_share=0.1, max_steps=6)
        return finished, relcf.audit(finished, data, limit=8, output_dir=tmp_path / f"{name}-audit")

    expected, expected_audit = run("memory")
    make_large()
    split = load(data, config="mixed" if kept_in == "shards" else None).split("train")
    assert all(map(spool.is_on_disk, (split.records, split.links, split.text, split.factual_records())))
    assert isinstance(split.records, Sharded) == (kept_in == "shards")
    found, audit = run("disk")

    assert_same(found, expected)
    assert audit.model_dump(exclude={"extractor"}) == expected_audit.model_dump(exclude={"extractor"})


def test_a_run_decodes_only_the_rows_that_it_trains_on(built_sample, train, make_large, monkeypatch):
    def decode(row):
        decoded.add(row["id"])
        return shards.built_document(row)

    decoded = set()
    make_large()
    monkeypatch.setattr(loading, "built_document", decode)
    train(built_sample, paired=True, max_steps=2, test_split="none", validation_split=None)
    assert len({id for id in decoded if id.startswith("train")}) == 3  # One alone, and then a pair.


def test_a_run_that_began_on_decoded_rows_resumes_in_shards(built_sample, train, make_large, monkeypatch):
    options = {"paired": True, "max_steps": 4, "save_every": 1, "test_split": "none"}
    expected, step = train(built_sample, "whole", **options), Trainer._step
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Trainer, "_step", lambda self, n: 1 / 0 if n == 3 else step(self, n))
        train(built_sample, **options)
    make_large()
    assert_same(train(built_sample, resume=True, **options), expected)


def test_a_gpu_is_fitted_to_the_largest_rows_without_marking_all(built_sample, train, make_large, monkeypatch):
    def fit_batch(model, examples, **_):
        largest.append((max(len(example.ids) for example in examples), max(map(model.n_decisions, examples))))
        return 1

    largest = []
    monkeypatch.setattr(fine_tuning, "free_bytes", lambda device: 2**30)
    monkeypatch.setattr(fine_tuning, "fit_batch", fit_batch)
    train(built_sample, "memory", config="mixed", max_steps=1, test_split="none")
    make_large()
    train(built_sample, "disk", config="mixed", max_steps=1, test_split="none")
    assert largest[0] == largest[1]


@pytest.mark.parametrize("rehashed", [False, True])
def test_a_bad_row_gets_one_clear_error(built_sample, train, tmp_path, make_large, rehashed):
    """An edited file is read whole before training. Under a manifest that was edited to match, the row's turn comes."""
    folder = Path(shutil.copytree(built_sample, tmp_path / "copy"))
    (file,) = folder.glob("data/factual-train-*")
    table, old = pq.read_table(file), file_sha256(file)
    rows = table.to_pylist()
    rows[2]["labels"][0]["h"] = 99
    pq.write_table(pa.Table.from_pylist(rows, table.schema), file)
    if rehashed:
        manifest = folder / "manifest.json"
        manifest.write_text(manifest.read_text("utf-8").replace(old, file_sha256(file)), "utf-8")
    make_large()
    with pytest.raises(relcf.RelcfError, match=r"record 3 \(.*\), labels\[0\].h: 99 is out of range"):
        train(folder, epochs=1, test_split="none")
