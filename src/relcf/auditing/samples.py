"""Drawing what to audit, and the questions about it. Plain texts are renamed here, and a dataset brings its own."""

import random
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from math import ceil
from numbers import Integral
from typing import Any, Literal, NamedTuple

from relcf._support.progress import track
from relcf.auditing.extractors import NoAnswer
from relcf.auditing.figures import AskedSplit, GoldLedger
from relcf.auditing.inputs import Texts
from relcf.auditing.matching import Answer, Relations
from relcf.auditing.questions import Case, Question, Renaming
from relcf.dataset.loading import Split
from relcf.dataset.pairing import Pair, gold_of
from relcf.errors import RelcfError, quoted
from relcf.records import key
from relcf.renaming.analyse import Analysis
from relcf.renaming.find import DEFAULT_FINDER
from relcf.renaming.renamer import Renamer
from relcf.renaming.restore import Restorer
from relcf.scoring.consistency import checked_pairing
from relcf.scoring.names import Named, Names

_TEXTS_AT_ONCE = 250
_SEEDS_APART = 1000  # So that more renamings keep the earlier ones.

Answers = Mapping[Question, Answer | NoAnswer]


@dataclass(frozen=True)
class Plan:
    """How much to ask. An extractor that `is_steady` always gives the same answer, so it is asked nothing twice."""

    limit: int | None = None
    seed: int = 0
    repeats: int = 2
    renamings: int = 2
    is_steady: bool = False

    def asked(self, question: Question, times: int) -> list[Question]:
        return [replace(question, repeat=0 if self.is_steady else repeat) for repeat in range(times)]

    def originals(self, question: Question) -> list[Question]:
        return self.asked(question, 2 if self.is_steady else self.repeats)


