"""What an extractor is asked: a text as it is and under other names, with nothing that gives away which is which."""

import random
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from relcf.backends.llm.cache import request_key
from relcf.dataset.loading import Split
from relcf.records import Document, Record, Sentence, Span
from relcf.scoring.names import Names

_BETWEEN_NAMES = ";"


@dataclass(frozen=True)
class Example:
    """What an audited function is called with.

    Attributes:
        text: A document, or a sentence in which `<e1>` and `<e2>` tags mark the two entities.
        entities: One name for each entity: in the order of the text for a document, and e1 then e2 for a sentence.
            An index in an answer counts these. In plain text, they are the names that relcf found.
        relations: The names to choose from, the same for every example. It is empty where any wording will do.
    """

    text: str
    entities: list[str]
    relations: list[str]


@dataclass(frozen=True)
class Question:
    """A text, with its row if it has one, but no title, id or labels.

    `order[i]` is the index in `record` of the entity that is shown as i. Questions that differ only in their `repeat`
    are asked and stored apart.
    """

    record: Record | None
    text: str
    order: tuple[int, ...]
    names: tuple[str, ...]
    repeat: int = 0

    @classmethod
    def of_text(cls, text: str, names: Iterable[str]) -> "Question":
        shown = tuple(dict.fromkeys(names))
        return cls(None, text, tuple(range(len(shown))), shown)

    @classmethod
    def of(cls, split: Split, row: int) -> "Question":
        record = split.records[row]
        if isinstance(record, Sentence):
            return cls(replace(record, id="", relation=None), split.text[row], (0, 1), _names(record))
        # A corpus may list its entities in the order of its labels, so they are shown in the order of the text.
        places = [min((m.sentence, m.start, m.end) for m in entity) for entity in record.entities]
        order, names = tuple(sorted(range(len(places)), key=places.__getitem__)), _names(record)
        return cls(replace(record, title="", triples=None), split.text[row], order, tuple(names[e] for e in order))

    def example(self, relations: Mapping[str, str]) -> Example:
        return Example(self.text, list(self.names), list(relations.values()))

    def id(self, relations: Mapping[str, str]) -> str:
        """What a file of questions calls it. It follows from the content, so an answer fits no other question."""
        return request_key([vars(self.example(relations)), self.repeat])[:16]

    @property
    def wants_label(self) -> bool:
        return isinstance(self.record, Sentence)

    def name(self, end: str | int) -> str:
        """An answer's head or tail as a name. In plain text, a number that is no entity's index is a number."""
        if isinstance(end, str):
            return end
        if 0 <= end < len(self.names):
            return self.names[end]
        return f"entity {end}" if self.record else str(end)

    def names_only(self, seed: int) -> "Question":
        """The same entities, in a text that is nothing but their names in shuffled order."""
        assert self.record
        shown = list(zip(self.order, self.names, strict=True))
        random.Random(f"{seed} {self.text}").shuffle(shown)
        text = f"{_BETWEEN_NAMES} ".join(name for _, name in shown)
        if isinstance(self.record, Sentence):
            (first, name), (second, other) = shown
            at = {first: (0, len(name)), second: (len(text) - len(other), len(text))}
            head, tail = Span(*at[0], self.record.head.type), Span(*at[1], self.record.tail.type)
            sentence = Sentence("", text, head, tail, None)
            return replace(self, record=sentence, text=sentence.tagged)
        words: list[str] = []
        entities = {}
        for e, name in shown:
            mention = next(mention for mention in self.record.entities[e] if mention.name == name)
            spelt = self.record.words(mention) if self.record.holds(mention) else name.split() or [name]
            entities[e] = (replace(mention, sentence=0, start=len(words), end=len(words) + len(spelt)),)
            words += [*spelt, _BETWEEN_NAMES]
        document = Document("", (tuple(words[:-1]),), tuple(entities[e] for e in sorted(entities)), None)
        return Question(document, text, tuple(e for e, _ in shown), tuple(name for _, name in shown))


class Renaming(NamedTuple):
    """A question under other names. `replaced` are the original's entities that changed. `restore` is the way back."""

    question: Question
    replaced: Collection[int]
    restore: Callable[[str], str]


class Case(NamedTuple):
    """One text and all that is asked about it. `originals` are the repeats of one question."""

    document: str
    names: Names
    originals: Sequence[Question]
    renamings: Sequence[Renaming]

    @property
    def questions(self) -> list[Question]:
        return [*self.originals, *(renaming.question for renaming in self.renamings)]


def _names(record: Record) -> tuple[str, ...]:
    """Each entity's first name in the text, or a later one if another entity shares the first."""
    if isinstance(record, Sentence):
        return record.name(record.head), record.name(record.tail)
    owners = Counter(name for entity in record.entities for name in {m.name.casefold() for m in entity})
    return tuple(
        min(entity, key=lambda m: (owners[m.name.casefold()] > 1, m.sentence, m.start)).name
        for entity in record.entities
    )
