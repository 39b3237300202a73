"""Counting an audit's figures. Each is a share of things that are right or not, kept by document, relation and type."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from relcf.auditing.extractors import NoAnswer
from relcf.auditing.matching import Answer, Matched, Matcher, Relations
from relcf.auditing.questions import Question
from relcf.dataset.loading import Split
from relcf.dataset.pairing import Pair, Rules, gold_of
from relcf.records import Document, Record
from relcf.scoring import Prediction
from relcf.scoring.consistency import Outcome, judged
from relcf.scoring.intervals import Count, Share

FIGURES = (
    *("consistency_supported", "consistency_changed", "consistency", "memorised", "names_only_recall"),
    *("f1", "counterfactual_f1", "precision", "counterfactual_precision", "recall", "counterfactual_recall"),
)
Group = tuple[str, str]  # ("all", ""), ("relation", id) or ("type", name)
ALL = ("all", "")


class AskedSplit:
    """One split's questions, by row, and what came of each."""

    def __init__(self, split: Split, questions: dict[int, Question]) -> None:
        self.split, self.questions = split, questions
        self.matchers: dict[int, Matcher] = {}
        self.matched: dict[int, Matched] = {}
        self.answers: dict[int, Answer] = {}
        self.failed: dict[int, str] = {}

    def record(self, row: int, answer: Answer | NoAnswer, relations: Relations) -> None:
        if isinstance(answer, NoAnswer):
            self.failed[row] = answer.reason
        else:
            self.matchers[row] = Matcher(self.split.records[row], self.questions[row], relations)
            self.answers[row], self.matched[row] = answer, self.matchers[row].match(answer)

    @cached_property
    def predictions(self) -> list[Prediction]:
        rows = enumerate(self.split.records)
        return [self.matched[row].prediction(record) if row in self.matched else None for row, record in rows]


@dataclass(frozen=True)
class Lost:
    """A gold answer that was found on the original and not on the counterfactual."""

    outcome: Outcome
    memorised: bool


class Ledger:
    """The figures of the `pairs` that have both answers. `names_only` has the originals again, as names alone."""

    def __init__(
        self, factual: AskedSplit, edited: AskedSplit, names_only: AskedSplit, pairs: Iterable[Pair], rules: Rules
    ) -> None:
        self._rules = rules
        self._counts: dict[tuple[str, Group], dict[int, list[int]]] = defaultdict(lambda: defaultdict(lambda: [0, 0]))
        self.pairs = [p for p in pairs if p.factual in factual.matched and p.counterfactual in edited.matched]
        self.lost: list[Lost] = []
        self.answers = Counter[str]()
        for p in self.pairs:
            self._count_answers("", p.factual, factual.split.records[p.factual], factual.matched[p.factual])
            changed = edited.split.records[p.counterfactual]
            self._count_answers("counterfactual_", p.factual, changed, edited.matched[p.counterfactual])
            self._count_outcomes(p, factual, edited)
            if matched := names_only.matched.get(p.factual):
                original = factual.split.records[p.factual]
                for key in rules.positives(gold_of(original)):
                    self._add(["names_only_recall"], key in matched.keys, p.factual, _groups(original, key[:2], key[2]))

    def _count_answers(self, prefix: str, row: int, record: Record, matched: Matched) -> None:
        gold = self._rules.positives(gold_of(record))
        found = {key for key in matched.keys if key[2] != self._rules.negative}
        of_found, of_gold = [f"{prefix}f1", f"{prefix}precision"], [f"{prefix}f1", f"{prefix}recall"]
        for keys, others, figures in ((found, gold, of_found), (gold, found, of_gold)):
            for key in keys:
                self._add(figures, key in others, row, _groups(record, key[:2], key[2]))
        for miss in matched.misses:
            self._add(of_found, False, row, _groups(record, miss.entities, miss.relation_id))
        self.answers.update(
            answers=len(found) + len(matched.misses),
            unmatched=len(matched.misses),
            ambiguous=matched.ambiguous,
            reversed=sum((tail, head, relation) in gold for head, tail, relation in found - gold),
        )

    def _count_outcomes(self, p: Pair, factual: AskedSplit, edited: AskedSplit) -> None:
        original, answer = factual.split.records[p.factual], edited.matched[p.counterfactual]
        # A statement that is right on the counterfactual is reading, even if its words would fit the original too.
        old_facts = factual.matchers[p.factual].stated_by(answer.wrong)
        for one in judged(factual.split, edited.split, [p], factual.predictions, edited.predictions, self._rules):
            if not one.found:
                continue
            groups = _groups(original, one.factual[:2], one.factual[2])
            self._add(one.figures, one.found_again, p.factual, groups)
            if (memorised := one.memorised(original, answer.keys, old_facts)) is not None:
                self._add(["memorised"], memorised, p.factual, groups)
            if not one.found_again:
                self.lost.append(Lost(one, bool(memorised)))

    def _add(self, figures: Iterable[str], right: bool, row: int, groups: Collection[Group]) -> None:
        for figure in figures:
            for group in groups:
                count = self._counts[figure, group][row]
                count[0] += right
                count[1] += 1

    def withhold(self, *figures: str) -> None:
        """Count nothing under these figures, as they would mislead."""
        for key in [key for key in self._counts if key[0] in figures]:
            del self._counts[key]

    def by_document(self, figure: str, group: Group = ALL) -> dict[int, Count]:
        return {row: (part, whole) for row, (part, whole) in self._counts.get((figure, group), {}).items()}

    def shares(self, group: Group = ALL) -> dict[str, Share]:
        return {figure: Share.of(self.by_document(figure, group).values()) for figure in FIGURES}

    def shares_by(self, kind: str) -> dict[str, dict[str, Share]]:
        return {group[1]: self.shares(group) for group in sorted({g for _, g in self._counts if g[0] == kind})}


def _groups(record: Record, entities: Iterable[int], relation: str | None) -> set[Group]:
    """A triple counts under its relation, and under the type of each of its entities."""
    if isinstance(record, Document):
        types = {record.entities[e][0].type for e in entities}
    else:
        types = {record.head.type, record.tail.type}
    return {ALL, *(("type", name) for name in types if name), *([("relation", relation)] if relation else [])}
