"""The policy to be explained, as the trainer sees it."""

from __future__ import annotations

from typing import Protocol

import torch
from torch import Tensor, nn

from sip_ros.errors import InputError
from sip_ros.user_code import blaming

NO_ACTION = -1
MAX_SIZE = 4096  # the replay buffer holds a state per step


class GivenPolicy(Protocol):
    """A history encoder and a Q-function, on batches of n. Q must be in the environment's reward units."""

    size: int  # of the encoder's state

    def encode(self, state: Tensor, observation: Tensor, action: Tensor) -> Tensor:
        """(n, size). At an episode's first step `state` is zero and `action`, the previous one, is -1."""

    def q(self, state: Tensor) -> Tensor:
        """(n, actions), with a gradient with respect to `state`."""


class CheckedPolicy:
    """Stops at the first output that would spoil the training."""

    def __init__(self, policy: GivenPolicy, actions: int, device: torch.device) -> None:
        for part in ("size", "encode", "q"):
            if not hasattr(policy, part):
                raise InputError(f"the policy has no `{part}`; it needs `size`, `encode` and `q`")
        if not 1 <= policy.size <= MAX_SIZE:
            raise InputError(f"the policy's state has {policy.size:,} numbers; it may have 1 to {MAX_SIZE:,}")
        if isinstance(policy, nn.Module):
            policy.to(device).eval().requires_grad_(False)
        self.policy, self.actions, self.size, self.device = policy, actions, int(policy.size), device

    def step(
        self, state: Tensor, observation: Tensor, action: Tensor, first: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The next state, and its Q-values."""
        with blaming("the policy"):
            state = self.policy.encode(
                state * ~first[:, None], observation, action.masked_fill(first, NO_ACTION)
            )
            _require("encode", state, (len(first), self.size))
            q = self.policy.q(state.float())
            _require("q", q, (len(first), self.actions))
        return state.float(), q.float()


def is_best(q: Tensor, actions: Tensor) -> Tensor:
    """Whether each action is the policy's, or ties with it to rounding."""
    return q.gather(1, actions[:, None])[:, 0] >= q.amax(1) - 1e-6 * q.abs().amax(1)


def _require(method: str, result: object, shape: tuple[int, int]) -> None:
    if not isinstance(result, Tensor) or result.shape != shape:
        found = f"shape {tuple(result.shape)}" if isinstance(result, Tensor) else f"a {type(result).__name__}"
        raise InputError(f"the policy's `{method}` gave {found}; it must give a tensor of shape {shape}")
    if not result.isfinite().all():
        raise InputError(f"the policy's `{method}` gave a number that is not finite; check its weights")
