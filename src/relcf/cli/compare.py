"""`relcf compare`."""

from typing import Annotated

import typer
from typer import Argument, Option

import relcf
from relcf.cli.gate import gate
from relcf.errors import RelcfError, suggest

_FORMATS = ("markdown", "latex", "csv", "json")


def compare(
    baseline: Annotated[
        str, Argument(help="A run's or an audit's folder, or predictions. A quoted glob is one system's seeds.")
    ],
    others: Annotated[list[str], Argument(metavar="OTHER...", help="The systems to set beside it.")],
    format: Annotated[str | None, Option(help="markdown (the default), latex, csv or json.")] = None,
    dataset: Annotated[str | None, Option(help="The gold of prediction files, or of runs that lack counts.")] = None,
    fail_if_worse: Annotated[
        bool, Option("--fail-if-worse", help="Exit 3 if a system is worse, or that cannot be told.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="The same as --format json.")] = False,
) -> None:
    """Set runs or audits side by side, with paired bootstrap intervals of their differences."""
    if as_json and format not in (None, "json"):
        raise RelcfError("Give --json or --format, not both.")
    if (format := "json" if as_json else format or "markdown") not in _FORMATS:
        raise RelcfError(f"There is no format {format!r}. {suggest(format, _FORMATS)}")
    table = relcf.compare(baseline, *others, dataset=dataset)
    typer.echo(table.model_dump_json(indent=2) if format == "json" else getattr(table, f"to_{format}")())
    if fail_if_worse:
        gate(table.require_no_worse)
