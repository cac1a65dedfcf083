"""Several ReLU networks of one shape, evaluated and differentiated by batched matrix products.

Signals have the axes (network, feature, sample). With samples last, the narrow layers and the
softmax over a few actions vectorise well, which they do not with features last.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor


class Stack:
    """Row i of `parameters` is all of network i, so that one operation clips, steps or averages them all."""

    def __init__(self, parameters: Tensor, sizes: Sequence[int]) -> None:
        self.parameters = parameters
        self.sizes = sizes
        self.layers: list[tuple[Tensor, Tensor]] = []
        start = 0
        for inputs, outputs in pairwise(sizes):
            layer = parameters[:, start : start + (inputs + 1) * outputs]
            weight, bias = layer.split([inputs * outputs, outputs], 1)
            self.layers.append((weight.unflatten(1, (outputs, inputs)), bias.unsqueeze(2)))
            start += layer.shape[1]

    @classmethod
    def zeros(cls, count: int, sizes: Sequence[int], device: torch.device) -> "Stack":
        width = sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))
        return cls(torch.zeros(count, width, device=device), sizes)

    def randomise(self, generator: torch.Generator) -> None:
        """Glorot's uniform weights. The biases stay as they are."""
        for weight, _ in self.layers:
            bound = (6 / (weight.shape[1] + weight.shape[2])) ** 0.5
            weight.uniform_(-bound, bound, generator=generator)

    def copy(self) -> "Stack":
        return Stack(self.parameters.clone(), self.sizes)

    def forward(self, inputs: Tensor) -> list[Tensor]:
        """Each layer's input, then the output."""
        signals = [inputs]
        for weight, bias in self.layers:
            signal = torch.bmm(weight, signals[-1]).add_(bias)
            signals.append(signal.relu_() if len(signals) < len(self.layers) else signal)
        return signals

    def _slopes(self, signals: list[Tensor], slope: Tensor) -> list[Tensor]:
        """The loss's slope at each layer's output, before the ReLU, given that at the last."""
        slopes = [slope]
        for (weight, _), signal in zip(self.layers[:0:-1], signals[-2:0:-1], strict=True):
            slopes.append(torch.ops.aten.threshold_backward(torch.bmm(weight.mT, slopes[-1]), signal, 0))
        return slopes[::-1]

    def gradient(self, signals: list[Tensor], slope: Tensor) -> Tensor:
        """The loss's gradient, shaped as `parameters`, from a `forward` and the slope at its output."""
        parts = []
        for signal, layer_slope in zip(signals, self._slopes(signals, slope), strict=False):
            parts += [torch.bmm(layer_slope, signal.mT).flatten(1), layer_slope.sum(2)]
        return torch.cat(parts, 1)

    def input_slope(self, signals: list[Tensor], slope: Tensor, last: int) -> Tensor:
        """The loss's slope at the `last` inputs."""
        return torch.bmm(self.layers[0][0][:, :, -last:].mT, self._slopes(signals, slope)[0])
