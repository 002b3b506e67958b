"""The ensemble's state, carried one step at a time, as in collecting episodes and on the vehicle."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from sip_ros.learn.modules.encoder import filtered
from sip_ros.learn.modules.meta import Meta


class Tracked(NamedTuple):
    """Each is (members, n, …)."""

    memory: Tensor
    belief: Tensor
    situation: Tensor


def track(
    meta: Meta, memory: Tensor, belief: Tensor, inputs: Tensor, before: Tensor, first: Tensor
) -> Tracked:
    """`inputs`, `before` (the previous inputs and one-hot action) and `first` are (n, …)."""
    inputs, before, first = (part.expand(meta.shape.members, -1, -1) for part in (inputs, before, first))
    context, memory = meta.encoder.remember(inputs, before, first, memory)
    belief = filtered(belief, meta.encoder.evidence(context, first), meta.encoder.moves())
    return Tracked(memory, belief, meta.situation(context, belief))


def with_action(meta: Meta, inputs: Tensor, action: Tensor) -> Tensor:
    """The next step's `before`."""
    chosen = action[:, None] == torch.arange(meta.shape.actions, device=action.device)
    return torch.cat((inputs, chosen.float()), 1)
