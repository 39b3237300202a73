"""The schedule of steps and the training loop, for every model and any number of processes."""

import math
import random
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from accelerate import Accelerator
from torch.nn import Linear, Parameter

from relcf._support.progress import progress_bar
from relcf.errors import RelcfError, get_logger
from relcf.models import RelationModel
from relcf.training.checkpoints import Checkpoints, Progress
from relcf.training.muon import Muon
from relcf.training.paired import Twin, Twins
from relcf.training.recipes import PAIRED_SHARE
from relcf.training.runs import Epoch, Plan

logger = get_logger(__name__)

_MAX_GRADIENT_NORM = 1.0
_LOG_EVERY = 10

# Gives the validation F1, and the margin that was chosen for it.
Validate = Callable[[], tuple[float, float]]


@dataclass(frozen=True)
class Schedule:
    """What each step does, as a function of its number alone, so that resuming needs no other state.

    Steps are counted from 0. An epoch takes every row once, so its last step may be short.
    """

    plan: Plan

    @property
    def rows_per_step(self) -> int:
        return self.plan.settings.batch_size * self.plan.settings.accumulation * self.plan.processes

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(self.plan.train.rows / self.rows_per_step)

    @property
    def steps(self) -> int:
        return self.plan.settings.max_steps or self.plan.settings.epochs * self.steps_per_epoch

    @property
    def single_steps(self) -> int:
        """The steps before a row is joined by its counterfactual."""
        return int(self.steps * (1 - PAIRED_SHARE)) if self.plan.counterfactuals else self.steps

    def rows(self, step: int) -> list[int]:
        """The training rows of one step, for all processes together."""
        epoch, place = divmod(step, self.steps_per_epoch)
        start = place * self.rows_per_step
        return _shuffled(self.plan.train.rows, self.plan.seed, epoch)[start : start + self.rows_per_step]

    def rate_factor(self, step: int) -> float:
        """A linear warm-up, then a linear decay to 0. No step has a rate of 0.

        A step of pairs has twice the documents: it counts as two, and its learning rate is multiplied by √2.
        """
        done, total = (n + max(0, n - self.single_steps) for n in (step, self.steps))
        warmup = int(self.plan.settings.warmup * total)
        factor = (done + 1) / warmup if done < warmup else (total - done) / (total - warmup)
        return factor if step < self.single_steps else factor * math.sqrt(2)

    def dropout_seed(self, step: int, process: int) -> int:
        return random.Random(f"{self.plan.seed} dropout {step} {process}").getrandbits(63)


@lru_cache(maxsize=1)
def _shuffled(n_rows: int, seed: int, epoch: int) -> list[int]:
    return random.Random(f"{seed} order {epoch}").sample(range(n_rows), n_rows)


class _Unit(NamedTuple):
    example: Any
    twin: Twin | None

    @property
    def examples(self) -> list[Any]:
        return [self.example, self.twin.example] if self.twin else [self.example]


