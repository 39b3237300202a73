"""The table of `--names FILE`: the columns `name` and `type`, and optionally `gender`."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from relcf._support.files import file_name
from relcf._support.limits import Limits
from relcf._support.text import decode, plain_key, plain_lines, read_bytes, unfenced, unpack
from relcf.errors import RelcfError, quoted
from relcf.formats import workbook
from relcf.formats.corpus import Context
from relcf.formats.rows import Rows, memory_records

_REMEDY = "The table needs a header with the columns name and type, and then one name on each line."
_COLUMNS = {"name": "name", "names": "name", "type": "type", "types": "type", "entitytype": "type", "gender": "gender"}
_GENDERS = dict.fromkeys(("f", "female", "woman"), "woman") | dict.fromkeys(("m", "male", "man"), "man")
_ANY_GENDER = ("", "any", "unisex", "unknown", "na", "n/a")
_LONGEST_NAME = 200


class ListedName(NamedTuple):
    name: str
    type: str
    gender: str | None


@dataclass(frozen=True)
class NameTable:
    """`source` is the file's name without its folder, and `sha256` the hash of its bytes, or of the rows."""

    source: str
    sha256: str
    names: tuple[ListedName, ...] = field(repr=False)


def read_name_table(source: Path | Rows) -> NameTable:
    """Read CSV, TSV, an Excel workbook, or rows in memory. A repeated row counts once."""
    if isinstance(source, Path):
        context, title = Context(str(source), Limits()), file_name(source)
        context.digest.update(content := read_bytes(source, context.limits))
        rows = _file_rows(unpack(content, context.file, context.limits), context)
    else:
        context = Context(title := "the rows of names", Limits())
        rows = ((f"row {number}", raw.value) for number, raw in enumerate(memory_records(source, context), 1))
    names = tuple(dict.fromkeys(_listed(row, f"{context.file}: {place}") for place, row in rows))
    if not names:
        raise RelcfError(f"{context.file} has no names. {_REMEDY}")
    return NameTable(title, context.digest.hexdigest(), names)


def _listed(row: Any, where: str) -> ListedName:
    if not isinstance(row, Mapping):
        raise RelcfError(f"{where} is {quoted(row)}. Give a dict with the keys name and type.")
    cells = {_COLUMNS.get(plain_key(str(key))): str(cell or "").strip() for key, cell in row.items()}
    for column in ("name", "type"):
        if not cells.get(column):
            raise RelcfError(f"{where} has no {column}. Fill it in, or delete the row.")
    if len(name := cells["name"]) > _LONGEST_NAME or re.search("[\0-\x1f]", name):
        raise RelcfError(
            f"{where}: {quoted(name)} is no name. It has a line break, a control code or over {_LONGEST_NAME} "
            "characters. Check the quotes there."
        )
    gender = cells.get("gender", "").casefold()
    if gender not in _GENDERS and gender not in _ANY_GENDER:
        raise RelcfError(f"{where}: the gender is {quoted(gender)}. Write woman or man, or leave it empty.")
    return ListedName(" ".join(name.split()), cells["type"], _GENDERS.get(gender))


def _file_rows(content: bytes, context: Context) -> Iterator[tuple[str, dict[str, str]]]:
    """The rows of each sheet that has the header, with whichever delimiter gives one."""
    if workbook.is_workbook(content):
        texts = list(workbook.sheets(content, context).values())
    else:
        texts = [unfenced(plain_lines(decode(content, context.file)))]
    tables = [(text, delimiter) for text in texts for delimiter in "\t,;|" if _has_a_header(text, delimiter)]
    if not tables:
        raise RelcfError(f"{context.file} begins {quoted(''.join(texts).lstrip()[:60])}. {_REMEDY}")
    for text, delimiter in tables:
        yield from _table_rows(text, delimiter, context.file)


def _has_a_header(text: str, delimiter: str) -> bool:
    return any(_is_header(line.replace('"', "").split(delimiter)) for line in text[: 2**16].split("\n"))


def _is_header(cells: Iterable[str]) -> bool:
    return {"name", "type"} <= {_COLUMNS.get(plain_key(cell)) for cell in cells}


def _table_rows(text: str, delimiter: str, file: str) -> Iterator[tuple[str, dict[str, str]]]:
    """What stands above the header is a title. Tables that were joined repeat their header."""
    reader, header = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), list[str]()
    try:
        for cells in reader:
            place = f"line {reader.line_num}"
            if _is_header(cells):
                header = cells
                known = [column for cell in cells if (column := _COLUMNS.get(plain_key(cell)))]
                if len(set(known)) < len(known):
                    raise RelcfError(f"{file}: {place}: two columns have one name. Keep one of them.")
            elif header and any(map(str.strip, cells)):
                if any(map(str.strip, cells[len(header) :])):
                    raise RelcfError(
                        f"{file}: {place} has {len(cells)} cells under {len(header)} columns. Put a name that holds "
                        f"{delimiter!r} in quotes."
                    )
                yield place, dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise RelcfError(f"{file}: line {reader.line_num}: {error}. Close the quote that is open above.") from error
