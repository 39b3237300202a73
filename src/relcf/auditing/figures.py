"""Counting an audit's figures by document: those that compare its answers with each other, and those of the gold."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from math import hypot

from relcf._support.spool import Spool
from relcf.auditing.extractors import NoAnswer
from relcf.auditing.matching import Answer, Matched, Matcher, Relations, Statement
from relcf.auditing.questions import Case, Question
from relcf.auditing.triples import Found, Passages, distinct_triples, is_reworded
from relcf.dataset.loading import Split
from relcf.dataset.pairing import Pair, Rules, gold_of
from relcf.records import Document, Record
from relcf.scoring import Prediction
from relcf.scoring.consistency import Outcome, judged
from relcf.scoring.dependence import TRIPLE_VERDICTS, AuditedTriple, TripleVerdict
from relcf.scoring.intervals import Amount, Count, Share
from relcf.scoring.names import words_of
from relcf.scoring.verdict import ENOUGH_ANSWERS, ENOUGH_PAIRS, NEGLIGIBLE, counted

NAME_FIGURES = ("name_dependence", "retest")
FIGURES = (
    *("consistency_supported", "consistency_changed", "consistency", "memorised", "names_only_recall"),
    *("f1", "counterfactual_f1", "precision", "counterfactual_precision", "recall", "counterfactual_recall"),
)
Group = tuple[str, str]  # ("all", ""), ("relation", id) or ("type", name)
ALL = ("all", "")
# The shares of the texts that may be in a language that the finder does not know, and that must yield a tested triple.
_MOST_FOREIGN, _LEAST_ANSWERED = 0.1, 0.25


class NameLedger:
    """`retest`, `name_dependence` and each triple's verdict. They need no labels.

    Say that a triple is in k of the r answers on an original, and in m of the n under names that touch it. Summed over
    the k answers, a second try has it k (k - 1) / (r - 1) times, and a try under other names k m / n times. Noise
    lowers both alike, so the dependence is their difference as a share of the first.

    `is_stated` says whether the gold of a row has a statement, and its text supports it.
    """

    def __init__(self, relations: Relations, is_stated: Callable[[int, Statement], bool] | None = None) -> None:
        self._relations = relations
        self._is_stated = is_stated
        self._counts: dict[str, dict[int, Amount | None]] = {name: {} for name in NAME_FIGURES}
        self.triples = Spool(AuditedTriple.model_dump, AuditedTriple.model_validate)
        self.verdicts = dict.fromkeys(TRIPLE_VERDICTS, 0)
        self.reworded = self.only_renamed = 0
        self._texts = self._renamed_texts = self._repeated_texts = self._tested_texts = 0
        self._all = self._tested = self._stated_loss = 0.0
        self._fewer: list[float] = []  # For each text, by how many triples an answer under other names is shorter.

    def add(self, row: int, case: Case, answers: Mapping[Question, Answer | NoAnswer]) -> None:
        given = [None if isinstance(one := answers[question], NoAnswer) else one for question in case.questions]
        repeats = len(case.originals)
        is_whole = None not in given
        is_counted = is_whole and repeats > 1
        passages = None
        said = again = expected = lost = tested = fewer = 0.0
        for found in distinct_triples(case, given, self._relations):
            first = found.first
            changed, touching = _renamings_of(found, case)
            k = sum(number < repeats for number in found.said)
            m = len(touching & found.said.keys())
            fewer += k / repeats - m / len(touching) if touching and is_counted else 0
            if not k:
                self.only_renamed += is_counted and m == len(touching) == repeats
                continue
            verdict = _verdict(bool(touching), m, is_regular=is_counted and k == repeats)
            if verdict == "remembered":
                passages = passages or Passages(case)
            self.verdicts[verdict] += 1
            self.reworded += bool(m) and all(is_reworded(first, found.said[n]) for n in touching & found.said.keys())
            self.triples.add(
                AuditedTriple(
                    document=case.document,
                    head=first.head.name,
                    relation=first.statement[1],
                    tail=first.tail.name,
                    in_text=first.head.in_text and first.tail.in_text,
                    verdict=verdict,
                    given=k,
                    given_renamed=m,
                    **(passages.about(first) if passages and verdict == "remembered" else {}),
                )
            )
            if not is_counted:
                continue
            repeated = k * (k - 1) / (repeats - 1) / repeats
            said += k / repeats
            again += repeated
            tested += k / repeats * changed
            if touching:
                loss = repeated - k * m / len(touching) / repeats
                expected += repeated
                lost += loss
                self._stated_loss += loss if self._is_stated and self._is_stated(row, first.statement) else 0
        self._counts["retest"][row] = (round(again, 6), round(said, 6)) if is_whole else None
        self._counts["name_dependence"][row] = (round(lost, 6), round(expected, 6)) if is_whole else None
        self._texts += is_whole
        self._renamed_texts += is_whole and bool(case.renamings)
        self._repeated_texts += is_counted
        self._tested_texts += bool(tested)
        self._all += said
        self._fewer.append(fewer)
        self._tested += tested

    def by_document(self, figure: str) -> dict[int, Amount | None]:
        """None is for a text on which a call failed."""
        return self._counts[figure]

    def shares(self) -> dict[str, Share]:
        dependence, retest = (filter(None, self._counts[name].values()) for name in NAME_FIGURES)
        return {"name_dependence": Share.of_net_loss(dependence), "retest": Share.of(retest)}

    def stated_dependence(self) -> float:
        """The part of the dependence that falls on stated facts."""
        return self._stated_loss / sum(
            expected for _, expected in filter(None, self._counts["name_dependence"].values())
        )

    def too_little(self, *, foreign: int = 0, unrenamed: float = 0) -> str:
        """Why a low dependence would not show that the extractor reads, or nothing. The rest is as in `Sample`."""
        texts = counted(self._texts, "text")
        least_texts = max(ENOUGH_PAIRS, round(self._texts * _LEAST_ANSWERED))
        if _MOST_FOREIGN * self._texts < foreign:
            return (
                f"The finder of names knows only English, and {foreign:,} of the {texts} are not. Give another finder."
            )
        if unrenamed > 0.5:
            return f"{unrenamed:.0%} of the corpus could not be renamed."
        if 2 * self._renamed_texts < self._texts:
            return f"For {self._texts - self._renamed_texts:,} of the {texts}, there is no copy under other names."
        if not self._repeated_texts:
            return "Each text was asked about only once, so noise cannot be told from memory."
        if 2 * self._tested < self._all:
            return f"Only {self._tested / self._all:.0%} of its triples have a name that could be found and changed."
        if self._tested < ENOUGH_ANSWERS or self._tested_texts < least_texts:
            return (
                f"It gave {counted(round(self._tested), 'triple')} with a changed name, in {self._tested_texts:,} of "
                f"the {texts}. It takes {ENOUGH_ANSWERS}, in {least_texts:,} texts."
            )
        if not any(count and count[1] for count in self._counts["name_dependence"].values()):
            return "It never gave a triple twice for the same text."
        if share := self._unexplained_shortfall():
            return (
                f"It gives {share:.0%} fewer triples under other names, but mostly not the same ones twice. That may "
                "be memory which varies from call to call. Raise --repeats."
            )
        return ""

    def _unexplained_shortfall(self) -> float:
        """A triple that is given only once counts as noise. But noise would not make one side's answers shorter."""
        counts = list(filter(None, self._counts["name_dependence"].values()))
        dependence = sum(lost for lost, _ in counts) / sum(expected for _, expected in counts)
        share = sum(self._fewer) / self._tested
        is_beyond_chance = sum(self._fewer) > 2 * hypot(*self._fewer)
        return share if is_beyond_chance and dependence < NEGLIGIBLE < share - dependence else 0


