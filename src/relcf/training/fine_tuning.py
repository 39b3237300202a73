"""`train`: from a user's options to a plan, a fine-tuned model and its scores."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from filelock import FileLock, Timeout

from relcf._support.files import write_errors
from relcf._support.spool import selected
from relcf.backends.pretrained import identify, public_name
from relcf.dataset.loading import DatasetSource, load
from relcf.errors import RelcfError, get_logger
from relcf.formats import totals
from relcf.models import from_pretrained
from relcf.models.base import staged
from relcf.models.config import ModelName
from relcf.models.encoder import load_encoder
from relcf.models.layers import keeping_frozen_outputs
from relcf.scoring import score_predictions, write_predictions
from relcf.scoring.results import DataId
from relcf.training.checkpoints import Checkpoints
from relcf.training.distributed import isolated, predict_marked, start_accelerator
from relcf.training.hardware import (
    checkpoint_gradients,
    chosen_precision,
    explaining_memory,
    fit_batch,
    free_bytes,
    has_bfloat16,
)
from relcf.training.paired import Twins, choose_margin
from relcf.training.recipes import RecipeName, TrainingSettings, resolve
from relcf.training.runs import FORMAT_VERSION, METRICS, Plan, Run, Training
from relcf.training.splits import Splits, choose_splits
from relcf.training.trainer import Schedule, Trainer
from relcf.training.untrained import choose_model, untrained

logger = get_logger(__name__)

_LOCK = ".relcf.lock"
_LIBRARIES = ("relcf", "torch", "transformers", "accelerate")
_LESS_MEMORY = (
    "Give a lower --batch-size, with --accumulation raised to match, and --gradient-checkpointing. If that is not "
    "enough, give --mixed-precision, --freeze or a smaller --encoder."
)


@isolated()
@explaining_memory(_LESS_MEMORY)
def train(
    dataset: DatasetSource,
    *,
    output_dir: str | Path,
    config: str | None = None,
    revision: str | None = None,
    train_split: str = "train",
    validation_split: str | None = None,
    validation_share: float | None = None,
    test_split: str | None = None,
    limit: int | None = None,
    negative_label: str | None = None,
    paired: bool = False,
    agreement: float | None = None,
    mask_entities: bool = False,
    model: ModelName | None = None,
    recipe: RecipeName | None = None,
    encoder: str | None = None,
    encoder_layers: int | None = None,
    epochs: int | None = None,
    max_steps: int | None = None,
    batch_size: int | None = None,
    accumulation: int | None = None,
    encoder_rate: float | None = None,
    head_rate: float | None = None,
    warmup: float | None = None,
    freeze: float | None = None,
    eval_every: int | None = None,
    seed: int = 0,
    mixed_precision: str | None = None,
    gradient_checkpointing: bool = False,
    save_every: int = 500,
    log_with: Sequence[str] = (),
    resume: bool = False,
) -> Run:
    """Fine-tune a model on a dataset, save it in `output_dir`, and score it on test.

    The dataset is a folder, a Hub id, a `DatasetDict` or what `generate` returned, and its columns choose the task.
    `recipe` is `paper` on a GPU and `small` elsewhere, and gives every setting that is left as None.
    Under `accelerate launch`, each process calls this and gets the same result.

        run = relcf.train("redocred_cf", config="mixed", output_dir="run")
        print(run.scores.summary())
    """
    overrides = {name: value for name, value in locals().items() if name in TrainingSettings.model_fields}
    _check_options(limit, save_every, validation_share, agreement, paired=paired)
    folder = Path(output_dir)
    checkpoints = Checkpoints(folder / "checkpoint")
    earlier = _earlier_plan(folder, checkpoints) if resume else None
    if mixed_precision is None:
        mixed_precision = _choose_precision(earlier)
    accelerator = start_accelerator(mixed_precision, log_with, logs=folder / "logs")
    recipe = _choose_recipe(recipe, accelerator)
    _require_free(folder, checkpoints, resume=resume)
    with accelerator.local_main_process_first():
        data = load(dataset, config=config, revision=revision)
        if paired and data.built and not config:
            data = load(dataset, config="mixed", revision=revision)
    if data.sample:
        logger.warning(f"{data.name} was built from the model-written sample, so this run's figures mean little.")
    model = choose_model(model, data.task, data.name)
    names = (train_split, validation_split, test_split)
    splits = choose_splits(
        data, *names, limit=limit, paired=paired, negative=negative_label, validation_share=validation_share
    )
    if earlier and earlier.format_version < FORMAT_VERSION:
        overrides = _as_it_began(earlier, overrides, is_stopped=checkpoints.exist())
    rows = len(splits.train.records)
    settings = resolve(recipe, model, mixed=data.config == "mixed", paired=paired, rows=rows, overrides=overrides)

    torch.manual_seed(seed)
    with accelerator.local_main_process_first():
        pretrained = load_encoder(settings.encoder)
    plan = Plan(
        model=model,
        encoder=identify(settings.encoder),
        recipe=recipe,
        settings=settings.model_copy(update={"encoder": public_name(settings.encoder)}),
        seed=seed,
        train=DataId.of(splits.train),
        validation=DataId.of(splits.validation) if splits.validation else None,
        counterfactuals=tuple(DataId.of(variant.split) for variant in splits.variants),
        negative_label=splits.classes.negative,
        processes=accelerator.num_processes,
        mixed_precision=accelerator.mixed_precision,
    )
    with _alone_in(folder, accelerator):
        _require_free(folder, checkpoints, resume=resume)  # Another run may have come and gone meanwhile.
        if (folder / METRICS).exists():
            run = Run.read(folder)
            plan.require_same(run.training, folder)
            splits.require_scored_by(run)
            logger.info(f"The run in {folder} has already finished, so nothing is trained or predicted.")
            return run

        if resume and not checkpoints.exist():
            logger.info(f"{folder} has no checkpoint, so training starts from the beginning.")
        network = untrained(model, settings, splits.classes, *pretrained, sample=splits.train.source.sample)
        examples = network.mark(splits.train.records, name=str(splits.train))
        twins = Twins(network, splits.variants, splits.train.records, examples, invented_share=settings.invented_share)
        trainer = Trainer(accelerator, network, examples, twins, checkpoints.resume(plan), checkpoints)
        _announce(plan, accelerator)
        if gradient_checkpointing:
            checkpoint_gradients(network)
        if free := free_bytes(accelerator.device):
            largest = selected(examples, totals.largest_rows(splits.train.records))
            trainer.rows_at_once = fit_batch(network, largest, most=settings.batch_size, paired=paired, free=free)
        tracked = plan.settings.model_dump(exclude={"head", "margins"}, exclude_none=True) | {
            "model": model,
            "seed": seed,
        }
        accelerator.init_trackers("relcf", config=tracked)
        try:
            return _fit_and_score(trainer, splits, folder, save_every=save_every)
        finally:
            for tracker in accelerator.trackers:
                tracker.finish()


def _check_options(
    limit: int | None, save_every: int, validation_share: float | None, agreement: float | None, *, paired: bool
) -> None:
    for option, count in (("--limit", limit), ("--save-every", save_every)):
        if count is not None and count < 1:
            raise RelcfError(f"{option} must be at least 1, not {count}.")
    if validation_share is not None and not 0 < validation_share < 1:
        raise RelcfError(f"--validation-share must be between 0 and 1, not {validation_share}.")
    if agreement is not None and not paired:
        raise RelcfError("--agreement weighs the penalty of paired training. Add --paired, or leave it out.")


def _fit_and_score(trainer: Trainer, splits: Splits, folder: Path, *, save_every: int) -> Run:
    accelerator, model, progress = trainer.accelerator, trainer.model, trainer.progress
    # Marked first, so that what the model cannot take is reported before training.
    validation, *tests = (model.mark(s.records, name=str(s)) if s else [] for s in (splits.validation, *splits.tests))

    def validate() -> tuple[float, float]:
        assert splits.validation
        margins = progress.plan.settings.margins
        answers = predict_marked(model, validation, margins=margins)
        f1s = [
            score_predictions(splits.validation, predicted, negative=splits.classes.negative).f1
            for predicted in answers
        ]
        return choose_margin(f1s, margins, paired=bool(progress.plan.counterfactuals))

    with keeping_frozen_outputs(progress.plan.settings.constant_share):
        chosen_step = trainer.fit(validate if splits.validation else None, save_every=save_every)
    if best := progress.best:
        logger.info(f"Keeping epoch {best.epoch}, which has the best validation F1.")
        model.config = model.config.model_copy(update={"margin": best.margin})
    if accelerator.is_main_process:
        model.save_pretrained(folder / "model", overwrite=False)
    accelerator.wait_for_everyone()

    # Scoring what was saved, in full precision, gives the figures that `relcf predict` will give.
    saved = from_pretrained(folder).to(accelerator.device)
    predictions = [
        predict_marked(saved, examples, description=f"Predicting {split.name}")[0]
        for split, examples in zip(splits.tests, tests, strict=True)
    ]
    training = Training(
        **dict(progress.plan),
        device=accelerator.device.type,
        libraries={name: version(name) for name in _LIBRARIES},
        steps=progress.step,
        chosen_step=chosen_step,
        history=progress.history,
    )
    run = Run(folder, splits.score(predictions), training, model.config.sample)
    if run.scores:
        figures = run.scores.model_dump(include={"precision", "recall", "f1", "consistency"}, exclude_none=True)
        accelerator.log({f"test_{name}": value for name, value in figures.items()}, step=progress.step)
    if accelerator.is_main_process:
        suffix = "json" if model.task == "documents" else "txt"
        for split, predicted in zip(splits.tests, predictions, strict=True):
            with staged(folder / "predictions", overwrite=False) as stage:
                write_predictions(stage / f"{split.name}.{suffix}", split.records, predicted)
        run.write()
        trainer.checkpoints.clear()
    accelerator.wait_for_everyone()
    return run


def _require_free(folder: Path, checkpoints: Checkpoints, *, resume: bool) -> None:
    """Refuse a folder in which a run would overwrite something."""
    if checkpoints.exist() or (folder / METRICS).exists():
        if not resume:
            raise RelcfError(f"{folder} already holds a run. Add --resume, or give another --output-dir.")
    elif taken := [path for path in (folder / "model", folder / "predictions", *checkpoints.find()) if path.exists()]:
        raise RelcfError(f"{taken[0]} would be overwritten. Give another --output-dir.")
    with write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)


@contextmanager
def _alone_in(folder: Path, accelerator: Accelerator) -> Iterator[None]:
    """Two runs in one folder would take each other's checkpoints for their own."""
    if not accelerator.is_main_process or (folder / METRICS).exists():  # A finished run is only read.
        yield
        return
    lock = FileLock(folder / _LOCK)
    with write_errors(folder):
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise RelcfError(
                f"Another run is training in {folder}. Let it end, or give another --output-dir."
            ) from None
    try:
        yield
    finally:
        with suppress(OSError):
            (folder / _LOCK).unlink()
        lock.release()


