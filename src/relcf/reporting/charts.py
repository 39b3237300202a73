"""The charts of a built dataset: its yield, rejects, guards and labels."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from relcf.dataset.manifest import Manifest
from relcf.methods.counterfactuals import Origin
from relcf.reporting.entries import Entries

GUARD_RULES = {
    "aliases": "A new name is no synonym of the old one.",
    "articles": "Articles and possessives fit the new name.",
    "chronology": "Years keep their order and distance.",
    "demonyms": "A country and its adjective change together.",
    "form": "Numbers, acronyms and plurals keep their form.",
    "harm": "No real name goes into a text about crime.",
    "kind": "A river stays a river, and a woman a woman.",
    "known_facts": "No changed triple is a fact of the corpus.",
    "leftovers": "No old name is left in the text.",
    "lossless": "No edit spoils another mention.",
    "mixed_entities": "An entity whose names look like different things lends none.",
    "nested_names": "A name inside another changes with it.",
    "shared_names": "No two entities come to share a name.",
    "subject": "The document's subject is replaced.",
    "variety": "Variants differ, and no name is used too often.",
}


@dataclass(frozen=True)
class Bar:
    """`lengths` run from 0 to 1, one for each series. A click on the bar sets the chart's filter to `value`."""

    label: str
    lengths: tuple[float, ...]
    figure: str
    value: str = ""
    meaning: str = ""


@dataclass(frozen=True)
class Chart:
    """`series` names each length's colour. Without bars, `caption` says why."""

    title: str
    caption: str
    series: tuple[str, ...]
    bars: list[Bar]
    filter: str = ""


def charts(manifest: Manifest, entries: Entries) -> list[Chart]:
    guards = [_guards(counts)] if (counts := manifest.details.get("guards")) else []
    return [_yield(manifest, entries), _rejects(manifest), *guards, _balance(entries)]


def _yield(manifest: Manifest, entries: Entries) -> Chart:
    variants = entries.variants()
    bars = []
    for name, counts in manifest.counts.items():
        origin = Origin.of(name, 0)
        label = value = origin.split
        if variants.get(origin.split):
            label = f"{origin.split}, variant {origin.variant}"
            value = f"{origin.split}:{origin.variant}"
        bars.append(Bar(label, (counts.kept / counts.attempted,), f"{counts.kept:,} of {counts.attempted:,}", value))
    return Chart("Yield", "Counterfactuals made, of those attempted.", ("counterfactual",), bars, "split")


def _rejects(manifest: Manifest) -> Chart:
    rejected = sum((Counter(counts.rejected) for counts in manifest.counts.values()), Counter[str]())
    bars = [Bar(reason, (length,), figure, f"reason:{reason}") for reason, length, figure in _ranked(rejected)]
    caption = "Attempts that gave no counterfactual, by reason. Each variant of an original is one attempt."
    return Chart("Rejects", caption if bars else "Every attempt gave a counterfactual.", ("rejected",), bars, "outcome")


def _guards(refusals: Mapping[str, int]) -> Chart:
    bars = [
        Bar(name, (length,), figure, meaning=GUARD_RULES.get(name, "")) for name, length, figure in _ranked(refusals)
    ]
    caption = "Rules that keep a new name from spoiling the text or its labels. "
    caption += "A bar counts the names or drafts that one turned down." if bars else "None turned down a name."
    return Chart("Guards", caption, ("rejected",), bars)


def _ranked(counts: Mapping[str, int]) -> list[tuple[str, float, str]]:
    """Each name that was counted at all, the commonest first, with its bar's length and figure."""
    ranked = (+Counter(counts)).most_common()
    return [(name, count / ranked[0][1], f"{count:,}") for name, count in ranked]


def _balance(entries: Entries) -> Chart:
    sides = [(counts, counts.total() or 1) for counts in (entries.factual, entries.counterfactual)]
    shares = {name: [counts[name] / total for counts, total in sides] for name in entries.relations()}
    most = max(map(max, shares.values()))
    bars = [
        Bar(name, (before / most, after / most), f"{before:.1%} → {after:.1%}", name)
        for name, (before, after) in shares.items()
    ]
    return Chart("Label balance", "Share of labels.", ("original", "counterfactual"), bars, "relation")
