"""FewRel: sentences listed under their relation, each entity with the tokens of every place where it stands."""

from collections.abc import Mapping
from typing import Any

from relcf.formats.corpus import Context
from relcf.formats.fields import Field
from relcf.formats.tokens import TokenizedText, compare_name
from relcf.records import InvalidRecord, Sentence, Span


def is_example(row: Field) -> bool:
    head = row.get("h", "head").value
    return (isinstance(head, list) and len(head) == 3) or (isinstance(head, Mapping) and "indices" in head)


def sentences_in(file: Field) -> list[Any] | None:
    """The sentences with their relations, if this is a whole FewRel file."""
    groups = {name: rows for name, rows in file.value.items() if isinstance(rows, list) and rows}
    firsts = [Field(rows[0]) for rows in groups.values()]
    if not firsts or not all(isinstance(first.value, Mapping) and is_example(first) for first in firsts):
        return None
    return [{"relation": name} | row if isinstance(row, dict) else row for name in groups for row in groups[name]]


def read_sentence(row: Field, context: Context) -> Sentence:
    """An entity that stands several times is taken where it is first listed, as FewRel's own code does."""
    tokens, spans = TokenizedText(row, context), []
    for entity in (row.get("h", "head"), row.get("t", "tail")):
        if isinstance(entity.value, Mapping):
            name, places = entity.get("text"), entity.get("indices")
        else:
            name, _, places = entity.first(3, "[name, id, places]")
        [first] = places.first(1, "a list of places")
        indexes = [index.integer() for index in first.items()]
        if not indexes or indexes != list(range(indexes[0], indexes[0] + len(indexes))):
            raise InvalidRecord(first.path, "expected the numbers of tokens that follow one another")
        for other in places.items()[1:]:
            context.warn("mention left out", "a sentence marks each entity once", field=other.path)
        span = tokens.characters(indexes[0], indexes[-1] + 1, first.path, indexes)
        compare_name(name.text(""), tokens.text, span, entity.path, context)
        spans.append(Span(*span))
    return context.sentence(row, tokens.text, spans)
