"""Table 1 of the COVERED paper, with paired training and masking beside it: build, train, score, compare and plot.

    python -m scripts.reproduce_covered WORK --train dev_revised.json --test test_revised.json --validation-share 0.1
    python -m scripts.reproduce_covered WORK --recipe paper --seeds 5 --other-seeds 5

Without files the source is Re-DocRED on the Hub. What is finished is skipped, and a stopped run goes on from its
checkpoint. Copies that are started on one WORK share the runs: on a CPU, start one a core with OMP_NUM_THREADS=1.
"""

import json
import math
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import median
from typing import Annotated, Any, Literal

import typer
from accelerate import PartialState
from filelock import FileLock

import relcf
from relcf._support.files import write_whole
from relcf.cli.console import run
from relcf.dataset.loading import load
from relcf.dataset.release import Release
from relcf.methods.covered.settings import PAPER_CONTEXT_WORDS, CoveredSettings
from relcf.models import from_pretrained
from relcf.models.layers import keeping_frozen_outputs
from relcf.scoring import Scores, score_predictions
from relcf.training.distributed import predict_marked
from relcf.training.recipes import PAIRED_SHARE, RecipeName, TrainingSettings, resolve
from relcf.training.runs import METRICS
from scripts.experiments import Figures, markdown, once, open_work, stored

METHODS = ("factual", "cf-only", "mixed", "paired", "masked")
HEADLINE = ("precision", "recall", "f1", "consistency")
MARGINS = tuple(halves / 2 for halves in range(-6, 4))
EDITS = ("this preset's edits", "the other preset's edits", "invented names")
_CACHE_BYTES = 3 * 2**30

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@dataclass(frozen=True)
class Experiment:
    """`data` is trained on. `other` and `invented` have other kinds of counterfactual of the same test documents."""

    work: Path
    recipe: RecipeName
    validation_share: float | None

    @property
    def settings(self) -> TrainingSettings:
        return resolve(self.recipe, "kd-docre", mixed=False, overrides={})

    @property
    def data(self) -> Path:
        return self.work / "data"

    @property
    def other(self) -> Path:
        return self.work / "other-preset"

    @property
    def invented(self) -> Path:
        return self.work / "invented"

    def build(self, source: dict[str, Any]) -> None:
        open_work(self.work, source | {"recipe": self.recipe, "--validation-share": self.validation_share})
        ours, theirs = ("paper", "default") if self.recipe == "paper" else ("default", "paper")
        small = {} if self.recipe == "paper" else {"encoder": CoveredSettings().encoder, "precision": "auto"}
        builds: dict[Path, dict[str, Any]] = {
            self.data: {"preset": ours, "variants": 5, **small},
            self.other: {"preset": theirs, "variants": 1, **small},
            self.invented: {"names": "invented", "variants": 1},
        }
        for folder, options in builds.items():
            with FileLock(self.work / "building.lock"):
                if not (folder / "manifest.json").exists():
                    relcf.build(folder, context_words=PAPER_CONTEXT_WORDS, **options, **source)

    def carry_out(self, method: str, seed: int) -> None:
        folder = self.work / f"{method}-{seed}"

        def measure() -> Figures:
            if not (folder / METRICS).exists():
                self._train(method, seed, folder)
            return self._score(folder)

        once(folder / "figures.json", measure)

    def _train(self, method: str, seed: int, folder: Path) -> None:
        manifest, settings = Release.open(self.data).manifest, self.settings
        variant = "train" if method in ("factual", "masked") or seed % 5 == 0 else f"train_v{seed % 5 + 1}"
        documents = manifest.rows("factual", "train")
        steps = settings.epochs * math.ceil(documents / settings.batch_size)
        options: dict[str, Any] = {"config": method, "max_steps": steps}
        if method == "masked":
            options |= {"config": "factual", "mask_entities": True}
        if method == "paired":
            # As many documents as the others see, with pairs in some steps. The fullest variant counts for all.
            twins = max(counts.kept for split, counts in manifest.counts.items() if split.startswith("train"))
            fewer = int(steps / (1 + PAIRED_SHARE * twins / documents))
            options = {"config": "mixed", "paired": True, "max_steps": fewer}
        if self.validation_share and method != "cf-only":  # It has no originals to hold out.
            # So few rows can choose a threshold, but not an epoch as well.
            options |= {"validation_share": self.validation_share, "eval_every": options["max_steps"]}
        options["test_split"] = "none"  # `_score` reads it once, for all margins.
        relcf.train(
            self.data, output_dir=folder, train_split=variant, recipe=self.recipe, seed=seed, resume=True, **options
        )

    def _score(self, folder: Path) -> Figures:
        model, data = from_pretrained(folder).to(PartialState().device), load(self.data)
        test, ours = data.split("test"), data.split("test_cf")
        theirs, invented = (load(built).split("test_cf") for built in (self.other, self.invented))
        own = (model.config.margin,)
        on_test, on_ours, on_theirs, on_invented = (
            predict_marked(model, model.mark(split.records, name=str(split)), margins=margins, description="Scoring")
            for split, margins in ((test, own + MARGINS), (ours, own + MARGINS), (theirs, own), (invented, own))
        )
        by_edit = {
            name: score_predictions(test, on_test[0], counterfactual=split, cf_predictions=found[0]).model_dump()
            for name, split, found in zip(
                EDITS, (ours, theirs, invented), (on_ours, on_theirs, on_invented), strict=True
            )
        }
        write_whole(folder / "scores.json", json.dumps(by_edit))
        points = (
            score_predictions(test, factual, counterfactual=ours, cf_predictions=changed)
            for factual, changed in zip(on_test[1:], on_ours[1:], strict=True)
        )
        return {
            "curve": [(100 * point.consistency, 100 * point.f1) for point in points if point.consistency is not None]
        }


