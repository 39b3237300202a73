"""KLUE's relation extraction task: raw text, and a subject and an object whose span ends are inclusive."""

from relcf.formats.corpus import Context
from relcf.formats.fields import Field
from relcf.formats.json_records import python_dict
from relcf.formats.offsets import TextMention
from relcf.formats.standoff import located
from relcf.formats.tokens import trimmed
from relcf.records import Sentence, Span


def read_sentence(row: Field, context: Context) -> Sentence:
    text = row.get("sentence").text()
    mentions = located(text, [_mention(row.get(f"{role}_entity")) for role in ("subject", "object")], context)
    spans = (Span(*trimmed(text, m.start, m.end, m.place), m.type) for m in mentions)
    return context.sentence(row, text, spans, ("guid", "id"))


def _mention(entity: Field) -> TextMention:
    if isinstance(entity.value, str):  # A table holds it as Python prints it.
        entity = Field(python_dict(entity.value) or entity.value, entity.path)
    start, last = entity.get("start_idx").integer(), entity.get("end_idx").integer()
    mention = TextMention(
        entity.path, start, last, entity.get("type").text(""), entity.get("word").text(""), entity.path
    )
    return mention.moved(start, last + 1)
