"""Working through accelerate, in one process or several, without leaving a trace in the caller's."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState, GradientState, PartialState
from accelerate.tracking import get_available_trackers
from accelerate.utils import gather_object

from relcf._support.spool import selected
from relcf.errors import RelcfError
from relcf.models import RelationModel


@contextmanager
def isolated() -> Iterator[None]:
    """Put back what accelerate, trackers and seeding change."""
    logger = logging.getLogger("relcf")
    level, threads = logger.level, torch.get_num_threads()
    # accelerate keeps one state for each process, which would hold every later call to this one's precision.
    shared: list[Any] = [kind._shared_state for kind in (PartialState, AcceleratorState, GradientState)]
    states = [(state, dict(state)) for state in (*shared, os.environ)]
    AcceleratorState._reset_state()
    GradientState._reset_state()
    # Some CUDA builds raise when they are asked to count devices on a machine without a driver.
    devices = torch.accelerator.device_count() if torch.accelerator.is_available() else 0
    try:
        with torch.random.fork_rng(devices=range(devices)):
            yield
    finally:
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            del states[0]  # The process group stays up for the next call, and so does accelerate's account of it.
        for state, before in states:
            for key in state.keys() - before.keys():
                del state[key]
            state.update(before)
        logger.setLevel(level)
        if torch.get_num_threads() != threads:
            torch.set_num_threads(threads)


def start_accelerator(mixed_precision: str | None, log_with: Sequence[str], *, logs: Path) -> Accelerator:
    """Start accelerate, and refuse what it would otherwise ignore without a word."""
    installed = [str(tracker) for tracker in get_available_trackers()]
    if missing := [name for name in log_with if name not in installed]:
        raise RelcfError(
            f"--log-with {missing[0]} is not an installed tracker. Installed: {', '.join(installed) or 'none'}. "
            "Install one that accelerate knows, for example with `pip install tensorboard`."
        )
    try:
        accelerator = Accelerator(mixed_precision=mixed_precision, log_with=list(log_with) or None, project_dir=logs)
    except ValueError as error:
        raise RelcfError(f"accelerate cannot start: {error}") from error

    if accelerator.mixed_precision != "no" and not accelerator.native_amp:
        raise RelcfError(f"{accelerator.device} cannot train in {accelerator.mixed_precision}. Use bf16, or no.")
    if accelerator.gradient_accumulation_steps != 1:
        raise RelcfError("accelerate is set to accumulate gradients. Unset that, and give --accumulation.")
    if not (kind := accelerator.distributed_type.value).startswith(("NO", "MULTI_")):
        raise RelcfError(f"accelerate is set to use {kind}, but each process must hold the whole model. Use DDP.")
    if not accelerator.is_main_process:
        logging.getLogger("relcf").setLevel(logging.ERROR)
    return accelerator


def predict_marked(
    model: RelationModel[Any], examples: Sequence[Any], *, margins: Sequence[float] = (), description: str = ""
) -> list[list[Any]]:
    """For each of `margins`, or else for the model's own, one prediction for each example.

    Processes share the examples, and each gets all the answers.
    """
    margins, state = margins or [model.config.margin], PartialState()
    mine = range(state.process_index, len(examples), state.num_processes)
    answers = [
        (mine[i], [model.decode(logits, margin=margin) for margin in margins])
        for i, logits in model.logits(selected(examples, mine), description if state.is_main_process else "")
    ]
    gathered = dict(gather_object(answers))
    return [[gathered[row][m] for row in range(len(examples))] for m in range(len(margins))]