def _renamings_of(found: Found, case: Case) -> tuple[bool, set[int]]:
    """Whether a renaming changes one of the triple's names, and the numbers of the answers that test it."""
    ends = found.first.head, found.first.tail
    if not all(words_of(end.name) for end in ends) or ends[0].name == ends[1].name:  # It says nothing.
        return False, set()
    entities = ends[0].entities | ends[1].entities
    numbered = dict(enumerate(case.renamings, len(case.originals)))
    changing = {number for number, renaming in numbered.items() if not entities.isdisjoint(renaming.replaced)}
    # With neither end in the text, it may rest on any name.
    is_adrift = not entities and not any(end.in_text for end in ends)
    return bool(changing), set(numbered) if is_adrift else changing


def _verdict(is_tested: bool, given_renamed: int, *, is_regular: bool) -> TripleVerdict:
    if not is_tested:
        return "untested"
    if given_renamed:
        return "read"
    return "remembered" if is_regular else "unstable"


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

    def is_stated(self, row: int, statement: Statement) -> bool:
        """Whether the gold has a statement, and does not mark it as one that the text leaves unsupported."""
        record, matcher = self.split.records[row], self.matchers[row]
        if not isinstance(record, Document):
            return bool(matcher.stated_by([statement]))
        triples = record.triples or ()
        supported = matcher.rules.keys(compress(triples, self.split.supported[row] or [True] * len(triples)))
        return not matcher.stated_by([statement]).isdisjoint(supported)

    @cached_property
    def predictions(self) -> list[Prediction]:
        rows = enumerate(self.split.records)
        return [self.matched[row].prediction(record) if row in self.matched else None for row, record in rows]


@dataclass(frozen=True)
class Lost:
    """A gold answer that was found on the original and not on the counterfactual."""

    outcome: Outcome
    memorised: bool


class GoldLedger:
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
