import json
from itertools import count

import pytest
import torch

from relcf import RelcfError
from relcf.training import checkpoints, recipes
from tests.training.conftest import document_rows, weights, write_dataset


@pytest.fixture
def interrupted(train, monkeypatch):
    """Train, and stop just before the checkpoint file with this number is written. The first checkpoint has four."""

    def run(at_write, dataset, **options):
        writes, write_whole = count(1), checkpoints.write_whole

        def write_or_stop(path, content):
            if next(writes) == at_write:
                raise KeyboardInterrupt
            write_whole(path, content)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(checkpoints, "write_whole", write_or_stop)
            train(dataset, **options)

    return run


@pytest.mark.parametrize(("task", "muon"), [("documents", False), ("documents", True), ("sentences", False)])
def test_a_run_stopped_again_and_again_ends_as_an_undisturbed_one(train, interrupted, request, monkeypatch, task, muon):
    monkeypatch.setattr(recipes, "_MUON_FROM_ROWS", 7 if muon else 8)
    dataset = request.getfixturevalue(task)
    options = {"epochs": 3, "batch_size": 2, "accumulation": 1, "save_every": 3, "resume": True}
    for at_write in (1, 3, 4, 5, 6, 7):
        interrupted(at_write, dataset, **options)
    resumed, undisturbed = train(dataset, **options), train(dataset, "other", **options)
    torch.testing.assert_close(weights(resumed), weights(undisturbed), atol=0, rtol=0)
    assert resumed.training == undisturbed.training and resumed.training.settings.muon == muon


def test_changed_settings_or_data_are_refused_and_the_checkpoint_is_kept(train, interrupted, tmp_path):
    data = write_dataset(tmp_path / "data", train=document_rows(range(3)))
    interrupted(5, data)
    before = {path: path.read_bytes() for path in (tmp_path / "run" / "checkpoint").iterdir()}
    assert {path.suffix for path in before} == {".json", ".safetensors"}

    with pytest.raises(RelcfError, match="Add `resume`"):
        train(data)
    with pytest.raises(RelcfError, match=r"settings\.epochs: was 2, is now 3"):
        train(data, resume=True, epochs=3)
    (tmp_path / "moved").mkdir()
    with pytest.raises(RelcfError, match=r"train\.sha256: was"):
        train(write_dataset(tmp_path / "moved" / "data", train=document_rows(range(1, 4))), resume=True)
    assert {path: path.read_bytes() for path in (tmp_path / "run" / "checkpoint").iterdir()} == before


def test_a_run_of_an_earlier_format_keeps_its_settings(train, interrupted, documents, tmp_path, monkeypatch):
    expected = train(documents, "other")
    interrupted(5, documents)
    monkeypatch.setattr(recipes, "_MUON_FROM_ROWS", 1)
    with pytest.raises(RelcfError, match=r"settings\.muon: was False"):
        train(documents, resume=True)
    state = tmp_path / "run" / "checkpoint" / "state.json"
    state.write_text(state.read_text("utf-8").replace('"format_version": 3', '"format_version": 2'), "utf-8")
    with pytest.raises(RelcfError, match=r"settings\.epochs: was 2, is now 3"):
        train(documents, resume=True, epochs=3)
    torch.testing.assert_close(weights(train(documents, resume=True)), weights(expected), atol=0, rtol=0)


def test_a_damaged_or_newer_checkpoint_is_explained(train, interrupted, documents, tmp_path):
    interrupted(5, documents)
    folder = tmp_path / "run" / "checkpoint"
    (folder / "adam-7.safetensors").write_bytes(b"cut short")
    with pytest.raises(RelcfError, match=r"adam-7\.safetensors is missing or damaged"):
        train(documents, resume=True)
    (folder / "state.json").write_text(json.dumps({"plan": {"format_version": 4}}), encoding="utf-8")
    with pytest.raises(RelcfError, match="Upgrade relcf"):
        train(documents, resume=True)


def test_a_finished_run_is_reported_and_never_overwritten(train, sentences):
    run = train(sentences)
    written = (run.folder / "model" / "head.safetensors").stat().st_mtime_ns
    assert train(sentences, resume=True) == run
    with pytest.raises(RelcfError, match="seed: was 0, is now 1"):
        train(sentences, resume=True, seed=1)
    (run.folder / "metrics.json").unlink()
    with pytest.raises(RelcfError, match="would be overwritten"):
        train(sentences, resume=True)
    assert (run.folder / "model" / "head.safetensors").stat().st_mtime_ns == written


def test_a_finished_runs_scores_are_never_given_for_other_test_data(train):
    rows = {"train": document_rows(range(3)), "test": document_rows([3, 4]), "exam": document_rows([5])}
    run = train(rows)
    assert train(rows, resume=True) == run
    blind = [row | {"labels": None} for row in rows["test"]]
    for data, split, change in (
        (rows | {"test": document_rows([3, 5])}, None, r"test\.sha256: was"),
        (rows | {"test": blind}, None, r"test\.rows: was 2, is now None"),
        (rows, "exam", r"test\.split: was test, is now exam"),
        (rows, "none", r"test\.split: was test, is now None"),
    ):
        with pytest.raises(RelcfError, match=change):
            train(data, resume=True, test_split=split)
    train(rows, "unscored", test_split="none")
    with pytest.raises(RelcfError, match=r"test\.split: was None, is now test"):
        train(rows, "unscored", resume=True)
