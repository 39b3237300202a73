"""What scoring returns. Every figure runs from 0 to 1, and None means that it does not apply."""

from pydantic import BaseModel, computed_field

from relcf._support.terminal import text_table
from relcf.dataset.loading import Split
from relcf.scoring.intervals import Share
from relcf.scoring.verdict import FORMAT_1_NOTE, SAMPLE_NOTE, consistency_verdict, counted, percent

FORMAT_VERSION = 2  # Format 1 has the same keys, and intervals by another method.


class DataId(BaseModel, frozen=True):
    """Exactly which rows a figure was measured on."""

    name: str
    config: str | None
    revision: str | None
    split: str | None
    rows: int
    sha256: str

    @classmethod
    def of(cls, split: Split) -> "DataId":
        source = split.source
        return cls(
            name=source.name,
            config=source.config,
            revision=source.revision,
            split=split.name or None,
            rows=len(split.records),
            sha256=split.sha256,
        )


class SplitScores(BaseModel, frozen=True):
    """`metric` says what precision, recall and F1 are of; `correct`, `predicted` and `gold` are their counts.

    `unknown_labels` counts the answers outside the gold's classes, and `skipped` the invalid rows that were left out.
    """

    metric: str
    precision: float
    recall: float
    f1: float
    correct: int
    predicted: int
    gold: int
    ign_f1: float | None = None
    intra_f1: float | None = None
    inter_f1: float | None = None
    macro_f1: float | None = None
    accuracy: float | None = None
    unknown_labels: int = 0
    skipped: int = 0
    data: DataId


class Consistency(BaseModel, frozen=True):
    """The metric's figures on one selection of triples or sentences."""

    consistency: float | None
    consistency_interval: list[float] | None
    factual_correct: int
    both_correct: int

    @property
    def figure(self) -> Share:
        count, total = self.both_correct, self.factual_correct
        return Share(value=self.consistency, interval=self.consistency_interval, count=count, total=total)


class PairScores(Consistency, frozen=True):
    """The metric on all pairs and on slices. `unaligned` maps a reason to the counterfactuals that it kept out.

    `changed` are the triples with a replaced entity, or the sentences with a new label or name. `supported` are those
    of them that the text supports, in a dataset that has that column.
    """

    factual_f1: float
    counterfactual_f1: float
    paired: int
    unaligned: dict[str, list[str]]
    changed: Consistency | None = None
    supported: Consistency | None = None
    replaced: Consistency | None
    replaced_with_evidence: Consistency | None
    by_relation: dict[str, Consistency]


