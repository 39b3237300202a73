"""TACRED's layout: tokens, and a subject and an object whose span ends are inclusive."""

from typing import Any

from relcf.formats.corpus import Context
from relcf.formats.fields import Field
from relcf.formats.tokens import BRACKETS, UNTOKENIZED, TokenizedText, compare_name, tokenize
from relcf.records import Sentence, Span

_ESCAPES = {bracket: escape for escape, bracket in BRACKETS.items()}


def read_sentence(row: Field, context: Context) -> Sentence:
    tokens, spans = TokenizedText(row, context), []
    for role in ("subj", "obj"):
        start, last = row.get(f"{role}_start").integer(), row.get(f"{role}_end").integer()
        span = tokens.characters(start, last + 1, f"{role}_start and {role}_end", [start, last])
        if isinstance(name := row.get(role).value, str) and name:
            compare_name(name, tokens.text, span, role, context)
        spans.append(Span(*span, row.get(f"{role}_type").text("")))
    return context.sentence(row, tokens.text, spans)


def to_row(sentence: Sentence) -> dict[str, Any]:
    words, spans = tokenize(sentence)
    row: dict[str, Any] = {"id": sentence.id, "relation": sentence.relation}
    row["token"] = [_ESCAPES.get(word, word) for word in words]
    for role, span, (start, end) in zip(("subj", "obj"), (sentence.head, sentence.tail), spans, strict=True):
        row |= {f"{role}_start": start, f"{role}_end": end - 1, f"{role}_type": span.type}
    return row | {UNTOKENIZED: sentence.text}
