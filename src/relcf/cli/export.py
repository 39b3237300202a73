"""`relcf export`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import relcf
from relcf._support.files import is_stdout


def export(
    folder: Annotated[Path, Argument(help="A built dataset.")],
    format: Annotated[str, Option(help="docred, semeval, tacred, opennre, rbert, spans, label-studio, brat or chat.")],
    output: Annotated[Path, Option(help="The file to write, gzipped if it ends in .gz. For brat, a folder.")],
    split: Annotated[str, Option(help="Such as train, test or test_cf.")] = "train",
    config: Annotated[str, Option(help="factual, cf-only or mixed.")] = "mixed",
    supported_only: Annotated[
        bool, Option("--supported-only", help="Leave out labels that the text does not support.")
    ] = False,
    structured: Annotated[
        bool, Option(help="For chat: replies in JSON, as a server is audited, or else in lines, as a local model is.")
    ] = True,
) -> None:
    """Write one split for another trainer, or for review in an annotation tool."""
    result = relcf.export(
        folder,
        config=config,
        split=split,
        format=format,
        output=output,
        supported_only=supported_only,
        structured=structured,
    )
    typer.echo(f"Wrote {result.rows:,} rows to {result.path}", err=is_stdout(output))
