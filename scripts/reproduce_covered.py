"""Table 1 of the COVERED paper, with paired training and masking beside it: build, train, score, compare and plot.

    python -m scripts.reproduce_covered WORK --train dev_revised.json --test test_revised.json --validation-share 0.1
    python -m scripts.reproduce_covered WORK --recipe paper --seeds 5 --other-seeds 5

Without files the source is Re-DocRED on the Hub. What is finished is skipped, and a stopped run goes on from its
checkpoint. Copies that are started on one WORK share the runs: on a CPU, start one a core with OMP_NUM_THREADS=1.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, product
from pathlib import Path
from typing import Annotated, Any, Literal, cast

import numpy as np
import torch
import typer
from accelerate import PartialState
from filelock import FileLock

import relcf
from relcf._support.files import write_whole
from relcf.cli.console import run
from relcf.dataset.loading import Split, load
from relcf.dataset.pairing import AS_GIVEN, counterfactual_rows, pair
from relcf.methods.covered.settings import PAPER_CONTEXT_WORDS, CoveredSettings
from relcf.models import from_pretrained
from relcf.models.layers import keeping_frozen_outputs
from relcf.records import Document, Triple
from relcf.scoring import Scores, score_predictions
from relcf.scoring.intervals import Count, Share, pack, unpack
from relcf.training.distributed import predict_marked
from relcf.training.recipes import PAIRED_SHARE, RecipeName, TrainingSettings, resolve
from relcf.training.runs import METRICS
from scripts.experiments import Figures, markdown, once, open_work, stored

# `factual-long` sees as many documents as `paired`.
METHODS = ("factual", "factual-long", "cf-only", "mixed", "paired", "masked")
MARGINS = (-3.0, -2.5, -2.0, -1.5, -1.0, -0.5, 0.0)
EDITS = OURS, THEIRS, INVENTED = ("this preset's edits", "the other preset's edits", "invented names")
_F1 = "F1 on the originals"
# Each column's kind of edit, and its key among the counts by document.
COLUMNS = {
    _F1: (OURS, "f1"),
    "F1 without unsupported labels": (OURS, "supported_f1"),
    "F1 on the counterfactuals": (OURS, "counterfactual_f1"),
    "consistency": (OURS, "consistency_supported"),
    "name dependence": (OURS, "name_dependence"),
    "other preset: F1": (THEIRS, "counterfactual_f1"),
    "other preset: consistency": (THEIRS, "consistency_supported"),
    "invented names: F1": (INVENTED, "counterfactual_f1"),
    "invented names: F1 without unsupported labels": (INVENTED, "counterfactual_supported_f1"),
    "invented names: consistency": (INVENTED, "consistency_supported"),
    "invented names: name dependence": (INVENTED, "name_dependence"),
}
_CACHE_BYTES = 4 * 2**30

Predictions = Sequence[Sequence[Triple]]

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@dataclass(frozen=True)
class Experiment:
    """`data` is trained on. `other` and `invented` have other kinds of counterfactual of the same test documents.

    `options` are `relcf.train`'s, for every run.
    """

    work: Path
    recipe: RecipeName
    validation_share: float | None
    options: dict[str, Any]
    bfloat16_scores: bool
    test_rows: int | None

    def settings(self, *, paired: bool = False) -> TrainingSettings:
        return resolve(self.recipe, "kd-docre", mixed=False, paired=paired, overrides=self.options)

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
        flags = {"--validation-share": self.validation_share, "--bfloat16-scores": self.bfloat16_scores}
        open_work(self.work, source | self.options | flags | {"recipe": self.recipe, "--test-rows": self.test_rows})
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
        on_originals = method.startswith("factual") or method == "masked"
        variant = "train" if on_originals or seed % 5 == 0 else f"train_v{seed % 5 + 1}"
        options: dict[str, Any] = {"config": "factual" if on_originals else method, **self.options}
        options["mask_entities"] = method == "masked"
        if method == "paired":
            options |= {"config": "mixed", "paired": True}
        if method == "factual-long":
            options["epochs"] = round(self.settings(paired=True).epochs * (1 + PAIRED_SHARE))
        if self.validation_share and method != "cf-only":  # It has no originals to hold out.
            # So few rows can choose a threshold, but not an epoch as well: only the last is validated.
            options |= {"validation_share": self.validation_share, "eval_every": 1000}
        options["test_split"] = "none"  # `_score` reads it once, for all margins.
        relcf.train(
            self.data, output_dir=folder, train_split=variant, recipe=self.recipe, seed=seed, resume=True, **options
        )

    def _score(self, folder: Path) -> Figures:
        model, data = from_pretrained(folder).to(PartialState().device), load(self.data)
        test = data.split("test", limit=self.test_rows)
        edited = (load(built).split("test_cf") for built in (self.data, self.other, self.invented))
        ours, theirs, invented = (split.select(counterfactual_rows(test, split)) for split in edited)
        own = (model.config.margin,)
        with torch.autocast(PartialState().device.type, torch.bfloat16, enabled=self.bfloat16_scores):
            on_test, on_ours, on_theirs, on_invented = (
                predict_marked(model, model.mark(split.records, name=str(split)), margins=margins)
                for split, margins in ((test, own + MARGINS), (ours, own + MARGINS), (theirs, own), (invented, own))
            )
        scores, counts = {}, {}
        for name, split, found in zip(EDITS, (ours, theirs, invented), (on_ours, on_theirs, on_invented), strict=True):
            scored = score_predictions(test, on_test[0], counterfactual=split, cf_predictions=found[0])
            scores[name] = scored.model_dump()
            counts[name] = scored.by_document | {
                "supported_f1": pack(supported_f1(test, on_test[0])),
                "counterfactual_supported_f1": pack(supported_f1(split, found[0])),
                "name_dependence": pack(name_dependence(test, on_test[0], split, found[0])),
            }
        write_whole(folder / "scores.json", json.dumps(scores))
        points = (
            score_predictions(test, factual, counterfactual=ours, cf_predictions=changed)
            for factual, changed in zip(on_test[1:], on_ours[1:], strict=True)
        )
        return {"counts": counts, "curve": [(point.consistency_supported, point.f1) for point in points]}


def supported_f1(split: Split, predictions: Predictions) -> list[Count]:
    """What each row adds to an F1 in which its unsupported labels are neither right nor wrong."""
    counts = []
    for document, marks, predicted in zip(split.records, split.supported, predictions, strict=True):
        triples = cast(Document, document).triples or ()
        gold = set(AS_GIVEN.keys(compress(triples, marks or ())))
        judged = set(AS_GIVEN.keys(predicted)) - (set(AS_GIVEN.keys(triples)) - gold)
        counts.append((2 * len(judged & gold), len(judged) + len(gold)))
    return counts


def name_dependence(test: Split, before: Predictions, edited: Split, after: Predictions) -> list[Count]:
    """For each pair, the lost predictions with a renamed end, and all such: the audit's figure, without noise."""
    counts = []
    for one in pair(test, edited).pairs:
        moved = [(one.entity_map[t.head], one.entity_map[t.tail], t.relation) for t in before[one.factual]]
        touched = {triple for triple in moved if not one.replaced.isdisjoint(triple[:2])}
        counts.append((len(touched.difference(AS_GIVEN.keys(after[one.counterfactual]))), len(touched)))
    return counts


