"""Predictions: reading them from files and lists, and writing DocRED's submission list and SemEval's answer lines."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from relcf._support.files import write_whole
from relcf.dataset.loading import Split
from relcf.dataset.pairing import semeval_ids, whole_number
from relcf.errors import RelcfError, get_logger, quoted
from relcf.formats.spelling import respellings
from relcf.records import Document, InvalidRecord, Record, Triple, key
from relcf.relation_names import relation_name
from relcf.scoring.by_name import triples_by_name
from relcf.scoring.f1 import negative_names
from relcf.scoring.prediction_files import read_file

logger = get_logger(__name__)

# A document's triples, or a sentence's label. None is a sentence that got no answer.
Prediction = Collection[Triple] | str | None
Predictions = str | PathLike[str] | Iterable[Any] | Mapping[Any, Any]

_MAY_BE_SILENT = 0.1
_FIELDS = {"title": str, "h_idx": int, "t_idx": int, "r": str}
_SUBMISSION = 'Give a JSON list of {"title": "...", "h_idx": 0, "t_idx": 1, "r": "P17"}.'


def write_predictions(path: str | Path, records: Sequence[Record], predictions: Sequence[Prediction]) -> None:
    write_whole(Path(path), as_submission(records, predictions))


def as_submission(records: Sequence[Record], predictions: Sequence[Prediction]) -> str:
    """One prediction for each record, in the format that the records' official scorer reads."""
    titles = rows_by_key(records, "the input")
    if records and isinstance(records[0], Document):
        entries = [
            json.dumps({"title": title, "h_idx": t.head, "t_idx": t.tail, "r": t.relation})
            for title, triples in zip(titles, predictions, strict=True)
            for t in sorted(as_triples(triples), key=lambda t: (t.head, t.tail, t.relation))
        ]
        return "[\n" + ",\n".join(entries) + "\n]\n"
    answers = zip(semeval_ids(records), predictions, strict=True)
    return "".join(f"{id}\t{label}\n" for id, label in answers if label is not None)


def read_predictions(
    given: Any,
    gold: Split,
    *,
    name: str = "--predictions",
    raise_limits: float = 1,
    encoding: str | None = None,
    offsets: str | None = None,
    unknown_as_wrong: bool = False,
) -> list[Prediction]:
    """One prediction for each row of `gold`, from a file, a list or a mapping. Those for other rows are refused."""
    documents = gold.task == "documents"
    if isinstance(given, str | PathLike):
        name = str(given)
        _require_runs_rows(Path(given), gold)
        given = read_file(Path(given), gold, encoding=encoding, offsets=offsets, raise_limits=raise_limits)
    elif not isinstance(given, Iterable):
        raise RelcfError(f"{name} must be a file, a list or a mapping, not {quoted(given)}.")
    elif not isinstance(given, Mapping):
        given = given.to_dict("records") if hasattr(given, "columns") and hasattr(given, "to_dict") else list(given)
        if documents and all(isinstance(entry, Mapping) for entry in given):
            given = _by_title(given, name)

    answers = _by_key(given, name, gold) if isinstance(given, Mapping) else _by_position(list(given), name, gold)
    if documents:
        found: list[Prediction] = [_triples(*row, name) for row in zip(answers, gold.records, strict=True)]
    else:
        found = [_label(*row, name, gold) for row in zip(answers, gold.records, strict=True)]
    silent = sum(not answer for answer in found)
    if silent == len(found):
        logger.warning(f"{name} holds no predictions, so it scores 0.")
    elif documents and silent > _MAY_BE_SILENT * len(found):
        # A model may find nothing in a few documents, but a file that was cut short looks the same.
        logger.warning(f"{name} predicts nothing for {silent:,} of {len(found):,} documents. They count as missed.")
    elif not documents and silent:
        logger.warning(f"{name} has no label for {silent:,} of {len(found):,} sentences. They count as missed.")
    return _in_gold_spelling(found, name, gold, unknown_as_wrong)


def _require_runs_rows(path: Path, gold: Split) -> None:
    """A run's `metrics.json` says how many rows its predictions are for, which a file of triples cannot."""
    metrics = path.resolve().parent.with_name("metrics.json") if path.resolve().parent.name == "predictions" else None
    with suppress(OSError, ValueError, KeyError, TypeError):  # Then the folder is not a run's.
        scores = json.loads(metrics.read_bytes()) if metrics else {}
        data = (scores if scores["data"]["split"] == path.stem else scores["counterfactual"])["data"]
        if data["split"] == path.stem and data["rows"] < len(gold.records):
            raise RelcfError(
                f"{path} is for {data['rows']:,} rows, as its run had --limit or other data, but {gold} has "
                f"{len(gold.records):,}. Predict them all with `relcf predict`, and score that."
            )


