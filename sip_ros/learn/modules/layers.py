"""Layers that hold every member of an ensemble, so that one matrix product serves them all."""

from itertools import pairwise

import torch
from torch import Tensor, nn


class Dense(nn.Module):
    """(members, rows, inputs) to (members, rows, outputs)."""

    def __init__(self, members: int, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(members, inputs, outputs) * gain / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, rows: Tensor) -> Tensor:
        return torch.bmm(rows, self.weight).add_(self.bias)


def perceptron(members: int, *widths: int) -> nn.Sequential:
    """It starts with outputs near zero."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths[:-1]):
        layers += [Dense(members, inputs, outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, Dense(members, widths[-2], widths[-1], gain=0.05))
