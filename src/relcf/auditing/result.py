"""What an audit returns, as `audit.json` holds it."""

import html
from collections.abc import Iterator
from math import sqrt
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from relcf._support.files import stored_json
from relcf.auditing.folder import AUDIT, FORMAT_VERSION
from relcf.errors import quoted
from relcf.scoring.intervals import Share
from relcf.scoring.results import DataId
from relcf.scoring.terminal import text_table
from relcf.scoring.verdict import (
    FORMAT_1_NOTE,
    MOSTLY_READS,
    NO_VERDICT,
    SAMPLE_NOTE,
    consistency_verdict,
    counted,
    headline,
    percent,
    with_interval,
)

TITLES = {
    "consistency_supported": "consistency, changed and supported",
    "consistency_changed": "consistency, changed",
    "consistency": "consistency, all",
    "memorised": "memorised",
    "names_only_recall": "recall from names alone",
    "recall": "recall on originals",
    "precision": "precision on originals",
    "f1": "F1 on originals",
    "counterfactual_f1": "F1 on counterfactuals",
}
_WORTH_A_NOTE = 0.1
# The shares of the pairs that may fail in all, and on one side more than on the other.
_MOST_FAILED, _MOST_LOPSIDED = 0.1, 0.05


class AuditCounts(BaseModel, frozen=True):
    """Of the split's `pairs`, `asked` were sampled and `scored` got both answers. `failed` counts the calls, by cause.

    `failed_by_side` counts the pairs whose `factual`, `counterfactual` or `names_only` call failed, and `reused` the
    answers that were stored before this audit began. Format 1 has neither.

    The scored pairs got `answers` distinct answers. `unmatched` of them name no entity or relation, `ambiguous` fit
    several entities, and `reversed` are wrong only in their direction. `unaligned` counterfactuals are in no pair.
    Of a chat model's replies, `full` reached `max_facts`, and `looped` repeated themselves until they were cut off.
    """

    pairs: int
    asked: int
    scored: int
    failed: dict[str, int]
    answers: int
    unmatched: int
    ambiguous: int
    reversed: int
    unaligned: int = 0
    full: int = 0
    looped: int = 0
    failed_by_side: dict[str, int] = {}
    reused: int | None = None

    @property
    def too_many_failures(self) -> bool:
        """Whether the pairs that are left would mislead. A model may fail just where it would have been wrong."""
        factual, counterfactual = (self.failed_by_side.get(side, 0) for side in ("factual", "counterfactual"))
        gap = abs(factual - counterfactual)
        # Failures that fall on either side by chance leave a gap of about the square root of their number.
        lopsided = gap > max(2, _MOST_LOPSIDED * self.asked) or gap > 3 * sqrt(factual + counterfactual)
        return lopsided or not self.scored or is_many(self.asked - self.scored, self.asked)

    def unanswered(self) -> str:
        """How many pairs failed, and where."""
        text = f"{self.asked - self.scored:,} of the {counted(self.asked, 'pair')} got no answer"
        if not (sides := self.failed_by_side):
            return text
        return f"{text} ({sides['factual']:,} on the original, {sides['counterfactual']:,} on the counterfactual)"


def is_many(failed: int, asked: int) -> bool:
    return failed > max(1, _MOST_FAILED * asked)


class UnmatchedAnswer(BaseModel, frozen=True):
    """An answer that matches no entity or relation of the row with this title or id, on this side."""

    side: str
    row: str
    head: str
    relation: str
    tail: str


class Audit(BaseModel, frozen=True):
    """An audit's findings. A figure runs from 0 to 1, and is None when there was nothing to count.

    ```python
    audit = relcf.audit(extract, "redocred_cf", limit=100)
    print(audit.summary())
    audit.consistency_supported, audit.figures["memorised"].interval, audit.by_relation["P17"]["f1"].value
    ```

    Attributes:
        f1, counterfactual_f1: On the paired rows. An answer that matches no entity or relation is a false positive.
        consistency: Of the gold answers found on the originals, the share found again on the counterfactuals.
        consistency_changed: The same for triples with a replaced entity, or sentences with a new label or name.
        consistency_supported: The same for those of them that the text supports. This is the headline.
        memorised: Of the changed answers found on the originals, the share that is repeated on the counterfactual
            with the old names, or for a sentence with the old label.
        names_only_recall: Recall when the text is only the entities' names, in shuffled order.
        by_index: No answer had names, so none could have old ones, and `memorised` is None.
        figures: Each of these, and precision and recall, with its count and 95% interval.
        by_relation, by_type: The same for each relation id and each entity type.
    """

    format_version: int = FORMAT_VERSION
    extractor: str
    kind: str
    version: str | None = None
    task: Literal["documents", "sentences"]
    f1: float | None
    counterfactual_f1: float | None
    consistency: float | None
    consistency_changed: float | None
    consistency_supported: float | None
    memorised: float | None
    names_only_recall: float | None
    findings: list[str] = []
    by_index: bool = False
    max_facts: int | None = None
    counts: AuditCounts
    data: DataId
    counterfactual_data: DataId
    supported_sha256: str | None
    limit: int | None
    seed: int
    negative_label: str | None
    symmetric: list[str]
    sample: bool
    figures: dict[str, Share]
    by_relation: dict[str, dict[str, Share]]
    by_type: dict[str, dict[str, Share]]
    relation_names: dict[str, str]
    unmatched: list[UnmatchedAnswer]
    by_document: dict[str, str]

    @classmethod
    def read(cls, folder: str | Path) -> "Audit":
        """Open the audit that was written to `folder`."""
        with stored_json(Path(folder, AUDIT), FORMAT_VERSION, "Run the audit again.") as content:
            return cls.model_validate(content)

    def __repr__(self) -> str:
        shown = (name for name in TITLES if name in self.measured() and name in type(self).model_fields)
        figures = "".join(f", {name}={getattr(self, name):.3f}" for name in shown)
        return f"Audit({self.extractor!r}, pairs={self.counts.scored}{figures})"

    __str__ = __repr__

    def measured(self) -> dict[str, Share]:
        """The figures that say something. An audit in format 1 may hold others."""
        if self.counts.too_many_failures:
            return {}
        blind = "memorised" if self.by_index else None
        return {name: figure for name, figure in self.figures.items() if figure.total and name != blind}

    def summary(self) -> str:
        """The figures as percentages, and then what they mean, for a terminal."""
        table = [text_table(self._rows())] if self.measured() else []
        return "\n\n".join([self._title(), *table, "\n".join(self._sentences())])

    def _repr_html_(self) -> str:
        rows = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in self._rows())
        findings = "".join(f"<p>{html.escape(sentence)}</p>" for sentence in self._sentences())
        return f"<p><b>{html.escape(self._title())}</b></p><table>{rows}</table>{findings}"

    def _sentences(self) -> list[str]:
        if self.format_version > 1:
            return self.findings
        return findings(self) if self.counts.too_many_failures else [*self.findings, FORMAT_1_NOTE]

    def _title(self) -> str:
        return f"{self.extractor} on {counted(self.counts.scored, 'pair')} of {self.data.name} ({self.data.split})"

    def _rows(self) -> list[tuple[str, str, str, str]]:
        shares = [(title, self.figures[name]) for name, title in TITLES.items() if name in self.measured()]
        return [("", "%", "95% interval", "count")] + [
            (title, percent(s.value), " to ".join(map(percent, s.interval or ())), f"{s.count:,} / {s.total:,}")
            for title, s in shares
        ]