def as_triples(prediction: Prediction) -> Collection[Triple]:
    assert not isinstance(prediction, str), "a document's prediction is a collection of triples"
    return prediction or ()


def predicted_labels(predictions: Iterable[Prediction]) -> Counter[str]:
    rows = ([one] if isinstance(one, str) else [t.relation for t in one or ()] for one in predictions)
    return Counter(label for row in rows for label in row)


def rows_by_key(records: Sequence[Record], place: str) -> dict[str, int]:
    """Each title or id with its row. A repeated one is refused, as predictions could not be matched to it."""
    rows: dict[str, int] = {}
    for row, record in enumerate(records):
        if rows.setdefault(key(record), row) != row:
            raise RelcfError(
                f"Rows {rows[key(record)]} and {row} of {place} are both called {key(record)!r}, and a predictions "
                "file tells rows apart by title or id alone. Rename one of them."
            )
    return rows


def _by_title(entries: Iterable[Any], name: str) -> dict[str, list[Any]]:
    grouped: dict[str, list[Any]] = {}
    for i, entry in enumerate(entries):
        for field, kind in _FIELDS.items():
            if not isinstance(entry, Mapping) or type(_plain(entry.get(field))) is not kind:
                raise RelcfError(f"{name}: prediction {i} has no {kind.__name__} {field!r}. {_SUBMISSION}")
        grouped.setdefault(entry["title"], []).append(entry)
    return grouped


def _by_key(answers: Mapping[Any, Any], name: str, gold: Split) -> list[Any]:
    rows, things = rows_by_key(gold.records, str(gold)), "titles"
    keyed = {str(_plain(id)): answer for id, answer in answers.items()}
    if gold.task == "sentences":
        things = "ids"
        if not keyed.keys() <= rows.keys():  # One side may have been numbered for SemEval's scorer.
            keyed = {whole_number(id): answer for id, answer in keyed.items()}
            rows = {id: row for row, id in enumerate(semeval_ids(gold.records))}
    if len(keyed) < len(answers):
        raise RelcfError(f"{name} names a row in two ways, such as 7 and '7'. Give one prediction for each row.")
    unknown = [id for id in keyed if id not in rows]
    if len(unknown) > len(gold.skipped):
        raise RelcfError(
            f"{name}: {len(unknown):,} of its {len(keyed):,} {things} match nothing in {gold}. It has {unknown[0]!r}; "
            f"the gold has {things} such as {next(iter(rows))!r}. Check that it was made for this split of this "
            "build, and that --predictions is for the factual rows and --cf-predictions for the counterfactuals."
        )
    if unknown:
        logger.warning(f"{name}: the predictions for {quoted(unknown)} are left out with the skipped rows.")
    return [keyed.get(id) for id in rows]


def _by_position(answers: list[Any], name: str, gold: Split) -> list[Any]:
    skipped = set(gold.skipped)
    if len(answers) == len(gold.records) + len(skipped):
        return [answer for row, answer in enumerate(answers) if row not in skipped]
    if len(answers) != len(gold.records):
        raise RelcfError(f"{name} has {len(answers):,} items, and {gold} {len(gold.records):,} rows. Give one a row.")
    return answers


def _triples(answer: Any, document: Record, name: str) -> set[Triple]:
    assert isinstance(document, Document)
    triples = set()
    answer = _plain(() if answer is None else answer)
    items: Iterable[Any] = answer if isinstance(answer, Iterable) else [answer]
    statements = []
    for item in items:
        if statement := _by_name(item):
            statements.append(statement)
            continue
        parts: list[Any]
        if isinstance(item, Mapping):
            parts = [item.get("h_idx", item.get("h")), item.get("t_idx", item.get("t")), item.get("r")]
        elif isinstance(item, Triple):
            parts = [item.head, item.tail, item.relation]
        elif hasattr(item, "head_index"):
            _require_mentioned(item, document, name)
            parts = [item.head_index, item.tail_index, item.relation]
        else:
            parts = list(item) if isinstance(item, list | tuple) else []
        parts = list(map(_plain, parts))
        if list(map(type, parts)) != [int, int, str]:
            raise RelcfError(
                f"{name}: {document.title!r} has {quoted(answer)}. Give each document a list of triples such as "
                '(0, 1, "P17"), with the indexes of two entities, or ("Oslo", "P17", "Norway"), with their names.'
            )
        for field, index in zip(("h_idx", "t_idx"), parts, strict=False):
            if not 0 <= index < len(document.entities):
                raise RelcfError(
                    f"{name}: {field} is {index}, but {document.title!r} has {len(document.entities)} entities, "
                    "counted from 0. Predict on the rows that are scored."
                )
        triples.add(Triple(*parts))
    try:
        return triples | triples_by_name(document, statements) if statements else triples
    except InvalidRecord as error:
        raise RelcfError(f"{name}: {error.problem}.") from error


