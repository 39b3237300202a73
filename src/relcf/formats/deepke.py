"""DeepKE's tables: raw text, and a head and a tail that are each a name with the character that it starts at."""

from relcf.errors import quoted
from relcf.formats.corpus import Context
from relcf.formats.fields import Field
from relcf.formats.tokens import occurrences
from relcf.records import InvalidRecord, Sentence, Span


def is_example(row: Field) -> bool:
    return isinstance(row.get("head").value, str | int)


def read_sentence(row: Field, context: Context) -> Sentence:
    text = row.get("sentence", "text").text()
    context.require_within(characters=len(text))
    head = _span(row, "head", text, None, context)
    tail = _span(row, "tail", text, head, context)
    return context.sentence(row, text, (head, tail))


def _span(row: Field, role: str, text: str, head: Span | None, context: Context) -> Span:
    """DeepKE itself goes by the names, so real files have wrong offsets. The nearest place with the name is taken."""
    name, offset, type = row.get(role).text().strip(), row.get(f"{role}_offset"), row.get(f"{role}_type").text("")
    start = offset.integer() if offset.key() else -1
    if name and start >= 0 and text.startswith(name, start):
        return Span(start, start + len(name), type)
    if not (spans := occurrences(name, text)):
        raise InvalidRecord(role, f"{quoted(name)} is not in the sentence")
    apart = [span for span in spans if not head or span[1] <= head.start or head.end <= span[0]]
    span = min(apart or spans, key=lambda span: abs(span[0] - start))
    if start < 0:
        context.warn_once("names placed by search", "a name without an offset was taken where it first stands")
    else:
        context.warn(
            "offset moved", f"{quoted(name)} is not at {start}, so it was taken at {span[0]}", field=offset.path
        )
    return Span(*span, type)
