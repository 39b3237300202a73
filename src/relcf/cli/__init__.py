"""The `relcf` command: argument parsing and printing only."""

import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from relcf.cli import audit, build, cache, check, compare, export, predict, publish, rename, report, score, train
from relcf.cli.console import run

app = typer.Typer(
    help="Counterfactual data for relation extraction.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS: dict[Callable[..., None], str] = {
    audit.audit: "Test whether an extractor reads or remembers.",
    rename.rename: "Change the names in any text.",
    build.build: "Build a counterfactual dataset from your corpus.",
    check.check: "Say what a file holds, and what is wrong with it.",
    report.report: "Show each original beside its counterfactual.",
    export.export: "Write a split in another tool's format.",
    publish.publish: "Release a dataset or a model on the Hub.",
    train.train: "Fine-tune a relation extraction model.",
    predict.predict: "Predict relations with a trained model.",
    score.score: "Score any system's predictions.",
    compare.compare: "Compare runs or audits, with intervals.",
    cache.cache: "List or clear the cache.",
}
for command, summary in _COMMANDS.items():
    app.command(short_help=summary)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"relcf {version('relcf')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print relcf's version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    run(app)


def run_builder(folder: Path) -> None:
    """`relcf build FOLDER`, with the options that the calling script was given."""
    shortest = folder.relative_to(Path.cwd()) if folder.parent == Path.cwd() else folder
    run(app, ["build", str(shortest), *sys.argv[1:]])
