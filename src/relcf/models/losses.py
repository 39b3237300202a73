"""The losses with a learnt threshold, and the rule that predicts with it.

`logits` are (pairs, classes), where class 0 is the threshold. `gold` is a mask of the same shape, false in class 0.
"""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid


def adaptive_threshold_loss(logits: Tensor, gold: Tensor) -> Tensor:
    """ATLOP's loss for each pair: gold relations compete with each other and with the threshold."""
    rivals = gold.clone()
    rivals[:, 0] = True
    total = logits.masked_fill(~rivals, -torch.inf).logsumexp(-1, keepdim=True)
    return ((total - logits) * gold).sum(-1) + _negative_term(logits, gold)


def adaptive_focal_loss(logits: Tensor, gold: Tensor) -> Tensor:
    """KD-DocRE's loss for each pair: -(1 + (1 - p)) log p for each gold relation, where p = sigmoid(z - z_0)."""
    log_p = logsigmoid(logits - logits[:, :1])
    return -((2 - log_p.exp()) * log_p * gold).sum(-1) + _negative_term(logits, gold)


def _negative_term(logits: Tensor, gold: Tensor) -> Tensor:
    return logits.masked_fill(gold, -torch.inf).logsumexp(-1) - logits[:, 0]


def disagreement(first: Tensor, second: Tensor, *, margin: float) -> Tensor:
    """For each pair and relation, both KL divergences between the decisions that `predicted` takes at `margin`."""
    a, b = (logits[:, 1:] - logits[:, :1] - margin for logits in (first, second))
    return (a.sigmoid() - b.sigmoid()) * (a - b)


def predicted(logits: Tensor, *, at_most: int, margin: float) -> Tensor:
    """A mask of the relations that beat the threshold by `margin` and are among the pair's best `at_most`."""
    relations = logits[..., 1:]
    least = relations.topk(min(at_most, relations.shape[-1])).values[..., -1:]
    return (relations > logits[..., :1] + margin) & (relations >= least)
