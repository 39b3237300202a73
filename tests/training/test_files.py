"""Training and prediction destroy no file."""

import os
import shutil
from contextlib import contextmanager

import pytest

import relcf
from relcf import RelcfError
from relcf.models import from_pretrained
from relcf.training.checkpoints import Checkpoints
from relcf.training.trainer import Trainer
from tests.training.conftest import sentence_rows

resource = pytest.importorskip("resource")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def plant(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine", encoding="utf-8")


@contextmanager
def files_of_at_most(size):
    """The system refuses to write more, as it does on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture
def stopped(train, sentences, monkeypatch, tmp_path):
    """A run that was stopped after its first checkpoint."""
    save = Checkpoints.save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoints, "save", save_and_stop)
        train(sentences)
    return tmp_path / "run"


def test_the_users_files_and_inputs_in_the_checkpoint_folder_are_kept(train, sentences, encoder, tmp_path):
    folder = tmp_path / "run" / "checkpoint"
    plant(folder, "notes.txt", "best.safetensors", "old/weights-1.safetensors")
    inputs = shutil.copytree(sentences, folder / "data"), shutil.copytree(encoder, folder / "encoder")
    before = contents(folder)
    train(inputs[0], encoder=str(inputs[1]))
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["checkpoint/weights-1.safetensors", "model/config.json", "predictions/test.txt"])
def test_a_new_run_is_refused_where_it_would_overwrite(train, sentences, tmp_path, name):
    plant(tmp_path / "run", name)
    with pytest.raises(RelcfError, match="would be overwritten"):
        train(sentences, resume=True)
    assert contents(tmp_path / "run") == {tmp_path / "run" / name: b"mine"}


def test_files_put_into_a_stopped_run_are_kept(train, sentences, stopped):
    harmless = ("checkpoint/weights-99.safetensors", "model/notes.txt")
    plant(stopped, *harmless, "model/config.json", "predictions/test.txt", "checkpoint/.adam-2.safetensors.ab.partial")
    for name in ("model/config.json", "predictions/test.txt"):
        with pytest.raises(RelcfError, match=f"{name} would be overwritten"):
            train(sentences, resume=True)
        assert (stopped / name).read_bytes() == b"mine"
        (stopped / name).unlink()
    assert train(sentences, resume=True).scores == train(sentences, "other").scores
    assert all((stopped / name).read_bytes() == b"mine" for name in harmless)
    assert len(list((stopped / "checkpoint").iterdir())) == 1


def test_a_full_disk_is_one_error_and_loses_nothing(train, sentences, stopped, monkeypatch):
    before = contents(stopped)
    with pytest.raises(RelcfError, match=r"weights-2\.safetensors could not be written"), files_of_at_most(20_000):
        train(sentences, resume=True)
    assert contents(stopped) == before

    fit, limit = Trainer.fit, files_of_at_most(20_000)
    with monkeypatch.context() as patch, pytest.raises(RelcfError, match="model could not be saved"):
        patch.setattr(Trainer, "fit", lambda *args, **options: (fit(*args, **options), limit.__enter__())[0])
        try:
            train(sentences, resume=True)
        finally:
            limit.__exit__(None, None, None)
    assert not contents(stopped / "model")
    assert train(sentences, resume=True).scores == train(sentences, "other").scores

    model, before = from_pretrained(stopped), contents(stopped)
    with pytest.raises(RelcfError, match="model could not be saved"), files_of_at_most(20_000):
        model.save_pretrained(stopped / "model")
    assert contents(stopped) == before


def test_predict_writes_through_links_and_pipes_and_never_over_the_run(train, sentences, tmp_path):
    run, rows = train(sentences).folder, sentence_rows(range(9))
    expected, before = (run / "predictions" / "test.txt").read_bytes(), contents(run)
    (tmp_path / "trap").symlink_to(run / "metrics.json")
    for model, output in [(run, tmp_path / "trap"), (run / "model", run / "model" / "config.json")] + [
        (run, path) for path in before
    ]:
        with pytest.raises(RelcfError, match="is part of the input"):
            relcf.predict(model, input=rows, output=output)
    assert contents(run) == before

    plant(run, "answers.txt")
    (tmp_path / "link").symlink_to(run / "answers.txt")
    with pytest.raises(RelcfError, match="was not written by relcf"):
        relcf.predict(run, input=rows, output=tmp_path / "link")
    (run / "answers.txt").unlink()
    relcf.predict(run, input=rows, output=tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and (run / "answers.txt").read_bytes() == expected

    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        relcf.predict(run, input=rows, output=tmp_path / "pipe")
        assert pipe.read() == expected


def test_two_runs_cannot_train_in_one_folder(train, documents, monkeypatch):
    step = Trainer._step

    def meanwhile(self, number):
        with pytest.raises(RelcfError, match="Another run is training in"):
            train(documents, max_steps=1, resume=True)
        return step(self, number)

    monkeypatch.setattr(Trainer, "_step", meanwhile)
    run = train(documents, max_steps=1)
    assert sorted(path.name for path in run.folder.iterdir()) == ["metrics.json", "model", "predictions"]
