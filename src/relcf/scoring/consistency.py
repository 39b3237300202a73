"""Pairwise consistency: what a system made of each gold answer and its counterpart, and slices of that."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from math import inf
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from relcf.dataset.loading import Split
from relcf.dataset.pairing import Key, Pair, Pairing, Rules, gold_of, pair
from relcf.errors import RelcfError, get_logger
from relcf.formats import Rows, stored_rows
from relcf.records import Document, Record, Sentence, key
from relcf.scoring.f1 import Tally, find_negative
from relcf.scoring.intervals import Count, Share
from relcf.scoring.predictions import Prediction
from relcf.scoring.results import Consistency, PairScores

logger = get_logger(__name__)

CONSISTENCIES = ("consistency", "consistency_changed", "consistency_supported")  # Each is a slice of the one before.


class Outcome(NamedTuple):
    """A gold answer, its counterpart, and whether the system gave each. A sentence's label is the key (0, 1, label).

    It is `changed` when an entity has a new name, or a sentence a new label. `supported` is None without that column.
    """

    pair: Pair
    factual: Key
    counterfactual: Key
    found: bool
    found_again: bool
    changed: bool
    supported: bool | None

    @property
    def figures(self) -> tuple[str, ...]:
        """The names of the consistencies whose slice this is in."""
        return CONSISTENCIES[: 1 + self.changed + bool(self.changed and self.supported)]

    def memorised(self, record: Record, answers: Collection[Key], old_facts: Collection[Key]) -> bool | None:
        """Whether the answer on the counterfactual `record` repeats the original's, or None where that shows nothing.

        A document's answer does so with old names, which state the original's `old_facts`. A sentence's does so with
        the old label, unless only its names change and that label is still the right one.
        """
        if isinstance(record, Document):
            return self.factual in old_facts if self.changed else None
        return self.factual in answers if self.factual != self.counterfactual else None


def references(test: str | Path | Rows, test_cf: str | Path | Rows) -> list[dict[str, Any]]:
    """Turn a loaded factual split and its counterfactual split into references for `pairwise_consistency`.

    There is one reference for each counterfactual row, in order. Its `factual_row` and `counterfactual_row` are
    the two row numbers, by which to pick your predictions. Triples use each row's own entity indexes, and
    sentence labels are class ids when the split has them. Rows that cannot be aligned are left out, with a warning.

    Example:
        data = datasets.load_dataset("redocred_cf", "factual")
        references = relcf.references(data["test"], data["test_cf"])
        predictions = [
            {"factual": found[r["factual_row"]], "counterfactual": found_cf[r["counterfactual_row"]]}
            for r in references
        ]
        evaluate.load("pairwise_consistency").compute(predictions=predictions, references=references)
    """
    given = {"factual": test, "counterfactual": test_cf}
    given = {side: list(rows) if isinstance(rows, Iterator) else rows for side, rows in given.items()}
    splits = [Split.from_file(rows, name=f"the {side} rows", raise_limits=inf) for side, rows in given.items()]
    factual, counterfactual = splits
    pairs = checked_pairing(factual, counterfactual).pairs
    found: list[dict[str, Any]] = [{"factual_row": p.factual, "counterfactual_row": p.counterfactual} for p in pairs]
    if factual.task == "sentences":
        for (side, rows), split in zip(given.items(), splits, strict=True):
            labels = _labels_as_given(rows, split)
            found = [reference | {side: labels[reference[f"{side}_row"]]} for reference in found]
        return found
    rules = Rules(find_negative(factual))
    for reference, p in zip(found, pairs, strict=True):
        aligned = p.align(factual.records[p.factual], counterfactual.records[p.counterfactual], rules)
        for at, side in enumerate(given):
            reference[side] = [(one := both[at]) and dict(zip("htr", one, strict=True)) for both in aligned]
    return found


def _labels_as_given(rows: str | Path | Rows, split: Split) -> list[Any]:
    """Each sentence's class id if the rows have ids, and otherwise its label, even one that is made of digits."""
    labels = [record.relation or "" for record in split.records if isinstance(record, Sentence)]
    if split.labels:
        return list(map(split.labels.index, labels))
    if isinstance(rows, str | PathLike):
        return labels
    stored = (row.get("relation") for row in stored_rows(rows))
    return [value if type(value) is int else label for value, label in zip(stored, labels, strict=True)]


def checked_pairing(factual: Split, counterfactual: Split) -> Pairing:
    """Pair two labelled splits. It warns of each row that cannot be aligned, and raises when none can."""
    factual.require_labels()
    counterfactual.require_labels()
    pairing = pair(factual, counterfactual)
    unaligned = _by_reason(pairing, counterfactual)
    problems = "".join(f"\n  {why}: {_some(names)}" for why, names in unaligned.items())
    if not pairing.pairs:
        raise RelcfError(
            f"No row of {counterfactual} is a counterfactual of a row of {factual}. Give a factual split and then "
            f"its own counterfactuals, such as test and test_cf.{problems}"
        )
    if problems:
        total = len(pairing.pairs) + len(pairing.unaligned)
        logger.warning(
            f"{len(pairing.unaligned):,} of {total:,} counterfactuals cannot be aligned with their originals, and "
            f"consistency leaves them out:{problems}"
        )
    return pairing


