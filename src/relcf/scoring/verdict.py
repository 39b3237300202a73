"""An audit's verdict, and what the gold figures say, in plain sentences."""

from collections.abc import Mapping

from relcf.scoring.dependence import Verdict
from relcf.scoring.intervals import Share

# From the best measure of reading to the weakest, with what each counts in documents and in sentences.
_HEADLINES = {
    "consistency_supported": ("facts that have a replaced entity and that the text supports", ""),
    "consistency_changed": ("facts that have a replaced entity", "labels of sentences whose label or names change"),
    "consistency": ("facts", "labels"),
}
# With fewer answers, or fewer pairs, a share is mostly chance.
ENOUGH_ANSWERS, ENOUGH_PAIRS = 30, 10
MOSTLY_READS = 0.7
NEGLIGIBLE = 0.1  # The name dependence under which an extractor reads.
NO_VERDICT = "No verdict: too many calls failed."
FORMAT_1_NOTE = "These stored intervals are a percentile bootstrap's, which are too narrow near 0 and 100."
SAMPLE_NOTE = "This is the model-written sample: do not report these figures."


def name_verdict(dependence: Share, too_little: str) -> tuple[Verdict, str]:
    """The verdict, and its size and reason in words. `too_little` says why the evidence cannot show reading."""
    if dependence.interval is None:
        return "too-little-to-tell", f"Too little to tell. {too_little}"
    low, high = dependence.interval
    size = f"Under other names it loses {with_interval(dependence)} of its triples, beyond what a second try loses."
    if high < NEGLIGIBLE and not too_little:
        return "reads", f"It reads. {size}"
    if low > 0:
        return "depends-on-names", f"It depends on the names. {size}"
    reason = too_little or f"That may be nothing, or over {NEGLIGIBLE:.0%}. More texts would narrow it."
    return "too-little-to-tell", f"Too little to tell. {size} {reason}"


def headline(figures: Mapping[str, Share]) -> str:
    """The name of the best measure of consistency that has anything to count."""
    measured = (name for name in _HEADLINES if name in figures and figures[name].total)
    return next(measured, "consistency_changed" if "consistency_changed" in figures else "consistency")


def is_too_little(figure: Share, pairs: int) -> bool:
    return figure.total < ENOUGH_ANSWERS or pairs < ENOUGH_PAIRS


def consistency_verdict(
    figures: Mapping[str, Share], task: str, pairs: int, f1: float | None, cf_f1: float | None
) -> list[str]:
    """`f1` and `cf_f1` are those of the paired rows. They always go with it, as answering everything is consistent."""
    name = headline(figures)
    figure, things = figures[name], _HEADLINES[name][task == "sentences"]
    if figure.total:
        sentences = [
            f"Consistency is {with_interval(figure)}. Among the {things}, it found {figure.total:,} on the originals, "
            f"and {figure.count:,} of those again on the counterfactuals."
        ]
    else:
        sentences = ["Consistency cannot be measured, because nothing that it counts was found on the originals."]
    if figure.total and name == "consistency":
        sentences.append("The edit changed none of them, so this does not tell reading from memory.")
    if figure.total and is_too_little(figure, pairs):
        sentences.append(f"So few, from {counted(pairs, 'pair')}, are too little to tell.")
    sentences.append(f"The pairs' F1 is {percent(f1)} on the originals and {percent(cf_f1)} on the counterfactuals.")
    return sentences


def with_interval(figure: Share) -> str:
    return f"{percent(figure.value)}% (95% interval {' to '.join(map(percent, figure.interval or ()))})"


def counted(count: int, noun: str) -> str:
    """A count with a noun whose plural ends in s."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(value: float | None) -> str:
    return "n/a" if value is None else f"{100 * value:.1f}"
