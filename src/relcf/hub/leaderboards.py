"""The Hub's evaluation files: a dataset's `eval.yaml` declares tasks, and a model's results give a figure for each.

The Hub describes both at https://huggingface.co/docs/hub/eval-results. A task has one leaderboard, of one figure.
"""

from pathlib import Path

from huggingface_hub import EvalResultEntry, eval_result_entries_to_yaml
from huggingface_hub.utils import yaml_dump

from relcf.dataset.loading import Split, load
from relcf.dataset.markdown import one_line
from relcf.dataset.release import Release
from relcf.errors import RelcfError
from relcf.hub.bundle import BENCHMARK, Files
from relcf.hub.repository import Repository
from relcf.scoring import Scores

RESULTS = ".eval_results/relcf.yaml"

# Each task's split, and its figure.
_TASKS = {
    "f1": ("test", "F1 on the originals"),
    "counterfactual_f1": ("test_cf", "F1 on their counterfactuals"),
    "consistency": ("test_cf", "the share of right answers on the originals that stay right on the counterfactuals"),
    "consistency_supported": ("test_cf", "that share among the renamed triples which the text supports"),
}


class NotOfBenchmark(RelcfError):
    """Why a run's scores cannot stand on a dataset's leaderboards."""


def benchmark_files(release: Release, name: str) -> Files:
    """`eval.yaml`, if there are labelled test pairs. Labels that a model made are a probe, and rank nobody."""
    manifest = release.manifest
    if "test_cf" not in manifest.configs["factual"] or not manifest.about.keeps_label:
        return {}
    edited = Split.from_release(release, "test_cf", release.rows("factual", "test_cf"))
    if not edited.relations:
        return {}
    tasks = [task for task in _TASKS if task != "consistency_supported" or edited.supported_sha256]
    figures = "; ".join(f"{task} is {_TASKS[task][1]}" for task in tasks)
    # No `evaluation_framework`: the Hub takes only those on its own list, and relcf is none of them.
    benchmark = {
        "name": one_line(manifest.recipe.get("name") or name),
        "description": f"Relation extraction on {manifest.task} and on counterfactual copies of them, as scored by "
        f"`relcf score`, in percent: {figures}. "
        "Read consistency beside F1: a model that finds little can score high on it.",
        "tasks": [{"id": task, "config": "factual", "split": _TASKS[task][0]} for task in tasks],
    }
    return {BENCHMARK: yaml_dump(benchmark, sort_keys=False).encode()}


def result_files(scores: Scores, dataset: str, scratch: Path) -> Files:
    """A model's results, on a version of `dataset` that has exactly the scored rows: its own, or else the newest."""
    remote = Repository(dataset, "dataset", scratch)
    remote.read()
    if remote.head is None:
        raise NotOfBenchmark(f"There is no dataset {dataset} on the Hub, or your token cannot read it.")
    versions = [tag for tag, version in remote.versions.items() if version.record and BENCHMARK in version.files]
    if not versions:
        raise NotOfBenchmark(f"No version of {dataset} was published by relcf with an {BENCHMARK}.")
    for tag in sorted(versions, key=lambda tag: tag != scores.data.revision):
        commit = remote.commit_of(tag)
        if _were_scored(scores, dataset, commit):
            notes = f"One run, on {tag}. F1: {scores.metric}."
            entries = [
                EvalResultEntry(dataset, task, round(100 * value, 2), commit, notes=notes)
                for task, value in _figures(scores).items()
                if value is not None
            ]
            return {RESULTS: yaml_dump(eval_result_entries_to_yaml(entries), sort_keys=False).encode()}
    raise NotOfBenchmark(
        f"The run was not scored on the whole of test and test_cf of any version of {dataset}. Other data, --limit "
        "or --test-split would explain that."
    )


def _were_scored(scores: Scores, dataset: str, commit: str) -> bool:
    data = load(dataset, config="factual", revision=commit)
    if not scores.counterfactual or not {"test", "test_cf"} <= set(data.splits):
        return False
    test, edited = data.split("test"), data.split("test_cf")
    return (
        (test.sha256, edited.sha256) == (scores.data.sha256, scores.counterfactual.data.sha256)
        and scores.supported_sha256 in (None, edited.supported_sha256)  # Another judge's marks give another figure.
    )


def _figures(scores: Scores) -> dict[str, float | None]:
    return {
        "f1": scores.f1,
        "counterfactual_f1": scores.counterfactual.f1 if scores.counterfactual else None,
        "consistency": scores.consistency,
        "consistency_supported": scores.consistency_supported,
    }
