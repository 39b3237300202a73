"""Editing a document's words, so that its mentions keep their positions and take their new names."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from relcf.records import Document, Entity, Mention, join_words


class WordSpan(NamedTuple):
    """The words `start` to `end` of a sentence. If they are equal, it is the gap before `start`."""

    sentence: int
    start: int
    end: int

    @classmethod
    def of(cls, mention: Mention) -> "WordSpan":
        return cls(mention.sentence, mention.start, mention.end)

    def overlaps(self, other: "WordSpan") -> bool:
        return self.sentence == other.sentence and self.start < other.end and other.start < self.end

    def contains(self, other: "WordSpan") -> bool:
        return self.overlaps(other) and self.start <= other.start and other.end <= self.end


class WordEdit(NamedTuple):
    """New words for a span. A mention of exactly that span takes `name`, which has the corpus's own spacing."""

    span: WordSpan
    words: tuple[str, ...]
    name: str = ""


def apply(document: Document, edits: Iterable[WordEdit]) -> Document:
    """The edited document. Each edit must lie inside or outside every mention, and apart from the other edits."""
    sentences, entities = edited(document, edits)
    return replace(document, sentences=sentences, entities=entities)


def edited(document: Document, edits: Iterable[WordEdit]) -> tuple[tuple[tuple[str, ...], ...], tuple[Entity, ...]]:
    by_sentence = _by_sentence(document, edits)
    shifts = [[0, *accumulate(len(e.words) - (e.span.end - e.span.start) for e in row)] for row in by_sentence]

    def moved(mention: Mention) -> Mention:
        row, shift = by_sentence[mention.sentence], shifts[mention.sentence]
        if not row or mention.end <= row[0].span.start:
            return mention
        first = bisect_right(row, mention.start, key=lambda edit: edit.span.end)
        last = bisect_left(row, mention.end, key=lambda edit: edit.span.start)
        name = _name_after(document, mention, row[first:last])
        return Mention(name, mention.sentence, mention.start + shift[first], mention.end + shift[last], mention.type)

    entities = tuple([tuple(map(moved, entity)) for entity in document.entities])
    return tuple(map(_rewrite, document.sentences, by_sentence)), entities


def _by_sentence(document: Document, edits: Iterable[WordEdit]) -> list[list[WordEdit]]:
    by_sentence: list[list[WordEdit]] = [[] for _ in document.sentences]
    for edit in sorted(edits):
        row = by_sentence[edit.span.sentence]
        if row and row[-1].span.overlaps(edit.span):
            raise ValueError(f"edits of {document.title!r} overlap")
        row.append(edit)
    return by_sentence


def _name_after(document: Document, mention: Mention, inside: Sequence[WordEdit]) -> str:
    """The name that `mention` has after the edits that overlap it, which are given in order."""
    if not inside:
        return mention.name
    span = WordSpan.of(mention)
    if not all(span.contains(edit.span) for edit in inside if edit.span != span):
        raise ValueError(f"an edit of {document.title!r} cuts the mention {mention.name!r}")
    if inside[0].span == span and inside[0].name:
        return inside[0].name
    return join_words(_rewrite(document.words(mention), inside, mention.start))


def _rewrite(words: Sequence[str], edits: Sequence[WordEdit], offset: int = 0) -> tuple[str, ...]:
    edited = list(words)
    for edit in reversed(edits):
        edited[edit.span.start - offset : edit.span.end - offset] = edit.words
    return tuple(edited)
