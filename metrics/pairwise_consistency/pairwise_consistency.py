"""Pairwise consistency: of what a model gets right on original texts, the share that survives a counterfactual edit.

This file stands alone, because `evaluate` copies and imports nothing but this file.
"""

import json
import warnings
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

import datasets
import evaluate
import numpy as np

Label = str | int
Answer = tuple[int, int, Label] | Label

_SIDES = ("factual", "counterfactual")

_DESCRIPTION = """\
Pairwise consistency for relation extraction: among the gold triples or labels that a model finds in the original
texts, the share whose counterparts it also finds in the counterfactual texts.
"""

_INPUTS = """
Args:
    predictions: one {"factual": ..., "counterfactual": ...} for each pair of texts. For documents both values are
        lists of {"h", "t", "r"}, in any order. For sentences both are labels, as names or class ids.
    references: the same shape. The two lists of a document are aligned by position, and None stands where a
        triple has no counterpart. Pairs with the same optional "factual_row" are resampled together.
    negative_label: the "no relation" class, which sentence F1 leaves out.
    resamples: how many times the pairs are resampled for the interval.
    seed: the seed of the resampling.
Returns:
    consistency: both_correct / factual_correct, or None when nothing factual was right.
    consistency_interval: its 95% interval, as [low, high].
    factual_correct, both_correct: the counts behind it.
    factual_f1, counterfactual_f1: micro-F1 on each side of these pairs.
Examples:
    >>> metric = evaluate.load("pairwise_consistency")
    >>> result = metric.compute(
    ...     predictions=[{"factual": "A", "counterfactual": "B"}, {"factual": "A", "counterfactual": "C"}],
    ...     references=[{"factual": "A", "counterfactual": "C"}, {"factual": "A", "counterfactual": "C"}],
    ... )
    >>> result["consistency"]
    0.5
"""

_CITATION = """\
@inproceedings{modarressi-covered-2024,
    title = "Consistent Document-Level Relation Extraction via Counterfactuals",
    author = "Ali Modarressi and Abdullatif Köksal and Hinrich Schütze",
    booktitle = "Findings of the Association for Computational Linguistics: EMNLP 2024",
    year = "2024",
}
"""


class Verdict(NamedTuple):
    """One gold answer and its counterpart, and whether the model gave each of them."""

    factual: Answer
    counterfactual: Answer
    factual_correct: bool
    counterfactual_correct: bool


class _Row(NamedTuple):
    """One prediction or reference. A sentence's label is held as a list of one."""

    factual: list[Answer | None]
    counterfactual: list[Answer | None]
    is_document: bool


def measure(
    predictions: Sequence[Mapping[str, Any]],
    references: Sequence[Mapping[str, Any]],
    *,
    negative_label: Label | None = None,
    resamples: int = 2000,
    seed: int = 0,
) -> dict[str, Any]:
    """What `compute` returns, without `evaluate`'s cache files."""
    if not isinstance(negative_label, Label | None):
        raise ValueError(f"negative_label must be one name or class id, not {negative_label!r:.200}.")
    pairs = _read_pairs(predictions, references, negative_label)
    if negative_label is not None:
        _check_negative(negative_label, pairs)
    by_original: dict[str, list[Verdict]] = {}
    for i, (pair, reference) in enumerate(zip(pairs, references, strict=True)):
        row = reference.get("factual_row")
        by_original.setdefault(f"pair {i}" if row is None else str(row), []).extend(_judge(*pair))
    result = consistency(by_original.values(), resamples=resamples, seed=seed)
    for side in _SIDES:
        sides = ((getattr(predicted, side), getattr(gold, side)) for predicted, gold in pairs)
        result[f"{side}_f1"] = _f1(sides, negative_label)
    return result


def judge(predictions: Sequence[Mapping[str, Any]], references: Sequence[Mapping[str, Any]]) -> list[list[Verdict]]:
    """For each pair, a verdict on each gold answer that has a counterpart. A repeated one counts once."""
    return [_judge(*pair) for pair in _read_pairs(predictions, references, None)]


