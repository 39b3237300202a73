"""`relcf.score`: finding the gold rows, choosing the negative class, and scoring predictions on them."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, cast

from relcf.dataset.loading import Data, DatasetSource, Split, load, unmarked
from relcf.dataset.pairing import Rules
from relcf.dataset.result import BuildResult, Result
from relcf.errors import RelcfError, get_logger, suggest
from relcf.formats import Rows, is_brat
from relcf.records import Document, Sentence
from relcf.scoring.consistency import f1_count, pair_scores
from relcf.scoring.f1 import Fact, document_figures, find_negative, known_facts, negative_names, sentence_figures
from relcf.scoring.intervals import pack
from relcf.scoring.predictions import Prediction, Predictions, as_triples, predicted_labels, read_predictions
from relcf.scoring.results import DataId, Scores, SplitScores

logger = get_logger(__name__)

_ENOUGH_TO_SHOW_A_MAJORITY = 10
_FILE_SUFFIXES = (".csv", ".gz", ".json", ".jsonl", ".parquet", ".tsv", ".txt", ".ann", ".xlsx", ".xml")


def score(
    gold: DatasetSource | Rows,
    *,
    predictions: Predictions,
    cf_predictions: Predictions | None = None,
    split: str = "test",
    config: str | None = None,
    revision: str | None = None,
    originals: DatasetSource | Rows | None = None,
    train: DatasetSource | Rows | None = None,
    negative_label: str | None = None,
    symmetric: Collection[str] = (),
    unknown_as_wrong: bool = False,
    skip_invalid: bool = False,
    format: str | None = None,
    encoding: str | None = None,
    offsets: str | None = None,
    raise_limits: float = 1,
) -> Scores:
    """Score any system's predictions: precision, recall, F1 and, with `cf_predictions`, pairwise consistency.

    Example:
        data = datasets.load_dataset("redocred_cf", "factual")
        found, found_cf = model.predict(data["test"]), model.predict(data["test_cf"])
        print(relcf.score(data, predictions=found, cf_predictions=found_cf).summary())

    Args:
        gold: A dataset's folder or Hub id, a `DatasetDict`, what `generate` returned, or a labelled file or rows.
        predictions: For the rows of `split`: a file in DocRED's or SemEval's format, DocRED's submission as a list,
            one label or list of triples a row, a mapping from ids or titles to those, or a model's `predict(rows)`.
        cf_predictions: The same for that split's counterfactuals.
        config, revision: As in `load_dataset`.
        originals: The factual rows, when `gold` holds only counterfactuals.
        train: The facts that Ign F1 leaves out. The default is the factual train split.
        negative_label: The label that means "no relation", when its name is not a usual one, or "" if none does.
        symmetric: Relations of documents that hold in either direction, beside those that the gold records.
        unknown_as_wrong: Count a label outside the gold's classes as a wrong answer, where it would be refused.
        skip_invalid: Leave out the gold's invalid rows and the predictions for them.
        format, encoding, offsets, raise_limits: For files, as in `build`.
    """
    if originals is not None and cf_predictions is None:
        raise RelcfError("--originals pairs two sets of rows, so it needs --cf-predictions as well as --predictions.")
    open_data = partial(
        _open, layout=format, encoding=encoding, offsets=offsets, raise_limits=raise_limits, skip_invalid=skip_invalid
    )
    pick = partial(_labelled, skip_invalid=skip_invalid)
    read = partial(
        read_predictions,
        encoding=encoding,
        offsets=offsets,
        raise_limits=raise_limits,
        unknown_as_wrong=unknown_as_wrong,
    )

    data = open_data(gold, "the gold", config, revision)
    source = data if originals is None else open_data(originals, "the originals")
    factual, counterfactual, cf_predicted = pick(source, split), None, None
    if cf_predictions is not None:
        counterfactual = pick(data, _counterfactual_split(data, factual) if originals is None else split)
    negative = choose_negative(factual, negative_label)
    if set(factual.relations) == {negative}:
        raise RelcfError(
            f"Every row of {factual} is labelled {negative!r}, as in a blind test set, so any system's F1 would be 0. "
            "Give the gold with its real labels."
        )
    predicted = read(predictions, factual)
    if counterfactual and cf_predictions is not None:
        cf_predicted = read(cf_predictions, counterfactual, name="--cf-predictions")

    if train is None:
        known = ign_train(source, skip_invalid=skip_invalid) if isinstance(source, Data) else None
    else:
        known = pick(open_data(train, "the training rows"), "train")
        if not _factual_documents(known) or factual.task == "sentences":
            raise RelcfError(f"--train is for Ign F1, which needs factual documents in both {known} and {factual}.")
    rows = zip(known.records, known.links, strict=True) if known else ()
    if marked := sum(link.is_counterfactual is None and unmarked(record) is not None for record, link in rows):
        logger.warning(f"{known}: {marked:,} titles end like a counterfactual's. No column says so: they are factual.")
    if factual.source.sample:
        logger.warning(f"{factual.source.name} was built from the model-written sample, so these figures mean little.")
    return score_predictions(
        factual,
        predicted,
        counterfactual=counterfactual,
        cf_predictions=cf_predicted,
        train=known,
        negative=negative,
        symmetric=symmetric,
    )


def score_predictions(
    test: Split,
    predictions: Sequence[Prediction],
    *,
    counterfactual: Split | None = None,
    cf_predictions: Sequence[Prediction] | None = None,
    train: Split | None = None,
    negative: str | None = None,
    symmetric: Collection[str] = (),
) -> Scores:
    """Score one prediction for each row. Ign F1 leaves out the facts of `train`'s factual rows.

    F1 leaves out the label `negative`, which is found by name when it is not given.
    """
    # The gold comes first, or a stray "none" among the predictions would make a relation of the gold's "Other".
    answers = negative_names(predicted_labels([*predictions, *(cf_predictions or ())]), test)
    rules = checked_rules(test, negative or find_negative(test) or next(iter(answers), None), symmetric)
    trained_on = _factual_documents(train) if train else []
    known = known_facts(trained_on, rules) if trained_on else None
    factual_scores = _score_split(test, predictions, known, rules)
    cf_scores = pairs = None
    counts = {"f1": [f1_count(*row, rules) for row in zip(test.records, predictions, strict=True)]}
    if counterfactual and cf_predictions is not None:
        cf_scores = _score_split(counterfactual, cf_predictions, known, rules)
        pairs, pair_counts = pair_scores(test, counterfactual, predictions, cf_predictions, rules)
        counts |= pair_counts
    return Scores(
        **dict(factual_scores),
        consistency=pairs.consistency if pairs else None,
        counterfactual=cf_scores,
        pairs=pairs,
        ign_train=DataId.of(train) if train and trained_on else None,
        negative_label=rules.negative,
        symmetric=sorted(rules.symmetric),
        sample=test.source.sample,
        supported_sha256=counterfactual.supported_sha256 if counterfactual else None,
        by_document={name: pack(each) for name, each in counts.items()},
    )


def checked_rules(gold: Split, negative: str | None, symmetric: Collection[str]) -> Rules:
    symmetric = [symmetric] if isinstance(symmetric, str) else symmetric
    for relation in symmetric:
        if gold.task == "sentences":
            raise RelcfError(f"{gold} holds sentences, whose head and tail are given. Leave --symmetric out.")
        if relation not in gold.relations:
            raise RelcfError(f"--symmetric {relation!r} is no relation of {gold}. {suggest(relation, gold.relations)}")
    return Rules(negative, gold.symmetric.union(symmetric))


def ign_train(data: Data, *, skip_invalid: bool = False) -> Split | None:
    """The split whose facts Ign F1 leaves out. For a built dataset it is the factual train, whatever the config."""
    if "train" not in data.splits or data.task != "documents":
        return None
    if data.built and data.config != "factual":
        data = load(data.location, config="factual", revision=data.revision)
    return data.split("train", skip_invalid=skip_invalid) if "train" in data.splits else None


def choose_negative(gold: Split, named: str | None) -> str | None:
    """The label that F1 leaves out, or None. `named` is "" to say that no class means "no relation"."""
    classes = gold.labels or gold.relations
    if named and named not in classes:
        raise RelcfError(f"{gold} has no class {named!r} to leave out. {suggest(named, classes)}")
    negative = named or find_negative(gold)
    if named == "" and negative:
        raise RelcfError(f'{gold} has the class {negative!r}. Give --negative-label the one that means "no relation".')
    if gold.task == "documents":
        if count := gold.relations[negative or ""]:
            logger.warning(
                f"{count:,} triples of {gold} are {negative!r}. They say that nothing holds, and are left out."
            )
    elif named is None and (negative or "other").casefold() == "other":
        # The negative class is most of many corpora, under any name, and "other" may be a relation beside it.
        [(commonest, count)] = gold.relations.most_common(1)
        rows = len(gold.records)
        if commonest != negative and 2 * count > rows >= _ENOUGH_TO_SHOW_A_MAJORITY:
            otherwise = f"--negative-label {negative!r}" if negative else '--negative-label "" for none'
            raise RelcfError(
                f'{commonest!r} is {count / rows:.0%} of the rows of {gold}, so it may mean "no relation", which F1 '
                f"leaves out. If it does, give --negative-label {commonest!r}, and otherwise {otherwise}."
            )
        if negative is None:
            logger.warning(
                f'No class of {gold} has a usual name for "no relation". If one means it, give --negative-label.'
            )
    return negative


def _open(
    source: Any, name: str, config: str | None = None, revision: str | None = None, **reading: Any
) -> Data | Split:
    """A dataset, or the one split that a file or a table of rows is."""
    if isinstance(source, str | PathLike):
        path = Path(source)
        # A mistyped data/test.json would otherwise be asked for on the Hub.
        is_dataset = (
            not is_brat(path) if path.is_dir() else not (path.exists() or path.suffix.lower() in _FILE_SUFFIXES)
        )
        what = f"{source} is a file"
    else:
        is_dataset, what = isinstance(source, Mapping | Result | BuildResult), f"{name.capitalize()} is one table"
    if is_dataset:
        return load(source, config=config, revision=revision)
    if config or revision:
        raise RelcfError(f"{what}, so it has no configs or revisions. Leave --config and --revision out.")
    return Split.from_file(source, name=None if isinstance(source, str | PathLike) else name, **reading)


def _labelled(data: Data | Split, name: str, *, skip_invalid: bool) -> Split:
    if isinstance(data, Data):
        # The published Re-DocRED-CF says "dev" where its source says "validation".
        renamed = name == "dev" and name not in data.splits and "validation" in data.splits
        data = data.split("validation" if renamed else name, skip_invalid=skip_invalid)
    data.require_labels()
    return data


def _counterfactual_split(data: Data | Split, factual: Split) -> str:
    name = f"{factual.name or 'test'}_cf"
    if isinstance(data, Split) or name not in data.splits:
        raise RelcfError(
            f"{factual.source.name} has no split {name} to score --cf-predictions on. If its own rows are the "
            "counterfactuals, as in the published Re-DocRED-CF, name the data that they were made from with "
            "--originals."
        )
    return name


def _score_split(split: Split, predictions: Sequence[Prediction], known: set[Fact] | None, rules: Rules) -> SplitScores:
    split.require_labels()
    if len(predictions) != len(split.records):
        raise ValueError(f"{split} has {len(split.records)} rows, but there are {len(predictions)} predictions")
    if split.task == "documents":
        documents = cast(Sequence[Document], split.records)
        figures = document_figures(documents, list(map(as_triples, predictions)), known, rules)
    else:
        gold = [str(sentence.relation) for sentence in cast(Sequence[Sentence], split.records)]
        figures = sentence_figures(gold, cast(Sequence[str | None], predictions), rules.negative)
    classes = split.classes and {*split.classes, rules.negative, None}
    unknown = sum(label not in classes for label in predictions) if classes else 0
    return SplitScores(**figures, unknown_labels=unknown, skipped=len(split.skipped), data=DataId.of(split))


def _factual_documents(split: Split) -> Sequence[Document]:
    return cast(Sequence[Document], split.factual_records()) if split.records and split.task == "documents" else ()
