"""The tables and the plot of `compare_augmentations`, from the figures in its work folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import stdev
from urllib.parse import quote

import numpy as np

from relcf.backends.pretrained import public_name
from relcf.scoring.intervals import difference_interval, unpack
from scripts.experiments import markdown, stored

CONSISTENCY = "consistency"
CONTROL = "-control"


def build_folder(work: Path, fraction: float, method: str) -> Path:
    return work / f"{fraction:g}" / method


def slug(encoder: str) -> str:
    return quote(public_name(encoder), safe="")


@dataclass(frozen=True)
class Results:
    """A run's `counts` hold what each test row adds to the F1 on each of `tests`, and to the probe's consistency."""

    work: Path
    methods: Sequence[str]
    encoders: Sequence[str]
    tests: Sequence[str]
    probed: bool

    def table(self, fraction: float) -> str:
        rows = []
        for method in self.methods:
            (built,) = stored(build_folder(self.work, fraction, method), "figures.json")
            added = (
                f"{built['added']} ({built['added'] / built['eligible']:.0%})" if built["eligible"] else built["added"]
            )
            dollars = "unknown" if built["dollars"] is None else f"{built['dollars']:.2f}"
            scores = [_spread(self._counts(fraction, method, *column)) for column in self._columns]
            rows.append([method, added, f"{built['minutes']:.1f}", dollars, *scores])
        header = [f"{100 * fraction:g}% of train", "rows added (yield)", "CPU minutes", "dollars, estimated"]
        return markdown([*header, *self._headings], rows)

    def leads(self, fraction: float) -> str:
        """Each method's lead over no augmentation and over each control, or "" if there is neither."""
        baselines = [name for name in self.methods if name in ("none", "random-phrase") or name.endswith(CONTROL)]
        rows = []
        for baseline, method in product(baselines, self.methods):
            if method not in baselines or baseline == "none" != method:
                pairs = ([self._counts(fraction, name, *each) for name in (baseline, method)] for each in self._columns)
                rows.append([f"{method} over {baseline}", *(_lead(*pair) for pair in pairs)])
        return markdown(["lead (95% interval)", *self._headings], rows) if rows else ""

    def plot(self, fractions: Sequence[float]) -> Path:
        from matplotlib.figure import Figure

        methods, panels = self.methods, list(product(self.encoders, self.tests))
        size = 1.6 + 4 * len(fractions), (1 + 0.27 * len(methods)) * len(panels)
        figure = Figure(figsize=size, layout="constrained")
        grid = figure.subplots(len(panels), len(fractions), squeeze=False, sharey=True)
        for axes, ((encoder, test), fraction) in zip(grid.flat, product(panels, fractions), strict=True):
            for row, method in enumerate(methods):
                if len(counts := self._counts(fraction, method, encoder, test)):
                    scores = _scores(counts)
                    axes.scatter(scores, [row] * len(scores), color="C0", alpha=0.5)
                    axes.scatter(scores.mean(), row, color="black", marker="|", s=200)
                    if method == "none":
                        axes.axvline(scores.mean(), color="black", linewidth=0.6, linestyle=":")
            axes.set_title(f"{public_name(encoder)}, {100 * fraction:g}%", fontsize=10, parse_math=False)
            axes.set_xlabel(f"micro-F1 on {test}: seeds and their mean", parse_math=False)
            axes.set(yticks=range(len(methods)), yticklabels=methods, ylim=(len(methods) - 0.5, -0.5))
            axes.grid(alpha=0.3)
        figure.savefig(path := self.work / "results.png", dpi=130)
        return path

    @property
    def _columns(self) -> list[tuple[str, str]]:
        return [*product(self.encoders, self.tests), *product(self.encoders, [CONSISTENCY] * self.probed)]

    @property
    def _headings(self) -> list[str]:
        return [
            public_name(encoder).rpartition("/")[2] + (f": {figure}" if figure == CONSISTENCY else f" on {figure}")
            for encoder, figure in self._columns
        ]

    def _counts(self, fraction: float, method: str, encoder: str, figure: str) -> np.ndarray:
        """(seeds, rows, 2). A run that gets no original right has no consistency, and is left out of that."""
        runs = stored(build_folder(self.work, fraction, method) / slug(encoder), "seed-*/figures.json")
        return np.array([counts for run in runs if (counts := unpack(run["counts"][figure]))[:, 1].any()])


def _scores(counts: np.ndarray) -> np.ndarray:
    return 100 * np.divide(*counts.sum(1).T)


def _spread(counts: np.ndarray) -> str:
    if not len(counts):
        return "n/a"
    scores = _scores(counts)
    deviation = f" ± {stdev(scores.tolist()):.1f}" if len(scores) > 1 else ""
    return f"{scores.mean():.1f}{deviation} ({len(scores)})"


def _lead(baseline: np.ndarray, other: np.ndarray) -> str:
    """One seed shows nothing of how far seeds differ, so it gives no interval."""
    if not (len(baseline) and len(other)):
        return "n/a"
    lead = f"{_scores(other).mean() - _scores(baseline).mean():+.1f}"
    if min(len(baseline), len(other)) == 1:
        return lead
    low, high = difference_interval(baseline, other)
    return f"{lead} ({100 * low:+.1f} to {100 * high:+.1f})"
