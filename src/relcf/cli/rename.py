"""`relcf rename`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from relcf.cli.options import Encoding


def rename(
    texts: Annotated[Path, Argument(help="A text file, or a folder of .txt and .md files.")],
    output_dir: Annotated[Path, Option(help="Gets the renamed texts, and mapping.json.")],
    seed: Annotated[int, Option(help="The random seed.")] = 0,
    finder: Annotated[
        str | None,
        Option(metavar="MODEL", help="A token-classification model's id or folder. Default: dslim/distilbert-NER."),
    ] = None,
    names: Annotated[str, Option(help="invented, or a table with the columns name and type.")] = "invented",
    keep: Annotated[list[str] | None, Option(metavar="NAME", help="A name that must stay. Repeatable.")] = None,
    language: Annotated[str | None, Option(metavar="CODE", help="The texts' language, such as en.")] = None,
    encoding: Encoding = None,
) -> None:
    """Give the people, places, organisations and works in plain texts other names. This is no anonymiser."""
    from relcf.renaming.find import DEFAULT_FINDER
    from relcf.renaming.folder import MAPPING, rename_files
    from relcf.renaming.renamer import Renamer

    renamer = Renamer(finder or DEFAULT_FINDER, names, keep or (), language)
    done = rename_files(renamer, texts, output_dir, seed=seed, encoding=encoding)["texts"].values()
    renamed, kept = (sum(len(text[part]) for text in done) for part in ("replacements", "kept"))
    typer.echo(f"Renamed {renamed:,} entities in {len(done):,} texts, and left {kept:,} names.")
    if unchanged := sum(not text["replacements"] for text in done):
        typer.echo(f"In {unchanged:,} of the texts, nothing was renamed.")
    typer.echo(f"{output_dir / MAPPING} has the old names, and the reason for each that was left.")
