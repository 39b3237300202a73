"""Tables of figures as plain text."""

from collections.abc import Sequence
from io import StringIO

from rich.console import Console
from rich.table import Column, Table


def text_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the heading, and the first column the names. The result is the same on any terminal."""
    heading, *body = rows
    columns = (Column(name, justify="right" if at else "left") for at, name in enumerate(heading))
    table = Table(*columns, box=None, padding=(0, 0, 0, 3), pad_edge=False)
    for row in body:
        table.add_row(*row)
    text = StringIO()
    Console(file=text, width=10_000, color_system=None, markup=False, emoji=False, force_jupyter=False).print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
