"""What Prodigy's `db-out` writes for its relations interface, and UBIAI's export, which renames its fields."""

from collections.abc import Mapping

from relcf.errors import quoted
from relcf.formats.corpus import Context
from relcf.formats.fields import Field, first_item
from relcf.formats.offsets import TextMention
from relcf.formats.spans import TextRelation
from relcf.formats.standoff import annotated_text, located
from relcf.records import Document, InvalidRecord


def is_ubiai(row: Field) -> bool:
    first = first_item(row.get("tokens").value)
    return first is None or (isinstance(first, Mapping) and not Field(first).get("start").missing)


def _spans(row: Field) -> list[Field]:
    return row.get("tokens" if row.get("text").missing else "spans").items(optional=True)


def read_document(row: Field, context: Context) -> Document | None:
    """Only accepted tasks are read, and of several with one input, the first."""
    if (answer := row.get("answer").text("accept").strip().casefold()) not in ("accept", "reject", "ignore"):
        raise InvalidRecord("answer", f"expected accept, reject or ignore, but found {quoted(answer)}")
    if answer != "accept":
        context.warn("task left out", f"its answer is {quoted(answer)}")
        return None
    if not context.is_first_annotation(row.get("_input_hash").key()):
        return None
    mentions = dict[object, TextMention]()

    def add(span: Field) -> tuple[int, int]:
        start, end, type = (
            span.get("start").integer(),
            span.get("end").integer(),
            span.get("label", "entityLabel").text(""),
        )
        mention = TextMention((start, end), start, end, type, span.get("text").text(""), span.path)
        if mentions.setdefault((start, end), mention).type != type and type:
            context.warn("span with two types", "the first type was kept", field=span.path)
        return start, end

    for span in _spans(row):
        add(span)
    # A relation may also start or end at a token that is in no span.
    relations = [
        TextRelation(
            add(_end(row, r, "head")), add(_end(row, r, "child")), r.get("label", "relationLabel").text(""), r.path
        )
        for r in row.get("relations").items(optional=True)
    ]
    text = row.get("text", "document").text()
    found = located(text, list(mentions.values()), context)
    return annotated_text(context.title(row.get("id", "title", "documentName")), text, found, relations, context)


def _end(row: Field, relation: Field, role: str) -> Field:
    """The span at one end of a relation. Where it is not given, the end is a token, or the span that holds it."""
    if not (span := relation.get(f"{role}_span")).missing:
        return span
    token = relation.get(role).integer()
    for span in _spans(row):
        if span.get("token_start").integer() <= token <= span.get("token_end").integer():
            return span
    if row.get("text").missing:
        raise InvalidRecord(f"{relation.path}.{role}", f"no entity stands at the token {token}")
    if not 0 <= token < len(tokens := row.get("tokens").items()):
        raise InvalidRecord(f"{relation.path}.{role}", f"{token} is out of range: there are {len(tokens)} tokens")
    return tokens[token]
