"""A model's answers on both sides of the pairs, and what became of each triple."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal, NamedTuple

from relcf.dataset.loading import Split
from relcf.dataset.pairing import Key, Pair, Rules, gold_of
from relcf.records import Document, Record, Sentence
from relcf.scoring import Prediction
from relcf.scoring.consistency import checked_pairing, consistency_of, judged
from relcf.scoring.intervals import Share
from relcf.scoring.verdict import headline

ENOUGH_TO_RANK = 10  # With fewer right answers, a relation's share is mostly chance.


@dataclass(frozen=True)
class Unmatched:
    """An answer that matched no entity or relation of its row, in the model's words. A sentence's has only `relation`.

    An answer on a counterfactual may use the original's old names. `old_facts` are then the triples that it states
    there, as (head, tail, relation id) in the original's entity indexes. The page shows it as an answer from memory,
    even if other entities now have those names. `relation_id` is the relation that it names, if it names one.
    """

    head: str
    relation: str
    tail: str
    old_facts: Collection[Key] = ()
    relation_id: str | None = None


@dataclass(frozen=True)
class Answers:
    """What a model said on one side. There is one prediction for each row of `split`, which may be a `select`ion.

    `unmatched` and `failed` are keyed by row number in `split`. `failed` says why a row has no answer: its prediction
    is ignored, and its pair is shown as failed and counts in no figure.
    """

    split: Split
    predictions: Sequence[Prediction]
    unmatched: Mapping[int, Sequence[Unmatched]] = field(default_factory=dict)
    failed: Mapping[int, str] = field(default_factory=dict)


class WrongAnswer(NamedTuple):
    """An answer that is not among the labels. `relation_id` is None if the model's word stands for no known relation.

    It is "old" if it gives the original's fact on the counterfactual, and otherwise "unmatched" if it names something
    that the row does not have, or else "extra".
    """

    head: str
    relation: str
    tail: str
    kind: Literal["old", "unmatched", "extra"]
    relation_id: str | None


class PairedAnswers:
    """The answers of both sides, pair by pair. `headline` names the consistency, among `figures`, that counts."""

    def __init__(self, factual: Answers, counterfactual: Answers, rules: Rules, figures: Mapping[str, Share]) -> None:
        self.factual = factual
        self.counterfactual = counterfactual
        self.rules = rules
        self.headline = headline(figures)
        self.pairs = checked_pairing(factual.split, counterfactual.split).pairs
        given = (factual.predictions, counterfactual.predictions, rules)
        self.outcomes = {
            pair: list(judged(factual.split, counterfactual.split, [pair], *given))
            for pair in self.pairs
            if pair.factual not in factual.failed and pair.counterfactual not in counterfactual.failed
        }
        self.on_page = {pair: self._on_page(pair) for pair in self.pairs}

    def by_relation(self) -> list[tuple[str, Share, bool]]:
        """Each relation, its headline consistency, and whether it is too rare to rank. The worst come first."""
        counted = defaultdict(list)
        for outcome in chain.from_iterable(self.outcomes.values()):
            if outcome.found and self.headline in outcome.figures:
                counted[outcome.factual[2]].append(outcome)
        shares = {relation: consistency_of(outcomes).figure for relation, outcomes in counted.items()}
        # In a small sample nearly all are rare, and the few others would lead however consistent they are.
        least = ENOUGH_TO_RANK if sum(share.total >= ENOUGH_TO_RANK for share in shares.values()) >= 5 else 0
        rows = [(relation, share, share.total < least) for relation, share in shares.items()]
        return sorted(rows, key=lambda row: (row[2], row[1].value, -row[1].total, row[0]))

    def _on_page(self, pair: Pair) -> dict[str, Any]:
        """Why a pair `failed`, or else its `wrong` answers, and an outcome or None for each triple of its original.

        What differs between the two sides is a list of two.
        """
        sides = ((self.factual, pair.factual), (self.counterfactual, pair.counterfactual))
        if pair not in self.outcomes:
            return {"failed": [answers.failed.get(row) for answers, row in sides]}
        before = _Reading(*sides[0], self.rules)
        after = _Reading(*sides[1], self.rules, original=before.record)
        described = {
            outcome.factual: {
                "relation": outcome.factual[2],
                "changed": outcome.changed,
                "counts": self.headline in outcome.figures,
                "right": [outcome.found, outcome.found_again],
                "said": [
                    before.in_place_of(outcome.factual),
                    after.in_place_of(outcome.counterfactual, outcome.factual),
                ],
            }
            for outcome in self.outcomes[pair]
        }
        triples = pair.align(before.record, after.record, self.rules)
        return {
            "outcomes": [old and described.get(old) for old, _ in triples],
            "wrong": [before.wrong(), after.wrong()],
        }


def entity_names(record: Record) -> list[str]:
    if isinstance(record, Document):
        return [min(entity, key=lambda m: (m.sentence, m.start)).name for entity in record.entities]
    return [record.name(record.head), record.name(record.tail)]


class _Reading:
    """One row's answers beside its gold triples."""

    def __init__(self, answers: Answers, row: int, rules: Rules, original: Record | None = None) -> None:
        self.record = answers.split.records[row]
        self.names = entity_names(self.record)
        self.found = rules.answers(answers.predictions[row])
        self.mistakes = sorted(self.found - rules.answers(gold_of(self.record)))
        self.unmatched = answers.unmatched.get(row, ())
        self.old_label = original.relation if isinstance(original, Sentence) else None

    def wrong(self) -> list[WrongAnswer]:
        unmatched = sorted(self.unmatched, key=lambda answer: not answer.old_facts)
        return [*map(self._quoted, unmatched), *map(self._named, self.mistakes)]

    def in_place_of(self, triple: Key, original: Key | None = None) -> list[WrongAnswer]:
        """If `triple` was missed, the wrong answers about its two entities. `original` is what it was before."""
        if triple in self.found:
            return []
        if not isinstance(self.record, Document):
            return self.wrong()
        head, tail = ({mention.name.casefold() for mention in self.record.entities[e]} for e in triple[:2])
        unmatched = [
            answer
            for answer in self.unmatched
            if original in answer.old_facts or (answer.head.casefold() in head and answer.tail.casefold() in tail)
        ]
        mistakes = [key for key in self.mistakes if set(key[:2]) == set(triple[:2])]
        return [*map(self._quoted, unmatched), *map(self._named, mistakes)]

    def _named(self, key: Key) -> WrongAnswer:
        head, tail, relation = key
        is_old = relation == self.old_label
        return WrongAnswer(self.names[head], relation, self.names[tail], "old" if is_old else "extra", relation)

    def _quoted(self, answer: Unmatched) -> WrongAnswer:
        words = (answer.head, answer.relation, answer.tail)
        if answer.old_facts:
            return WrongAnswer(*words, "old", min(answer.old_facts)[2])
        return WrongAnswer(*words, "unmatched", answer.relation_id)