def finished(work: Path, file: str = "figures.json") -> dict[str, list[Figures]]:
    """What each method's runs stored, by seed."""
    return {name: found for name in METHODS if (found := stored(work, f"{name}-[0-9]*/{file}"))}


def by_seed(runs: list[Figures], column: str) -> np.ndarray:
    """(seeds, documents, 2): what each document adds to the column's figure."""
    edits, key = COLUMNS[column]
    return np.stack([unpack(one["counts"][edits][key]) for one in runs])


def percents(counts: np.ndarray) -> list[float]:
    return [100 * part / whole for part, whole in counts.sum(1).tolist() if whole]


def table(work: Path) -> str:
    """A cell is the figure over all seeds with its 95% interval over documents, and then the range of the seeds."""

    def cell(counts: np.ndarray) -> str:
        share, values = Share.of(counts.sum(0).tolist()), percents(counts)
        if share.value is None or not share.interval:
            return "n/a"
        low, high = (100 * end for end in share.interval)
        spread = f"; {min(values):.1f} to {max(values):.1f}" if len(values) > 1 else ""
        return f"{100 * share.value:.1f} ({low:.1f} to {high:.1f}){spread}"

    results = finished(work)
    rows = [[column, *(cell(by_seed(runs, column)) for runs in results.values())] for column in COLUMNS]
    return markdown(["", *results], [["seeds", *map(len, results.values())], *rows])


