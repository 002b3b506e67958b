"""The meta encoder B^M and the generator G, which are one filter.

Its state has two parts. The *memory* is a gated average of past observations and actions. The *belief* is a
distribution over the J joint values of the hidden features, and is the generator. A probe acts on the belief
alone, by Bayes' rule, so what revealing does to the state is exact and needs no learning.

Tensors are (members, rows, …).
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn

from sip_ros.learn.modules.layers import Dense

KERNELS = 4
# Probabilities of 0.001 matter, and Adam moves a weight by little per update, so logits are amplified.
_SHARP_MOVES, _SHARP_EVIDENCE = 8.0, 3.0
_FLOOR = 1e-7  # no value is ever ruled out, so any can be revealed


class Evidence(NamedTuple):
    """What a step does to any belief: p'(s') ∝ arriving(s') Σ_k Σ_s p(s) leaving(k, s) moves(k, s, s')."""

    leaving: Tensor  # (members, rows, KERNELS, J)
    arriving: Tensor  # (members, rows, J)
    first: Tensor  # (members, rows, 1): 1 at an episode's first step, where the belief is `arriving`


class Encoder(nn.Module):
    def __init__(self, members: int, inputs: int, actions: int, joint: int, width: int) -> None:
        super().__init__()
        self.joint = joint
        self.event = Dense(members, 2 * inputs + actions + 1, width)
        self.gates = Dense(members, width, 2 * width)
        self.mix = Dense(members, 2 * width, width)
        self.weigh = Dense(members, width, (KERNELS + 1) * joint, gain=0.05)
        logits = 0.05 * torch.randn(members, KERNELS, joint, joint)
        logits[:, : KERNELS // 2] += 0.3 * torch.eye(joint)  # features tend to keep their values
        self.logits = nn.Parameter(logits.flatten(1, 2))

    def remember(
        self, inputs: Tensor, before: Tensor, first: Tensor, memory: Tensor, ticks: int = 1
    ) -> tuple[Tensor, Tensor]:
        """The context of each row, and the last memory. `before` is the previous step's inputs and action.

        The rows are `ticks` successive steps of the rows of `memory`.
        """
        now = self.event(torch.cat((inputs, before * (1 - first), first), 2)).relu()
        keep, new = self.gates(now).chunk(2, 2)
        keep = keep.sigmoid()
        new, keep = (1 - keep) * new, keep * (1 - first)
        memories = []
        for kept, added in zip(by_tick(keep, ticks), by_tick(new, ticks), strict=True):
            memory = torch.addcmul(added, kept, memory)
            memories.append(memory)
        return self.mix(torch.cat((now, torch.cat(memories, 1)), 2)).relu(), memory

    def evidence(self, context: Tensor, first: Tensor) -> Evidence:
        leaving, arriving = (self.weigh(context) * _SHARP_EVIDENCE).split(
            [KERNELS * self.joint, self.joint], 2
        )
        leaving = leaving.clamp(-15, 15).exp().reshape(context.shape[0], -1, KERNELS, self.joint)
        return Evidence(leaving, arriving.clamp(-15, 15).exp(), first)

    def moves(self) -> Tensor:
        """(members, KERNELS·J, J)."""
        return (self.logits * _SHARP_MOVES).softmax(2)


def pushed(belief: Tensor, evidence: Evidence, moves: Tensor) -> Tensor:
    """The next belief, not yet normalised."""
    moved = torch.bmm((evidence.leaving * belief[:, :, None]).flatten(2), moves)
    return (moved * (1 - evidence.first) + evidence.first) * evidence.arriving


def filtered(belief: Tensor, evidence: Evidence, moves: Tensor) -> Tensor:
    return floored(pushed(belief, evidence, moves))


def floored(weights: Tensor) -> Tensor:
    return normalised(weights) + _FLOOR


def normalised(weights: Tensor) -> Tensor:
    return weights / weights.sum(-1, keepdim=True)


def by_tick(rows: Tensor, ticks: int) -> tuple[Tensor, ...]:
    return (rows,) if ticks == 1 else rows.chunk(ticks, 1)
