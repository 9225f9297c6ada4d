"""Muon (Jordan et al., 2024) for the wide layers, and Adam for the rest.

PyTorch's own Muon takes no convolutions, and works in bfloat16, which most processors can only emulate.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM, DECAY = 0.92, 0.04
ENCODER_RATE = 0.6  # of the others', since it starts out trained


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1, by the Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


class Optimiser:
    def __init__(self, network: nn.Module) -> None:
        named = {name: parameter for name, parameter in network.named_parameters() if parameter.requires_grad}
        self.parameters = list(named.values())
        self._rates = [ENCODER_RATE if name.startswith("encoder") else 1 for name in named]
        self._momenta = {
            place: torch.zeros_like(parameter)
            for place, parameter in enumerate(self.parameters)
            if parameter.ndim > 1 and min(parameter.shape[:2]) >= 16
        }
        groups = [
            {"params": [p for k, p in enumerate(self.parameters) if k not in self._momenta and self._rates[k] == rate]}
            for rate in (ENCODER_RATE, 1)
        ]
        self._adam = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)

    def step(self, gradients: list[Tensor], rate: float, run: Callable[..., Any]) -> None:
        """`run` is a `map` that may share the work among threads."""
        for parameter, gradient in zip(self.parameters, gradients, strict=True):
            parameter.grad = gradient
        for group, share in zip(self._adam.param_groups, (ENCODER_RATE / 2, 1), strict=True):
            group["lr"] = rate * share
        self._adam.step()

        @torch.no_grad()
        def update(place: int) -> None:
            parameter, momentum = self.parameters[place], self._momenta[place]
            momentum.lerp_(gradients[place], 1 - MOMENTUM)
            step = _orthogonal(gradients[place].lerp(momentum, MOMENTUM).flatten(1))
            change = torch.add(parameter * DECAY, step.reshape(parameter.shape), alpha=0.25 * max(step.shape) ** 0.5)
            parameter.sub_(change, alpha=rate * self._rates[place])

        list(run(update, self._momenta))

    def state_dict(self) -> dict[str, Any]:
        return {"adam": self._adam.state_dict(), "momenta": self._momenta}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state["adam"])
        self._momenta = state["momenta"]
