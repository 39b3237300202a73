"""From an extractor's words to a row's entities and relations. One rule serves both sides of a pair."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

from relcf.auditing.questions import Question
from relcf.dataset.loading import Split
from relcf.dataset.pairing import Key, Rules, gold_of
from relcf.errors import RelcfError, suggest
from relcf.labels import negative_label
from relcf.records import Document, Record, Triple
from relcf.relation_names import relation_name
from relcf.scoring import Prediction
from relcf.scoring.names import Names, plain, words_of

End = str | int  # A name, or an index of `Example.entities`.
Statement = tuple[End, str, End]
Answer = list[Statement] | str


class Relations:
    """A dataset's relations. `shown` maps each id to the name that extractors see, in the order that they see.

    `relation_map` takes an extractor's own labels to their ids or names. Without any names, the labels are open.
    """

    def __init__(self, names: Mapping[str, str], rules: Rules, relation_map: Mapping[str, str] = {}) -> None:
        uses = Counter(_plain_relation(word) for both in names.items() for word in set(map(_plain_relation, both)))
        self.shown = {id: name if uses[_plain_relation(name)] == 1 else id for id, name in names.items()}
        self.rules = rules
        self._ids = {_plain_relation(word): id for id, name in self.shown.items() for word in (name, id)}
        self.relation_map = relation_map
        self._mapped = {_plain_relation(label): self._target(label, word) for label, word in relation_map.items()}

    @classmethod
    def of(
        cls, splits: Sequence[Split], known: Mapping[str, str], rules: Rules, relation_map: Mapping[str, str] = {}
    ) -> "Relations":
        """Those of whole splits, and the `known` ones: sentences' in class id order, and documents' by name."""
        seen = set(known).union(*(split.relations for split in splits))
        ids = splits[0].classes or sorted(seen)
        names = {id: known.get(id) or relation_name(id) for id in (*ids, *sorted(seen - set(ids)))}
        if splits[0].task == "documents":
            names = {id: names[id] for id in sorted(seen - {rules.negative}, key=lambda id: (names[id].casefold(), id))}
        return cls(names, rules, relation_map)

    def _target(self, label: str, word: str) -> str:
        if id := word if word in self.shown else self._ids.get(_plain_relation(word)):
            return id
        choices = dict.fromkeys([*self.shown.values(), *self.shown])
        raise RelcfError(f"--relation-map takes {label!r} to {word!r}, which is no relation. {suggest(word, choices)}")

    def find(self, word: str) -> str | None:
        key = _plain_relation(word)
        return self._mapped.get(key) or (word if word in self.shown else self._ids.get(key))

    def says_nothing(self, word: str) -> bool:
        """Whether a triple's relation means that none holds. As in the gold, "other" does not."""
        if relation := self.find(word) or (word if word == self.rules.negative else None):
            return relation == self.rules.negative
        return bool(negative_label([word.strip()])) and word.strip().casefold() != "other"


@dataclass(frozen=True)
class Miss:
    """An answer that matches no entity or relation. The ends are names, and the ids are those that did match."""

    head: str
    relation: str
    tail: str
    entities: tuple[int, ...]
    relation_id: str | None


@dataclass
class Matched:
    """An answer in a row's own terms.

    `wrong` has each statement that is not in the gold, with names for its ends, and the triple that it was read as.
    """

    keys: set[Key] = field(default_factory=set)
    misses: list[Miss] = field(default_factory=list)
    wrong: dict[tuple[str, str, str], Key | None] = field(default_factory=dict)
    ambiguous: int = 0

    def prediction(self, record: Record) -> Prediction:
        if isinstance(record, Document):
            return [Triple(*key) for key in sorted(self.keys)]
        return next((label for *_, label in self.keys), None)


class Matcher:
    """Matches answers to one labelled row, which was shown as `question`."""

    def __init__(self, record: Record, question: Question, relations: Relations) -> None:
        self._question, self._relations = question, relations
        self.rules = relations.rules
        self._gold = relations.rules.answers(gold_of(record))
        self._names = Names.of(record, question.order)

    def match(self, answer: Answer) -> Matched:
        if isinstance(answer, str):
            label = self._relations.find(answer)
            # Gold without a negative class has no name for "no relation", so the extractor may use its own.
            if not label and not (self._relations.rules.negative is None and negative_label([answer.strip()])):
                return Matched(misses=[Miss("", answer, "", (0, 1), None)])
            return Matched({(0, 1, label)} if label else set())
        matched, misses = Matched(), {}
        read = {one: self._readings(*one) for one in answer if not self._relations.says_nothing(one[1])}
        matched.ambiguous = sum(len(readings) > 1 for readings in read.values())
        for head, word, tail in sorted((one for one in answer if one in read), key=lambda one: len(read[one])):
            readings, named = read[head, word, tail], (self._question.name(head), word, self._question.name(tail))
            # Words cannot tell apart entities that share a name, so a statement earns one gold triple that it may mean.
            right = sorted((key for key in readings if key in self._gold), key=matched.keys.__contains__)
            matched.keys.update((right or readings)[:1])
            if not right:
                matched.wrong[named] = next(iter(readings), None)
            if not readings:
                ends, relation = [self._entities(head)[:1], self._entities(tail)[:1]], self._relations.find(word)
                same = [tuple(e) or words_of(name) for e, name in zip(ends, named[::2], strict=True)]
                misses[*same, relation or _plain_relation(word)] = Miss(*named, (*ends[0], *ends[1]), relation)
        matched.misses = list(misses.values())
        return matched

    def stated_by(self, statements: Iterable[Statement]) -> set[Key]:
        """The gold triples that these statements name."""
        return {key for statement in statements for key in self._readings(*statement)} & self._gold

    def _readings(self, head: End, word: str, tail: End) -> list[Key]:
        """Every triple that the words may mean, in the order of the text, with those of an entity to itself last."""
        if (relation := self._relations.find(word)) is None:
            return []
        ends = sorted(product(self._entities(head), self._entities(tail)), key=lambda both: both[0] == both[1])
        return list(dict.fromkeys(filter(None, (self._relations.rules.key(*both, relation) for both in ends))))

    def _entities(self, end: End) -> list[int]:
        if isinstance(end, int):
            return [self._question.order[end]] if 0 <= end < len(self._question.order) else []
        return self._names.find(end)

    def gold_relations(self, miss: Miss) -> set[str]:
        """The relations that the gold has between an answer's ends. A sentence's answer names none."""
        heads, tails = (self._names.find(miss.head), self._names.find(miss.tail)) if miss.head else ([0], [1])
        return {relation for h, t, relation in self._gold if h in heads and t in tails}


def _plain_relation(word: str) -> str:
    return plain(word).replace("_", "").replace("-", "")
