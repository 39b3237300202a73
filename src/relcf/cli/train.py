"""`relcf train`, which is also all of `train.py`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

import relcf

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def train(
    dataset: Annotated[str, Option(help="A dataset's folder or Hub id. Its columns choose the task.")],
    output_dir: Annotated[Path, Option(help="Gets the model, its predictions and metrics.json.")],
    config: Annotated[str | None, Option(help="factual (the default), cf-only or mixed.")] = None,
    revision: Annotated[str | None, Option(help="A Hub dataset's tag, branch or commit, such as v1.0.0.")] = None,
    train_split: Annotated[str, Option(help="Such as train_v2, for the second variant.")] = "train",
    validation_split: Annotated[str | None, Option(help="Chooses the epoch. Default: validation or dev.")] = None,
    validation_share: Annotated[
        float | None, Option(help="Validate on this share of the training rows instead, and do not train on them.")
    ] = None,
    test_split: Annotated[
        str | None, Option(help="Scored at the end, with its _cf split; or none. Default: test.")
    ] = None,
    limit: Annotated[int | None, Option(help="Take each split's first N rows, with their counterfactuals.")] = None,
    negative_label: Annotated[
        str | None, Option(help="The class that sentence F1 leaves out, when its name is not a usual one.")
    ] = None,
    paired: Annotated[
        bool, Option("--paired", help="Train on each row beside a counterfactual, and penalise disagreement.")
    ] = False,
    agreement: Annotated[float | None, Option(help="The weight of that penalty.")] = None,
    mask_entities: Annotated[
        bool, Option("--mask-entities", help="Read every name as its type, in training and in prediction.")
    ] = False,
    model: Annotated[
        Literal["kd-docre", "atlop", "r-bert"] | None, Option(help="Default: kd-docre, or r-bert for sentences.")
    ] = None,
    recipe: Annotated[
        Literal["paper", "small"] | None, Option(help="Sets the options below. Default: paper on a GPU, or small.")
    ] = None,
    encoder: Annotated[str | None, Option(help="A BERT-like model's Hub id or folder.")] = None,
    epochs: Annotated[int | None, Option(help="The recipe's are halved for documents on mixed.")] = None,
    max_steps: Annotated[int | None, Option(help="Train for this many steps, however many epochs that is.")] = None,
    batch_size: Annotated[int | None, Option(help="Rows in a batch, in each process.")] = None,
    accumulation: Annotated[
        int | None, Option("--accumulation", "--gradient-accumulation-steps", help="Batches in a step.")
    ] = None,
    encoder_rate: Annotated[
        float | None, Option("--encoder-rate", "--learning-rate", help="The encoder's peak learning rate.")
    ] = None,
    head_rate: Annotated[
        float | None, Option("--head-rate", "--head-learning-rate", help="The new layers' peak learning rate.")
    ] = None,
    warmup: Annotated[
        float | None, Option("--warmup", "--warmup-ratio", help="The share of steps over which the rates rise.")
    ] = None,
    freeze: Annotated[float | None, Option(help="The share of the encoder, from the bottom, left as it is.")] = None,
    encoder_layers: Annotated[int | None, Option(help="Keep only this many of the encoder's bottom layers.")] = None,
    eval_every: Annotated[int | None, Option(help="Epochs between validations.")] = None,
    seed: Annotated[int, Option(help="Seeds the new layers, the order of rows and dropout.")] = 0,
    mixed_precision: Annotated[
        Literal["no", "fp16", "bf16"] | None, Option(help="Default: bf16 if the hardware has it.")
    ] = None,
    gradient_checkpointing: Annotated[
        bool, Option("--gradient-checkpointing", help="Save memory by working the encoder's layers out twice.")
    ] = False,
    save_every: Annotated[int, Option(help="Steps between checkpoints. Each epoch also ends with one.")] = 500,
    log_with: Annotated[list[str] | None, Option(metavar="NAME", help="A tracker, such as wandb. Repeatable.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the last checkpoint in --output-dir.")] = False,
) -> None:
    """Fine-tune a relation extraction model, then print its precision, recall, F1 and pairwise consistency."""
    log_with = log_with or []
    run = relcf.train(**locals())  # The flags are the function's keywords, and nothing else is local yet.
    from accelerate import PartialState

    state = PartialState()
    if state.is_main_process:
        typer.echo(run.scores.summary() if run.scores else f"Saved the model in {output_dir / 'model'}.")
    state.destroy_process_group()
