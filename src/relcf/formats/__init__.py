"""Readers and writers: the only code that knows a file layout."""

from relcf._support.text import read_text
from relcf.formats.brat import is_brat
from relcf.formats.corpus import Corpus, Problem
from relcf.formats.docred import to_row
from relcf.formats.hub import read_hub
from relcf.formats.pairs import sentence_pairs
from relcf.formats.reading import read, read_rows, stored_rows
from relcf.formats.rows import Rows
from relcf.formats.spelling import one_spelling

__all__ = [
    "Corpus",
    "Problem",
    "Rows",
    "is_brat",
    "one_spelling",
    "read",
    "read_hub",
    "read_rows",
    "read_text",
    "sentence_pairs",
    "stored_rows",
    "to_row",
]
