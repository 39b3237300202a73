"""Records out of CSV and TSV of sentences. R-BERT's files are such tables: label and sentence, no header."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, islice

from relcf._support.text import plain_key
from relcf.errors import RelcfError, quoted
from relcf.formats.corpus import Context
from relcf.formats.fields import COLUMNS, RawRecord
from relcf.formats.spelling import WIKIDATA_PROPERTY, uses_semeval_labels
from relcf.formats.tables import DELIMITERS, SAMPLE, Line, Table
from relcf.formats.tagged import TAG
from relcf.labels import SEMEVAL_LABELS
from relcf.records import InvalidRecord

_KNOWN = {plain_key(name): column for column, names in COLUMNS.items() for name in names}
_ENTITY_COLUMNS = re.compile(
    r"^(?=.*\b(sentence|text)\b)(?=.*\b(head|subject.?entity)\b).*\b(tail|object.?entity)\b", re.I | re.MULTILINE
)
_GLUED_CELL = re.compile(r"^[^\s<]*\w[,;|][\w<\"]|[.!?>][,;|][^\s<]*[\w)]$")


def is_table(text: str) -> bool:
    """Whether there are tagged sentences, or a header with columns for a sentence and its two entities."""
    return bool(TAG.search(text, 0, 2**20) or _ENTITY_COLUMNS.search(text, 0, 2**12))


def read_table(text: str, context: Context) -> tuple[str | None, str, Iterator[RawRecord]]:
    """The layout, unless it is for the columns to tell, the container's name, and the records."""
    table = Table(text, context.file)
    delimiter = table.delimiter(_fit)
    lines = table.lines(delimiter)
    sample = list(islice(lines, SAMPLE))
    header = _header(sample)
    if header is None:
        start, columns = _infer_columns(sample, context)
    else:
        start, columns = header + 1, _named_columns(sample[header], context)
    for number, cells, _ in sample[: start if header is None else header]:
        context.warn("skipped line", f"{quoted(' '.join(cells))} stands above the table", place=f"line {number}")
    is_rbert = header is None and delimiter == "\t" and columns == ["relation", "sentence"]
    model = sample[start if header is None else header :]
    in_quotes = cache(lambda: table.quoted_cells(delimiter))
    records = _records(chain(sample[start:], lines), columns, model, DELIMITERS[delimiter], in_quotes)
    layout = "rbert" if is_rbert else "tagged" if TAG.search(text, 0, 2**20) else None
    return layout, f"a {DELIMITERS[delimiter]}-separated table", records


def _fit(sample: list[Line], delimiter: str) -> tuple[int, float]:
    """A delimiter should give a header, or else the most rows of one width with the tags in one cell."""
    header = _header(sample)
    named = 0 if header is None else sum(plain_key(cell) in _KNOWN for cell in sample[header].cells)
    widths = Counter(len(cells) for _, cells, _ in sample if len(cells) > 1 and len(_tagged(cells)) == 1)
    share = max(widths.values(), default=0) / max(1, sum(bool(_tagged(line.cells)) for line in sample))
    # Text seldom holds a tab but often a comma, so a comma must part nearly every row alike.
    return named, 2 * share if delimiter == "\t" else share * (share >= 0.8)


def _header(sample: list[Line]) -> int | None:
    """The last row above the tagged sentences that names a sentence column. Without tags, it is the first."""
    first = next((i for i, line in enumerate(sample) if _tagged(line.cells)), len(sample))
    named = [i for i, line in enumerate(sample[:first]) if "sentence" in map(_column, line.cells)]
    return named[-1 if first < len(sample) else 0] if named else None


def _named_columns(header: Line, context: Context) -> list[str]:
    number, columns, _ = header
    for key, count in Counter(map(plain_key, columns)).items():
        if count > 1 and key in _KNOWN:
            raise RelcfError(f"{context.file}: line {number}: {count} columns are named {key!r}. Keep one of them.")
    return columns


