"""SemEval-2010 Task 8's own files: `id<TAB>"sentence"`, then a label line and a comment line if it is labelled."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

from relcf._support.text import numbered_lines
from relcf.errors import quoted
from relcf.formats.corpus import Context
from relcf.formats.fields import RawRecord
from relcf.formats.tables import unquoted
from relcf.formats.tagged import TAG
from relcf.records import InvalidRecord, Sentence

_SENTENCE = re.compile(r'(?P<id>[^\t]+(?=\t)|\d+(?= +["“]))\s+(?P<sentence>.+)')
_COMMENT = re.compile(r'"?comment\s*(:|$)', re.IGNORECASE)
_ID_CELL = re.compile(r'^ *("?\d+"?)([,;])', re.MULTILINE)
_LABEL_CELL = re.compile(r'"?[^,;"]+(\(e[12], ?e[12]\))?"?[,;]*')


def with_tabs(text: str) -> str:
    """A labelled file that was saved with commas or semicolons, with its tabs again. Any other text is unchanged."""
    lines = [line.strip() for _, line in islice(numbered_lines(text), 40)]
    rows = [(_ID_CELL.match(line), after) for line, after in pairwise(lines) if TAG.search(line)]
    marks = [id[2] for id, after in rows if id and not TAG.search(after) and _LABEL_CELL.fullmatch(after)]
    if 2 * len(marks) <= len(rows):
        return text
    unpadded = "\n".join(line.rstrip(f"{marks[0]} \t") for line in text.split("\n"))
    return unquoted(_ID_CELL.sub("\\1\t", unpadded))


def is_semeval(text: str) -> bool:
    """Tell these files from a table of two columns: by their label lines, or else by their numbers and quotes."""
    lines = [line.strip() for _, line in islice(numbered_lines(text), 40)]
    first = next((i for i, line in enumerate(lines) if TAG.search(line)), len(lines))
    rows = [row for line in lines[first:] if (row := _SENTENCE.fullmatch(line)) and TAG.search(row["sentence"])]
    if not rows:
        return False
    if any(_COMMENT.match(line) for line in lines[first:]):
        return True
    if any("\t" in line for line in lines[:first]) or any("\t" in row["sentence"] for row in rows):
        return False
    if not all(row["id"].strip().isdecimal() for row in rows):
        return False
    label_lines = sum(not _starts_record(line) for line in lines[first:])
    return 2 * label_lines >= len(rows) or _are_enclosed(rows)


def semeval_records(text: str, context: Context) -> Iterator[RawRecord]:
    if '""' in text or '"\t' in text:
        text = unquoted(text)
    rows = [row for _, line in islice(numbered_lines(text), 400) if (row := _SENTENCE.fullmatch(line.strip()))]
    enclosed = _are_enclosed(rows)
    for block in context.blocks(text, lambda line: _starts_record(line.strip()), "the first sentence"):
        yield RawRecord(_row([line.strip() for _, line in block], enclosed), block[0][0])


def write_semeval(sentences: Iterable[Sentence]) -> str:
    """With CRLF, as the official files have: some readers cut a fixed number of characters from each line."""
    return "".join(f'{s.id}\t"{s.tagged}"\r\n{s.relation}\r\nComment:\r\n\r\n' for s in sentences)


def _are_enclosed(rows: list[re.Match[str]]) -> bool:
    """Whether the file puts quotes round its sentences. If it does not, a quote that opens one is part of it."""
    return 2 * sum(row["sentence"][0] in '"“' for row in rows) > len(rows)


def _starts_record(line: str) -> bool:
    return not _COMMENT.match(line) and bool(_SENTENCE.fullmatch(line) or TAG.search(line))


def _row(block: list[str], enclosed: bool) -> dict[str, str | None] | InvalidRecord:
    if not (row := _SENTENCE.fullmatch(block[0])):
        return InvalidRecord("", f"expected an id, a tab and the sentence, but found {quoted(block[0])}")
    labels = [line for line in block[1:] if not _COMMENT.match(line)]
    if len(labels) > 1:
        return InvalidRecord("relation", f"expected one label line, but {quoted(labels[1])} follows it")
    sentence = row["sentence"]
    if enclosed and sentence[0] in '"“':
        if sentence[-1] not in '"”':
            return InvalidRecord("sentence", "its closing quote is missing: the line is cut short or broken in two")
        sentence = sentence[1:-1]
    elif "\t" in sentence:
        return InvalidRecord("sentence", "another cell follows it. If the file is a table, use --format tagged")
    label = labels[0].removeprefix('"').removesuffix('"') if labels else None
    return {"id": row["id"], "sentence": sentence, "relation": label}