def whole_number(option: str, value: Any, *, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise RelcfError(f"{option} must be a whole number of at least {least}, not {quoted(value)}.")
    return int(value)


class Batch(NamedTuple):
    """`calls` has the questions of each pair or text in turn, so that a stopped audit has whole ones for a lower limit.

    No call's place tells its side. `cases` has the same questions by the original's row.
    """

    calls: list[list[Question]]
    cases: dict[int, Case]

    def questions(self, limit: int | None = None) -> list[Question]:
        return list(dict.fromkeys(question for calls in self.calls[:limit] for question in calls))


class Sample(ABC):
    """Of the `total` pairs or texts, `size` are asked about. `failed` counts calls by cause.

    `foreign` counts the texts that the default finder read in a language that it does not know. `unrenamed` is the
    share of a corpus that is in no pair.
    """

    foreign = 0
    unrenamed = 0.0
    unit: Literal["pair", "text"]
    total: int
    size: int

    def __init__(self, plan: Plan, relations: Relations, left_out: Mapping[str, list[str]]) -> None:
        self.plan = plan
        self.relations = relations
        self.left_out = left_out
        self.failed = Counter[str]()
        self.failed_by_side = dict.fromkeys(("factual", "counterfactual", "names_only"), 0)
        self.scored = 0

    @abstractmethod
    def batches(self, *, whole: bool = False) -> Iterator[Batch]:
        """A few hundred texts at a time, or else the `whole` sample."""

    def record(self, batch: Batch, answers: Answers) -> None:
        # A cause may go on to quote the reply, which differs each time.
        self.failed.update(one.reason.partition(": ")[0] for one in answers.values() if isinstance(one, NoAnswer))

    def _count(self, **sides: list[Answer | NoAnswer]) -> None:
        failed = [side for side, answers in sides.items() if any(isinstance(one, NoAnswer) for one in answers)]
        for side in failed:
            self.failed_by_side[side] += 1
        self.scored += not {"factual", "counterfactual"} & set(failed)


class TextSample(Sample):
    """Texts are renamed as their turn comes, so that few are in memory at once."""

    unit = "text"

    def __init__(self, texts: Texts, renamer: Renamer, plan: Plan, relations: Relations) -> None:
        super().__init__(plan, relations, texts.left_out)
        self.texts = texts
        self.total = len(texts.items)
        self.renamer = renamer
        self._drawn = random.Random(plan.seed).sample(range(self.total), self.total)[: plan.limit]
        self.size = len(self._drawn)

    def batches(self, *, whole: bool = False) -> Iterator[Batch]:
        rng = random.Random(f"order {self.plan.seed}")
        count = 1 if whole else ceil(self.size / _TEXTS_AT_ONCE)
        for start, end in pairwise(self.size * number // count for number in range(count + 1)):
            rows = track(self._drawn[start:end], f"Renaming texts {start + 1:,} to {end:,} of {self.size:,}")
            cases = {row: self._case(row) for row in rows}
            yield Batch([rng.sample(case.questions, len(case.questions)) for case in cases.values()], cases)

    def record(self, batch: Batch, answers: Answers) -> None:
        super().record(batch, answers)
        for case in batch.cases.values():
            self._count(
                factual=[answers[question] for question in case.originals],
                counterfactual=[answers[renaming.question] for renaming in case.renamings],
            )

    def _case(self, row: int) -> Case:
        name, text, spans = self.texts.items[row]
        analysis = self.renamer.analyse(text, spans)
        self.foreign += spans is None and self.renamer.finder == DEFAULT_FINDER and not analysis.text.english
        return case_of(name, analysis, self.renamer, self.plan)


def case_of(document: str, analysis: Analysis, renamer: Renamer, plan: Plan) -> Case:
    """A renaming that changes nothing is not asked about."""
    entities = [entity for entity in analysis.entities if entity.names]
    original = Question.of_text(analysis.text.string, (entity.name for entity in entities))
    drawn: list[Renaming] = []
    for number in range(plan.renamings):
        renamed = renamer.draw(analysis, plan.seed * _SEEDS_APART + number)
        if new := {one.old: one.new for one in renamed.replacements if one.new != one.old}:
            # A name that was kept may hold one that was not, and would then give it away.
            shown = (name for old in original.names if (name := new.get(old, old)) in renamed.text)
            repeat = sum(earlier.question.text == renamed.text for earlier in drawn)
            question = replace(Question.of_text(renamed.text, shown), repeat=repeat)
            drawn.append(Renaming(question, {e for e, one in enumerate(entities) if one.name in new}, renamed.restore))
    return Case(document, names_in(analysis), plan.originals(original), drawn)


def names_in(analysis: Analysis) -> Names:
    return Names([Named(list(one.names), one.category == "person") for one in analysis.entities if one.names])


class PairSample(Sample):
    """The `pairs` that are asked about. Its `sides` are the originals, the counterfactuals and the names alone.

    An original that has fewer counterfactuals than the plan has renamings is asked about under each several times.
    """

    unit = "pair"

    def __init__(
        self,
        factual: Split,
        edited: Split,
        plan: Plan,
        relations: Relations,
        *,
        names_only: bool,
        by_original: bool,
    ) -> None:
        """A corpus that was renamed for this audit is sampled `by_original`, and all its rows are accounted for."""
        super().__init__(plan, relations, {})
        self.pairing = checked_pairing(factual, edited)
        drawn = random.Random(plan.seed).sample(self.pairing.pairs, len(self.pairing.pairs))
        self._variants = Counter(p.factual for p in drawn)
        self._by_original = by_original
        self._drawn = drawn[: plan.limit]
        if by_original:
            if unpaired := [key(record) for row, record in enumerate(factual.records) if row not in self._variants]:
                self.left_out = {"impossible to rename": unpaired}
                self.unrenamed = len(unpaired) / len(factual.records)
            ranks = {row: at for at, row in enumerate(list(dict.fromkeys(p.factual for p in drawn))[: plan.limit])}
            self._drawn = sorted((p for p in drawn if p.factual in ranks), key=lambda p: ranks[p.factual])
        self.pairs = sorted(self._drawn, key=lambda p: p.counterfactual)
        self.total = len(drawn)
        self.size = len(self.pairs)
        for p in self.pairs:
            if p.replaced and factual.text[p.factual] == edited.text[p.counterfactual] and factual.task == "documents":
                raise RelcfError(
                    f"{edited}: {key(edited.records[p.counterfactual])!r} has new names, but its column `text` is its "
                    "original's. Update the column, or remove it."
                )
        originals = {p.factual: Question.of(factual, p.factual) for p in self.pairs}
        counterfactuals = {p.counterfactual: Question.of(edited, p.counterfactual) for p in self.pairs}
        names = {row: question.names_only(plan.seed) for row, question in originals.items() if names_only}
        self.sides = AskedSplit(factual, originals), AskedSplit(edited, counterfactuals), AskedSplit(factual, names)

    def batches(self, *, whole: bool = False) -> Iterator[Batch]:
        rng = random.Random(f"order {self.plan.seed}")
        factual = self.sides[0]
        calls = defaultdict[object, list[Question]](list)
        renamings = defaultdict[int, list[Renaming]](list)
        for p in self._drawn:
            originals, counterfactuals, names = self._questions(p)
            asked = [*originals, *counterfactuals, *names]
            calls[p.factual if self._by_original else p] += rng.sample(asked, len(asked))
            if self._is_a_renaming(p):
                replaced = {e for e, target in enumerate(p.entity_map or (0, 1)) if target in p.replaced}
                restore = self._restorer(p)
                renamings[p.factual] += [Renaming(question, replaced, restore) for question in counterfactuals]
        cases = {}
        for row, question in factual.questions.items():
            record = factual.split.records[row]
            originals = self.plan.originals(question) if row in renamings else [question]
            cases[row] = Case(key(record), Names.of(record, question.order), originals, renamings.get(row, ()))
        yield Batch(list(calls.values()), cases)

    def record(self, batch: Batch, answers: Answers) -> None:
        """The gold figures are of each side's first answer, and a side fails if any of its calls did."""
        super().record(batch, answers)
        recorded = set[tuple[AskedSplit, int]]()
        for p in self.pairs:
            given = [[answers[question] for question in questions] for questions in self._questions(p)]
            self._count(**dict(zip(self.failed_by_side, given, strict=True)))
            for side, row, own in zip(self.sides, (p.factual, p.counterfactual, p.factual), given, strict=True):
                if own and (side, row) not in recorded:
                    recorded.add((side, row))
                    side.record(row, next((one for one in own if isinstance(one, NoAnswer)), own[0]), self.relations)

    @cached_property
    def ledger(self) -> GoldLedger:
        """The gold figures, once the answers are recorded."""
        return GoldLedger(*self.sides, self.pairs, self.relations.rules)

    def _questions(self, p: Pair) -> tuple[list[Question], list[Question], list[Question]]:
        factual, edited, names = (side.questions for side in self.sides)
        alone = [names[p.factual]] if names else []
        if not self._is_a_renaming(p):
            return [factual[p.factual]], [edited[p.counterfactual]], alone
        times = ceil(self.plan.renamings / self._variants[p.factual])
        return self.plan.originals(factual[p.factual]), self.plan.asked(edited[p.counterfactual], times), alone

    def _is_a_renaming(self, p: Pair) -> bool:
        """A sentence whose label was changed is meant to get another answer."""
        factual, edited = (side.split for side in self.sides[:2])
        if factual.task == "documents":
            return bool(p.replaced)
        return bool(p.replaced) and gold_of(factual.records[p.factual]) == gold_of(edited.records[p.counterfactual])

    def _restorer(self, p: Pair) -> partial[str]:
        before, after = self.sides[0].questions[p.factual], self.sides[1].questions[p.counterfactual]
        entity_map = p.entity_map or (0, 1)
        old = {entity_map[e]: name for e, name in reversed(list(zip(before.order, before.names, strict=True)))}
        assert after.record
        names = Names.of(after.record, after.order)
        pairs = [(name, old[e]) for e in sorted(p.replaced & old.keys()) for name in names.entities[e].names]
        return partial(_restored, names, old, Restorer("", [], pairs))


def _restored(names: Names, old: Mapping[int, str], phrases: Restorer, name: str) -> str:
    return next((old[e] for e in names.find(name) if e in old), None) or phrases.restore(name)
