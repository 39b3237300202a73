"""Shares, and differences between shares, with 95% intervals.

A document's triples are kept or lost together, so the unit is the document. The intervals are those of a Bayesian
bootstrap, with one made-up document of typical size beside the real ones: all wrong for the lower end, and all right
for the upper. It stands for the kind of document that a sample is too small to have met. Without it, a good model's
interval has next to no width. For one answer a document, this is the Clopper-Pearson interval.

`scripts/interval_coverage.py` measures how often they hold the truth.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import BaseModel

RESAMPLES = 2000
_BLOCK = 100  # Resamples at a time, which bounds the memory.

Count = tuple[int, int]  # The numerator and the denominator that one document adds to a share.
Amount = tuple[float, float]  # The same, where they are means over several answers.


class Share(BaseModel, frozen=True):
    """`value` is `count / total`, and None when the total is 0. An F1 counts predictions and gold answers together."""

    value: float | None
    interval: list[float] | None
    count: int
    total: int

    @classmethod
    def of(cls, documents: Iterable[Amount]) -> "Share":
        """The draws are those of the `pairwise_consistency` metric, so the two give the same interval."""
        counts = np.array([count for count in documents if count[1]], dtype=float).reshape(-1, 1, 2)
        count, total = counts.sum((0, 1)).tolist()
        if not total:
            return cls(value=None, interval=None, count=0, total=0)
        low, high = _resampled(counts, np.random.default_rng(0))
        return cls(value=count / total, interval=_ends(low, high), count=round(count), total=round(total))

    @classmethod
    def of_net_loss(cls, documents: Iterable[Amount]) -> "Share":
        """A share whose parts are net of noise, so that a document may add less than nothing. Below 0 counts as 0.

        For the lower end, the made-up document gains as much as a typical one changes. Where documents gain or lose
        equally much, the interval then lies above 0 just when the sign test says so.
        """
        counts = np.array([count for count in documents if any(count)], dtype=float).reshape(-1, 1, 2)
        count, total = counts.sum((0, 1)).tolist()
        if not total:
            return cls(value=None, interval=None, count=0, total=0)
        changes = counts[counts[:, 0, 0] != 0, 0, 0]
        gain = np.sqrt((changes**2).mean()) if len(changes) else 0.0
        low, high = (ends.clip(0, 1) for ends in _resampled(counts, np.random.default_rng(0), gain))
        lost = max(count, 0)
        return cls(value=lost / total, interval=_ends(low, high), count=round(lost), total=round(total))


def difference_interval(baseline: np.ndarray, other: np.ndarray) -> list[float]:
    """The interval of `other`'s mean share less `baseline`'s. Each is (seeds, documents, 2), on the same documents."""
    random = np.random.default_rng(0)
    low, high = _resampled(np.concatenate([baseline, other]).transpose(1, 0, 2), random)
    split = len(baseline)
    noise = _seed_noise([baseline, other], random)
    least = low[:, split:].mean(1) - high[:, :split].mean(1) + noise
    most = high[:, split:].mean(1) - low[:, :split].mean(1) + noise
    return _ends(least.clip(-1, 1), most.clip(-1, 1))


def _resampled(counts: np.ndarray, random: np.random.Generator, gain: float = 0) -> tuple[np.ndarray, np.ndarray]:
    """From (documents, shares, 2) counts, the (resamples, shares) values with the made-up document wrong and right."""
    # Equal documents take one draw between them, so neither their number nor their order costs anything.
    kinds, repeats = np.unique(counts.reshape(len(counts), -1), axis=0, return_counts=True)
    weights = (random.standard_gamma(repeats, (_BLOCK, len(repeats))) for _ in range(RESAMPLES // _BLOCK))
    sums = np.concatenate([block @ kinds.astype(float) for block in weights])
    parts, wholes = sums[:, 0::2], sums[:, 1::2]
    # Its size is the root mean square, as long documents hold more than their share of the answers.
    weight = random.standard_exponential((RESAMPLES, 1))
    made_up = weight * np.sqrt((counts[..., 1] ** 2).mean(0))
    return (parts - weight * gain) / (wholes + made_up), (parts + made_up) / (wholes + made_up)


def _seed_noise(systems: Sequence[np.ndarray], random: np.random.Generator) -> np.ndarray:
    """How far other seeds could move the difference, as in Welch's t-test. Resampling three would understate it."""
    shares = [np.divide(*counts.sum(1).T) for counts in systems if len(counts) > 1]
    seeds = np.array([len(each) for each in shares])
    variances = np.array([each.var(ddof=1) for each in shares]) / seeds
    if not variances.any():
        return np.zeros(RESAMPLES)
    freedom = variances.sum() ** 2 / (variances**2 / (seeds - 1)).sum()
    return random.standard_t(freedom, RESAMPLES) * np.sqrt(variances.sum())


def _ends(low: np.ndarray, high: np.ndarray) -> list[float]:
    # Rounded, as the last digits of a matrix product depend on the machine.
    return [round(float(np.quantile(low, 0.025)), 6), round(float(np.quantile(high, 0.975)), 6)]


def pack(documents: Sequence[Amount | None]) -> str:
    """Counts as one line, such as "3/4 0/0 -", where a dash is a document without an answer. JSON would take pages."""
    return " ".join(f"{count[0]:.10g}/{count[1]:.10g}" if count else "-" for count in documents)


def unpack(line: str) -> np.ndarray:
    """The (documents, 2) counts that were packed, with NaN for a document without an answer."""
    return np.array([("nan/nan" if word == "-" else word).split("/") for word in line.split()], dtype=float).reshape(
        -1, 2
    )