def table(work: Path) -> str:
    """As in the paper, a cell is the median over seeds. With several seeds it also has their range."""

    def cell(values: list[float]) -> str:
        spread = f" ({min(values):.1f} to {max(values):.1f})" if len(values) > 1 else ""
        return f"{median(values):.1f}{spread}" if values else "n/a"

    rows = [
        [method, len(runs), *(cell(percents(runs, name)) for name in HEADLINE)]
        for method, runs in finished(work).items()
    ]
    return markdown(["training", "seeds", "precision", "recall", "F1", "consistency"], rows)


def finished(work: Path) -> dict[str, list[Figures]]:
    """Each method's scores, by seed and then by kind of edit."""
    return {name: found for name in METHODS if (found := stored(work, f"{name}-*/scores.json"))}


def percents(runs: list[Figures], name: str) -> list[float]:
    return [100 * value for one in runs if (value := one[EDITS[0]][name]) is not None]


def comparisons(work: Path) -> list[str]:
    """`relcf compare`'s tables, against factual training and then against masking."""
    runs = finished(work)
    rivals: dict[str, list[Figures]] = {name: runs[name] for name in ("masked", "paired") if name in runs}
    return [
        f"On {edits}:\n\n{relcf.compare({name: [Scores(**one[edits]) for one in systems[name]] for name in systems})}"
        for systems in (runs, rivals)
        for edits in EDITS
        if len(systems) > 1
    ]


def plot(work: Path, path: Path) -> None:
    from matplotlib.figure import Figure

    results = finished(work)
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for n, ((method, runs), marker) in enumerate(zip(results.items(), "os^DX", strict=False)):
        for one in stored(work, f"{method}-*/figures.json"):
            axes.plot(*zip(*one["curve"], strict=True), color=f"C{n}", linewidth=0.8, alpha=0.6)
        scored = [one for one in runs if one[EDITS[0]]["consistency"] is not None]
        points = (percents(scored, name) for name in ("consistency", "f1"))
        axes.scatter(*points, color=f"C{n}", marker=marker, label=method, zorder=3)
    axes.set(xlabel="pairwise consistency", ylabel="F1 on the factual test set")
    axes.set_title("Each run at its recipe's margin (point) and at others (line)", fontsize=10)
    f1s = [f1 for runs in results.values() for f1 in percents(runs, "f1")]
    axes.set_ylim(min(f1s) - 4, max(f1s) + 2)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=130)


@app.command(help=__doc__)
def main(
    work: Path,
    train: Path | None = None,
    validation: Path | None = None,
    test: Path | None = None,
    recipe: Literal["small", "paper"] = "small",
    seeds: Annotated[int, typer.Option(help="For factual and paired.")] = 3,
    other_seeds: Annotated[int, typer.Option(help="For the other methods.")] = 1,
    validation_share: Annotated[float | None, typer.Option(help="Held out of train, to choose the threshold.")] = None,
    method: Annotated[list[str] | None, typer.Option(help=f"Train only these of {', '.join(METHODS)}.")] = None,
) -> None:
    if bool(train) != bool(test) or (validation and not train) or not set(method or ()) <= set(METHODS):
        raise typer.BadParameter(f"Give both --train and --test or neither, and a --method of {', '.join(METHODS)}.")
    experiment = Experiment(work, recipe, validation_share)
    files = {"train": train, "validation": validation, "test": test}
    experiment.build(files if train else {"from_hub": "tonytan48/Re-DocRED"})
    # Every run has the same frozen layers, so they read each document once for all the runs and their scoring.
    with keeping_frozen_outputs(experiment.settings.constant_share, max_bytes=_CACHE_BYTES):
        for seed, name in product(range(max(seeds, other_seeds)), method or METHODS):
            if seed < (seeds if name in ("factual", "paired") else other_seeds):
                experiment.carry_out(name, seed)
    if finished(work):
        plot(work, work / "results.png")
        print(table(work), f"The plot is {work / 'results.png'}.", *comparisons(work), sep="\n\n")


if __name__ == "__main__":
    run(app)
