"""One step of the ensemble for n instances: the computation that the ONNX file holds."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from sip_ros.learn.modules.meta import Meta, expected_value
from sip_ros.learn.modules.tracker import track, with_action

INPUTS = ("state", "observation", "action", "heads")
OUTPUTS = ("next_state", "q", "gains", "revealed_q", "chances")


class Graph(nn.Module):
    """A state is: 1 once started, the last inputs and action, then each member's memory and belief.

    `action` is chosen at this step (-1: the best one). `heads` names the probe: the stage whose Q values it,
    then the one by which it acts, if that is another. With G subsets, the empty one first, the outputs are:

    - `q` (n, actions), with nothing revealed;
    - `gains` (n, members, G): each subset's value less the value with nothing revealed;
    - `chances` (n, G, J) of each block of a subset, and `revealed_q` (n, G, J, actions), the Q by which the
      probe acts there, times that chance.
    """

    def __init__(self, meta: Meta) -> None:
        super().__init__()
        self.meta = meta
        shape = meta.shape
        self.parts = [1, meta.inputs.size + shape.actions, shape.members * (shape.width + meta.joint)]

    def forward(
        self, state: Tensor, observation: Tensor, action: Tensor, heads: Tensor
    ) -> tuple[Tensor, ...]:
        meta, members, joint = self.meta, self.meta.shape.members, self.meta.joint
        width, count = meta.shape.width, len(meta.masks)
        started, before, own = torch.split(state, self.parts, 1)
        memory, belief = torch.split(
            own.reshape(-1, members, width + joint).transpose(0, 1), [width, joint], 2
        )
        inputs = meta.inputs(observation)
        memory, belief, situation = track(meta, memory, belief, inputs, before, 1 - started)
        plain = meta.plain(situation)
        q = meta.reported(situation, plain, belief)

        # The axes are members, heads, n, G: what depends on few of them is computed once.
        subset = torch.arange(count)
        vectors = meta.gain(
            meta.gain_in(situation)[:, None, :, None], subset[None, None, None], heads[None, :, None, None]
        )
        weighted = (vectors + plain[:, None, :, None]) * belief[:, None, :, None, None]
        probed = meta.by_block(weighted, subset)
        values = expected_value(probed[:, 0], probed[:, -1])
        chances = meta.by_block(belief.mean(0)[:, None, None].expand(-1, count, 1, -1), subset)

        before = with_action(meta, inputs, torch.where(action < 0, q.argmax(1), action))
        own = torch.cat((memory, belief), 2).transpose(0, 1).flatten(1)
        return (
            torch.cat((torch.ones_like(started), before, own), 1),
            q * meta.unit,
            (values - values[:, :, :1]).transpose(0, 1) * meta.unit,
            probed[:, -1].mean(0).transpose(2, 3) * meta.unit,
            chances[:, :, 0],
        )
