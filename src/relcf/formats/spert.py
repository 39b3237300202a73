"""SpERT's CoNLL04, ADE and SciERC: tokens, spans with the end exclusive, and relations between their positions."""

from contextlib import suppress

from relcf.formats.corpus import Context
from relcf.formats.fields import Field
from relcf.formats.offsets import TextMention
from relcf.formats.spans import TextRelation
from relcf.formats.standoff import annotated_tokens
from relcf.formats.tokens import cuts_a_word
from relcf.records import Document, InvalidRecord


def is_example(row: Field) -> bool:
    """A row of `spans` may list its tokens too. With both, the offsets count tokens if they make no sense otherwise."""
    if row.get("text").missing or not row.get("orig_id").missing:
        return True
    with suppress(InvalidRecord):
        text, count = row.get("text").text(), len(row.get("tokens").items())
        spans = [(e.get("start").integer(), e.get("end").integer()) for e in row.get("entities").items()]
        return all(0 <= start < end <= count for start, end in spans) and any(cuts_a_word(text, *s) for s in spans)
    return False


def read_document(row: Field, context: Context) -> Document:
    mentions = [
        TextMention(at, e.get("start").integer(), e.get("end").integer(), e.get("type").text(""), place=e.path)
        for at, e in enumerate(row.get("entities").items())
    ]
    relations = [
        TextRelation(r.get("head").integer(), r.get("tail").integer(), r.get("type").text(), r.path)
        for r in row.get("relations").items(optional=True)
    ]
    title, words = context.title(row.get("orig_id", "id")), row.get("tokens").words()
    return annotated_tokens(title, words, mentions, None if row.get("relations").missing else relations, context)
