"""Fitting a run to its hardware: the precision, and how many rows a GPU takes at once."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from relcf._support import launcher
from relcf.backends import pretrained
from relcf.errors import RelcfError, get_logger
from relcf.models import RelationModel

logger = get_logger(__name__)

# The rest is for the backward pass's own buffers, padding, and the allocator's waste.
_USABLE = 0.75
# A gradient, Adam's two moments, and the copy of the gradient that processes exchange.
_COPIES_OF_A_WEIGHT = 4


def has_bfloat16() -> bool:
    """Whether the device that accelerate will take has instructions for bfloat16."""
    on_cpu = os.environ.get("ACCELERATE_USE_CPU", "").lower() == "true"
    return pretrained.has_bfloat16(torch.device("cpu") if on_cpu else pretrained.best_device())


def chosen_precision() -> str | None:
    """The precision that the user gave accelerate: by its flag, by its variable or in its configuration."""
    launch = launcher.find()
    if not launch or launch.option("mixed_precision"):
        return os.environ.get(launcher.PRECISION)
    if inherited := launch.environment.get(launcher.PRECISION):
        return inherited
    from accelerate.commands.config.config_args import default_config_file, load_config_from_file

    # The launcher reads the default file only without --cpu.
    file = launch.option("config_file")
    is_configured = file or (Path(default_config_file).is_file() and "--cpu" not in launch.words)
    if is_configured and load_config_from_file(file).mixed_precision is not None:
        return os.environ[launcher.PRECISION]
    return None


def free_bytes(device: torch.device) -> int | None:
    """What a CUDA GPU has left, with what torch holds in reserve. Other devices are not measured."""
    if device.type != "cuda":
        return None
    return torch.cuda.mem_get_info(device)[0] + torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)


def checkpoint_gradients(model: RelationModel[Any]) -> None:
    """Work each encoder layer out again in the backward pass, in place of keeping its activations."""
    if not model.encoder.supports_gradient_checkpointing:
        kind = model.encoder.config.model_type
        raise RelcfError(f"A {kind} encoder cannot do --gradient-checkpointing. Leave it out.")
    model.encoder.config.use_cache = False  # Or transformers warns about a cache that no encoder uses.
    model.encoder.activation_checkpointing_enable({"use_reentrant": False})
    model.encoder.disable_input_require_grads()  # It would send gradients through the frozen layers.


def activation_bytes(model: RelationModel[Any], example: Any) -> int:
    """What a training pass over the example keeps for its gradients. Each tensor is counted and let go, so it fits."""
    weights, sizes = {weight.untyped_storage().data_ptr() for weight in model.parameters()}, []

    def count(tensor: Tensor) -> None:
        sizes.append(0 if tensor.untyped_storage().data_ptr() in weights else tensor.nbytes)

    with torch.autograd.graph.saved_tensors_hooks(count, lambda nothing: nothing):
        model.loss(example, *model.train()([example]))
    return sum(sizes)


def fit_batch(model: RelationModel[Any], examples: Sequence[Any], *, most: int, paired: bool, free: int) -> int:
    """How many rows, up to `most`, fit in `free` bytes. If not even one does, gradients are checkpointed."""
    trainable = sum(weight.nbytes for weight in model.parameters() if weight.requires_grad)
    room = int(_USABLE * (free - _COPIES_OF_A_WEIGHT * trainable))
    largest = max(examples, key=lambda example: len(example.ids)), max(examples, key=model.n_decisions)

    def rows() -> int:
        return room // ((1 + paired) * max(activation_bytes(model, example) for example in largest))

    if (fitting := rows()) < 1 and model.encoder.supports_gradient_checkpointing:
        logger.info(f"With {free / 2**30:.1f} GiB free, the encoder's activations are worked out twice and not kept.")
        checkpoint_gradients(model)
        fitting = rows()
    if (fitting := max(1, fitting)) < most:
        logger.info(f"With {free / 2**30:.1f} GiB free, each batch of {most} is taken {fitting} at a time.")
    return min(fitting, most)


@contextmanager
def explaining_memory(remedy: str) -> Iterator[None]:
    """Turn torch's account of its allocator into one message."""
    try:
        yield
    except RuntimeError as error:
        # Only CUDA's allocator has an error of its own.
        if not any(words in str(error) for words in ("out of memory", "can't allocate memory", "not enough memory")):
            raise
        raise RelcfError(f"The device ran out of memory. {remedy}") from error