def _infer_columns(sample: list[Line], context: Context) -> tuple[int, list[str]]:
    """Where a table without a header starts, and what its columns hold."""
    remedy = "Give the table a header that names its columns `sentence`, `relation` and, if it has one, `id`."
    shapes = Counter((len(cells), _tagged(cells)[0]) for _, cells, _ in sample if _tagged(cells))
    if not shapes:
        raise RelcfError(f"{context.file} has no sentence with <e1> and <e2> tags in its first {SAMPLE} rows.")
    [((width, at), _)] = shapes.most_common(1)
    start = next(i for i, (_, cells, _) in enumerate(sample) if len(cells) == width > 1 or _tagged(cells))
    number, first, _ = sample[start]
    if not _tagged(first) and len(first[at].split()) < 3:
        raise RelcfError(f"{context.file}: line {number}: no column in {quoted(first)} is the sentence's. {remedy}")
    rows = [cells for _, cells, _ in sample[start:] if len(cells) == width]
    columns = ["sentence" if i == at else _role([cells[i] for cells in rows]) for i in range(width)]
    if len(set(columns)) < width or (width == 2 and at == 0 and not all(len(row[1].split()) < 6 for row in rows)):
        raise RelcfError(f"{context.file} has no header, and what its {width} columns hold is not clear. {remedy}")
    if doubt := _doubt(rows, columns):
        raise RelcfError(f"{context.file} has no header, and {doubt}. {remedy}")
    return start, columns


def _doubt(rows: list[list[str]], columns: list[str]) -> str:
    if len(rows) > 2 and "relation" in columns and "id" not in columns:
        labels = [row[columns.index("relation")] for row in rows]
        numbered = all(re.search(r"\d", label) and not WIKIDATA_PROPERTY.fullmatch(label) for label in labels)
        if numbered and len(set(labels)) == len(labels) and not uses_semeval_labels(Counter(labels)):
            return f"{quoted(labels[0])} may be a label or, as no two rows share one, an id"
    glued = [row[0] for row in rows if len(columns) == 1 and _GLUED_CELL.search(row[0])]
    if 2 * len(glued) > len(rows):
        return f"{quoted(glued[0])} may be one sentence or hold a label too. If it does, quote each cell"
    return ""


def _role(cells: list[str]) -> str:
    if not any(cells):
        return ""
    numbers = {cell for cell in cells if cell[-1:].isdecimal() and not WIKIDATA_PROPERTY.fullmatch(cell)}
    return "id" if 4 * len(numbers) >= 3 * len(cells) or len(set(cells)) == len(cells) >= 50 else "relation"


def _records(
    lines: Iterator[Line], columns: list[str], sample: list[Line], delimiter: str, in_quotes: Callable[[], set[str]]
) -> Iterator[RawRecord]:
    """The rows, compared with `sample`, which starts at the header if there is one.

    An unquoted comma pushes the end of the sentence into the next column, and a missing or spare last cell hides that.
    """
    has_spare = delimiter != "tab" and _column(columns[-1]) not in ("sentence", "relation")
    width = max(len(sample[0].written), min((len(line.written) for line in sample[1:]), default=0))
    after = next(i for i, name in enumerate(columns, 1) if _column(name) == "sentence")
    is_padded = 2 * sum(_is_spaced(line, after) for line in sample) > len(sample)
    # A stray space before a value that the column has elsewhere is no sign of that.
    unspaced = (line for line in sample if not _is_spaced(line, after))
    plain = {*SEMEVAL_LABELS, *(cell for line in unspaced for cell in line.cells[after : after + 1])}
    remedy = f"Quote each cell that holds a {delimiter}"

    def may_run_on(line: Line) -> bool:
        if delimiter == "tab" or len(line.cells) <= after:
            return False
        is_prose = _column(columns[after]) == "relation" and re.search(r"\s.*[.!?]$", line.written[after][-99:])
        is_stray = _is_spaced(line, after) and not is_padded and line.cells[after] not in plain
        return bool(is_prose or is_stray) and line.written[after - 1] not in in_quotes()

    for line in lines:
        number, cells, written = line
        if len(cells) > len(columns) or (has_spare and len(written) > width):
            problem = f"{len(written)} cells stand under {len(columns)} columns. {remedy}"
            yield RawRecord(InvalidRecord("", problem), number)
        elif cells == columns:  # Tables that were joined repeat their header.
            continue
        elif may_run_on(line):
            problem = f"{quoted(cells[after])} may be a cell, or the end of the sentence. Put the sentence in quotes"
            yield RawRecord(InvalidRecord("", problem), number)
        else:
            yield RawRecord(dict(zip(columns, cells, strict=False)), number)


def _is_spaced(line: Line, cell: int) -> bool:
    return cell < len(line.written) and line.written[cell].startswith(" ")


def _column(name: str) -> str | None:
    return _KNOWN.get(plain_key(name))


def _tagged(cells: list[str]) -> list[int]:
    return [i for i, cell in enumerate(cells) if TAG.search(cell)]
