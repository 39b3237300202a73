"""`relcf report`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import relcf
from relcf._support.files import is_stdout
from relcf.cli.options import Encoding, Offsets


def report(
    folder: Annotated[Path, Argument(help="A built dataset.")],
    output: Annotated[Path, Option(help="The HTML file to write.")] = Path("report.html"),
    predictions: Annotated[Path | None, Option(help="A model's predictions, as `relcf score` takes them.")] = None,
    cf_predictions: Annotated[Path | None, Option(help="Its predictions for the counterfactuals.")] = None,
    split: Annotated[str, Option(help="The split that was predicted.")] = "test",
    negative_label: Annotated[str | None, Option(help='The label for "no relation", if its name is unusual.')] = None,
    encoding: Encoding = None,
    offsets: Offsets = None,
) -> None:
    """Write one HTML page that shows each original beside its counterfactual, and what a model made of them."""
    page = relcf.report(
        folder,
        output=output,
        predictions=predictions,
        cf_predictions=cf_predictions,
        split=split,
        negative_label=negative_label,
        encoding=encoding,
        offsets=offsets,
    )
    typer.echo(page, err=is_stdout(page))
