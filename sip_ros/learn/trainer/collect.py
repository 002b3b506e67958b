"""Lines 5 to 8 of Algorithm 1: the given policy drives until a probe starts, and the meta policy from then on."""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sip_ros.arrays import Flags, Ints
from sip_ros.learn.environments.contract import Checked
from sip_ros.learn.modules.given import CheckedPolicy, is_best
from sip_ros.learn.modules.meta import Meta
from sip_ros.learn.modules.tracker import track, with_action
from sip_ros.learn.trainer.replay import Replay, Steps

PROBED = 0.6  # of episodes, if they last long enough


class Explorer:
    """Random actions at a rate drawn per episode. Half of them repeat, so that it also tries long waits."""

    def __init__(self, copies: int, actions: int, rng: np.random.Generator) -> None:
        self.actions, self.rng = actions, rng
        self._rate, self._held = np.zeros(copies), np.full(copies, -1)

    def perturb(self, chosen: Ints, first: Flags, most: float) -> Ints:
        draws = self.rng.random((3, len(chosen)))
        self._rate = np.where(first, most * draws[0] ** 2, self._rate)
        fresh = np.where(draws[1] < self._rate, self.rng.integers(self.actions, size=len(chosen)), -1)
        self._held = np.where((self._held >= 0) & ~first & (draws[2] < 0.4), self._held, fresh)
        return np.where(self._held >= 0, self._held, chosen)


class Collector:
    def __init__(self, envs: Checked, given: CheckedPolicy, meta: Meta, replay: Replay, seed: int) -> None:
        self.envs, self.given, self.meta, self.replay = envs, given, meta, replay
        self.rng = np.random.default_rng(seed)
        self.explorer = Explorer(envs.copies, len(envs.actions), self.rng)
        self.outcome = envs.reset(seed)
        self.steps = 0
        n, shape, zeros = envs.copies, meta.shape, meta.unit.new_zeros
        self._given_state, self._action = zeros(n, given.size), zeros(n).long()
        self._memory, self._belief = zeros(shape.members, n, shape.width), zeros(shape.members, n, meta.joint)
        self._before = zeros(n, meta.inputs.size + shape.actions)
        self._countdown, self._subset, self._stage = np.zeros((3, n), np.int64)
        self._stay, self._onward = meta.stay.cpu().numpy(), meta.onward.cpu().numpy()

    @torch.no_grad()
    def collect(self, steps: int, exploration: float) -> Steps:
        """Add at least this many steps of whole episodes to the replay buffer, and return them."""
        while self.replay.waiting < steps:
            self._tick(exploration)
        return self.replay.commit()

    def _tick(self, exploration: float) -> None:
        meta, now, tensor = self.meta, self.outcome, self._tensor
        self._schedule(now.first)
        observation, first = tensor(now.observations).float(), tensor(now.first)
        hidden, subset = tensor(meta.shape.coding.joint(now.hidden)), tensor(self._subset)
        self._given_state, given_q = self.given.step(self._given_state, observation, self._action, first)

        inputs = meta.inputs(observation)
        self._memory, belief, situation = track(
            meta, self._memory, self._belief, inputs, self._before, first[:, None].float()
        )
        subsets, stages = (part.expand(len(belief), -1) for part in (subset, tensor(self._stage)))
        plain = meta.plain(situation)
        _, acting = meta.probed(situation, plain, belief, subsets, stages)
        unprobed = meta.reported(situation, plain, belief)
        self._belief = meta.reveal(belief, subset, hidden)
        q = acting.mean(0)[torch.arange(len(subset)), :, meta.blocks[subset, hidden]]
        chosen = torch.where(tensor(self._countdown > 0), given_q.argmax(1), q.argmax(1))

        actions = self.explorer.perturb(chosen.cpu().numpy(), now.first, exploration)
        self._action = tensor(actions)
        self._before = with_action(meta, inputs, self._action)
        self.outcome = self.envs.step(actions)
        self.steps += len(actions)
        step = {
            "observation": observation,
            "hidden": hidden,
            "subset": subset,
            "unprobed": tensor(self._countdown >= 0),
            "given_state": self._given_state,
            "given_q": given_q,
            "agrees": is_best(given_q, unprobed.argmax(1)),
            "action": self._action,
            "reward": tensor(self.outcome.rewards).float(),
            "first": first,
            "last": tensor(now.ended),
            "terminal": tensor(now.terminated),
        }
        self.replay.record(step, now.ended)

    def _schedule(self, first: Flags) -> None:
        """An episode has at most one probe, so no step leads from the original world back to the mirror."""
        n, rng = len(first), self.rng
        wait = rng.geometric(min(0.5, 2 / self.replay.mean_length), n) - 1
        wait = np.where(rng.random(n) < PROBED, wait, np.iinfo(np.int32).max)
        self._countdown = np.where(first, wait, self._countdown - 1)
        starting, staying = self._countdown == 0, ~first & (rng.random(n) < self._stay[self._stage])
        self._subset = np.where(starting, rng.integers(1, len(self.meta.masks), n), self._subset * staying)
        self._stage = np.where(starting, rng.integers(1, len(self._stay), n), self._onward[self._stage])

    def _tensor(self, array: NDArray[np.generic]) -> Tensor:
        return torch.as_tensor(array, device=self.meta.unit.device)
