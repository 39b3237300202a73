"""What an audit returns, as `audit.json` holds it."""

import html
from itertools import islice
from math import sqrt
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from relcf._support.files import stored_json
from relcf._support.terminal import text_table
from relcf.auditing.findings import findings
from relcf.auditing.folder import AUDIT, FORMAT_VERSION
from relcf.auditing.gates import Requirement
from relcf.scoring.dependence import TRIPLE_VERDICTS, Dependence
from relcf.scoring.intervals import Share
from relcf.scoring.results import DataId
from relcf.scoring.verdict import FORMAT_1_NOTE, NO_VERDICT, counted, is_too_little, percent

TITLES = {
    "name_dependence": "name dependence",
    "retest": "retest",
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
_REMEMBERED_SHOWN = 10
# The shares of the pairs that may fail in all, and on one side more than on the other.
_MOST_FAILED, _MOST_LOPSIDED = 0.1, 0.05


class AuditCounts(BaseModel, frozen=True):
    """Of the split's `pairs`, `asked` were sampled and `scored` got all answers. `failed` counts the calls, by cause.

    Without labels, the `unit` is a text with its renamings. `reworded` read triples came back in other words.
    `only_renamed` triples came every time with the other names, and never with the real.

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
    unit: Literal["pair", "text"] = "pair"
    answers: int = 0
    unmatched: int = 0
    ambiguous: int = 0
    reversed: int = 0
    reworded: int = 0
    only_renamed: int = 0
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
        text = f"{self.asked - self.scored:,} of the {counted(self.asked, self.unit)} got no answer"
        if not (sides := self.failed_by_side):
            return text
        other = "on the counterfactual" if self.unit == "pair" else "under other names"
        return f"{text} ({sides['factual']:,} on the original, {sides['counterfactual']:,} {other})"


def is_many(failed: int, asked: int) -> bool:
    return failed > max(1, _MOST_FAILED * asked)


class UnmatchedAnswer(BaseModel, frozen=True):
    """An answer that matches no entity or relation of the row with this title or id, on this side."""

    side: str
    row: str
    head: str
    relation: str
    tail: str


class Audit(Dependence, frozen=True):
    """An audit's findings. A figure runs from 0 to 1, and is None when there was nothing to count.

    ```python
    audit = relcf.audit(extract, "texts/")
    print(audit.summary())
    audit.name_dependence, audit.figures["name_dependence"].interval
    [triple for triple in audit.triples if triple.verdict == "remembered"]
    ```

    Attributes:
        verdict, verdict_sentence: "reads", "depends-on-names" or "too-little-to-tell", and the size and reason.
        retest: Of the triples in one answer on an original, the share in another answer on it.
        name_dependence: The share of its triples that other names lose, beyond what a second try loses. The headline.
        triples: Each distinct one given on an original: `document`, `head`, `relation`, `tail`, `in_text`, `verdict`.
        renamer: For plain texts, the options with which they were renamed.
        too_little: Why a low dependence would not show that it reads, or nothing.
        left_out: The files or rows that were not audited, by reason.
        dependence_stated, dependence_unstated: The dependence's two parts: stated gold facts that are lost, and other
            triples that are supplied. These and the rest need gold labels.
        suggested_relation_map: For each label of its own, the gold relation that most often has the same ends.
        f1, counterfactual_f1: On the paired rows. An answer that matches no entity or relation is a false positive.
        consistency: Of the gold answers found on the originals, the share found again on the counterfactuals.
        consistency_changed: The same for triples with a replaced entity, or sentences with a new label or name.
        consistency_supported: The same for those of them that the text supports.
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
    task: Literal["documents", "sentences", "texts"]
    too_little: str = ""
    dependence_stated: float | None = None
    dependence_unstated: float | None = None
    f1: float | None = None
    counterfactual_f1: float | None = None
    consistency: float | None = None
    consistency_changed: float | None = None
    consistency_supported: float | None = None
    memorised: float | None = None
    names_only_recall: float | None = None
    findings: list[str] = Field(default_factory=list)
    by_index: bool = False
    max_facts: int | None = None
    counts: AuditCounts
    data: DataId
    left_out: dict[str, list[str]] = Field(default_factory=dict)
    counterfactual_data: DataId | None = None
    supported_sha256: str | None = None
    limit: int | None
    seed: int
    repeats: int = 1
    renamings: int = 1
    renamer: str | None = None
    negative_label: str | None
    symmetric: list[str]
    sample: bool = False
    by_relation: dict[str, dict[str, Share]] = Field(default_factory=dict)
    by_type: dict[str, dict[str, Share]] = Field(default_factory=dict)
    relation_names: dict[str, str]
    relation_map: dict[str, str] = Field(default_factory=dict)
    suggested_relation_map: dict[str, str] = Field(default_factory=dict)
    unmatched: list[UnmatchedAnswer] = Field(default_factory=list)
    by_document: dict[str, str]

    @classmethod
    def read(cls, folder: str | Path) -> "Audit":
        """Open the audit that was written to `folder`."""
        with stored_json(Path(folder, AUDIT), FORMAT_VERSION, "Run the audit again.") as content:
            return cls.model_validate(content)

    def __repr__(self) -> str:
        shown = (name for name in TITLES if name in self.measured() and name in type(self).model_fields)
        figures = "".join(f", {name}={getattr(self, name):.3f}" for name in shown)
        return f"Audit({self.extractor!r}, {self.counts.unit}s={self.counts.scored}{figures})"

    __str__ = __repr__

    def measured(self) -> dict[str, Share]:
        """The figures that say something. An audit in format 1 may hold others."""
        if self.counts.too_many_failures:
            return {}
        blind = "memorised" if self.by_index else None
        return {name: figure for name, figure in self.figures.items() if figure.value is not None and name != blind}

    def require(self, requirement: str, *others: str) -> None:
        """Raise `AssertionError` unless each requirement, such as "name_dependence<=0.1", holds.

        One holds only if the figure's whole interval meets it, and never on too little evidence.
        """
        __tracebackhide__ = True  # pytest then shows the user's line.
        wanted = list(map(Requirement.read, (requirement, *others)))
        failures = [one.failure(self.measured().get(one.figure), self.lack_of_evidence(one.figure)) for one in wanted]
        if any(failures):
            raise AssertionError("\n".join(filter(None, failures)))

    def lack_of_evidence(self, figure: str) -> str:
        """Why no gate may pass on this figure, or nothing."""
        if self.counts.too_many_failures:
            return NO_VERDICT
        if figure not in self.figures:
            return "It needs gold labels." if self.task == "texts" else "Run the audit again."
        if figure == "name_dependence":
            return self.too_little
        if is_too_little(share := self.figures[figure], self.counts.scored):
            return f"It rests on {counted(share.total, 'triple')} from {counted(self.counts.scored, self.counts.unit)}."
        return ""

    def summary(self) -> str:
        """The verdict, the figures as percentages, the first remembered triples and the findings, for a terminal."""
        table = text_table(self._rows()) if self.measured() else ""
        remembered = "\n  ".join(self._remembered())
        return "\n\n".join(
            filter(None, [self._title(), self._verdict(), table, remembered, "\n".join(self._findings())])
        )

    def _repr_html_(self) -> str:
        rows = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in self._rows())
        remembered = "<br>".join(map(html.escape, self._remembered()))
        rest = "".join(f"<p>{html.escape(sentence)}</p>" for sentence in self._findings())
        opening = f"<p>{html.escape(self._title())}</p><p><b>{html.escape(self._verdict())}</b></p>"
        return f"{opening}<table>{rows}</table><p>{remembered}</p>{rest}"

    def _verdict(self) -> str:
        return NO_VERDICT if self.counts.too_many_failures else self.verdict_sentence

    def _findings(self) -> list[str]:
        if self.format_version > 1:
            return self.findings
        return findings(self) if self.counts.too_many_failures else [*self.findings, FORMAT_1_NOTE]

    def _remembered(self) -> list[str]:
        if self.counts.too_many_failures or not (count := self.triple_counts.get("remembered")):
            return []
        triples = islice((one for one in self.triples if one.verdict == "remembered"), min(count, _REMEMBERED_SHOWN))
        lines = (f"{one.document}: ({one.head}, {one.relation}, {one.tail})" for one in triples)
        rest = [f"and {count - _REMEMBERED_SHOWN:,} more"] if count > _REMEMBERED_SHOWN else []
        return [f"Remembered, which means {TRIPLE_VERDICTS['remembered']}:", *map(_printable, lines), *rest]

    def _title(self) -> str:
        split = f" ({self.data.split})" if self.data.split else ""
        return f"{self.extractor} on {counted(self.counts.scored, self.counts.unit)} of {self.data.name}{split}"

    def _rows(self) -> list[tuple[str, str, str, str]]:
        shares = [(title, self.figures[name]) for name, title in TITLES.items() if name in self.measured()]
        return [("", "%", "95% interval", "count")] + [
            (title, percent(s.value), " to ".join(map(percent, s.interval or ())), f"{s.count:,} / {s.total:,}")
            for title, s in shares
        ]


def _printable(line: str) -> str:
    """An extractor's words must not drive the terminal."""
    return "".join(character if character.isprintable() else " " for character in line)
