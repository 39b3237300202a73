"""`relcf predict`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import relcf
from relcf._support.files import is_stdout
from relcf.cli.options import Encoding, Offsets


def predict(
    model: Annotated[str, Argument(help="A training run's folder, a saved model's folder, or a Hub id.")],
    input: Annotated[Path, Option(help="Documents or sentences, labelled or not, in any layout that relcf reads.")],
    output: Annotated[Path, Option(help="Gets DocRED's submission list, or SemEval's id<TAB>label lines.")],
    revision: Annotated[str | None, Option(help="A Hub model's tag, branch or commit.")] = None,
    format: Annotated[str | None, Option(help="The input's layout, if it is not recognised.")] = None,
    skip_invalid: Annotated[bool, Option("--skip-invalid", help="Leave out records that cannot be read.")] = False,
    raise_limits: Annotated[float, Option(metavar="N", help="Multiply the limits on input by N.")] = 1,
    encoding: Encoding = None,
    offsets: Offsets = None,
) -> None:
    """Predict relations with a trained model, in the official submission formats."""
    predictions = relcf.predict(
        model,
        input=input,
        output=output,
        revision=revision,
        format=format,
        skip_invalid=skip_invalid,
        raise_limits=raise_limits,
        encoding=encoding,
        offsets=offsets,
    )
    typer.echo(f"Wrote the predictions for {len(predictions):,} rows to {output}.", err=is_stdout(output))
