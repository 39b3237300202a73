"""Attention, by the kernel that is fastest for the device and the precision."""

import torch
from torch import Tensor
from torch.nn.functional import dropout


def is_slow_fused(query: Tensor) -> bool:
    """On a CPU, torch's fused attention gains nothing from bfloat16, and on short rows it loses several times over."""
    return query.device.type == "cpu" and torch.is_autocast_enabled("cpu")


def unfused(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    scaling: float | None = None,
    dropped: float = 0.0,
) -> Tensor:
    """What `scaled_dot_product_attention` gives, from two matrix products. `mask` is true where a key is visible."""
    scores = query * (scaling or query.shape[-1] ** -0.5) @ key.mT
    if mask is not None:
        # One sum for all heads is faster than filling each, and its gradient is free.
        scores += torch.zeros_like(mask, dtype=scores.dtype).masked_fill_(~mask, torch.finfo(scores.dtype).min)
    return dropout(scores.softmax(-1), dropped) @ value
