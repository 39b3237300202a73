"""doccano's JSON Lines. Releases differ in what they call the text and the spans, and later ones add relations."""

from collections.abc import Mapping
from typing import Any

from relcf.formats.corpus import Context
from relcf.formats.fields import Field, first_item
from relcf.formats.offsets import TextMention
from relcf.formats.spans import TextRelation
from relcf.formats.standoff import annotated_text, located
from relcf.records import Document

_SPANS = ("entities", "label", "labels", "annotations", "spans")


def is_example(row: Field) -> bool:
    spans = _spans(row).value
    if not isinstance(row.get("text", "data").value, str) or not isinstance(spans, list):
        return False
    return _holds_spans(spans) if spans else not row.get("Comments").missing


def _annotations(row: Field) -> Field:
    """One release nests the entities and the relations in `label`."""
    return row.get("label") if isinstance(row.get("label").value, Mapping) else row


def _spans(row: Field) -> Field:
    """A record that was imported under one name and annotated under another has both, and one is empty."""
    fields = map(_annotations(row).get, _SPANS)
    return next((field for field in fields if _holds_spans(field.value)), None) or _annotations(row).get(*_SPANS)


def _holds_spans(value: Any) -> bool:
    if isinstance(first := first_item(value), Mapping):
        return not Field(first).get("start_offset").missing
    return isinstance(first, list) and len(first) == 3 and str(first[0]).isdecimal()


def read_document(row: Field, context: Context) -> Document:
    text, spans = row.get("text", "data").text(), _spans(row).items(optional=True)
    users = [span.get("user").key() if isinstance(span.value, Mapping) else "" for span in spans]
    for user in list(dict.fromkeys(users))[1:]:
        context.warn("second annotation left out", f"the spans of user {users[0]} were read, and not those of {user}")
    mentions = [_mention(span) for span, user in zip(spans, users, strict=True) if user == users[0]]
    relations = [
        TextRelation(r.get("from_id").key(), r.get("to_id").key(), r.get("type", "label").text(""), r.path)
        for r in _annotations(row).get("relations").items(optional=True)
    ]
    mentions = located(text, mentions, context)
    return annotated_text(context.title(row.get("id")), text, mentions, relations, context)


def _mention(span: Field) -> TextMention:
    if isinstance(span.value, Mapping):
        id, name = span.get("id").key(), span.get("text").text("")
        start, end, type = map(span.get, ("start_offset", "end_offset", "label"))
    else:
        id, name, (start, end, type) = "", "", span.first(3, "[start, end, label]")
    return TextMention(id or span.path, start.integer(), end.integer(), type.text(""), name, span.path)
