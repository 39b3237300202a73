"""A command's exit status for CI, which tells a requirement that does not hold from an error."""

from collections.abc import Callable

import typer

from relcf._support.progress import console

NOT_MET = 3


def gate(check: Callable[[], None]) -> None:
    try:
        check()
    except AssertionError as failure:
        console.print(str(failure))
        raise typer.Exit(NOT_MET) from None
