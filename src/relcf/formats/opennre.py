"""OpenNRE's layout: a head and a tail whose `pos` counts tokens or characters, with the end exclusive."""

from typing import Any

from relcf.formats.corpus import Context
from relcf.formats.fields import Field
from relcf.formats.tokens import UNTOKENIZED, TokenizedText, compare_name, spells, tokenize, trimmed
from relcf.records import Sentence, Span


def read_sentence(row: Field, context: Context) -> Sentence:
    """Offsets count tokens, unless there are none or the names show that they count characters."""
    entities = row.get("h", "head"), row.get("t", "tail")
    places = [(*entity.get("pos").span(), entity.get("pos").path) for entity in entities]
    names = [entity.get("name").text("") for entity in entities]

    def finds_names(units: str | tuple[str, ...]) -> bool:
        return all(spells(name, units[start:end]) for name, (start, end, _) in zip(names, places, strict=True))

    text = row.get("text").text("")
    by_character = bool(text) and (finds_names(text) or row.get("token", "tokens").missing)
    if not by_character:
        tokens = TokenizedText(row, context)
        text = tokens.text
        if by_character := finds_names(text) and not finds_names(tokens.words):
            context.warn("offsets count characters", "the names show that `pos` counts characters, not tokens")
    spans = []
    for entity, name, (start, end, path) in zip(entities, names, places, strict=True):
        span = trimmed(text, start, end, path) if by_character else tokens.characters(start, end, path, [start, end])
        compare_name(name, text, span, entity.path, context)
        spans.append(Span(*span, entity.get("type").text("")))
    return context.sentence(row, text, spans)


def to_row(sentence: Sentence) -> dict[str, Any]:
    words, spans = tokenize(sentence)
    row: dict[str, Any] = {"id": sentence.id, "token": words}
    for role, span, place in zip("ht", (sentence.head, sentence.tail), spans, strict=True):
        row[role] = {"name": sentence.name(span), "pos": list(place)} | ({"type": span.type} if span.type else {})
    return row | {"relation": sentence.relation, UNTOKENIZED: sentence.text}
