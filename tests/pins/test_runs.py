"""Run folders and saved models that earlier versions wrote."""

import json

import pytest

import relcf
from relcf.models import from_pretrained
from tests.pins import pinned
from tests.pins.pinned import FIXTURES, LATER_RUNS, RUNS, assert_holds, read_json

PREDICTIONS = {
    (path.parent / run).relative_to(FIXTURES).as_posix(): predictions
    for path in sorted(FIXTURES.rglob("predictions.json"))
    for run, predictions in read_json(path).items()
}


def without_interval(figures):
    return {key: value for key, value in figures.items() if key != "consistency_interval"}


def recorded(run):
    """A finished run's scores and its account of the training, without prose, intervals and version numbers."""
    scores = json.loads((FIXTURES / run / "metrics.json").read_bytes(), object_hook=without_interval)
    training = scores.pop("training")
    del scores["format_version"], scores["metric"], scores["counterfactual"]["metric"]
    del training["format_version"], training["libraries"], training["device"]
    return scores, training


def mark_history(run):
    """Change a checkpoint's first loss. Training from the start would end the same way, but without this mark."""
    state = run / "checkpoint" / "state.json"
    first_loss = read_json(state)["history"][0]["loss"]
    state.write_text(state.read_text(encoding="utf-8").replace(repr(first_loss), "1234.5", 1), encoding="utf-8")
    return read_json(state)["history"]


@pytest.mark.parametrize("run", PREDICTIONS)
def test_an_old_model_gives_the_same_predictions_and_so_does_its_copy(run, old):
    task = "sentences" if "sentences" in run else "documents"
    assert pinned.predict(old, task, run) == PREDICTIONS[run]
    from_pretrained(old / run / "model").save_pretrained(old / "copy")
    assert pinned.predict(old, task, "copy") == PREDICTIONS[run]


@pytest.mark.parametrize("task", RUNS)
def test_old_predictions_get_the_same_scores(task, old):
    assert_holds(pinned.score(old, task), recorded(f"finished-{task}")[0])


@pytest.mark.parametrize("task", RUNS)
def test_resuming_a_finished_run_returns_its_scores_and_trains_nothing(task, old):
    weights = old / f"finished-{task}" / "model" / "head.safetensors"
    written = weights.stat().st_mtime_ns
    run = pinned.train(old, task, f"finished-{task}", resume=True)
    assert_holds([run.scores, run.training], list(recorded(f"finished-{task}")))
    assert weights.stat().st_mtime_ns == written
    with pytest.raises(relcf.RelcfError, match="seed"):
        pinned.train(old, task, f"finished-{task}", resume=True, seed=1)


@pytest.mark.parametrize("task", RUNS)
def test_a_stopped_run_ends_as_the_finished_one(task, old):
    scores, training = recorded(f"finished-{task}")
    training["history"][0]["loss"] = mark_history(old / f"stopped-{task}")[0]["loss"]
    if task == "sentences":
        del training["history"][-1]["loss"]  # R-BERT's head has dropout, whose masks differ between CPUs.

    run = pinned.train(old, task, f"stopped-{task}", resume=True)
    assert_holds([run.scores, run.training], [scores, training])
    assert_holds(read_json(run.folder / "metrics.json"), scores | {"training": training})
    assert pinned.predict(old, task, f"stopped-{task}") == PREDICTIONS[f"finished-{task}"]


@pytest.mark.parametrize("name", LATER_RUNS)
def test_resuming_a_finished_run_of_309b56f_returns_its_scores(name, old):
    scores, training = recorded(f"309b56f/{name}")
    run = pinned.train_later(old, name, old / "309b56f" / name, resume=True)
    assert_holds([run.scores, run.training], [scores, training])


def test_a_stopped_paired_run_takes_only_its_last_step(old):
    history = mark_history(old / "309b56f" / "stopped")
    run = pinned.train_later(old, "sentences", old / "309b56f" / "stopped", resume=True)
    assert_holds(run.training.history[:-1], history)
    assert run.training.steps == history[-1]["step"] + 1
    assert pinned.predict(old, "sentences", run.folder) == PREDICTIONS["309b56f/sentences"]