def _earlier_plan(folder: Path, checkpoints: Checkpoints) -> Plan | None:
    return Run.read(folder).training if (folder / METRICS).exists() else checkpoints.plan()


def _as_it_began(earlier: Plan, overrides: dict[str, Any], *, is_stopped: bool) -> dict[str, Any]:
    """The recipes have changed since a run of an earlier format began, so it keeps what no option overrides."""
    if is_stopped and earlier.counterfactuals and earlier.model != "r-bert":
        logger.warning("This run began by leaving unsupported labels out. Its remaining steps train on them too.")
    given = {name: value for name, value in overrides.items() if value is not None}
    return earlier.settings.model_dump(exclude={"encoder"}) | given


def _choose_precision(earlier: Plan | None) -> str:
    """Unless the user chose one, a resumed run goes on as it began, on any hardware."""
    return chosen_precision() or (earlier.mixed_precision if earlier else "bf16" if has_bfloat16() else "no")


def _choose_recipe(recipe: RecipeName | None, accelerator: Accelerator) -> RecipeName:
    if recipe is None and accelerator.device.type in ("cpu", "mps"):
        logger.info("Without a CUDA GPU the recipe is `small`. For the papers' settings, give --recipe paper.")
        return "small"
    return recipe or "paper"


def _announce(plan: Plan, accelerator: Accelerator) -> None:
    schedule = Schedule(plan)
    each = f" paired with {len(plan.counterfactuals)} variants in turn" if plan.counterfactuals else ""
    threads = f", threads: {torch.get_num_threads()}" if accelerator.device.type == "cpu" else ""
    logger.info(
        f"Training {plan.model} on {plan.encoder.name} with the {plan.recipe} recipe: {plan.train.rows:,} rows{each}, "
        f"{schedule.steps:,} steps of {schedule.rows_per_step}, on {plan.processes} x {accelerator.device.type} "
        f"(precision: {'float32' if plan.mixed_precision == 'no' else plan.mixed_precision}{threads})."
    )
