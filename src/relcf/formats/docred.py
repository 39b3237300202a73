"""DocRED and Re-DocRED."""

from collections.abc import Mapping
from typing import Any

from relcf.formats.corpus import Context
from relcf.formats.fields import Field
from relcf.records import Document, InvalidRecord, Mention, Triple, join_words


def read_document(row: Field, context: Context) -> Document:
    sentences = tuple(sentence.words() for sentence in row.get("sents").items())
    entities = [_objects(entity) for entity in row.get("vertexSet").items()]
    context.require_within(words=sum(map(len, sentences)), entities=len(entities), mentions=sum(map(len, entities)))
    labels = row.get("labels")
    text = row.value.get("text")
    document = Document(
        context.title(row.get("title", "id")),
        sentences,
        tuple(tuple(_mention(mention, sentences, context) for mention in entity) for entity in entities),
        None if labels.missing else tuple(map(_triple, _objects(labels))),
        text if isinstance(text, str) else None,
    )
    if document.text is not None:  # A text that does not fit the tokens stays among the unread fields.
        row.get("text").text()
    return document


def to_row(document: Document) -> dict[str, Any]:
    """A document in DocRED's columns. Its `labels` are None if nobody labelled it."""
    labels = [{"h": t.head, "t": t.tail, "r": t.relation, "evidence": list(t.evidence)} for t in document.triples or ()]
    return {
        "title": document.title,
        "sents": [list(words) for words in document.sentences],
        "vertexSet": [
            [{"name": m.name, "sent_id": m.sentence, "pos": [m.start, m.end], "type": m.type} for m in entity]
            for entity in document.entities
        ],
        "labels": None if document.triples is None else labels,
    }


def _mention(mention: Field, sentences: tuple[tuple[str, ...], ...], context: Context) -> Mention:
    sentence, (start, end), name = mention.get("sent_id").integer(), mention.get("pos").span(), mention.get("name")
    words = sentences[sentence][start:end] if 0 <= sentence < len(sentences) else ()
    context.require_within(words_in_one_mention=len(words))
    spelt = join_words(words) if name.missing else name.text()
    return Mention(spelt, sentence, start, end, mention.get("type").text(""))


def _triple(triple: Field) -> Triple:
    relation = triple.get("r", "relation_id", "relation")
    evidence = tuple(sentence.integer() for sentence in triple.get("evidence").items(optional=True))
    return Triple(triple.get("h", "head").integer(), triple.get("t", "tail").integer(), relation.text(), evidence)


def _objects(field: Field) -> list[Field]:
    """A list of objects, which `datasets` may have turned into an object of lists."""
    if isinstance(field.value, Mapping) and all(isinstance(column, list) for column in field.value.values()):
        if len(set(map(len, field.value.values()))) > 1:
            raise InvalidRecord(field.path, "its lists differ in length")
        rows = [dict(zip(field.value, row, strict=True)) for row in zip(*field.value.values(), strict=True)]
        field = Field(rows, field.path, field.opened)
    return field.items()