def consistency(pairs: Iterable[Sequence[Verdict]], *, resamples: int = 2000, seed: int = 0) -> dict[str, Any]:
    """Consistency over any selection of verdicts. Whole pairs are resampled, as a document's triples go together."""
    if resamples < 1:
        raise ValueError(f"resamples must be at least 1, not {resamples}.")
    survived = [[v.counterfactual_correct for v in verdicts if v.factual_correct] for verdicts in pairs]
    counts = np.array([(sum(found), len(found)) for found in survived if found], dtype=int).reshape(-1, 2)
    both, factual = counts.sum(axis=0).tolist()
    return {
        "consistency": both / factual if factual else None,
        "consistency_interval": _interval(counts, resamples, seed) if factual else None,
        "factual_correct": factual,
        "both_correct": both,
    }


def _interval(counts: np.ndarray, resamples: int, seed: int) -> list[float]:
    """A Bayesian bootstrap of (pairs, 2) counts, with one made-up pair: all lost for the lower end, kept for the upper.

    That pair stands for the kind that the sample is too small to have met.
    """
    random = np.random.default_rng(seed)
    # Equal pairs share a draw, so the order in which batches or processes added them does not matter.
    kinds, repeats = np.unique(counts, axis=0, return_counts=True)
    kept, found = (random.standard_gamma(repeats, (resamples, len(repeats))) @ kinds).T
    made_up = random.standard_exponential(resamples) * np.sqrt((counts[:, 1] ** 2).mean())
    low = np.quantile(kept / (found + made_up), 0.025)
    high = np.quantile((kept + made_up) / (found + made_up), 0.975)
    return [round(float(low), 6), round(float(high), 6)]


def _check_negative(negative: Label, pairs: Sequence[tuple[_Row, _Row]]) -> None:
    predicted, gold = ({str(_label(a)) for pair in pairs for a in _answers(pair[i]) if a is not None} for i in (0, 1))
    respelt = [label for label in gold if label.casefold() == str(negative).casefold()]
    if respelt and str(negative) not in respelt:
        raise ValueError(f"negative_label is {negative!r}, but the references spell it {min(respelt)!r}.")
    if gold and str(negative) not in gold | predicted:
        [nearest] = get_close_matches(str(negative), gold | predicted, n=1, cutoff=0)
        message = f"negative_label {negative!r} occurs nowhere, so F1 leaves nothing out. The nearest is {nearest!r}."
        warnings.warn(message, stacklevel=3)


def _judge(predicted: _Row, gold: _Row) -> list[Verdict]:
    found, found_again = set(predicted.factual), set(predicted.counterfactual)
    return [
        Verdict(before, after, before in found, after in found_again)
        for before, after in dict.fromkeys(zip(gold.factual, gold.counterfactual, strict=True))
        if before is not None and after is not None
    ]


def _f1(rows: Iterable[tuple[list[Answer | None], list[Answer | None]]], negative_label: Label | None) -> float:
    correct = total = 0
    for row in rows:
        predicted, gold = (set(answers) - {None, negative_label} for answers in row)
        correct += len(predicted & gold)
        total += len(predicted) + len(gold)
    return 2 * correct / total if total else 0.0


def _read_pairs(predictions: Sequence[Any], references: Sequence[Any], negative: Any) -> list[tuple[_Row, _Row]]:
    if len(predictions) != len(references):
        raise ValueError(f"There are {len(predictions)} predictions for {len(references)} references. Give one each.")
    pairs = []
    for i, (prediction, reference) in enumerate(zip(predictions, references, strict=True)):
        predicted, gold = _read_row(prediction, f"predictions[{i}]"), _read_row(reference, f"references[{i}]")
        if len(gold.factual) != len(gold.counterfactual):
            raise ValueError(
                f"references[{i}] has {len(gold.factual)} factual and {len(gold.counterfactual)} counterfactual "
                "triples. Align the lists by position, with None where a triple has no counterpart."
            )
        # `datasets` marks an unlabelled row with -1, and `transformers` with -100.
        if not gold.is_document and any(a is None or (isinstance(a, int) and a < 0) for a in _answers(gold)):
            raise ValueError(f"references[{i}] lacks a label. Leave unlabelled pairs out.")
        pairs.append((predicted, gold))

    rows = [row for pair in pairs for row in pair]
    if len({row.is_document for row in rows}) > 1:
        raise ValueError("Some rows hold lists of triples and others hold labels. Give only documents or sentences.")
    answers = {negative}.union(*map(_answers, rows)) - {None}
    # A name never equals an id, so a mixture would score 0 and look like a result.
    if len({isinstance(_label(answer), str) for answer in answers}) > 1:
        raise ValueError("Some labels are names and others are class ids. Use one kind, for negative_label too.")
    return pairs


