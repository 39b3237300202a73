"""Tables of figures as plain text."""

from collections.abc import Collection, Sequence
from io import StringIO

from rich.console import Console
from rich.table import Column, Table


def text_table(rows: Sequence[Sequence[str]], *, words: Collection[int] = (0,), indent: int = 0) -> str:
    """The columns at the positions `words` align left, and the others right. The result is the same on any terminal."""
    columns = (Column(justify="left" if at in words else "right") for at in range(len(rows[0]) if rows else 0))
    table = Table(*columns, box=None, show_header=False, padding=(0, 0, 0, 3), pad_edge=False)
    for row in rows:
        table.add_row(*row)
    text = StringIO()
    Console(file=text, width=10_000, color_system=None, markup=False, emoji=False, force_jupyter=False).print(table)
    return "\n".join((" " * indent + line).rstrip() for line in text.getvalue().splitlines())
