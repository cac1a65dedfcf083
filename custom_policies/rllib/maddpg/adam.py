"""Adam (Kingma and Ba 2015) for stacked networks. On small ones, torch's costs a fifth of an update."""

from typing import Any

import torch
from torch import Tensor

MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.999, 1e-8
# The moments of a dead unit would decay into subnormal numbers, which a CPU handles many times slower.
NEGLIGIBLE = 1e-16


class Adam:
    """Each row of `parameters` is one network, whose gradient is clipped by its own norm."""

    def __init__(self, parameters: Tensor, rate: float, clip: float | None) -> None:
        self._parameters, self._rate, self._clip = parameters, rate, clip
        self._mean, self._square = torch.zeros_like(parameters), torch.zeros_like(parameters)
        self._steps = 0

    def step(self, gradient: Tensor) -> Tensor:
        """Apply `gradient`, which is used up. Gives each row's norm before clipping."""
        norms = torch.linalg.vector_norm(gradient, dim=1)
        if self._clip is not None:
            gradient.div_((norms / self._clip).clamp_(min=1).unsqueeze(1))
        gradient.add_(NEGLIGIBLE)
        self._steps += 1
        self._mean.lerp_(gradient, 1 - MEAN_DECAY)
        self._square.lerp_(gradient.square_(), 1 - SQUARE_DECAY)
        mean_share, root_share = 1 - MEAN_DECAY**self._steps, (1 - SQUARE_DECAY**self._steps) ** 0.5
        spread = self._square.sqrt().add_(EPSILON * root_share)
        self._parameters.addcdiv_(self._mean, spread, value=-self._rate * root_share / mean_share)
        return norms

    def get_state(self) -> dict[str, Any]:
        return {"moments": torch.stack([self._mean, self._square]).cpu(), "steps": self._steps}

    def set_state(self, state: dict[str, Any]) -> None:
        self._mean.copy_(state["moments"][0])
        self._square.copy_(state["moments"][1])
        self._steps = state["steps"]
