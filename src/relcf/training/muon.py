"""Muon (Jordan et al., 2024): momentum that is made orthogonal, so that rare patterns move as fast as common ones."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9
# The odd polynomial of the Newton-Schulz iteration, which drives each singular value to about 1.
_COEFFICIENTS = (3.4445, -4.775, 2.0315)
_ITERATIONS = 4
# The usual root mean square of Adam's updates, so that one learning rate serves both (Liu et al., 2025).
_ADAM_SIZE = 0.2


class Muon(torch.optim.Optimizer):
    """Muon for the groups marked `orthogonal`, and Adam for the others.

    torch's Muon takes only matrices, and a loss scaler cannot serve two optimizers under accelerate.
    `dtype` is that of the matrix products.
    """

    def __init__(
        self, groups: Iterable[dict[str, Any]], *, betas: tuple[float, float], eps: float, dtype: torch.dtype
    ) -> None:
        super().__init__(groups, {"betas": betas, "eps": eps})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    update = self._muon if group["orthogonal"] else self._adam
                    update(weight, weight.grad, self.state[weight], group)

    def _muon(self, weight: Tensor, gradient: Tensor, state: dict[str, Tensor], group: dict[str, Any]) -> None:
        if not state:
            state["exp_avg"] = torch.zeros_like(weight)
        ahead = gradient.lerp(state["exp_avg"].lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)  # Nesterov's momentum.
        rate = group["lr"] * _ADAM_SIZE * math.sqrt(max(weight.shape))
        weight.sub_(orthogonal(ahead, self._dtype), alpha=rate)

    def _adam(self, weight: Tensor, gradient: Tensor, state: dict[str, Tensor], group: dict[str, Any]) -> None:
        if not state:
            state.update(step=torch.zeros(()), exp_avg=torch.zeros_like(weight), exp_avg_sq=torch.zeros_like(weight))
        first, second = group["betas"]
        step = state["step"].add_(1).item()
        mean = state["exp_avg"].lerp_(gradient, 1 - first) / (1 - first**step)
        square = state["exp_avg_sq"].lerp_(gradient.square(), 1 - second) / (1 - second**step)
        weight.addcdiv_(mean, square.sqrt_().add_(group["eps"]), value=-group["lr"])


def orthogonal(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """The matrix with its singular vectors, and with singular values near 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonal(matrix.T, dtype).T
    a, b, c = _COEFFICIENTS
    matrix = (matrix / matrix.norm().clamp(min=1e-7)).to(dtype)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
