"""CrossRE: one sentence of tokens, with span ends that are inclusive."""

from collections.abc import Mapping

from relcf.formats.corpus import Context
from relcf.formats.fields import Field
from relcf.formats.offsets import TextMention
from relcf.formats.spans import TextRelation
from relcf.formats.standoff import annotated_tokens
from relcf.records import Document


def read_document(row: Field, context: Context) -> Document:
    mentions, relations, listed = [], [], row.get("relations")
    for item in row.get("ner").items():
        start, last, type = _members(item, "id-start", "id-end", "entity-type")
        mentions.append(_mention(start, last, type.text(), item.path))
    for item in listed.items(optional=True):
        *ends, label = _members(item, "id_1-start", "id_1-end", "id_2-start", "id_2-end", "relation-type")
        head, tail = _mention(ends[0], ends[1], "", item.path), _mention(ends[2], ends[3], "", item.path)
        mentions += [head, tail]
        relations.append(TextRelation(head.entity, tail.entity, label.text(), item.path))
        if isinstance(item.value, list) and any(item.value[5:]):
            context.warn("attribute left out", "the relation's explanation, or its marks of doubt", field=item.path)
    title, words = context.title(row.get("doc_key", "id")), row.get("sentence").words()
    return annotated_tokens(title, words, mentions, None if listed.missing else relations, context)


def _members(item: Field, *names: str) -> list[Field]:
    """The first members of a list, which the Hub's copy gives names to."""
    if isinstance(item.value, Mapping):
        return [item.get(name) for name in names]
    return item.first(len(names), f"[{', '.join(names)}]")


def _mention(start: Field, last: Field, type: str, place: str) -> TextMention:
    span = start.integer(), last.integer()
    return TextMention(span, *span, type, place=place).moved(span[0], span[1] + 1)
