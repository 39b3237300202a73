"""`relcf publish`."""

from pathlib import Path
from typing import Annotated

import typer

import relcf


def publish(
    folder: Annotated[Path, typer.Argument(help="A built dataset, a training run, or the metric's folder.")],
    repo: Annotated[str, typer.Option(metavar="NS/NAME", help="The Hub repository; it is created if need be.")],
    version: Annotated[str, typer.Option(metavar="X.Y.Z", help="Becomes the tag vX.Y.Z, which never moves.")],
    private: Annotated[bool, typer.Option("--private", help="Publish only to a private repository.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check, and list what would change; send nothing.")
    ] = False,
    license: Annotated[str | None, typer.Option(metavar="ID", help="The licence, such as mit or cc-by-4.0.")] = None,
    allow_unanswered: Annotated[
        bool, typer.Option("--allow-unanswered", help="Publish a build in which some LLM requests got no reply.")
    ] = False,
    benchmark: Annotated[
        str | None,
        typer.Option(metavar="NS/NAME", help="For a run on a local dataset: its copy on the Hub, to report scores on."),
    ] = None,
) -> None:
    """Publish a dataset, a model or the metric on the Hugging Face Hub, as one commit and one tag."""
    print(
        relcf.publish(
            folder,
            repo=repo,
            version=version,
            private=private,
            dry_run=dry_run,
            license=license,
            allow_unanswered=allow_unanswered,
            benchmark=benchmark,
        )
    )
