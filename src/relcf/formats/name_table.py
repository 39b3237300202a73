"""The table of `--names FILE`: the columns `name` and `type`, and optionally `gender`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from relcf._support.files import file_name
from relcf._support.limits import Limits
from relcf._support.text import read_bytes
from relcf.errors import RelcfError, quoted
from relcf.formats.corpus import Context
from relcf.formats.fields import Field
from relcf.formats.rows import Rows, memory_records
from relcf.formats.tables import read_columns, tables_in

_REMEDY = "The table needs a header with the columns name and type, and then one name on each line."
_SYNONYMS = {"name": ("names",), "type": ("types", "entity_type"), "gender": ()}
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
        table = read_columns(tables_in(content, context.file), ("name", "type"), _SYNONYMS)
        rows = ((f"line {number}", cells) for number, cells in table)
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
    cells = {column: str(Field(row).get(column, *others).value or "").strip() for column, others in _SYNONYMS.items()}
    for column in ("name", "type"):
        if not cells[column]:
            raise RelcfError(f"{where} has no {column}. Fill it in, or delete the row.")
    if len(name := cells["name"]) > _LONGEST_NAME or re.search("[\0-\x1f]", name):
        raise RelcfError(
            f"{where}: {quoted(name)} is no name. It has a line break, a control code or over {_LONGEST_NAME} "
            "characters. Check the quotes there."
        )
    gender = cells["gender"].casefold()
    if gender not in _GENDERS and gender not in _ANY_GENDER:
        raise RelcfError(f"{where}: the gender is {quoted(gender)}. Write woman or man, or leave it empty.")
    return ListedName(" ".join(name.split()), cells["type"], _GENDERS.get(gender))
