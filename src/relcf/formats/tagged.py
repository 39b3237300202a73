"""Sentences with `<e1>` and `<e2>` tags, in whatever container: SemEval's files, tables, JSON and Parquet."""

import re
from collections.abc import Mapping
from typing import Any

from relcf.formats.corpus import Context
from relcf.formats.fields import COLUMNS, Field
from relcf.formats.tokens import trimmed
from relcf.records import Sentence, Span

TAG = re.compile(r"[<\[] ?(/?) ?e([12]) ?[>\]]", re.IGNORECASE)
# R-BERT pads the inside of each tag. Padding is kept only where it is all that parts two words.
_PADDING = re.compile(r"(?<![\w>])(<e[12]>) +|(?<! ) +(</e[12]>)(?![\w<])")


def tagged_column(row: Mapping[str, Any]) -> str | None:
    """The sentence's column. Many datasets have one named `text`, which is ours only if it has tags."""
    fields = map(Field(row).get, COLUMNS["sentence"])
    return next((field.path for field in fields if isinstance(field.value, str) and TAG.search(field.value)), None)


def read_sentence(row: Field, context: Context) -> Sentence:
    column = tagged_column(row.value)
    tagged = (row.get(column) if column else row.get(*COLUMNS["sentence"])).text()
    context.require_within(characters=len(tagged))
    if not all(tag in tagged for tag in ("<e1>", "</e1>", "<e2>", "</e2>")):
        tagged = TAG.sub(r"<\1e\2>", tagged)
    sentence = Sentence.from_tagged("", _PADDING.sub(r"\1\2", tagged), None)
    spans = (
        Span(*trimmed(sentence.text, span.start, span.end, tag), row.get(*COLUMNS[column]).text(""))
        for span, tag, column in ((sentence.head, "e1", "head_type"), (sentence.tail, "e2", "tail_type"))
    )
    return context.sentence(row, sentence.text, spans, COLUMNS["id"])
