"""Checkpoints for `--resume`: safetensors and JSON, never pickle.

Weight files are named by their step. `state.json` is replaced last and says which ones count, so a kill at any moment
leaves one whole checkpoint. There is no random state to save, as each step seeds itself. The folder may hold
the user's files too, so only those that a state names are ever removed.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from relcf._support.files import stored_json, write_whole
from relcf.errors import RelcfError, get_logger
from relcf.training.runs import FORMAT_VERSION, Epoch, Plan

logger = get_logger(__name__)

_STATE = "state.json"
_OURS = r"(state\.json|(weights|adam)-\d+\.safetensors)"


class Progress(BaseModel):
    """How far a run has got. `epoch_loss` is the sum over the steps of the epoch under way."""

    plan: Plan
    step: int = 0
    epoch_loss: float = 0.0
    history: list[Epoch] = []
    loss_scaler: dict[str, Any] = {}

    @property
    def best(self) -> Epoch | None:
        """The epoch with the highest validation F1. A tie goes to the later, which has learnt more."""
        scored = [epoch for epoch in self.history if epoch.validation_f1 is not None]
        return max(scored, key=lambda epoch: (epoch.validation_f1, epoch.step), default=None)

    @property
    def files(self) -> set[str]:
        """The files that resuming from here needs."""
        best = self.best or self
        return {_file("adam", self.step), _file("weights", self.step), _file("weights", best.step)}


@dataclass(frozen=True)
class Checkpoints:
    folder: Path

    def exist(self) -> bool:
        return (self.folder / _STATE).exists()

    def find(self, pattern: str = _OURS) -> list[Path]:
        """The files that are named as a checkpoint's are."""
        return sorted(path for path in self.folder.glob("*") if re.fullmatch(pattern, path.name))

    def plan(self) -> Plan | None:
        """The plan of the run that stopped here."""
        return self._read_progress().plan if self.exist() else None

    def resume(self, plan: Plan) -> Progress:
        """Where a run with this plan has got to."""
        if not self.exist():
            return Progress(plan=plan)
        progress = self._read_progress()
        plan.require_same(progress.plan, self.folder.parent)
        logger.info(f"Resuming after step {progress.step:,}.")
        return progress

    def _read_progress(self) -> Progress:
        remedy = "Give another --output-dir to start again."
        with stored_json(self.folder / _STATE, FORMAT_VERSION, remedy, inside="plan") as content:
            return Progress.model_validate(content)

    def save(self, progress: Progress, model: nn.Module, optimizer: torch.optim.Optimizer) -> None:
        if not self.exist():  # After a kill, this shows that the files beside it are the run's.
            write_whole(self.folder / _STATE, Progress(plan=progress.plan).model_dump_json(indent=2))
        weights, earlier = _trainable(model), self._read_progress()
        adam = {
            f"{name}/{part}": tensor
            for name, weight in weights.items()
            for part, tensor in optimizer.state.get(weight, {}).items()
        }
        for kind, tensors in (("weights", weights), ("adam", adam)):
            write_whole(self.folder / _file(kind, progress.step), save(tensors))
        write_whole(self.folder / _STATE, progress.model_dump_json(indent=2))
        self._remove(earlier.files - progress.files)

    def clear(self) -> None:
        self._remove([_STATE, *self._read_progress().files])
        with suppress(OSError):  # It stays if anything else is in it.
            self.folder.rmdir()

    def _remove(self, names: Iterable[str]) -> None:
        for path in (*(self.folder / name for name in names), *self.find(rf"\.{_OURS}\.\w+\.partial")):
            path.unlink(missing_ok=True)

    @torch.no_grad()
    def load_weights(self, step: int, model: nn.Module) -> None:
        saved = self._read(_file("weights", step))
        for name, weight in _trainable(model).items():
            weight.copy_(saved[name])

    def load_optimizer(self, step: int, model: nn.Module, optimizer: torch.optim.Optimizer) -> None:
        weights = _trainable(model)
        for key, tensor in self._read(_file("adam", step)).items():
            name, part = key.rsplit("/", 1)
            optimizer.state[weights[name]][part] = tensor.to(weights[name].device, copy=True)

    def _read(self, name: str) -> dict[str, Tensor]:
        try:
            return load_file(self.folder / name)
        except (OSError, SafetensorError) as error:
            raise self._damaged(name) from error

    def _damaged(self, name: str) -> RelcfError:
        return RelcfError(f"{self.folder / name} is missing or damaged. Give another --output-dir to start again.")


def _trainable(model: nn.Module) -> dict[str, Tensor]:
    return {name: weight for name, weight in model.named_parameters() if weight.requires_grad}


def _file(kind: str, step: int) -> str:
    return f"{kind}-{step}.safetensors"
