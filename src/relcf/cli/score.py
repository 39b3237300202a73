"""`relcf score`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import relcf
from relcf.cli.options import Encoding, Offsets


def score(
    gold: Annotated[str, Argument(help="A dataset's folder, a Hub id or a labelled file.")],
    predictions: Annotated[Path, Option(help="DocRED's submission list, or SemEval's id<TAB>label lines.")],
    cf_predictions: Annotated[Path | None, Option(help="The same for the counterfactuals. Adds consistency.")] = None,
    split: Annotated[str, Option(help="The split that was predicted.")] = "test",
    config: Annotated[str | None, Option(help="The dataset's config.")] = None,
    revision: Annotated[str | None, Option(help="A Hub dataset's tag, branch or commit, such as v1.0.0.")] = None,
    originals: Annotated[
        str | None, Option(help="The factual data, when GOLD has only counterfactuals: a file, folder or Hub id.")
    ] = None,
    train: Annotated[
        str | None, Option(help="The training data whose facts Ign F1 leaves out. Default: the factual train split.")
    ] = None,
    negative_label: Annotated[
        str | None, Option(help="The label that F1 leaves out. Default: Other, no_relation or the like.")
    ] = None,
    symmetric: Annotated[
        list[str] | None, Option(metavar="RELATION", help="A relation that holds in either direction. Repeatable.")
    ] = None,
    unknown_as_wrong: Annotated[
        bool, Option("--unknown-as-wrong", help="Count a label outside the gold's classes as a wrong answer.")
    ] = False,
    skip_invalid: Annotated[
        bool, Option("--skip-invalid", help="Leave out invalid gold rows and the predictions for them.")
    ] = False,
    format: Annotated[str | None, Option(help="The layout of gold files, if it is not recognised.")] = None,
    encoding: Encoding = None,
    offsets: Offsets = None,
    raise_limits: Annotated[float, Option(min=1, help="Multiply the limits on a file's size by this.")] = 1,
    as_json: Annotated[bool, Option("--json", help="Print every figure as JSON, from 0 to 1.")] = False,
) -> None:
    """Score any system's predictions: precision, recall, F1 and pairwise consistency."""
    scores = relcf.score(
        gold,
        predictions=predictions,
        cf_predictions=cf_predictions,
        split=split,
        config=config,
        revision=revision,
        originals=originals,
        train=train,
        negative_label=negative_label,
        symmetric=symmetric or (),
        unknown_as_wrong=unknown_as_wrong,
        skip_invalid=skip_invalid,
        format=format,
        encoding=encoding,
        offsets=offsets,
        raise_limits=raise_limits,
    )
    typer.echo(scores.model_dump_json(indent=2) if as_json else scores.summary())