def findings(audit: Audit) -> list[str]:
    """What was found, in plain sentences."""
    if audit.counts.too_many_failures:
        rest = ", and the rest may be the easier ones" if audit.counts.scored else ""
        return [NO_VERDICT, f"{audit.counts.unanswered()}{rest}.", _commonest_cause(audit.counts)]
    figures = audit.figures
    sentences = consistency_verdict(figures, audit.task, audit.counts.scored, audit.f1, audit.counterfactual_f1)
    if audit.by_index:
        sentences.append("It answers with indexes and cannot give an old name, so memorised facts cannot be counted.")
    elif figures["memorised"].total:
        things, old = ("facts", "names") if audit.task == "documents" else ("labels", "label")
        sentences.append(
            f"For {with_interval(figures['memorised'])} of the changed {things} that it found, its answer on the "
            f"counterfactual still had the old {old}, which is a sign of memory."
            if figures["memorised"].count
            else f"For none of the changed {things} that it found did it answer the counterfactual with the old {old}."
        )
    if figures["names_only_recall"].total:
        share, recall = with_interval(figures["names_only_recall"]), percent(figures["recall"].value)
        sentences.append(f"From the names alone its recall is {share}, against {recall}% with the text.")
    return [*sentences, *_doubts(audit), *_about_the_calls(audit), *_about_the_data(audit)]


def _commonest_cause(counts: AuditCounts) -> str:
    return f"The commonest cause: {max(counts.failed, key=counts.failed.__getitem__).rstrip('.')}."


def _doubts(audit: Audit) -> Iterator[str]:
    """What a reader should know before trusting the figures."""
    counts, right = audit.counts, audit.figures["counterfactual_precision"]
    if (audit.figures[headline(audit.figures)].value or 0) >= MOSTLY_READS and 2 * right.count < right.total:
        yield "Most of its answers on the counterfactuals are wrong, so its consistency is no proof that it reads."
    if audit.unmatched:
        first = audit.unmatched[0]
        example = quoted((first.head, first.relation, first.tail) if audit.task == "documents" else first.relation)
        yield (
            f"{counts.unmatched:,} of its {counted(counts.answers, 'answer')} matched no entity or relation and "
            f"counted as wrong, such as {example}."
        )
    if counts.reversed > _WORTH_A_NOTE * counts.answers:
        yield f"{counted(counts.reversed, 'wrong answer')} would be right with the head and the tail exchanged."


def _about_the_calls(audit: Audit) -> Iterator[str]:
    counts = audit.counts
    if counts.failed:
        effect = (
            f"So {counts.unanswered()}. The figures leave them out."
            if counts.scored < counts.asked
            else "That touches only the recall from names alone."
        )
        yield f"{counted(sum(counts.failed.values()), 'call')} failed. {effect} {_commonest_cause(counts)}"
    if counts.reused:
        yield f"{counts.reused:,} of the calls were answered earlier, and not made again."
    if counts.full:
        yield (
            f"In {counted(counts.full, 'call')} it reached the limit of {counted(audit.max_facts or 0, 'fact')}, so a "
            "fact may be lost for lack of room and not for its names."
        )
    if counts.looped:
        yield f"In {counted(counts.looped, 'call')} it repeated itself until it was cut off. What it had said counts."


def _about_the_data(audit: Audit) -> Iterator[str]:
    if audit.counts.unaligned:
        yield f"The audit leaves out {counted(audit.counts.unaligned, 'counterfactual')} that no original fits."
    if audit.task == "documents" and not audit.supported_sha256:
        yield "The dataset does not say which triples its texts support, so the unsupported ones count too."
    if audit.sample:
        yield SAMPLE_NOTE
