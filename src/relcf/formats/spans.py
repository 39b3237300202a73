"""The `spans` layout: raw text, mentions by character with the end exclusive, and relations between entity ids."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from relcf.errors import quoted
from relcf.formats import tokens
from relcf.formats.corpus import Context
from relcf.formats.fields import Field
from relcf.formats.offsets import TextMention, recounted, require_name
from relcf.formats.spelling import respellings
from relcf.records import Document, InvalidRecord, Mention, Triple


class TextRelation(NamedTuple):
    """A relation between two entities, each given as the `entity` of its mentions."""

    head: Hashable
    tail: Hashable
    name: str
    place: str = ""


def document_from_spans(
    title: str,
    text: str,
    mentions: Sequence[TextMention],
    relations: Iterable[TextRelation] | None,
    context: Context,
    *,
    breaks: Collection[int] = (),
) -> Document:
    """Cut `text` into sentences and words, never inside a mention. `relations` is None if nobody labelled it.

    Entities are numbered as they first stand in `mentions`. A mention without a name is called what its span holds.
    """
    context.require_within(characters=len(text), mentions=len(mentions))
    characters = [tokens.trimmed(text, mention.start, mention.end, mention.place) for mention in mentions]
    words = tokens.word_offsets(text, characters)
    spans = [tokens.covered_words(words, *span) for span in characters]
    context.require_within(words=len(words))
    context.require_within(words_in_one_mention=max((end - start for start, end in spans), default=0))
    starts = tokens.sentence_starts(text, words, spans, breaks)
    groups: dict[Hashable, list[tuple[str, int, int, str]]] = {}
    for mention, (start, end), span in zip(mentions, characters, spans, strict=True):
        groups.setdefault(mention.entity, []).append((mention.name or text[start:end], *span, mention.type))
    numbers = {entity: number for number, entity in enumerate(groups)}
    return Document(
        title,
        tokens.split_sentences([text[start:end] for start, end in words], starts),
        tuple(tokens.make_entity(group, starts) for group in groups.values()),
        None if relations is None else tuple(_triple(relation, numbers) for relation in relations),
        text,
    )


def read_document(row: Field, context: Context) -> Document:
    """Entries that share an `id` are one entity. Where no entry has one, relations give positions in the list."""
    text, entries, listed = row.get("text").text(), row.get("entities").items(), row.get("relations")
    given = [entry.get("id").key() for entry in entries]
    for id, other in respellings(Counter(given)).items():
        context.warn("similar ids", f"{quoted(id)} and {quoted(other)} were read as two entities", field="entities")
    # A position is a number, which no relation can name, unless positions are all that there is.
    position: type = int if any(given) else str
    ids = [id or position(at) for at, id in enumerate(given)]
    mentions = list(map(_mention, ids, entries))
    if context.offsets:
        mentions = recounted(text, mentions, context.offsets)
    for mention in mentions:
        require_name(text, mention, context)
    mentions = [mention._replace(name="") for mention in mentions]
    relations = [
        TextRelation(r.get("head").key(), r.get("tail").key(), r.get("type", "relation", "label").text(), r.path)
        for r in listed.items(optional=True)
    ]
    title = context.title(row.get("id", "title"))
    return document_from_spans(title, text, mentions, None if listed.missing else relations, context)


def _mention(id: Hashable, entry: Field) -> TextMention:
    start, end = (entry.get(edge).integer() for edge in ("start", "end"))
    return TextMention(
        id, start, end, entry.get("type", "label").text(""), entry.get("name", "text").text(""), entry.path
    )


def text_and_offsets(document: Document) -> tuple[str, list[list[tokens.Offsets]]]:
    """The document as one string, and the characters of each mention of each entity."""
    text, sentences = tokens.token_offsets(document)

    def characters(mention: Mention) -> tokens.Offsets:
        words = sentences[mention.sentence][mention.start : mention.end]
        return words[0][0], max((end for start, end in words if start < end), default=words[0][0])

    return text, [list(map(characters, entity)) for entity in document.entities]


def to_row(document: Document) -> dict[str, Any]:
    text, offsets = text_and_offsets(document)
    entities = [
        {"id": f"e{e}", "start": start, "end": end, "type": mention.type, "name": text[start:end]}
        for e, entity in enumerate(document.entities)
        for mention, (start, end) in zip(entity, offsets[e], strict=True)
    ]
    relations = [{"head": f"e{t.head}", "tail": f"e{t.tail}", "type": t.relation} for t in document.triples or ()]
    row = {"id": document.title, "text": text, "entities": entities}
    return row if document.triples is None else row | {"relations": relations}


def _triple(relation: TextRelation, numbers: dict[Hashable, int]) -> Triple:
    for end in (relation.head, relation.tail):
        if end not in numbers:
            raise InvalidRecord(relation.place, f"no entity has the id {quoted(end)}")
    return Triple(numbers[relation.head], numbers[relation.tail], relation.name)
