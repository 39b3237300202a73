"""CSV sheets that people fill in with a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from relcf._support.files import write_whole
from relcf.formats.tables import read_columns, tables_in

_INVISIBLE = "\N{ZERO WIDTH SPACE}"


def as_text(cell: str) -> str:
    """No spreadsheet takes a cell that opens with a curly quote for a formula, a number or a date.

    One that splits at semicolons or tabs would open a new cell after them, so a formula's sign never follows one.
    """
    return "“" + re.sub(r'(?<=[;,])(?=[ "]*[-=+@])', _INVISIBLE, " ".join(cell.split())) + "”"


def from_text(cell: str) -> str:
    """Undo `as_text`, for a cell that somebody copied and changed."""
    return (cell[1:-1] if cell.startswith("“") and cell.endswith("”") else cell).replace(_INVISIBLE, "")


def write_sheet(path: Path, rows: Iterable[Sequence[str]]) -> None:
    csv.writer(text := io.StringIO()).writerows(rows)
    write_whole(path, text.getvalue().encode("utf-8-sig"))  # Excel needs the mark to read UTF-8.


def read_sheet(path: Path, columns: Sequence[str], optional: Sequence[str] = ()) -> list[tuple[int, dict[str, str]]]:
    """The numbered rows of a sheet that has these columns, in any order and with any usual delimiter."""
    return read_columns(tables_in(path), columns, dict.fromkeys(optional, ()))
