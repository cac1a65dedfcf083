"""Discrete and continuous actions as the critics read them: one-hot, or scaled to [−1, 1]."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

IMPOSSIBLE = -1e9  # the logit of a padding entry

Backward = Callable[[Tensor], Tensor]


class ActionCodes:
    """The codes of several agents' actions, padded to one width. Axes: (agent, entry, sample)."""

    def __init__(
        self, action_spaces: Sequence[spaces.Space], temperature: float, device: torch.device
    ) -> None:
        sizes = [spaces.flatdim(space) for space in action_spaces]
        self.width = max(sizes)
        self._temperature = temperature
        real, centre, scale = np.zeros((3, len(sizes), self.width, 1), np.float32)
        for row, (space, size) in enumerate(zip(action_spaces, sizes, strict=True)):
            real[row, :size] = 1
            if isinstance(space, spaces.Box):
                radius = (space.high - space.low).ravel() / 2
                centre[row, :size, 0] = space.low.ravel() + radius
                np.divide(1, radius, out=scale[row, :size, 0], where=radius > 0)
        self.real, self._centre, self._scale = torch.as_tensor(np.stack([real, centre, scale]), device=device)
        discrete = [isinstance(space, spaces.Discrete) for space in action_spaces]
        self._any_discrete, self._any_continuous = any(discrete), not all(discrete)
        self._discrete = torch.tensor(discrete, device=device).view(-1, 1, 1)
        self._padding = (1 - self.real) * IMPOSSIBLE
        self._entries = torch.arange(self.width, device=device).view(1, -1, 1)
        # An entry that cannot vary is always 0 in the replay, so it must be 0 from the actor too.
        self._free = (self._scale > 0).float()

    def of_played(self, actions: Tensor) -> Tensor:
        """The codes of replayed actions. A discrete action is its number, in entry 0."""
        one_hot = (actions[:, :1] == self._entries).float()
        if not self._any_continuous:
            return one_hot
        padded = torch.nn.functional.pad(actions, (0, 0, 0, self.width - actions.shape[1]))
        return torch.where(self._discrete, one_hot, (padded - self._centre) * self._scale)

    def of_outputs(self, outputs: Tensor, generator: torch.Generator) -> tuple[Tensor, Backward]:
        """The codes that actors' outputs stand for, and the map from a slope at those to one at these."""
        if not self._any_discrete:
            return self._squashed(outputs)
        drawn, drawn_backward = self._drawn(outputs, generator)
        if not self._any_continuous:
            return drawn, drawn_backward
        squashed, squashed_backward = self._squashed(outputs)
        return (
            torch.where(self._discrete, drawn, squashed),
            lambda slope: torch.where(self._discrete, drawn_backward(slope), squashed_backward(slope)),
        )

    def _squashed(self, outputs: Tensor) -> tuple[Tensor, Backward]:
        codes = outputs.tanh().mul_(self._free)
        return codes, lambda slope: slope * (self._free - codes.square())

    def _drawn(self, logits: Tensor, generator: torch.Generator) -> tuple[Tensor, Backward]:
        """Straight-through Gumbel-softmax (Jang et al. 2017): a one-hot draw with the softmax's slope."""
        uniform = torch.rand(logits.shape, generator=generator, device=logits.device).clamp_(min=1e-12)
        scores = (logits + self._padding).sub_(uniform.log_().neg_().log_())

        def backward(slope: Tensor) -> Tensor:
            soft = (scores / self._temperature).softmax(1)
            return (slope - (slope * soft).sum(1, keepdim=True)).mul_(soft).div_(self._temperature)

        return (scores == scores.amax(1, keepdim=True)).float(), backward