def _by_name(item: Any) -> tuple[str, str, str] | None:
    """With names, the relation stands in the middle, as in an audit."""
    match [item.get(field) for field in ("head", "relation", "tail")] if isinstance(item, Mapping) else _plain(item):
        case [str(head), str(relation), str(tail)]:
            return head, relation, tail
    return None


def _label(answer: Any, sentence: Record, name: str, gold: Split) -> str | None:
    if isinstance(answer, list) and len(answer) == 1 and hasattr(answer[0], "relation"):
        _require_mentioned(answer[0], sentence, name)
        answer = answer[0].relation
    if (answer := _plain(answer)) is None or isinstance(answer, str):
        return answer
    if type(answer) is not int:
        raise RelcfError(f"{name} has {quoted(answer)}. Give each sentence one label, as a name or a class id.")
    if gold.labels and 0 <= answer < len(gold.labels):
        return gold.labels[answer]
    if not gold.labels and all(label.isdecimal() for label in gold.relations):
        return str(answer)
    raise RelcfError(f"{name} has the class id {answer}, which {gold} does not declare. Give the labels' names.")


def _require_mentioned(relation: Any, record: Record, name: str) -> None:
    """A list has no titles, and a counterfactual keeps its original's indexes, so only names show a mix-up."""
    if isinstance(record, Document):
        names = {mention.name for entity in record.entities for mention in entity}
    else:
        names = {record.name(record.head), record.name(record.tail)}
    unspaced = {"".join(known.split()) for known in names}
    if absent := [end for end in (relation.head, relation.tail) if "".join(end.split()) not in unspaced]:
        raise RelcfError(f"{name} names {absent[0]!r}, which {key(record)!r} lacks. It was made for other rows.")


def _plain(value: Any) -> Any:
    """A NumPy or torch value as Python's own."""
    return value.tolist() if hasattr(value, "tolist") else value


def _in_gold_spelling(found: list[Prediction], name: str, gold: Split, unknown_as_wrong: bool) -> list[Prediction]:
    """Labels are respelt as the gold's were when it was read. Those that it still lacks are refused or reported."""
    known, labels = gold.classes or tuple(gold.relations), predicted_labels(found)
    spelt = {label: right for label, right in respellings(labels, known).items() if right in known}
    if spelt:
        logger.warning(f"{name}: read as the gold spells them: {_listed(labels, spelt)}.")
    readable = {relation_name(label).casefold(): label for label in known}
    spelt = {
        label: readable[label.casefold()] for label in labels.keys() - known if label.casefold() in readable
    } | spelt
    # Gold that lists only what holds has no name for "no relation", so the predictions may use their own.
    free = [] if negative_names(known, gold) else negative_names(labels, gold)[:1]
    if unknown := _listed(labels, labels.keys() - {*known, *spelt, *free}):
        if gold.classes and not unknown_as_wrong:
            raise RelcfError(
                f"{name} has unknown labels: {unknown}. Choose from: {', '.join(known)}. "
                "To count them as wrong answers, add --unknown-as-wrong."
            )
        logger.warning(f"{name} predicts relations that {gold} never has, which count as wrong: {unknown}.")
    if gold.task == "documents":
        return [{replace(t, relation=spelt.get(t.relation, t.relation)) for t in as_triples(one)} for one in found]
    return [spelt.get(one, one) if isinstance(one, str) else one for one in found]


def _listed(labels: Counter[str], chosen: Collection[str]) -> str:
    listed = [f"{quoted(label)} ({count:,})" for label, count in labels.most_common() if label in chosen]
    return ", ".join(listed[:10]) + (f" and {len(listed) - 10} more" if len(listed) > 10 else "")
