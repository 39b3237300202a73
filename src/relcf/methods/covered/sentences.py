"""COVERED on sentence corpora: each sentence is a document with two entities, and keeps its label."""

from collections.abc import Sequence
from dataclasses import replace

from relcf._support.spool import each
from relcf.formats.pairs import as_document
from relcf.methods.counterfactuals import Counterfactual, DocumentCounterfactual, Reject, SentenceCounterfactual
from relcf.records import Document, Record, Sentence, Span, join_words

# A word outside the entities, or an entity's index.
_Unit = str | int


def as_documents(records: Sequence[Record]) -> Sequence[Document]:
    """Documents as they are, and each sentence as a document. Entities without a type are all of one type."""
    # The negative class is a relation like any other here, or the counterfactuals would have none of it.
    return each(lambda record: _as_document(record) if isinstance(record, Sentence) else record, records)


def _as_document(sentence: Sentence) -> Document:
    return replace(as_document(sentence, negative=None), text=sentence.text)


def in_unit_of(original: Record, outcome: DocumentCounterfactual | Reject) -> Counterfactual | Reject:
    """The outcome as a sentence, if the original is one."""
    if isinstance(original, Document):
        return outcome
    if original.head.start < original.tail.end and original.tail.start < original.head.end:
        return Reject(outcome.origin, "overlapping-entities", "one entity stands inside the other")
    return outcome if isinstance(outcome, Reject) else _as_sentence(outcome, original)


def _as_sentence(made: DocumentCounterfactual, original: Sentence) -> SentenceCounterfactual:
    gaps, units = _gaps(original), _units(made.document)
    text, spans = "", {}
    for previous, unit in zip([None, *units], units, strict=False):
        words = unit if isinstance(unit, str) else made.document.entities[unit][0].name
        gap = gaps.get((previous, unit))
        text = join_words([text, words]) if gap is None else text + gap + words
        spans[unit] = len(text) - len(words), len(text)
    head, tail = Span(*spans[0], original.head.type), Span(*spans[1], original.tail.type)
    return SentenceCounterfactual(
        made.origin,
        replace(original, text=text, head=head, tail=tail),
        causal_term="; ".join(change.original[0] for change in made.replacements),
        new_term="; ".join(change.replacement[0] for change in made.replacements),
        reasoning="\n".join(
            f"{change.replacement[0]}, from {change.source_split} row {change.source_title}: {change.reason}"
            if change.source_split
            else f"{change.replacement[0]}: {change.reason}"
            for change in made.replacements
        ),
    )


def _units(document: Document) -> list[_Unit]:
    units: list[_Unit] = list(document.sentences[0])
    for e, (mention,) in sorted(enumerate(document.entities), key=lambda item: -item[1][0].start):
        units[mention.start : mention.end] = [e]
    return units


def _gaps(sentence: Sentence) -> dict[tuple[_Unit | None, _Unit], str]:
    """The white space between neighbours in the original, which is lost when it is split into words."""
    document = as_document(sentence, negative=None)
    units, gaps, at = _units(document), {}, 0
    for previous, unit in zip([None, *units], units, strict=False):
        words = unit if isinstance(unit, str) else document.entities[unit][0].name
        start = sentence.text.index(words, at)
        gaps[previous, unit], at = sentence.text[at:start], start + len(words)
    return gaps
