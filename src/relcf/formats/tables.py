"""The one reader of tables: CSV with any usual delimiter, TSV, or a workbook's sheets, as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

from relcf._support.limits import Limits
from relcf._support.text import decode, plain_key, plain_lines, read_bytes, unfenced, unpack
from relcf.errors import RelcfError, quoted
from relcf.formats import workbook

DELIMITERS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "bar"}
SAMPLE = 200
_QUOTED_CELL = {
    delimiter: re.compile(rf'(?<![^{delimiter}\n]) *("[^"]*(?:""[^"]*)*")[^\S{delimiter}\n]*(?![^{delimiter}\n])')
    for delimiter in DELIMITERS
}


class Line(NamedTuple):
    """A row that is not blank. `cells` are those `written`, trimmed and without the empty ones at the end."""

    number: int
    cells: list[str]
    written: list[str]


class Table(NamedTuple):
    """The text of a table, and what messages call its file."""

    text: str
    file: str

    def delimiter(self, fit: Callable[[list[Line], str], Any]) -> str:
        """The delimiter under which `fit` rates the first rows highest. A tab wins a tie."""
        start = self._replace(text=self.text[: 2**16])
        return max(DELIMITERS, key=lambda one: fit(list(islice(start.lines(one, strict=False), SAMPLE)), one))

    def lines(self, delimiter: str, *, strict: bool = True) -> Iterator[Line]:
        bare = delimiter == "\t" and _has_bare_quotes(self.text)
        quoting: Literal[0, 3] = csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL
        # `csv` refuses a space after a closing quote.
        text = self.text if bare else _QUOTED_CELL[delimiter].sub(r"\1", self.text)
        csv.field_size_limit(2**31 - 1)  # Our own limit applies instead, and can be raised.
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, quoting=quoting, strict=strict)
        number = 1
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    yield Line(number, cells, row)
                number = reader.line_num + 1
        except csv.Error as error:
            raise RelcfError(
                f"{self.file}: line {number}: a quoted cell does not end where it should ({error}). "
                'Close the quote, and write each quote inside the cell as "".'
            ) from error

    def quoted_cells(self, delimiter: str) -> set[str]:
        return {cell[1:-1].replace('""', '"') for cell in _QUOTED_CELL[delimiter].findall(self.text)}

    def rows(
        self, required: Sequence[str], synonyms: Mapping[str, Sequence[str]] = {}
    ) -> list[tuple[int, dict[str, str]]] | None:
        """Each row's line and its cells by column, or None if no header has the `required` columns.

        A column is called as in `required` or `synonyms`, or else by its heading in lower case. What stands above the
        header is a title, and tables that were joined repeat their header.
        """
        known = {
            plain_key(name): column for column in (*required, *synonyms) for name in (column, *synonyms.get(column, ()))
        }

        def header_in(line: Line) -> list[str]:
            columns = [known.get(plain_key(cell), cell.strip().lower()) for cell in line.written]
            return columns if set(required) <= set(columns) else []

        delimiter = self.delimiter(lambda sample, _: any(map(header_in, sample)))
        if not any(map(header_in, islice(self.lines(delimiter, strict=False), SAMPLE))):
            return None
        rows = []
        header: list[str] = []
        for line in dropwhile(lambda line: not header_in(line), self.lines(delimiter)):
            where = f"{self.file}: line {line.number}"
            if columns := header_in(line):
                header = columns
                if repeated := [name for name in known.values() if header.count(name) > 1]:
                    raise RelcfError(f"{where}: two columns have one name, {quoted(repeated[0])}. Keep one of them.")
            elif len(line.cells) > len(header):
                raise RelcfError(
                    f"{where} has {len(line.cells)} cells under {len(header)} columns: {quoted(line.cells)}. Quote "
                    f"each cell that holds a {DELIMITERS[delimiter]}, and give each column a heading."
                )
            else:
                rows.append((line.number, dict.fromkeys(header, "") | dict(zip(header, line.cells, strict=False))))
        return rows

    def pairs(self, remedy: str) -> list[Line]:
        """The rows of a table of two columns, which need not have a header. Shorter rows above them are a title."""

        def fit(sample: list[Line], delimiter: str) -> tuple[int, ...]:
            """A first cell holds no delimiter, but a second may hold a comma."""
            firsts = [line.cells[0] for line in sample if len(line.cells) == 2]
            return (
                sum(not DELIMITERS.keys() & set(first) for first in firsts),
                len(firsts),
                sum(len(line.cells) for line in sample),
            )

        lines = list(self.lines(self.delimiter(fit)))
        rows = list(dropwhile(lambda line: len(line.cells) < 2, lines)) or lines
        for number, cells, _ in rows:
            if len(cells) != 2:
                raise RelcfError(
                    f"{self.file}: line {number} should have 2 cells, and has {len(cells)}: {quoted(cells)}. {remedy}"
                )
        return rows


def tables_in(
    source: Path | bytes, file: str = "", encoding: str | None = None, raise_limits: float = 1
) -> list[Table]:
    """The one table of a text file, or each sheet of a workbook. Bytes need the name of their `file`."""
    limits = Limits(raise_limits)
    file = file or str(source)
    content = unpack(read_bytes(source, limits) if isinstance(source, Path) else source, file, limits)
    if workbook.is_workbook(content):
        return [Table(text, file) for text in workbook.sheets(content, file, limits).values()] or [Table("", file)]
    return [Table(unfenced(plain_lines(decode(content, file, encoding))), file)]


def read_columns(
    tables: Sequence[Table], required: Sequence[str], synonyms: Mapping[str, Sequence[str]] = {}
) -> list[tuple[int, dict[str, str]]]:
    """The rows of each of the tables that has the `required` columns. One must have them."""
    if not (found := [rows for table in tables if (rows := table.rows(required, synonyms)) is not None]):
        text, file = tables[0]
        names = " and ".join(f"`{column}`" for column in required)
        raise RelcfError(
            f"{file} has no columns named {names}. It begins {quoted(text.lstrip()[:60])}, and needs a header."
        )
    return [row for rows in found for row in rows]


def unquoted(text: str) -> str:
    """Tab-separated text without the quotes that a spreadsheet put round its cells."""
    if _has_bare_quotes(text):
        return text
    return _QUOTED_CELL["\t"].sub(lambda cell: cell[1][1:-1].replace('""', '"'), text)


def _has_bare_quotes(text: str) -> bool:
    """A TSV that a program wrote has bare quotes in its text. One that a spreadsheet wrote has none."""
    return '"' in _QUOTED_CELL["\t"].sub("", text)
