"""GLiREL's training data: tokens, named spans, and relations between their positions."""

from relcf.formats.corpus import Context
from relcf.formats.fields import Field
from relcf.formats.offsets import TextMention
from relcf.formats.spans import TextRelation
from relcf.formats.standoff import annotated_tokens
from relcf.formats.tokens import spells
from relcf.records import Document


def read_document(row: Field, context: Context) -> Document:
    """Span ends are inclusive, unless the names show otherwise: GLiREL's own scripts have written both."""
    words, listed = row.get("tokenized_text").words(), row.get("relations")
    mentions, relations, same = [], [], []
    for item in row.get("ner").items(optional=True):
        start, end, type = item.first(3, "[start, end, type, name]")
        span, name = (start.integer(), end.integer()), item.items()[3].text("") if len(item.value) > 3 else ""
        mentions.append(TextMention(span, *span, type.text(""), name, item.path))
    for item in listed.items(optional=True):
        head, tail = _argument(item.get("head")), _argument(item.get("tail"))
        mentions += [head, tail]
        if (label := item.get("relation_text", "relation_id").text()) == "SELF":
            same.append((head.entity, tail.entity))
        elif label == "no relation":
            context.warn("negative pair left out", "a pair without a triple has no relation", field=item.path)
        else:
            relations.append(TextRelation(head.entity, tail.entity, label, item.path))
    mentions = list({mention._replace(place=""): mention for mention in mentions}.values())
    more = max((1, 0), key=lambda more: sum(spells(m.name, words[m.start : m.end + more]) for m in mentions))
    mentions = [mention.moved(mention.start, mention.end + more) for mention in mentions]
    title = context.title(row.get("title", "id"))
    return annotated_tokens(title, words, mentions, None if listed.missing else relations, context, same=same)


def _argument(end: Field) -> TextMention:
    span = end.get("position").span()
    return TextMention(span, *span, end.get("type").text(""), end.get("mention", "name").text(""), end.path)