class Trainer:
    """Trains `model` on marked `examples`, from wherever `progress` stands."""

    def __init__(
        self,
        accelerator: Accelerator,
        model: RelationModel[Any],
        examples: Sequence[Any],
        twins: Twins,
        progress: Progress,
        checkpoints: Checkpoints,
    ) -> None:
        self.accelerator, self.model, self.examples, self.twins = accelerator, model, examples, twins
        self.progress, self.checkpoints = progress, checkpoints
        self.settings, self.schedule = progress.plan.settings, Schedule(progress.plan)
        # A step's loss does not depend on how it is divided, so this may be lowered to fit the memory.
        self.rows_at_once = self.settings.batch_size
        self.bare_optimizer = self._make_optimizer()
        self.prepared, self.optimizer = accelerator.prepare(model, self.bare_optimizer)
        if progress.step:
            checkpoints.load_weights(progress.step, model)
            checkpoints.load_optimizer(progress.step, model, self.bare_optimizer)
            if accelerator.scaler:
                accelerator.scaler.load_state_dict(progress.loss_scaler)

    def _make_optimizer(self) -> torch.optim.Optimizer:
        settings = self.settings
        self.model.to(self.accelerator.device)
        linear = {layer.weight for layer in self.model.modules() if isinstance(layer, Linear)}
        kinds: dict[tuple[float, bool], list[Parameter]] = {}
        for name, weight in self.model.named_parameters():
            # KD-DocRE trains its axial layers at the encoder's rate.
            rate = settings.encoder_rate if name.startswith(("encoder.", "head.axial.")) else settings.head_rate
            if weight.requires_grad:
                kinds.setdefault((rate, settings.muon and weight in linear), []).append(weight)
        groups = [
            {"params": weights, "lr": rate, "peak": rate, "orthogonal": orthogonal}
            for (rate, orthogonal), weights in kinds.items()
        ]
        betas = (0.9, settings.adam_beta2)
        if not settings.muon:
            return torch.optim.AdamW(groups, betas=betas, eps=settings.adam_epsilon, weight_decay=0, fused=True)
        dtype = torch.bfloat16 if self.accelerator.mixed_precision == "bf16" else torch.float32
        return Muon(groups, betas=betas, eps=settings.adam_epsilon, dtype=dtype)

    def fit(self, validate: Validate | None, *, save_every: int) -> int:
        """Leave the model with its best validated weights, or else its last ones, and return their step."""
        progress, schedule = self.progress, self.schedule
        shown = schedule.steps if self.accelerator.is_main_process else 0
        with progress_bar("Training", shown, done=progress.step) as advance:
            while progress.step < schedule.steps:
                if progress.step == schedule.single_steps:
                    logger.info("Pairs begin here. The loss now includes their disagreement, so it may rise.")
                loss = self._step(progress.step)
                progress.step += 1
                progress.epoch_loss += loss
                if progress.step % _LOG_EVERY == 0:
                    self.accelerator.log({"loss": loss}, step=progress.step)
                ends_epoch = progress.step % schedule.steps_per_epoch == 0 or progress.step == schedule.steps
                if ends_epoch:
                    self._end_epoch(validate)
                if ends_epoch or progress.step % save_every == 0:
                    self._save()
                advance(1)
        chosen = progress.best.step if progress.best else progress.step
        if chosen != progress.step and self.accelerator.is_main_process:
            self.checkpoints.load_weights(chosen, self.model)
        return chosen

    def _step(self, step: int) -> float:
        """One update, on the mean loss over all the step's decisions, however they are divided into batches."""
        accelerator, model, size = self.accelerator, self.model, self.rows_at_once
        # By length, so that accumulated batches need little padding.
        units = sorted((self._unit(row, step) for row in self.schedule.rows(step)), key=lambda u: len(u.example.ids))
        mine = units[accelerator.process_index :: accelerator.num_processes]
        decisions = sum(model.n_decisions(example) for unit in units for example in unit.examples)
        # Gradients are averaged over processes, and one with nothing to do must still join in.
        weight = accelerator.num_processes / decisions if mine else 0.0
        batches = [mine[start : start + size] for start in range(0, len(mine), size)] or [units[:1]]

        torch.manual_seed(self.schedule.dropout_seed(step, accelerator.process_index))
        model.train()
        total = torch.zeros((), device=accelerator.device)
        for batch in batches:
            with nullcontext() if batch is batches[-1] else accelerator.no_sync(self.prepared):
                loss = weight * self._loss(batch)
                accelerator.backward(loss)
            total += loss.detach()
        mean = accelerator.reduce(total, "mean").item()
        if not math.isfinite(mean):
            raise RelcfError(
                f"The loss is {mean} at step {step + 1}. Lower --encoder-rate and --head-rate, or use bf16 for fp16."
            )

        accelerator.clip_grad_norm_(model.parameters(), _MAX_GRADIENT_NORM)
        for group in self.bare_optimizer.param_groups:
            group["lr"] = group["peak"] * self.schedule.rate_factor(step)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return mean

    def _unit(self, row: int, step: int) -> _Unit:
        epoch = step // self.schedule.steps_per_epoch
        if step >= self.schedule.single_steps:
            return _Unit(self.examples[row], self.twins.of(row, epoch))
        twin = self.twins.of(row, epoch) if (row + epoch) % 2 else None
        return _Unit(twin.example if twin else self.examples[row], None)

    def _loss(self, batch: Sequence[_Unit]) -> torch.Tensor:
        agreement, terms = self.settings.agreement or 0.0, []
        outputs = iter(self.prepared([example for unit in batch for example in unit.examples]))
        for example, twin in batch:
            terms.append(self.model.loss(example, original := next(outputs)))
            if twin:
                terms.append(self.model.loss(twin.example, logits := next(outputs)))
                terms.append(agreement * twin.disagreement(original, logits))
        return torch.stack(terms).sum()

    def _end_epoch(self, validate: Validate | None) -> None:
        progress = self.progress
        number = len(progress.history) + 1
        steps = progress.step - (number - 1) * self.schedule.steps_per_epoch
        due = number % self.settings.eval_every == 0 or progress.step == self.schedule.steps
        if progress.plan.counterfactuals and progress.step <= self.schedule.single_steps:
            due = False  # F1 alone would choose weights that never saw a pair.
        f1, margin = validate() if validate and due else (None, None)
        epoch = Epoch(
            epoch=number, step=progress.step, loss=progress.epoch_loss / steps, validation_f1=f1, margin=margin
        )
        progress.history.append(epoch)
        progress.epoch_loss = 0.0
        logger.info(
            f"Epoch {number}: loss {epoch.loss:.4f}" + ("" if f1 is None else f", validation F1 {100 * f1:.1f}")
        )
        figures = {"epoch_loss": epoch.loss} | ({} if f1 is None else {"validation_f1": f1})
        self.accelerator.log(figures, step=progress.step)

    def _save(self) -> None:
        if self.accelerator.scaler:
            self.progress.loss_scaler = self.accelerator.scaler.state_dict()
        if self.accelerator.is_main_process:
            self.checkpoints.save(self.progress, self.model, self.bare_optimizer)
