"""The options that say how a corpus's files are read, which several commands take."""

from typing import Annotated

from typer import Option

Encoding = Annotated[str | None, Option(metavar="NAME", help="The input files' encoding, if it is not UTF-8.")]
Offsets = Annotated[
    str | None,
    Option(metavar="UNIT", help="What offsets count, if that is ambiguous: characters, utf-16, utf-8."),
]