def judged(
    factual: Split,
    counterfactual: Split,
    pairs: Iterable[Pair],
    predictions: Sequence[Prediction],
    cf_predictions: Sequence[Prediction],
    rules: Rules,
) -> Iterator[Outcome]:
    """One for each distinct gold answer of an original that has a counterpart. The metric judges them alike."""
    for p in pairs:
        original, edited = factual.records[p.factual], counterfactual.records[p.counterfactual]
        found, again = rules.answers(predictions[p.factual]), rules.answers(cf_predictions[p.counterfactual])
        was, now = _supported(factual, p.factual, rules), _supported(counterfactual, p.counterfactual, rules)
        for before, after in p.align(original, edited, rules):
            if before and after:
                # Names that change under "no relation" change no fact, and a memoriser would get them right.
                changed = before[2] != after[2] or (after[2] != rules.negative and not p.replaced.isdisjoint(after[:2]))
                supported = None if now is None else after in now and (was is None or before in was)
                yield Outcome(p, before, after, before in found, after in again, changed, supported)


def _supported(split: Split, row: int, rules: Rules) -> set[Key] | None:
    record, marks = split.records[row], split.supported[row]
    if marks is None or not isinstance(record, Document):
        return None
    return set(rules.keys(triple for triple, mark in zip(record.triples or (), marks, strict=True) if mark))


def pair_scores(
    factual: Split,
    counterfactual: Split,
    predictions: Sequence[Prediction],
    cf_predictions: Sequence[Prediction],
    rules: Rules,
) -> tuple[PairScores, dict[str, list[Count]]]:
    """The figures of the pairs, and what each factual row adds to the main ones."""
    pairing = checked_pairing(factual, counterfactual)
    outcomes = list(judged(factual, counterfactual, pairing.pairs, predictions, cf_predictions, rules))
    slices = {name: [outcome for outcome in outcomes if name in outcome.figures] for name in CONSISTENCIES}
    changed, supported = slices["consistency_changed"], slices["consistency_supported"]
    evidenced = {
        (row, triple)
        for row, record in enumerate(factual.records)
        if isinstance(record, Document)
        for triple in rules.keys(triple for triple in record.triples or () if triple.evidence)
    }
    by_relation = defaultdict(list)
    for outcome in outcomes:
        by_relation[outcome.factual[2]].append(outcome)

    f1 = [(p, f1_count(factual.records[p.factual], predictions[p.factual], rules)) for p in pairing.pairs]
    cf_f1 = [
        (p, f1_count(counterfactual.records[p.counterfactual], cf_predictions[p.counterfactual], rules))
        for p in pairing.pairs
    ]
    counts = {"paired_f1": f1, "counterfactual_f1": cf_f1} | {name: _survivals(slices[name]) for name in slices}
    documents = factual.task == "documents"
    scores = PairScores(
        **dict(consistency_of(outcomes)),
        factual_f1=Share.of(count for _, count in f1).value or 0,
        counterfactual_f1=Share.of(count for _, count in cf_f1).value or 0,
        paired=len(pairing.pairs),
        unaligned=_by_reason(pairing, counterfactual),
        changed=consistency_of(changed),
        supported=consistency_of(supported) if counterfactual.supported_sha256 else None,
        replaced=consistency_of(changed) if documents else None,
        replaced_with_evidence=(
            consistency_of([o for o in changed if (o.pair.factual, o.factual) in evidenced]) if documents else None
        ),
        by_relation={relation: consistency_of(by_relation[relation]) for relation in sorted(by_relation)},
    )
    by_row = {name: _added((p.factual, count) for p, count in each) for name, each in counts.items()}
    return scores, {name: [by_row[name].get(row, (0, 0)) for row in range(len(factual.records))] for name in counts}


def f1_count(record: Record, prediction: Prediction, rules: Rules) -> Count:
    """What one row adds to a micro-averaged F1."""
    tally = Tally.of(rules.positives(prediction), rules.positives(gold_of(record)))
    return 2 * tally.correct, tally.predicted + tally.gold


def _survivals(outcomes: Iterable[Outcome]) -> list[tuple[Pair, Count]]:
    return [(outcome.pair, (outcome.found_again, 1)) for outcome in outcomes if outcome.found]


def _added(counts: Iterable[tuple[int, Count]]) -> dict[int, Count]:
    parts, wholes = Counter[int](), Counter[int]()
    for row, (part, whole) in counts:
        parts[row] += part
        wholes[row] += whole
    return {row: (parts[row], wholes[row]) for row in wholes}


def consistency_of(outcomes: Iterable[Outcome]) -> Consistency:
    """Of these gold answers, the share of those found on the originals that are found again."""
    figure = Share.of(_added((p.factual, count) for p, count in _survivals(outcomes)).values())
    return Consistency(
        consistency=figure.value,
        consistency_interval=figure.interval,
        factual_correct=figure.total,
        both_correct=figure.count,
    )


def _by_reason(pairing: Pairing, counterfactual: Split) -> dict[str, list[str]]:
    names = defaultdict(list)
    for row, reason in pairing.unaligned:
        names[reason].append(key(counterfactual.records[row]))
    return dict(names)


def _some(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:5])) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
