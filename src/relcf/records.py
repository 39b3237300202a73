"""Documents and sentences, frozen and validated. Every span is half-open: `start` is inside it and `end` is not."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

# Thai, Lao, Myanmar, Khmer, kana, Han and their punctuation: scripts that put no spaces between words.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uff00-\uffef"
_UNSPACED = re.compile(f"[{UNSPACED}]")
_TAG = re.compile(r"</?e[12]>")


class InvalidRecord(ValueError):
    """A record that cannot be used. `field` is the place inside it, named as in a built dataset's columns."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field}: {problem}")
        self.field = field
        self.problem = problem


def join_words(words: Iterable[str]) -> str:
    """Words as running text: spaced, except beside a script that is written without spaces."""
    words = list(words)
    if all(words) and not _UNSPACED.search(text := " ".join(words)):
        return text
    text = ""
    for word in words:
        spaced = text and not (_UNSPACED.match(text[-1]) or _UNSPACED.match(word))
        text += f" {word}" if spaced else word
    return text


@dataclass(frozen=True, slots=True)
class Mention:
    """The words `start` to `end` of one sentence of a document."""

    name: str
    sentence: int
    start: int
    end: int
    type: str


Entity = tuple[Mention, ...]


@dataclass(frozen=True, slots=True)
class Triple:
    """A relation between two entities of a document, with the sentences that show it."""

    head: int
    tail: int
    relation: str
    evidence: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Document:
    """A document-level example. `triples` is None when nobody labelled it, and empty when nothing holds in it.

    `text` is the source's raw text, exactly, in layouts that have one. A copy with other words does not keep it.
    """

    title: str
    sentences: tuple[tuple[str, ...], ...]
    entities: tuple[Entity, ...]
    triples: tuple[Triple, ...] | None
    text: str | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.text is not None and _unspaced([self.text]) != _unspaced(map("".join, self.sentences)):
            object.__setattr__(self, "text", None)
        self._check_mentions(len(self.sentences))
        self._check_triples(len(self.sentences), len(self.entities))

    def _check_mentions(self, sentences: int) -> None:
        for e, entity in enumerate(self.entities):
            if not entity:
                raise InvalidRecord(f"vertexSet[{e}]", "the entity has no mentions")
            for m, mention in enumerate(entity):
                if not 0 <= mention.sentence < sentences:
                    raise _bad_index(f"vertexSet[{e}][{m}].sent_id", mention.sentence, sentences, "sentences")
                if not 0 <= mention.start < mention.end <= (length := len(self.sentences[mention.sentence])):
                    raise _bad_span(f"vertexSet[{e}][{m}].pos", mention.start, mention.end, length, "words")

    def _check_triples(self, sentences: int, entities: int) -> None:
        for t, triple in enumerate(self.triples or ()):
            if not 0 <= triple.head < entities:
                raise _bad_index(f"labels[{t}].h", triple.head, entities, "entities")
            if not 0 <= triple.tail < entities:
                raise _bad_index(f"labels[{t}].t", triple.tail, entities, "entities")
            if not triple.relation.strip():
                raise InvalidRecord(f"labels[{t}].r", "the relation is blank")
            for sentence in triple.evidence:
                if not 0 <= sentence < sentences:
                    raise _bad_index(f"labels[{t}].evidence", sentence, sentences, "sentences")

    def words(self, mention: Mention) -> tuple[str, ...]:
        return self.sentences[mention.sentence][mention.start : mention.end]

    def holds(self, mention: Mention) -> bool:
        """Whether the mention's span spells its name, spaces aside."""
        words = self.words(mention)
        return " ".join(words) == mention.name or _unspaced(words) == _unspaced([mention.name])


@dataclass(frozen=True, slots=True)
class Span:
    """The characters `start` to `end` of a sentence. `type` is empty in corpora without entity types."""

    start: int
    end: int
    type: str = ""


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence-level example. `text` has no tags, `head` is e1 wherever it stands, and no label is None."""

    id: str
    text: str
    head: Span
    tail: Span
    relation: str | None

    def __post_init__(self) -> None:
        for name, span in (("e1", self.head), ("e2", self.tail)):
            if not 0 <= span.start < span.end <= len(self.text):
                raise _bad_span(name, span.start, span.end, len(self.text), "characters")
        if tag := _TAG.search(self.text):
            raise InvalidRecord("sentence", f"{tag[0]} stands in the text itself")

    @classmethod
    def from_tagged(
        cls, id: str, tagged: str, relation: str | None, *, head_type: str = "", tail_type: str = ""
    ) -> "Sentence":
        """Read text in which each of `<e1>`, `</e1>`, `<e2>` and `</e2>` stands once."""
        for tag in ("<e1>", "</e1>", "<e2>", "</e2>"):
            if (count := tagged.count(tag)) != 1:
                raise InvalidRecord("sentence", f"{tag} must stand once, not {count} times")
        at = {tag[0]: len(_TAG.sub("", tagged[: tag.start()])) for tag in _TAG.finditer(tagged)}
        head, tail = Span(at["<e1>"], at["</e1>"], head_type), Span(at["<e2>"], at["</e2>"], tail_type)
        return cls(id, _TAG.sub("", tagged), head, tail, relation)

    @property
    def tagged(self) -> str:
        # At one position, closing tags come first, and the longer span's tags go outside.
        tags = sorted(
            tag
            for n, span in enumerate((self.head, self.tail), 1)
            for tag in ((span.start, 1, -span.end, n, f"<e{n}>"), (span.end, 0, -span.start, -n, f"</e{n}>"))
        )
        text = self.text
        for position, *_, tag in reversed(tags):
            text = text[:position] + tag + text[position:]
        return text

    def name(self, span: Span) -> str:
        return self.text[span.start : span.end]


Record = Document | Sentence


def key(record: Record) -> str:
    """What predictions and counterfactuals call a record by: a document's title or a sentence's id."""
    return record.title if isinstance(record, Document) else record.id


def _unspaced(parts: Iterable[str]) -> str:
    return "".join("".join(parts).split())


def _bad_index(field: str, index: int, count: int, things: str) -> InvalidRecord:
    return InvalidRecord(field, f"{index} is out of range: there are {count} {things}, counted from 0")


def _bad_span(field: str, start: int, end: int, length: int, units: str) -> InvalidRecord:
    return InvalidRecord(field, f"[{start}, {end}] is empty or out of range: the sentence has {length} {units}")