def curves(work: Path) -> str:
    """Each method's mean F1 and consistency at each margin."""
    means = {
        method: 100 * np.array([one["curve"] for one in runs], dtype=float).mean(0)
        for method, runs in finished(work).items()
    }
    rows = [
        [margin, *(f"{own[m, 1]:.1f} / {own[m, 0]:.1f}" for own in means.values())] for m, margin in enumerate(MARGINS)
    ]
    return markdown(["margin: F1 / consistency", *means], rows)


def comparisons(work: Path) -> list[str]:
    """`relcf compare`'s tables, against factual training and then against masking."""
    runs = finished(work, "scores.json")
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
    for n, ((method, runs), marker) in enumerate(zip(results.items(), "oPs^DX", strict=False)):
        for one in runs:
            axes.plot(*100 * np.array(one["curve"], dtype=float).T, color=f"C{n}", linewidth=0.8, alpha=0.6)
        scored = [one for one in runs if percents(by_seed([one], "consistency"))]
        points = [[percents(by_seed([one], column))[0] for one in scored] for column in ("consistency", _F1)]
        axes.scatter(*points, color=f"C{n}", marker=marker, label=method, zorder=3)
    axes.set(xlabel="consistency on the supported, changed triples", ylabel=_F1)
    axes.set_title("Each run at its own margin (point) and at others (line)", fontsize=10)
    f1s = [f1 for runs in results.values() for f1 in percents(by_seed(runs, _F1))]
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
    encoder: str | None = None,
    freeze: float | None = None,
    epochs: int | None = None,
    bfloat16_scores: Annotated[bool, typer.Option(help="Faster, but `predict` may then differ by rounding.")] = False,
    test_rows: Annotated[int | None, typer.Option(min=1, help="Score only the first so many.")] = None,
) -> None:
    if bool(train) != bool(test) or (validation and not train) or not set(method or ()) <= set(METHODS):
        raise typer.BadParameter(f"Give both --train and --test or neither, and a --method of {', '.join(METHODS)}.")
    options = {"encoder": encoder, "freeze": freeze, "epochs": epochs}
    experiment = Experiment(work, recipe, validation_share, options, bfloat16_scores, test_rows)
    files = {"train": train, "validation": validation, "test": test}
    experiment.build(files if train else {"from_hub": "tonytan48/Re-DocRED"})
    # Every run has the same frozen layers, so they read each document once for all the runs and their scoring.
    with keeping_frozen_outputs(experiment.settings().constant_share, max_bytes=_CACHE_BYTES):
        for seed, name in product(range(max(seeds, other_seeds)), method or METHODS):
            if seed < (seeds if name in ("factual", "paired") else other_seeds):
                experiment.carry_out(name, seed)
    if finished(work):
        plot(work, work / "results.png")
        print(table(work), curves(work), f"The plot is {work / 'results.png'}.", *comparisons(work), sep="\n\n")


if __name__ == "__main__":
    run(app)
