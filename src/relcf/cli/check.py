"""`relcf check`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import relcf
from relcf.cli.options import Encoding, Offsets

if TYPE_CHECKING:
    from relcf.dataset.check import CheckResult
    from relcf.formats import Problem

_MOST_LEFT_OUT = 10


def check(
    paths: Annotated[list[Path], Argument(help="Source files, which are compared as splits, or a built folder.")],
    as_json: Annotated[bool, Option("--json", help="Print one JSON object, with `rows` and `problems`.")] = False,
    format: Annotated[str | None, Option(help="The files' layout, if it is not recognised.")] = None,
    encoding: Encoding = None,
    offsets: Offsets = None,
    raise_limits: Annotated[float, Option(metavar="N", help="Multiply the limits on input by N.")] = 1,
) -> None:
    """Say what a corpus holds, and list every problem. Fails for invalid records or damaged files, not warnings."""
    result = relcf.check(*paths, format=format, encoding=encoding, offsets=offsets, raise_limits=raise_limits)
    if as_json:
        typer.echo(json.dumps({"rows": result.rows, "ok": result.ok} | asdict(result), indent=2))
    else:
        typer.echo("\n".join([*_counts(result), *_problems(result)]))
    if not result.ok:
        raise typer.Exit(1)


def _counts(result: "CheckResult") -> list[str]:
    from relcf.formats.layouts import LAYOUTS

    lines = []
    for checked in result.inputs:
        title = LAYOUTS[checked.layout].title if checked.layout in LAYOUTS else "a built dataset"
        lines += [f"{checked.path}: {title} ({checked.saved_as}), {checked.rows:,} rows", *_table(checked.counts)]
    return lines + (["Faults in the counterfactuals:", *_table(result.faults)] if result.faults else [])


def _table(counts: dict[str, int]) -> list[str]:
    from relcf._support.terminal import text_table

    return [*text_table([(name, f"{count:,}") for name, count in counts.items()], indent=2).splitlines(), ""]


def _problems(result: "CheckResult") -> list[str]:
    by_kind: dict[tuple[bool, str], list[Problem]] = {}
    for problem in result.problems:
        by_kind.setdefault((problem.invalid, problem.kind), []).append(problem)
    lines = []
    # Errors come last, where they stay on the screen.
    for (invalid, kind), problems in sorted(by_kind.items()):
        lines.append(f"{'error' if invalid else 'warning'}: {kind} ({len(problems):,})")
        # A corpus of events may have thousands of these, and none is a fault to fix.
        shown = problems[:_MOST_LEFT_OUT] if kind.endswith("left out") and kind != "relation left out" else problems
        lines += [f"  {problem}" for problem in shown]
        lines += [f"  and {len(problems) - len(shown):,} more, which --json lists", ""] if shown != problems else [""]
    errors = sum(problem.invalid for problem in result.problems)
    verdict = f"Errors: {errors:,}. Warnings: {len(result.problems) - errors:,}."
    if any(kind == "invalid record" for _, kind in by_kind):
        verdict += " Fix the invalid records, or build without them by adding --skip-invalid."
    return [*lines, verdict]
