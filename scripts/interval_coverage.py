"""Measure how often relcf's 95% intervals hold the true value, on simulated test sets.

python -m scripts.interval_coverage
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Annotated

import numpy as np
import typer

from relcf.cli.console import run
from relcf.scoring.intervals import Share, difference_interval

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

TRUTHS = (0.5, 0.8, 0.94, 0.99, 0.995)
LOSSES = ("scattered", "clustered", "whole documents", "both kinds", "long documents", "sentences")
PAIRINGS = ("independent", "nested", "2 seeds", "3 seeds")
_SEED_SPREAD = 0.25  # A seed's losses are this much more or fewer than the system's, at one standard deviation.

Trial = Callable[[np.random.Generator], tuple[list[float], float]]  # An interval, and the value that it should hold.


def sizes(random: np.random.Generator, documents: int) -> np.ndarray:
    """Skewed as a corpus's are: 10 triples on average, and a few documents with over 30."""
    return 1 + random.negative_binomial(2, 2 / 11, documents)


def kept(random: np.random.Generator, triples: np.ndarray, truth: float, losses: str) -> np.ndarray:
    """How many of each document's triples a model keeps, if over all documents it keeps the share `truth`."""
    lost, chance = 1 - truth, random.random(len(triples))
    rates: np.ndarray
    match losses:
        case "clustered":  # The losses within a document correlate at 1/3.
            rates = random.beta(2 * lost, 2 * truth, len(triples))
        case "whole documents":
            rates = 1.0 * (chance < lost)
        case "both kinds":
            rates = np.where(chance < 0.75 * lost, 1, 0.25 * lost / (1 - 0.75 * lost))
        case "long documents":  # Those with over 8 triples hold three quarters of all. Only they are lost.
            rates = 1.0 * (chance < lost / _share_in_long_documents()) * (triples > 8)
        case _:
            rates = np.full(len(triples), lost)
    return triples - random.binomial(triples, rates)


def _share_in_long_documents() -> float:
    short = sum(size * size * (2 / 11) ** 2 * (9 / 11) ** (size - 1) for size in range(1, 9))
    return float(1 - short / 10)


def share_trial(random: np.random.Generator, documents: int, truth: float, losses: str) -> tuple[list[float], float]:
    triples = np.ones(documents, int) if losses == "sentences" else sizes(random, documents)
    return Share.of(zip(kept(random, triples, truth, losses), triples, strict=True)).interval or [], truth


def difference_trial(
    random: np.random.Generator, documents: int, truth: float, pairing: str
) -> tuple[list[float], float]:
    """A baseline that keeps `truth`, against a system that loses half as much."""
    triples, better = sizes(random, documents), (1 + truth) / 2
    if pairing == "nested":  # It keeps all that the baseline keeps, and mends half of the other documents.
        baseline = kept(random, triples, truth, "whole documents")
        systems = [[baseline], [np.where(random.random(documents) < 0.5, triples, baseline)]]
    elif pairing == "independent":
        systems = [[kept(random, triples, value, "clustered")] for value in (truth, better)]
    else:
        factors = random.normal(1, _SEED_SPREAD, (2, int(pairing[0]))).clip(0.1, 1.9)
        values = 1 - factors * [[1 - truth], [1 - better]]
        systems = [[kept(random, triples, value, "clustered") for value in seeds] for seeds in values]
    counts = [np.array([np.column_stack([seed, triples]) for seed in seeds]) for seeds in systems]
    return difference_interval(*counts), better - truth


def measure(trial: Trial, samples: int, seed: int = 0) -> tuple[float, float]:
    """The share of intervals that hold the truth, and their mean width."""
    random = np.random.default_rng(seed)
    found = np.array([[*interval, truth] for interval, truth in (trial(random) for _ in range(samples))])
    low, high, truth = found.T
    return float(np.mean((low <= truth) & (truth <= high))), float(np.mean(high - low))


def _trials(documents: list[int]) -> Iterator[tuple[str, int, list[Trial]]]:
    for losses, size in product(LOSSES, documents):
        yield f"share, {losses}", size, [partial(share_trial, documents=size, truth=t, losses=losses) for t in TRUTHS]
    for pairing, size in product(PAIRINGS, documents):
        trials: list[Trial] = [partial(difference_trial, documents=size, truth=t, pairing=pairing) for t in TRUTHS]
        yield f"difference, {pairing}", size, trials


@app.command()
def main(
    documents: Annotated[list[int] | None, typer.Option(help="A test set's size. Default: 20, 50 and 200.")] = None,
    samples: Annotated[int, typer.Option(help="How many test sets to draw for each cell.")] = 1000,
    seed: Annotated[int, typer.Option(help="The random seed.")] = 0,
) -> None:
    """Print, for each true value, the percentage of intervals that hold it, and in brackets their mean width."""
    typer.echo(f"| figure | documents | {' | '.join(map(str, TRUTHS))} |\n|---|{'--:|' * (1 + len(TRUTHS))}")
    for name, size, trials in _trials(documents or [20, 50, 200]):
        cells = (measure(trial, samples, seed) for trial in trials)
        typer.echo(f"| {name} | {size} | {' | '.join(f'{100 * a:.1f} ({100 * b:.1f})' for a, b in cells)} |")


if __name__ == "__main__":
    run(app)
