"""A training run: its plan, how it went and its scores, as `metrics.json` holds them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from relcf._support.files import require_known_version, stored_json, write_whole
from relcf._support.settings import flatten
from relcf.backends.pretrained import ModelId
from relcf.errors import RelcfError
from relcf.models.config import ModelName
from relcf.scoring.results import FORMAT_VERSION as SCORES_VERSION
from relcf.scoring.results import DataId, Scores
from relcf.training.recipes import RecipeName, TrainingSettings

FORMAT_VERSION = 3
METRICS = "metrics.json"


class Plan(BaseModel, frozen=True):
    """Everything that decides a run's weights. A run resumes only under the same plan."""

    format_version: int = FORMAT_VERSION
    model: ModelName
    encoder: ModelId
    recipe: RecipeName
    settings: TrainingSettings
    seed: int
    train: DataId
    validation: DataId | None
    counterfactuals: tuple[DataId, ...] = ()
    negative_label: str | None = None
    processes: int
    mixed_precision: str

    def require_same(self, earlier: "Plan", folder: Path) -> None:
        was, now = (plan.model_dump(include=Plan.model_fields.keys() - {"format_version"}) for plan in (earlier, self))
        if changes := list_changes(was, now):
            raise RelcfError(
                f"The run in {folder} had other settings or data:{changes}\nRestore them, or give another --output-dir."
            )


def list_changes(was: dict[str, Any], now: dict[str, Any]) -> str:
    """A line for each value that differs between two nested tables."""
    was, now = flatten(was), flatten(now)
    changed = [name for name in was | now if was.get(name) != now.get(name)]
    return "".join(f"\n  {name}: was {was.get(name)}, is now {now.get(name)}" for name in changed)


class Epoch(BaseModel, frozen=True):
    """`margin` is the one that gave `validation_f1`. Both are None when the epoch was not validated."""

    epoch: int
    step: int
    loss: float
    validation_f1: float | None
    margin: float | None


class Training(Plan, frozen=True):
    """The plan and how it went. The saved weights are those after `chosen_step` of `steps`.

    Runs in format 2 left unsupported labels out of training, and `supported` has the hashes of their columns.
    """

    device: str
    libraries: dict[str, str]
    steps: int
    chosen_step: int
    history: list[Epoch]
    supported: tuple[str, ...] = ()


@dataclass(frozen=True)
class Run:
    """A finished run. `scores` are the test split's, and None when there is no labelled one.

    run = Run.read("run")
    print(run.scores.f1, run.training.history)
    """

    folder: Path
    scores: Scores | None
    training: Training
    sample: bool

    def __fspath__(self) -> str:
        """A run is taken wherever its folder is."""
        return str(self.folder)

    def __repr__(self) -> str:
        figures = self.scores.model_dump(include={"f1", "consistency"}, exclude_none=True) if self.scores else {}
        scores = "".join(f", {name}={value:.3f}" for name, value in figures.items())
        return f"Run({str(self.folder)!r}, {self.training.model} on {self.training.train.name}{scores})"

    def write(self) -> None:
        unscored = dict.fromkeys(("precision", "recall", "f1", "consistency")) | {"format_version": SCORES_VERSION}
        content = (self.scores.model_dump() if self.scores else unscored) | {"sample": self.sample}
        write_whole(self.folder / METRICS, json.dumps(content | {"training": self.training.model_dump()}, indent=2))

    @classmethod
    def read(cls, folder: str | Path) -> "Run":
        """Open the run that `train` left in `folder`."""
        path = Path(folder, METRICS)
        with stored_json(path, SCORES_VERSION, "Give a finished run's folder, or train into another.") as content:
            require_known_version(content["training"]["format_version"], FORMAT_VERSION, where=path)
            scores = None if content["f1"] is None else Scores.model_validate(content)
            return cls(Path(folder), scores, Training.model_validate(content["training"]), content["sample"])
