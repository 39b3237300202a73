"""Choosing a run's splits, and saying before it starts what in them cannot be learnt."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, cast

from relcf.dataset.duplicates import SIMILAR, near_duplicates
from relcf.dataset.loading import Data, Split
from relcf.dataset.pairing import counterfactual_rows
from relcf.errors import RelcfError, get_logger
from relcf.formats import totals
from relcf.records import Document
from relcf.scoring import Scores, choose_negative, ign_train, score_predictions
from relcf.scoring.consistency import checked_pairing
from relcf.scoring.predictions import rows_by_key
from relcf.scoring.results import DataId
from relcf.training.paired import Variant, choose_variants
from relcf.training.runs import Run, list_changes
from relcf.training.untrained import Classes

logger = get_logger(__name__)

_TESTS = ("test", "test_cf")


@dataclass(frozen=True)
class Splits:
    """`tests` is the test split and then its counterfactuals, if they exist.

    In paired training `train` has only originals, and `variants` has their counterfactuals.
    """

    train: Split
    validation: Split | None
    tests: list[Split]
    classes: Classes
    variants: list[Variant]
    ign_train: Split | None

    @property
    def _scored(self) -> dict[str, Split]:
        """The test splits as far as they have labels."""
        return dict(zip(("test", "counterfactual"), takewhile(lambda split: split.relations, self.tests), strict=False))

    def score(self, predictions: list[list[Any]]) -> Scores | None:
        """Score one list of predictions for each of `tests`."""
        if not self._scored:
            return None
        return score_predictions(
            self.tests[0],
            predictions[0],
            counterfactual=self._scored.get("counterfactual"),
            cf_predictions=predictions[-1],
            train=self.ign_train,
            negative=self.classes.negative,
        )

    def require_scored_by(self, run: Run) -> None:
        """Refuse a finished run whose figures are not of these rows."""
        scores = run.scores.model_dump() if run.scores else {}
        was = {"test": scores.get("data"), "counterfactual": (scores.get("counterfactual") or {}).get("data")}
        now = {name: DataId.of(split).model_dump() for name, split in self._scored.items()}
        if scores.get("ign_train") and self.ign_train:
            was["ign_train"], now["ign_train"] = scores["ign_train"], DataId.of(self.ign_train).model_dump()
        if changes := list_changes(was, now):
            raise RelcfError(
                f"The run in {run.folder} was scored on other test data:{changes}\nScore its model on the new data "
                "with `relcf predict` and `relcf score`, or give another --output-dir."
            )


def choose_splits(
    data: Data,
    train: str,
    validation: str | None,
    test: str | None,
    *,
    limit: int | None,
    paired: bool,
    negative: str | None,
    validation_share: float | None = None,
) -> Splits:
    """Without a name, validation is `validation` or `dev` and test is `test`, if the dataset has them."""
    if validation_share and validation:
        raise RelcfError("--validation-share holds training rows out in place of --validation-split. Give only one.")
    if not validation_share:
        validation = validation or next((name for name in ("validation", "dev") if name in data.splits), None)
    unscored = test == "none" and test not in data.splits
    test = None if unscored else test or ("test" if "test" in data.splits else None)
    test_names = [name for name in (test, f"{test}_cf") if name == test or name in data.splits] if test else []
    _require_no_test(train, validation, test_names)
    if not validation and not validation_share:
        logger.info("There is no validation split, so the last weights are kept. --validation-share makes one.")
    if not test and not unscored:
        logger.warning("There is no test split, so the model will not be scored.")

    whole = data.split(train)
    training, held_out = _training_rows(whole, limit, paired=paired), None
    if validation_share:
        training, held_out = _hold_out(training, validation_share)
    elif validation:
        held_out = data.split(validation, limit=limit)
    training.require_labels()
    negative = choose_negative(whole, negative)
    if data.task == "documents":
        training = _learnable(training)
    # An edited sentence may have a label that no original has.
    classes = Classes.of(whole if paired and data.task == "sentences" else training, negative)

    tests = _test_splits(data, test_names, limit)
    _check_held_out(training, held_out, tests)
    variants = choose_variants(data, training, limited=bool(limit or validation_share)) if paired else []
    return Splits(training.both_ways(), held_out, tests, classes, variants, ign_train(data))


def _require_no_test(train: str, validation: str | None, test_names: list[str]) -> None:
    """A model that was chosen on test would flatter itself in every later audit, whatever this run is scored on."""
    for name in (train, validation):
        if name in test_names or (name == validation and name in _TESTS):
            raise RelcfError(f"{name!r} is a test split, so a model must not be trained or chosen on it.")
    if train in _TESTS:
        logger.warning(f"The model is trained on {train!r}, so no figure on that split will be fair.")


def _training_rows(split: Split, limit: int | None, *, paired: bool) -> Split:
    """A limit counts factual rows, which keep their counterfactuals. Paired training finds those for itself."""
    if not (limit or paired):
        return split
    rows = split.factual_rows()[:limit]
    if not paired:
        rows = sorted({*rows, *counterfactual_rows(split.select(rows), split)} or range(len(split.records))[:limit])
    elif not rows:
        raise RelcfError(f"--paired needs the originals too, and {split} has only counterfactuals. Use --config mixed.")
    return split.select(rows)


def _hold_out(split: Split, share: float) -> tuple[Split, Split]:
    """The rows left to train on, and that share of the originals. Their copies and counterfactuals are in neither.

    The draw takes no seed, so that runs which are compared hold out the same rows.
    """
    edited = set(counterfactual_rows(split, split))
    originals = [row for row in split.factual_rows() if row not in edited]
    if not 0 < (size := round(share * len(originals))) < len(originals):
        raise RelcfError(
            f"--validation-share is {share} of the {len(originals):,} originals in {split}, which leaves none to "
            "validate or to train on. Give a share between 0 and 1, and a config that has originals."
        )
    rows = sorted(random.Random(0).sample(originals, size))
    held_out = split.select(rows)
    others = sorted({*originals} - {*rows})
    pairs = near_duplicates(split.select(others).records, held_out.records, SIMILAR)
    copies = sorted({others[at] for at, _ in pairs})
    if len(copies) == len(others):
        raise RelcfError(f"Every row of {split} nearly repeats one that --validation-share holds out. Leave it out.")
    gone = {*rows, *copies, *counterfactual_rows(split.select([*rows, *copies]), split)}
    also = f", and {len(copies):,} near-duplicates of them are left out of training" if copies else ""
    logger.info(f"{size:,} originals of {split} are held out for validation{also}.")
    rest = [row for row in range(len(split.records)) if row not in gone]
    return split.select(rest), replace(held_out, name=f"{split.name}, held out")


def _test_splits(data: Data, names: list[str], limit: int | None) -> list[Split]:
    """Under a limit, the counterfactuals are those of the test rows that are kept, wherever they stand."""
    if limit and names:
        logger.warning(f"The first {limit:,} rows of {names[0]} are predicted, and only they can be scored.")
    if not limit or len(names) < 2:
        return [data.split(name, limit=limit) for name in names]
    test, counterfactuals = data.split(names[0], limit=limit), data.split(names[1])
    if rows := counterfactual_rows(test, counterfactuals):
        return [test, counterfactuals.select(rows)]
    logger.warning(f"The first {limit:,} rows of {test} have no counterfactual, so consistency will not be measured.")
    return [test]


def _check_held_out(training: Split, validation: Split | None, tests: list[Split]) -> None:
    if validation:
        validation.require_labels()
    for split in tests:
        rows_by_key(split.records, str(split))
        if split.relations:
            split.require_labels()
        else:
            logger.warning(f"{split} has no labels, so it will be predicted but not scored.")
    if len(tests) == 2 and all(split.relations for split in tests):
        checked_pairing(*tests)
    for split in filter(None, (validation, *tests)):
        if unknown := [
            f"{name} ({n:,})" for name, n in split.relations.most_common() if name not in training.relations
        ]:
            logger.warning(f"{split} has labels that training never has. They count as missed: {', '.join(unknown)}.")


def _learnable(split: Split) -> Split:
    """The documents that have a pair of entities."""
    documents = cast(Sequence[Document], split.records)
    if loops := totals.self_relations(documents):
        logger.warning(f"{split}: {loops:,} triples relate an entity to itself, which the model cannot learn.")
    rows = [row for row, entities in enumerate(totals.entity_counts(documents)) if entities > 1]
    if not rows:
        raise RelcfError(f"No document of {split} has two entities, so there is nothing to learn.")
    if len(rows) < len(documents):
        logger.warning(f"{split}: {len(documents) - len(rows):,} documents have no pair of entities and are not used.")
    return split.select(rows)
