"""The ensemble of meta Q-functions, Q^M.

A Q-value is α·b: the network gives an action's return for each of the J joint hidden values, and the belief
weighs them. One pass therefore prices every value that a subset of features can turn out to have. With nothing
revealed α is `plain`; a probe adds `gain`, which is zero for the empty subset.

Subsets are numbered as in `Game`. Values are in units of `unit`. Tensors are (members, rows, …).
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from sip_ros.learn.environments.coding import Coding, Inputs
from sip_ros.learn.modules.encoder import Encoder, normalised
from sip_ros.learn.modules.layers import Dense, perceptron
from sip_ros.learn.modules.stages import GIVEN, plan
from sip_ros.tables.game import Game

GAIN_UNIT = 0.25


@dataclass(frozen=True)
class Architecture:
    coding: Coding
    actions: int
    given_size: int
    probes: tuple[str, ...]
    members: int
    width: int
    tied: bool  # whether eq. 10 is in use


class Meta(nn.Module):
    unit: Tensor
    indicators: Tensor  # (J, all features' values): the values of which a joint value is made
    masks: Tensor  # (subsets, features)
    blocks: Tensor  # (subsets, J): joint values that a subset cannot tell apart have one number, below J
    head: Tensor  # these four are the columns of `stages`
    myopic: Tensor
    stay: Tensor
    onward: Tensor

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.shape, self.stages = shape, plan(shape.probes)
        members, width, sizes = shape.members, shape.width, shape.coding.sizes
        self.joint = math.prod(sizes)
        self.inputs = Inputs(shape.coding)
        self.encoder = Encoder(members, self.inputs.size, shape.actions, self.joint, width)
        situation, outputs = width + self.joint + sum(sizes), shape.actions * self.joint
        self.plain_net = perceptron(members, situation, width, width, outputs)
        self.gain_in = Dense(members, situation, width)
        self.gain_subset = Dense(members, len(sizes), width, gain=0.2)
        self.gain_stage = Dense(members, len(self.stages), width, gain=0.6)
        self.gain_net = perceptron(members, width, width, outputs)
        self.copy_net = perceptron(members, situation, width, width, shape.actions)
        self.spread = Dense(members, self.joint, width)
        self.select = Dense(members, self.inputs.size, width, gain=0.1)
        self.project = Dense(members, width, shape.given_size, gain=0.01)
        self.register_buffer("unit", torch.ones(()))

        codes = np.indices(sizes).reshape(len(sizes), -1)
        masks = np.array([np.isin(range(len(sizes)), subset) for subset in Game(len(sizes)).subsets])
        kept = [np.ravel_multi_index(tuple(codes * mask[:, None]), sizes) for mask in masks]
        constants = {
            "indicators": np.hstack(
                [np.eye(n, dtype=np.float32)[c] for n, c in zip(sizes, codes, strict=True)]
            ),
            "masks": masks.astype(np.float32),
            "blocks": np.array(kept),
            **{
                name: [getattr(one, name) for one in self.stages]
                for name in ("head", "myopic", "stay", "onward")
            },
        }
        for name, constant in constants.items():
            self.register_buffer(name, torch.as_tensor(constant), persistent=False)
        self.myopic_probes = any(stage.myopic for stage in self.stages[1:])

    def situation(self, context: Tensor, belief: Tensor) -> Tensor:
        # Roots, since decisions turn on small chances of large penalties.
        return torch.cat((context, 2 * torch.cat((belief, belief @ self.indicators), 2).sqrt() - 1), 2)

    def plain(self, situation: Tensor) -> Tensor:
        """(members, rows, actions, J)."""
        outputs: Tensor = self.plain_net(situation)
        return outputs.reshape(self.shape.members, -1, self.shape.actions, self.joint)

    def copied(self, situation: Tensor) -> Tensor:
        """(members, rows, actions): the given policy's Q with nothing revealed, learned from eq. 10 alone."""
        q: Tensor = self.copy_net(situation)
        return q

    def reported(self, situation: Tensor, plain: Tensor, belief: Tensor) -> Tensor:
        """(rows, actions): the ensemble's Q with nothing revealed. The noise of eq. 9 would flip near ties."""
        return (self.copied(situation) if self.shape.tied else weighed(plain, belief)).mean(0)

    def gain(self, prepared: Tensor, subset: Tensor, head: Tensor) -> Tensor:
        """(members, …, actions, J): what is added if `subset` is revealed now, at this stage.

        `prepared` is `gain_in` of the situation. The arguments broadcast, but for its last axis.
        """
        heads = (head[..., None] == torch.arange(len(self.stages), device=head.device)).float()
        probe = self._along(self.gain_subset, 2 * self.masks[subset] - 1) + self._along(
            self.gain_stage, heads
        )
        outputs = self._along(self.gain_net, (prepared + probe).relu()) * (
            (subset > 0)[..., None] * GAIN_UNIT
        )
        return outputs.reshape(*outputs.shape[:-1], self.shape.actions, self.joint)

    def represent(self, inputs: Tensor, belief: Tensor) -> Tensor:
        """B^M in the given encoder's own terms. It is linear in the belief, so it extends to revealed ones."""
        # The gate starts open, so that the state is read off the belief, not off the latest reading.
        projected: Tensor = self.project(self.spread(belief * self.joint**0.5) * (1 + self.select(inputs)))
        return projected

    def same(self, subset: Tensor, hidden: Tensor) -> Tensor:
        """(…, J): which joint values agree with the true one on the subset."""
        blocks = self.blocks[subset]
        return (blocks == blocks.gather(-1, hidden[..., None])).float()

    def reveal(self, belief: Tensor, subset: Tensor, hidden: Tensor) -> Tensor:
        return normalised(belief * self.same(subset, hidden))

    def by_block(self, weighted: Tensor, subset: Tensor) -> Tensor:
        """Sums the last axis of (…, any, J) within each of the subset's blocks."""
        index = self.blocks[subset][..., None, :].expand_as(weighted)
        return torch.zeros_like(weighted).scatter_add(-1, index, weighted)

    def probed(
        self, situation: Tensor, plain: Tensor, belief: Tensor, subset: Tensor, stage: Tensor
    ) -> tuple[Tensor, Tensor]:
        """(members, rows, actions, blocks), times each block's chance: Q, and the Q by which the probe acts."""
        prepared = self.gain_in(situation)
        vectors = plain + self.gain(prepared, subset, self.head[stage])
        q = self.by_block(vectors * belief[:, :, None], subset)
        if not self.myopic_probes:
            return q, q
        vectors = plain + self.gain(prepared, subset, torch.zeros_like(stage) + GIVEN)
        given = self.by_block(vectors * belief[:, :, None], subset)
        return q, torch.where(self.myopic[stage][..., None, None], given, q)

    def _along(self, layer: nn.Module, inputs: Tensor) -> Tensor:
        """Applies a layer to the last axis of (members or 1, …, inputs)."""
        rows = inputs.reshape(inputs.shape[0], -1, inputs.shape[-1]).expand(self.shape.members, -1, -1)
        outputs: Tensor = layer(rows)
        return outputs.reshape(self.shape.members, *inputs.shape[1:-1], -1)


def weighed(vectors: Tensor, belief: Tensor) -> Tensor:
    """α·b for each action."""
    return (vectors * belief[:, :, None]).sum(3)


def expected_value(q: Tensor, acting: Tensor) -> Tensor:
    """Eq. 14's mean over the generator, from the pair that `Meta.probed` gives."""
    return q.gather(-2, acting.max(-2, keepdim=True)[1]).sum((-2, -1))