class Scores(SplitScores, frozen=True):
    """The factual split's figures, with the counterfactual split's and the pairs' when those were predicted.

    `by_document` has what each factual row adds to the main figures, from which `compare` makes paired intervals.
    """

    consistency: float | None
    counterfactual: SplitScores | None
    pairs: PairScores | None
    ign_train: DataId | None
    negative_label: str | None = None
    symmetric: list[str] = []
    sample: bool
    by_document: dict[str, str] = {}
    supported_sha256: str | None = None
    format_version: int = FORMAT_VERSION

    @computed_field  # type: ignore[prop-decorator]
    @property
    def consistency_changed(self) -> float | None:
        changed = self.pairs and (self.pairs.changed or self.pairs.replaced)  # Some stored runs have only `replaced`.
        return changed.consistency if changed else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def consistency_supported(self) -> float | None:
        return self.pairs.supported.consistency if self.pairs and self.pairs.supported else None

    def verdict(self) -> list[str]:
        """The headline in plain sentences. There are none without counterfactual predictions."""
        if not (pairs := self.pairs):
            return []
        slices = {
            "consistency_supported": pairs.supported,
            "consistency_changed": pairs.changed or pairs.replaced,
            "consistency": pairs,
        }
        figures = {name: part.figure for name, part in slices.items() if part}
        task = "documents" if self.accuracy is None else "sentences"
        return consistency_verdict(figures, task, pairs.paired, pairs.factual_f1, pairs.counterfactual_f1)

    def __repr__(self) -> str:
        figures = {name: getattr(self, name) for name in ("precision", "recall", "f1", "ign_f1", "macro_f1")}
        figures |= {
            "counterfactual.f1": self.counterfactual and self.counterfactual.f1,
            "consistency": self.consistency,
            "consistency_supported": self.consistency_supported,
        }
        return f"Scores({', '.join(f'{name}={value:.3f}' for name, value in figures.items() if value is not None)})"

    __str__ = __repr__

    def summary(self) -> str:
        """The figures as percentages, for a terminal."""
        splits: list[SplitScores] = [self, self.counterfactual] if self.counterfactual else [self]
        blocks = [_table(splits)]
        if self.pairs:
            blocks = [self.verdict(), *blocks, _consistency(self.pairs)]
        notes = [f"Precision, recall and F1: {self.metric}."]
        if self.macro_f1 is not None:
            notes.append("Macro-F1: SemEval's official score, the mean over relation types with direction required.")
        if self.symmetric:
            notes.append(f"Either direction is right for {', '.join(self.symmetric)}.")
        if unknown := sum(split.unknown_labels for split in splits):
            notes.append(f"Answers outside the gold's classes, counted as wrong: {unknown:,}.")
        if skipped := sum(split.skipped for split in splits):
            notes.append(f"Invalid gold rows, left out: {skipped:,}.")
        notes.append(f"Gold: {_describe(self.data)}.")
        if self.counterfactual:
            notes.append(f"Counterfactual gold: {_describe(self.counterfactual.data)}.")
        if self.ign_train:
            notes.append(f"Ign F1 leaves out the facts of {_describe(self.ign_train)}.")
        if self.pairs and self.format_version == 1:
            notes.append(f"{FORMAT_1_NOTE} `relcf score` measures them again.")
        if self.sample:
            notes.append(SAMPLE_NOTE)
        return "\n\n".join("\n".join(lines) for lines in (*blocks, notes))


_COLUMNS = {
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "ign_f1": "Ign F1",
    "intra_f1": "intra F1",
    "inter_f1": "inter F1",
    "macro_f1": "macro-F1",
    "accuracy": "accuracy",
}
_RELATIONS_SHOWN = 10


def _table(splits: list[SplitScores]) -> list[str]:
    fields = [field for field in _COLUMNS if any(getattr(split, field) is not None for split in splits)]
    names = ("factual", "counterfactual") if len(splits) == 2 else (splits[0].data.split or "",)
    rows = [[name, *(percent(getattr(s, field)) for field in fields)] for name, s in zip(names, splits, strict=True)]
    return [text_table([["", *map(_COLUMNS.__getitem__, fields)], *rows])]


def _consistency(pairs: PairScores) -> list[str]:
    commonest = sorted(pairs.by_relation.items(), key=lambda item: -item[1].factual_correct)[:_RELATIONS_SHOWN]
    slices = [
        ("supported triples with a replaced entity", pairs.supported),
        ("triples with a replaced entity", pairs.replaced),
        ("  and with evidence sentences", pairs.replaced_with_evidence),
        ("sentences with a new label or name", None if pairs.replaced else pairs.changed),
        (f"all {counted(pairs.paired, 'pair')}", pairs),
        *((name, part) for name, part in commonest if part.factual_correct),
    ]
    rows = [("", "consistency", "95% interval", "right on both / on factual")]
    for name, part in slices:
        if part:
            interval = " to ".join(map(percent, part.consistency_interval or ()))
            rows.append(
                (name, percent(part.consistency), interval, f"{part.both_correct:,} / {part.factual_correct:,}")
            )
    lines = [text_table(rows)]
    if len(pairs.by_relation) > _RELATIONS_SHOWN:
        lines.append(f"The JSON result, which is a run's metrics.json, has all {len(pairs.by_relation)} relations.")
    lines.append(
        f"F1 on these pairs alone: {percent(pairs.factual_f1)} on the originals, "
        f"{percent(pairs.counterfactual_f1)} on the counterfactuals."
    )
    return lines


def _describe(data: DataId) -> str:
    place = " ".join(
        part for part in (data.name, data.revision, data.config and f"({data.config})", data.split) if part
    )
    return f"{place}, {data.rows:,} rows, sha256 {data.sha256[:12]}"