def _label(answer: Answer | None) -> Label | None:
    return answer[2] if isinstance(answer, tuple) else answer


def _answers(row: _Row) -> list[Answer | None]:
    return row.factual + row.counterfactual


def _read_row(row: Any, place: str) -> _Row:
    if not isinstance(row, Mapping) or not all(side in row for side in _SIDES):
        raise ValueError(f'{place} must be a dict with "factual" and "counterfactual", not {row!r:.200}.')
    is_document = all(isinstance(row[side], list | tuple) for side in _SIDES)
    factual, counterfactual = (
        [_read_triple(triple, f"{place}[{side!r}]") for triple in row[side]]
        if is_document
        else [_read_label(row[side], f"{place}[{side!r}]")]
        for side in _SIDES
    )
    return _Row(factual, counterfactual, is_document)


def _read_triple(triple: Any, place: str) -> Answer | None:
    if triple is None:
        return None
    head, tail, relation = (triple.get(name) if isinstance(triple, Mapping) else None for name in "htr")
    if type(head) is not int or type(tail) is not int or not isinstance(relation, Label):
        raise ValueError(f'{place} holds {triple!r:.200}. A triple is like {{"h": 0, "t": 1, "r": "P17"}}.')
    return head, tail, relation


def _read_label(label: Any, place: str) -> Answer | None:
    if label is not None and not isinstance(label, Label):
        raise ValueError(f"{place} is {label!r:.200}. Both sides must be names or class ids, or both lists of triples.")
    return label


def _encode(row: Any) -> str:
    def plain(value: Any) -> Any:
        if hasattr(value, "tolist"):  # NumPy and torch values
            return value.tolist()
        raise ValueError(f"{value!r:.200} is not a dict, a list, a string or an integer.")

    return json.dumps(row, default=plain)


@evaluate.utils.file_utils.add_start_docstrings(_DESCRIPTION, _INPUTS)
class PairwiseConsistency(evaluate.Metric):
    # Rows are stored as JSON. Given several schemas, `evaluate` picks one by the first row and casts the rest to it.
    def _info(self) -> evaluate.MetricInfo:
        features = datasets.Features({"predictions": datasets.Value("string"), "references": datasets.Value("string")})
        return evaluate.MetricInfo(
            description=_DESCRIPTION, citation=_CITATION, inputs_description=_INPUTS, features=features
        )

    def add(self, *, prediction: Any = None, reference: Any = None, **kwargs: Any) -> None:
        """Add one pair."""
        # `evaluate.combine` passes one pair under the plural names.
        prediction, reference = kwargs.pop("predictions", prediction), kwargs.pop("references", reference)
        self.add_batch(predictions=[prediction], references=[reference], **kwargs)

    def add_batch(self, *, predictions: Any = None, references: Any = None, **kwargs: Any) -> None:
        """Add several pairs. A batch with a mistake in it is refused whole."""
        if predictions is None or references is None:
            raise ValueError("Give both predictions and references.")
        predictions, references = [_encode(row) for row in predictions], [_encode(row) for row in references]
        _read_pairs(list(map(json.loads, predictions)), list(map(json.loads, references)), None)
        super().add_batch(predictions=predictions, references=references, **kwargs)

    def _compute(
        self,
        predictions: Sequence[str],
        references: Sequence[str],
        negative_label: Label | None = None,
        resamples: int = 2000,
        seed: int = 0,
        **for_other_metrics: Any,
    ) -> dict[str, Any]:
        # `evaluate.combine` hands every option to every metric, so only a near miss is surely a mistake.
        for option in for_other_metrics:
            if meant := get_close_matches(option, ("negative_label", "resamples"), cutoff=0.7):
                raise ValueError(f"There is no option {option}. Did you mean {meant[0]}?")
        predicted, gold = list(map(json.loads, predictions)), list(map(json.loads, references))
        negative = json.loads(_encode(negative_label))
        return measure(predicted, gold, negative_label=negative, resamples=resamples, seed=seed)
